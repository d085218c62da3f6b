"""Jinja templates, in a sandbox. Only files that need Jinja import this package."""
