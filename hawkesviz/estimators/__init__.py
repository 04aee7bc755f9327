"""Networks and classifiers fitted to paths."""
