"""Finds what lost a fact: the part of an edit, or the commit."""
