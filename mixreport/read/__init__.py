"""A spec and its files in, a `Study` out."""
