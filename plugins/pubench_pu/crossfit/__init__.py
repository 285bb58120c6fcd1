"""crossfit: a stack of cheap experts under the model p(labeled) = c · p(positive)."""
