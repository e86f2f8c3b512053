"""A module for each command: what it reads in, a stored document out."""
