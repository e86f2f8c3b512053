"""Figures. Each is a function that draws on given axes, from stored results alone."""

from mixreport.report.plots.canvas import Drawing, Gallery
from mixreport.report.plots.markers import against_pilot, blind_fit, likelihood_surface, overlap, roc, survival
from mixreport.report.plots.over_time import di_by_time, mean_curves
from mixreport.report.plots.studies import (
    against_published,
    errors_by_size,
    phi_against_weight,
    recovery_by_size,
    score_by_rank,
)

__all__ = [
    "Drawing",
    "Gallery",
    "against_pilot",
    "against_published",
    "blind_fit",
    "di_by_time",
    "errors_by_size",
    "likelihood_surface",
    "mean_curves",
    "overlap",
    "phi_against_weight",
    "recovery_by_size",
    "roc",
    "score_by_rank",
    "survival",
]
