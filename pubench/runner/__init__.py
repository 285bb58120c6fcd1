"""From a request to its results: planning, devices, supervised execution and tuning."""
