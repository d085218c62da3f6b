"""The template, style, script and data of the HTML report."""
