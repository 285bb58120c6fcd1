"""Getting a dataset's graph: downloads, the cache, and datasets that are paths."""
