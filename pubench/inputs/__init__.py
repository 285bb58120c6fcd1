"""Users' own tables and in-memory graphs, read into a `Graph` with ids."""
