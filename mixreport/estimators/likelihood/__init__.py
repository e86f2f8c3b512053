"""Estimators and tests that rest on the likelihood."""
