"""The Study tab: the Monte-Carlo study, drawn as its runs finish."""
