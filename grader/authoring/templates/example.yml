# A fixture: one document, and the facts that every summary of it must keep.
# This one is an example. Write your own with `mustkeep learn PATH`, then delete it.
source: example.txt
mustKeep:
  - {label: building, kind: regex, pattern: library}
  - {label: cost, kind: number, value: $2.4 million}
  - {label: reopening date, kind: date, value: 2028-09-04}
  # A claim may be kept in any words, so it needs a `judge` in mustkeep.yml.
  # - {label: reason, kind: claim, text: The library's roof needs work.}
mustNotContain:
  - {label: invented cause, kind: regex, pattern: '\bfire\b|asbestos'}
