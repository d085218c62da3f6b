"""Models that run in this process: a summariser, and an entailment model as judge."""
