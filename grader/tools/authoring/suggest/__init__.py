"""Drafts a fixture from a document, for a person to review."""
