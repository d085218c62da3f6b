"""Stands between a program and its providers, and keeps each model call that it makes."""
