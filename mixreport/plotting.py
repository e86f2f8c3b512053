"""Drawing on the user's own axes."""

from typing import Any

from mixreport.assess.pictures import picture
from mixreport.core import Fit
from mixreport.errors import InputError
from mixreport.report import plots, rule
from mixreport.report.text import UNNAMED, Names, axis_title, group_names
from mixreport.results.assessment import Assessment, Labelled, Unlabelled
from mixreport.results.documents import Report


def _or_current(axes: Any) -> Any:
    if axes is not None:
        return axes
    from matplotlib import pyplot  # it picks a window system, which a report never needs

    return pyplot.gca()


def plot_fit(fit: Fit, axes: Any) -> Any:
    if not fit.converged:
        raise InputError(f"This fit failed, so there is nothing to draw. {fit.findings[0].message}")
    sample = fit.sample
    if sample.labels is not None and (sample.labels < 0).sum() > 1:  # the weight is theirs
        sample = sample[sample.labels < 0]
    shown = picture(sample.blind(), fit.mixture.family, None, {"em": fit.mixture})
    names = (
        Names(*fit.components)
        if fit.components
        else UNNAMED
        if fit.sample.labels is None
        else Names("Label 0", "Label 1")
    )
    return plots.blind_fit(shown, axis_title(fit.name or "Value", None), names, (), (), False).on(_or_current(axes))


def plot_assessment(report: Report, each: Assessment, axes: Any) -> Any:
    title, groups = axis_title(each.about.label, each.about.unit), report.intake.groups
    names = group_names(groups, report.settings) if groups and report.labelled else UNNAMED
    if each.course and (each.course.groups or each.course.classes.bands):
        drawing = plots.mean_curves(each.course, names, not each.course.groups)
    elif isinstance(each, Labelled):
        pilot = report.pilot_of(each.about.marker, each.about.stratum)
        marks = (rule.pilot_edges(pilot), pilot.zones) if pilot and pilot.for_one_person != "no" else ()
        drawing = plots.overlap(each.fitting.picture, title, names, *marks)
    elif isinstance(each, Unlabelled):
        drawing = plots.blind_fit(each.fitting.picture, title, names, rule.blind_edges(each) if each.division else ())
    else:
        raise InputError(f"There is nothing to draw for {each.about.marker!r}. {each.reason.message}")
    return drawing.on(_or_current(axes))
