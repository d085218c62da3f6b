"""Reads the files that people write: the config, fixtures and documents."""

CONFIG_NAMES = ("mustkeep.yml", "mustkeep.yaml")
CALL = "call"  # the part of a prompt that is the code which sends the others
