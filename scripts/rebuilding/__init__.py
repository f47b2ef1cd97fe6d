"""Rebuilds the bundled models, and measures them. See docs/models.md."""
