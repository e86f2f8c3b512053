"""Bytes in, a `Table` of cells out. Nothing here knows of subjects or groups."""
