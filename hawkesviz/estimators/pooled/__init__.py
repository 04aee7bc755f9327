"""The recommended model: one learnt prior for all classes' networks, over a learnt background."""
