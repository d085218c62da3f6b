"""Publish: the report as a comment, a check run, annotations, outputs and a step summary."""
