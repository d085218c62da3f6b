"""History: per-fact rates beside the version of the prompt that gave them."""
