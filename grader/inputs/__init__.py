"""Reads what users write: revisions, the config, fixtures and prompts."""
