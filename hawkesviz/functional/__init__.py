"""Function-on-function regression."""
