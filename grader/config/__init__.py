"""Reads the files that people write: the config, fixtures and documents."""

CONFIG_NAMES = ("mustkeep.yml", "mustkeep.yaml")
