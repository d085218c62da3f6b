"""Trace a lost fact to its cause: the words of an edit, or a commit."""
