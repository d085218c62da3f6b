"""Writes fixtures from the facts that today's prompt reliably keeps."""
