"""The models: one thin module for each way to get a summary."""
