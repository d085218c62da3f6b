"""Measures a judge against labelled rows: read them, judge them, score the agreement."""
