"""Sources of summaries: a prompt with its model, a service or a program."""
