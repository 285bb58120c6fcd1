"""Results: the record of a run, the store, and what is computed from them."""
