"""Recordings of events, and how they come in from users' tables."""
