"""From a plan to its results: devices, supervised fits, scoring and tuning."""
