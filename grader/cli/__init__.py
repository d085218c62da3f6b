"""The command line: each group of commands is loaded only when one of them is called."""
