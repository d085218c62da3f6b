"""Reads and finds prompts in source code, which is parsed and never run."""
