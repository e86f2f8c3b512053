"""A `Study` in, results out."""
