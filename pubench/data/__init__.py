"""Graphs, their features, and the places that they come from."""
