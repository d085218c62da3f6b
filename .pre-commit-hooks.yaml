- id: mustkeep-lint
  name: mustkeep lint
  description: Checks mustkeep.yml, the prompts and the facts. Needs no key and calls no model.
  entry: mustkeep lint
  language: python
  # Any file may be a document or an include, and deleting one breaks a suite too.
  pass_filenames: false
  always_run: true
