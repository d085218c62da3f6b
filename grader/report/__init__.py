"""Report: the one value from which every view is drawn."""
