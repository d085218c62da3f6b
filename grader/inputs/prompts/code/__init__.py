"""Reads prompts out of source code, which is parsed and never run."""
