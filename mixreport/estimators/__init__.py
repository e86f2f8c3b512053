"""Sample in, fits out."""
