"""A small real project whose prompt is edited for the worse."""
