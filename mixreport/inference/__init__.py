"""Resampling, intervals and ranks."""
