"""The few values that every step shares."""
