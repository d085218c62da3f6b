"""Facts that need no model: numbers, dates and patterns, with a guard against negation."""
