"""Help with writing suites: starting one, drafting and linting facts, and trying a summary."""
