"""Go's `text/template`."""
