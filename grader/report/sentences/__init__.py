"""The words for a finished report. All are plain text, which each view escapes for itself."""
