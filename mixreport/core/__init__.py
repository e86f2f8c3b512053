"""Arrays only: samples, families, mixtures and fits."""
