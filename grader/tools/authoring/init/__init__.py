"""Sets a repository up: its config, a first fixture and the workflow."""
