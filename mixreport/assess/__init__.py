"""One score in one stratum in, an `Assessment` out."""
