"""Reading the files that people write: text, JSON, YAML, Python constants, fixtures and config."""
