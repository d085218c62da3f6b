"""Each view lays out the report's sentences, and escapes them, for one kind of reader."""
