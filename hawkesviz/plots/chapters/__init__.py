"""Each question about a user's data, answered in words and figures for the page, the report and notebooks."""
