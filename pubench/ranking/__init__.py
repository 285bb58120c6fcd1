"""From a user's graph and known positives to a ranked list of the other nodes."""
