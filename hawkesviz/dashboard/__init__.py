"""The page: settings, background work and one module a tab."""
