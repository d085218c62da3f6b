"""Compares other models and prompts with today's, by the facts that they keep and by price."""
