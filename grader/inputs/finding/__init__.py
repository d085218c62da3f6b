"""Finds the prompts of a repository that nobody has named, for `init` and for unguarded edits."""
