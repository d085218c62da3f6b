"""Reading the files that people write: text, JSON, YAML, Python constants, fixtures and config."""

CONFIG_NAMES = ("mustkeep.yml", "mustkeep.yaml")
