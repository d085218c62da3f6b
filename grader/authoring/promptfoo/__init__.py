"""Turns a promptfoo config into suites and fixtures, and runs none of its code."""
