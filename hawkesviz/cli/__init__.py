"""The `hawkesviz` command."""
