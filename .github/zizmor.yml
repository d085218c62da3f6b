rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions may follow a tag, as GitHub runs the job anyway.
        actions/*: ref-pin
        # The docs' name for this Action.
        OWNER/mustkeep: ref-pin
        "*": hash-pin
