"""Gradient boosting: its losses, its rounds, and the fitted model."""
