"""Plan: which suites must run, with which variants, on which documents and facts."""
