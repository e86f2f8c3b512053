"""The optimiser that every estimator shares, with its data layout, starts and guards."""
