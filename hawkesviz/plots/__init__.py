"""Results to figures: no widgets, no statistics."""
