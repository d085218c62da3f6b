rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions may follow a tag, as GitHub runs the job anyway.
        actions/*: ref-pin
        # The docs' name for this Action.
        OWNER/mustkeep/*: ref-pin
        "*": hash-pin
  self-repository:
    # actionlint checks a step's inputs against action.yml only when it is written `./`.
    ignore: [prompts.yml]
