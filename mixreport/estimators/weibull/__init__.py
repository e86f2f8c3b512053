"""Weibull mixtures from their moments."""
