"""Sample: draws summaries concurrently, pays for each once, and has them graded."""
