"""The HTML report: one file, with its style, script and figures inside."""
