"""Models behind an API: their addresses, keys and answers, and what a run spends on them."""
