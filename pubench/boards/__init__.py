"""Saved plans: the experiments of papers, and leaderboards."""
