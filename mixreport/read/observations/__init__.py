"""A `Table` in, `Observations` out. Nothing here opens a file."""
