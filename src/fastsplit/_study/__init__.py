"""Gini beside entropy: the timing harness, and the comparison of their splits and trees."""
