"""Revisions: the files of base and head, read without touching the checkout."""
