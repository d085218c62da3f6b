"""The GitHub Action: from an event and its inputs to a report, and on to `publish`."""
