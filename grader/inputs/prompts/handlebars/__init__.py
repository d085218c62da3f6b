"""Handlebars as Dotprompt uses it: no escaping, and a fixed set of helpers."""
