"""The Hawkes model: its likelihood, simulation and the paper's scenarios."""
