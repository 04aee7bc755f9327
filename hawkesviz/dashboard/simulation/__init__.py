"""The live simulation tab."""
