"""Experiments: a paper's tables and figures, planned by plugins and run in one go."""
