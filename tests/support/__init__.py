"""Real git repositories and loopback fakes that the tests and benchmarks share."""
