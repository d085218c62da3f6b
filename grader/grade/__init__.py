"""Grade: what one summary keeps, invents and measures."""
