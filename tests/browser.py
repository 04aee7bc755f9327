"""Fixtures that serve the dashboard and open it in Chromium."""
