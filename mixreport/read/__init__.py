"""A spec and its files in, `Observations` out."""
