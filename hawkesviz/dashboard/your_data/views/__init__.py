"""The views that the sidebar leads to. Each is built when it is first opened."""
