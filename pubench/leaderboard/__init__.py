"""Leaderboards: results kept under version control, with a page, and checked by recomputing."""
