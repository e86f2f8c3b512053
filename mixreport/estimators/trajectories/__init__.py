"""Linear mixed models with a random level and slope, for one group or two latent classes."""
