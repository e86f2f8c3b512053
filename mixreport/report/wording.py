"""Every finding as a sentence. A code that was ever stored stays here, with the values that it had."""

import string
from collections.abc import Callable, Iterable
from itertools import compress
from typing import Any

from mixreport.errors import listing
from mixreport.findings import Finding
from mixreport.report.text import BLANK, TRANSFORMS, counted, percent, points, short, significant

# A format string over a finding's values, or a function of them that gives one.
Wording = str | Callable[..., str]


class _Formatter(string.Formatter):
    """A missing number is a dash. A list is joined by commas, and quoted as well with the format "names"."""

    def format_field(self, value: Any, format_spec: str) -> str:
        if isinstance(value, list):
            return listing(value) if format_spec == "names" else ", ".join(value)
        if value is None or format_spec == ".0%":
            return percent(value)
        return short(value, 300) if isinstance(value, str) else format(value, format_spec)


def _literal(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")


def _passed_over(what: str) -> Wording:
    rows = {True: "row {first} was", False: "rows {first} to {last} were"}
    return lambda first, last, **_: f"{{file}}: {rows[first == last]} taken for {what}, not data."


def _piled(end: str) -> Wording:
    return (
        f"{{count:,}} values ({{share:.0%}}) are piled at the {end}, {{value:g}}. That understates their spread, and a "
        f"blind fit can take them for a group. If it is a limit of measurement, declare it with --{end}."
    )


def _outliers(count: int, di: float | None, without: float) -> str:
    if di is None:
        opening = "Values extremely far from the rest: {count}. They can take a component for themselves."
    else:
        one, many = ("carries", "carry") if without < di else ("masks", "mask")
        opening = f"One far-out value {one}" if count == 1 else f"{{count:,}} far-out values {many}"
        opening += " the result: DI would be {without:.2f} without, not {di:.2f}."
    return f"{opening} None was removed; check them."


def _numbers(values: list[float]) -> str:
    return " and ".join(f"{value:.12g}" for value in values)


def _scale_matters(scales: list[str], shares: list[float], cutoffs: list[float | None], upwards: bool = True) -> str:
    answers = zip(scales, shares, cutoffs, strict=True)
    each = (
        f"{percent(share)} {'above' if upwards else 'below'} {significant(cutoff, 3)} on {TRANSFORMS[scale]}"
        for scale, share, cutoff in answers
    )
    return (
        f"The scale changes the answer: the {'higher' if upwards else 'lower'} group is {'; '.join(each)}. The "
        f"intervals span all of these."
    )


def _outside_paper(size: int | None, share: float | None, family: str | None, **_: Any) -> str:
    weibull = "the groups are {family}, and its bands were derived for normal groups"
    ways = compress(["n is {size:,}", "cases are {share:.0%}", weibull], [size, share, family])
    return f"The paper studied equal normal groups with n of {{studied[0]}} to {{studied[1]}}. Here {'; '.join(ways)}."


def _size_needed(size: int | None, chance: float, **_: Any) -> str:
    goal = f"{'an' if f'{chance:.0%}'[0] == '8' else 'a'} {{chance:.0%}} chance of finding the groups without labels."
    return (
        "About {size:,} subjects give at least " if size else "No practical study (up to {largest:,} subjects) reaches "
    ) + goal


def _times(factor: float) -> str:
    return (
        f"{significant(float(f'{factor:.2g}'), 2)} times"
        if factor > 1
        else f"1/{significant(float(f'{1 / factor:.2g}'), 2)} of"
    )


def _r_scope(part: int | None, logs: bool, own_starts: int, **_: Any) -> str:
    values = f"{{size:,}} {'logs' if logs else 'values'}"
    on = f"{{part:,}} of the {values}, evenly spaced in rank and refitted by both programs" if part else f"all {values}"
    if not own_starts:
        return (
            f"mixtools cannot fit this, so R's optim maximised the likelihood of {on}, from our starts and our answer."
        )
    return f"normalmixEM on {on}, from our starts, {{own_starts}} of its own, and our answer."


_READING: dict[str, Wording] = {
    "title_rows": "{file}: the header is in row {header}; what stands above it was taken for a title.",
    "description_rows": _passed_over("units or descriptions"),
    "limit_rows": _passed_over("limits or summaries"),
    "two_row_header": "{file}: the names join row {first} and the row under it.",
    "other_tables": "{file}: the table ends at row {last}; another follows, and was not read.",
    "counters": "Taken for a read counter's summary, not genes: {names:names}.",
    "counter": "a read counter's summary",
    "annotation_column": "annotation",
    "no_analyte": "name no analyte, or one that hardly any subject has",
    "long_table": "{file} is a long table: its {rows:,} rows were laid out as {analytes:,} analytes, by {id}.",
    "long_rows_left": "Of those, {count:,} were left out that {reason}.",
    "from_other_rows": "A subject's {visit} row hardly ever holds {markers:names}, so the {visit} row that does was "
    "taken.",
    "totals_rows": _passed_over("totals or averages"),
    "footnote_rows": _passed_over("a footnote"),
    "short_rows": "{file}: rows shorter than the header, whose last cells were taken as empty: {count:,}, first row "
    "{first}.",
    "cells_without_values": lambda errors, formulas, **_: (
        "{file} has "
        + " and ".join(
            compress(
                ["{errors:,} error cells, such as #DIV/0!", "{formulas:,} formulas without values"], [errors, formulas]
            )
        )
        + ". They count as missing."
        + (" To have the formulas worked out, open the workbook and save it again." if formulas else "")
    ),
    "part_read": "{file}: the {noun} {part!r} was read, as no other has the columns needed.",
    "annotation": "Taken for annotation, not subjects: {columns:names}.",
    "orientation": "The genes were read from the {genes_in} of {file}.",
    "unmatched": "IDs in {file} with no match in {other}: {count:,}.",
    "spellings": "In {column}, these were taken for one level: {spellings:names}.",
    "labelled_values": lambda pairs, **_: (
        f"{{column}} has labelled values ({_literal('; '.join(map(' = '.join, pairs)))}), which were used as numbers. "
        "If they stand for missing, add them with --missing."
    ),
    "counted_once": lambda visit, time: (
        "Each subject counts once per stratum, by "
        + (
            "the mean of their visits."
            if visit == "mean"
            else f"their {{visit}} visit, in the order of {'{time}' if time else 'the file'}."
        )
    ),
    "change_group": "Subjects who change group between visits: {count:,}. The visit used decides.",
    "genes_not_positive": "Genes with zeros or negatives, which {family} cannot fit: {count:,}. Use --family normal, "
    "or --missing 0.",
    # Rows that ...
    "fail_condition": "do not meet {condition}",
    "other_level": lambda level, **_: (
        f"are neither case nor control ({{column}} is {'{level}' if level else 'another level'})"
    ),
    "no_stratum": "fall in no stratum, or in one of fewer than {fewest} subjects",
    "no_id": "have no ID",
    "no_time": "have no {column}",
    "other_visits": "are other visits of a subject already counted",
    # Why a column is no marker.
    "empty_column": "empty",
    "id_by_name": "an ID, by its name",
    "id_by_values": "row numbers or IDs",
    "text_column": "text",
    "value_labels": "labelled categories",
    "selects_rows": "selects rows",
    "group_column": "the groups",
    "defines_strata": "defines strata",
    "id_column": "the ID",
    "time_column": "orders visits",
    "covariate": "a covariate",
    # A covariate in one group.
    "mean_and_sd": lambda mean, **_: BLANK if mean is None else "{mean:.4g} (SD {sd:.3g})",
    "level_shares": lambda shares, **_: (
        ", ".join(f"{{levels[{at}]}}: {percent(share)}" for at, share in enumerate(shares) if share) or BLANK
    ),
}
_FITS: dict[str, Wording] = {
    "collapsed": "One component shrank onto a few or tied values from every start, so there is no estimate. Look for "
    "outliers, or a pile of values at a detection limit.",
    "one_component": "One component emptied or merged with the other: these values show one group.",
    "not_converged": "The search did not settle on an optimum, so there is no estimate.",
    "no_solution": "No node of the shape grid has a valid solution of the moment equations. Try EM.",
    "too_few": "A mixture needs at least {fewest} values, {distinct} of them distinct.",
    "constant": "All values are equal.",
    "not_positive": "This family needs positive values.",
    "not_finite": "Some values are infinite, or their range is over {widest:g} or under {narrowest:g}. Check or "
    "rescale them.",
    "small_component": "One component holds only about {held:.0f} of {size} values; it may be chance.",
    "grid_edge": "The best node lies on the edge of the shape grid, so a better one may lie beyond it.",
    "wrong_family": "Method {method!r} does not fit the {family} family. Use one of: {able}.",
    "not_taken": "Method {method!r} does not take {need}. Use: {able}.",
    "not_censored": "{program} cannot use censored values.",
    "family_given": "The {family} family was asked for.",
    "logs_impossible": "Raw values: some are zero or negative, so logs were not tried.",
    "logs_fit_better": "Logs: the mixture's BIC is over {by:.0f} lower there.",
    "logs_fit_no_better": "Raw values: logs do not fit clearly better.",
    "logs_as_skewed": "Raw values: the groups are not clearly less skewed on logs ({log_skew:.1f} against "
    "{raw_skew:.1f}).",
    "logs_recover_less": "Raw values: logs are less skewed, but find the groups less often ({logs:.0%} against "
    "{raw:.0%}).",
    "logs_less_skewed": "Logs: the groups are less skewed there ({log_skew:.1f} against {raw_skew:.1f}) and found "
    "about as often or more ({logs:.0%} against {raw:.0%}).",
}
_VERDICTS: dict[str, Wording] = {
    "unreadable": "A cell cannot be read as a number ({place}). Name this marker with --markers to see the cure.",
    "small_groups": lambda unlabelled, **_: (
        "Too few values (controls {control}, cases {case}); each group needs {fewest}."
        + (" Values with a blank label: {unlabelled:,}." if unlabelled else "")
    ),
    "holds_ids": "These whole numbers look like IDs or row numbers, not measurements. If they are measured, add "
    "--as-measured '{marker}'.",
    "small_sample": "Too few values: {size}; a mixture needs {fewest}.",
    "few_distinct": lambda distinct, censored, **_: (
        ("All values are equal." if distinct == 1 and not censored else "Only {distinct} distinct measured values.")
        + " A mixture needs a measurement with at least {fewest}."
    ),
    "hangs_on_far_values": lambda count, **_: (
        f"The verdict hangs on {counted(count, 'value')} extremely far from the rest, without which it would be "
        "feasible. Check for a typing error; if there is none, add --as-measured {marker!r}."
    ),
    "hangs_on_pile": "The verdict hangs on {count:,} values ({share:.0%}) piled at {value:g}. If that is a limit of "
    "measurement, add --{end} '{marker}={value:.12g}'; if not, add --as-measured {marker!r}.",
    "too_coarse": "The values are rounded too coarsely to tell: {share:.0%} share one of {distinct} values, and no "
    "curves can be fitted to that. Use values with more digits, if there are any.",
    "constant_group": "All values in one group are equal, so it has no spread to estimate.",
    "no_group_fit": "A group's mean and SD cannot be estimated: too few of its values are exact and distinct.",
    "needs_positive": lambda column, count, **_: (
        f"{'Column {column!r}' if column else 'The data'} has {counted(count, 'value')} <= 0; {{family}} needs "
        "positive values. If these are below detection, declare them left-censored at the limit (--floor); if they "
        "stand for missing, say so (--missing); otherwise use the normal family."
    ),
    "groups_found": "The groups differ clearly (DI {di:.2f}), and were found without labels in {recovery:.0%} of "
    "tries.",
    "poor_band": "The groups overlap too much (DI {di:.2f}).",
    "shape_inflates": "DI {di:.2f} comes from skew or extreme values; with no shape assumed it is only {di_free:.2f}.",
    "rarely_recovers": "Without labels, the groups were found in {recovery:.0%} of tries: far too seldom.",
    "caution_band": "The groups overlap a good deal (DI {di:.2f}), so blind estimates can be biased.",
    "small_group": "One group has only {smaller_group:.0f} subjects, too few to rely on.",
    "unreliable": "Without labels, the groups were found in {recovery:.0%} of tries, which is not reliable.",
    "own_fit_missed": "Most resamples found the groups, but the blind fit of the study itself did not.",
    "may_not_repeat": "The groups were found in {recovery:.0%} of tries, but this study is too small to promise that: "
    "for a new one, expect about {predicted:.0%}.",
    "group_misplaced": "The blind fit puts most of one group with the other: only {placed:.0%} of it is placed "
    "rightly.",
    "shape_doubt": "DI {di:.2f} leans on skew or extreme values; with no shape assumed it is {di_free:.2f}.",
    "uncertain": "DI {di:.2f} is too uncertain: it could be as low as {di_low:.2f}, and chance alone reaches "
    "{di_chance:.2f}.",
    "pile": "{pile:.0%} of the values are piled at one end, which a blind fit can take for a group.",
    "two_groups": "Two components fit clearly better than any single group tried, with a DI of at least {di_low:.2f}.",
    "three_groups": "Three groups fit clearly better than two, so any split into two would merge two of them.",
    "merges_groups": "There are three groups, and one of two components would merge two of them.",
    "on_few_values": "One component has only {distinct} distinct measured values: it may be a heap or a limit.",
    "one_group": "The values are consistent with a single group.",
    "no_fit": "No two-group fit exists: it collapses onto a few or tied values.",
    "one_shape": "One group that is {best_shape} describes the values better than two groups do.",
    "weak_bound": "Two groups cannot be pinned down: their DI could be as low as {di_low:.2f}.",
    "shape_unchecked": "With {censored:.0%} of the values beyond a limit, one skewed group cannot be ruled out.",
    "close_shape": "One group that is {rival} describes the values nearly as well as two groups do.",
    "few_values": "The smaller component holds about {smaller_group:.0f} of {size} values, too few to rely on.",
    "low_bound": "There are signs of two groups, but their DI could be as low as {di_low:.2f}.",
}
_CAUTIONS: dict[str, Wording] = {
    "zeros_apart": "{count:,} values ({share:.0%}) are exactly zero, far from the rest. If zero stands for missing, "
    "add --missing '{marker}=0'; if for below detection, --floor '{marker}=LIMIT'; if it is measured, "
    "--as-measured '{marker}'.",
    "missing_code": lambda values, **_: (
        f"{{count:,}} values ({{share:.0%}}) are piled at {_numbers(values)}, apart from the rest, as codes would be. "
        f"If they stand for missing, add {' '.join(f'--missing {value:.12g}' for value in values)}; if they are "
        "measured, add --as-measured '{marker}'."
    ),
    "stray_values": lambda values, count, **_: (
        f"Left out: {counted(count, 'value')} of {_numbers(values)}, apart from the rest, as a code for missing "
        "would be. To use every value, add --as-measured '{marker}'."
    ),
    "taken_as_limit": lambda values, below, **_: (
        f"{{count:,}} values ({{share:.0%}}) are piled at {_numbers(values)}, and were taken as "
        f"{'below' if below else 'above'} a "
        f"limit of measurement. If you know the limit, declare it with --{'floor' if below else 'ceiling'}. If they "
        f"stand for missing, add --missing '{{marker}}={values[0]:.12g}'; if they are measured, --as-measured "
        f"'{{marker}}'."
    ),
    "raised_for_logs": "Zeros or small negatives, which count as the lowest positive value so as to take logs: "
    "{count:,}.",
    "scale_matters": _scale_matters,
    "floor": _piled("floor"),
    "ceiling": _piled("ceiling"),
    "ties": "The values are heavily tied ({distinct:,} distinct; {share:.0%} share one value). Smooth curves describe "
    "them roughly, and a blind fit may collapse onto one value.",
    "censored": "Known only as beyond a limit: {count:,} of {size:,} values. DI and EM allow for that by assuming the "
    "curves continue past the limit. The plot shows them at the limit.",
    "skew": lambda effect, **_: (
        "The groups are skewed (average skewness {skew:.1f}), so DI assumes the wrong shape. It "
        f"{('is close to', 'overstates', 'understates')[effect]} the distribution-free DI of {{di_free:.2f}}. A blind "
        "fit may split off a tail instead of a group."
    ),
    "outliers": _outliers,
    "zeros_block_logs": "Zeros ({count:,}) ruled out logs, on which the other values are far less skewed "
    "({log_skew:.1f} "
    "against {raw_skew:.1f}), so the verdict may be too low. If they mean below detection, rerun with --floor "
    "'{marker}=LIMIT'; if missing, with --missing '{marker}=0'.",
    "circular": "The groups do not overlap at all. If the labels were set by a cut-off on this marker, the result is "
    "circular and says nothing about the true condition.",
    "missing_imbalance": lambda cases, controls: (
        f"Values are missing mostly among the {'cases' if cases > controls else 'controls'} ({{cases:.0%}} of cases, "
        "{controls:.0%} of controls). If the reason is tied to the value, every figure here is biased."
    ),
    "tracks_covariate": "The marker partly tracks {covariate}: allowing for it, DI falls from {di:.2f} to "
    "{adjusted:.2f}.",
}
_GUIDANCE: dict[str, Wording] = {
    "driver": lambda driver: (
        f"The disparity comes from {'both means and variances' if driver == 'both' else 'the {driver}'}."
    ),
    "paper_excellent": "At this DI the paper found that both methods work, and that EM has less bias and spread.",
    "paper_good": lambda wanted, **_: (
        "At this DI the paper found little bias, and prefers EM."
        + (" Variances want {wanted} subjects or more." if wanted else "")
    ),
    "paper_caution": lambda method, **_: (
        f"At this DI the paper advises caution: "
        f"{'EM is preferred' if method == 'em' else 'CECF is less biased for the means'}"
        ", and the share of cases is poorly estimated."
    ),
    "paper_exception": "At this DI the paper found substantial bias, except for EM when variances drive it and n is "
    "{enough} or more, as here.",
    "paper_poor": "At this DI the paper found substantial bias in both methods.",
    "trials_favour": "If you quote a blind estimate, this marker's own simulation favours the {method} one.",
    "trials_support": "If you quote a blind estimate, this marker's own simulation also supports the {method} one.",
    "quote_none": "Quote no blind estimate.",
    "outside_paper": _outside_paper,
    "seldom_found": "On the real values the blind fit seldom finds the groups, so it may not describe them.",
    "size_needed": _size_needed,
    "size_at_lower_di": lambda size, **_: (
        "If DI is at the pilot's lower limit of {di:.2f}, "
        + ("it takes about {size:,}." if size else "no practical study does.")
    ),
    "wrong_shape": "Do not rely on this plan: the pilot's own values recovered the groups in {seen:.0%} of resamples, "
    "where exact curves give {ideal:.0%}, and more subjects do not cure the wrong shape. For exact curves:",
    "exact_curves": "The plan assumes that each group follows its curve exactly. Skew, outliers and ties in real data "
    "lower the chance.",
    "censoring_not_simulated": "The pilot's censoring is not simulated.",
}
_R: dict[str, Wording] = {
    "no_fit_to_check": "There is no fit to check.",
    "r_off": "The R check was switched off.",
    "r_missing": "{problem} {cure}",
    "r_error": "{error}",
    "r_led_the_way": "R found a higher optimum than our own starts did, so our fit was climbed again from there.",
    "r_scope": _r_scope,
    "r_table": lambda logs, **_: (
        f"The table is for all {{size:,}} {'logs' if logs else 'values'}, with R started at our answer."
    ),
    "r_same": "R reached the same fit.",
    "r_lower": lambda early, **_: (
        f"On its own R {'stopped early' if early else 'ended at a lower optimum'} "
        "({gap:.2g} lower in log-likelihood); started at our answer, it stays there."
    ),
    "r_only_spikes": "On its own R found only spikes; started at our answer, it stays there.",
    "r_spike": "R also found a spike with a higher likelihood, which is no estimate.",
    "r_higher": "R found a higher optimum, by {gain:.2f} in log-likelihood.",
    "r_moved_away": "Started at our answer, R moved away from it or found another log-likelihood there.",
    "r_fits_alone": "R converged to a fit that is no spike, where ours failed.",
    "r_only_part": "Our fit failed on all the values, although both programs fit a part of them.",
    "r_no_optimum": "R reached no optimum other than spikes either, so there is nothing to compare.",
    "r_failed_at_ours": "R failed when started at our answer, and did not reach it otherwise.",
    # A colleague's fit.
    "compared_on": lambda base, **_: (
        "Compared on {size:,} values."
        if base is None
        else f"Compared on the {'' if base == 'e' else 'base-{base} '}logs of {{size:,}} values, which is what R was "
        f"given."
    ),
    "agree": "The two fits agree.",
    "swapped": "The two fits agree, with the labels swapped: R's component 1 is our component 2.",
    "other_data": "R's fit was made on other data. Check the rows, the missing values and the units.",
    "other_count": "It holds {theirs:,} values, and the data have {ours:,}.",
    "other_values": "It holds as many values as the data, but not the same ones.",
    "other_moments": "It implies a mean of {theirs[0]:.4g} and an SD of {theirs[1]:.4g}, and the data have "
    "{ours[0]:.4g} and {ours[1]:.4g}.",
    "other_loglik": "It states a log-likelihood of {theirs:.2f}, and its estimates give {ours:.2f} on the data.",
    "spike": "R's fit is a spike: one component sits on a few values. Its likelihood can be high, but it is no "
    "estimate.",
    "equal_variances": "R assumed equal variances, and we do not. Refit with arbvar = TRUE and two starting SDs, as "
    'a single sigma overrides it (mixtools), or modelNames = "V" (mclust).',
    "prior": "mclust was given a prior, so its fit is not the maximum of the likelihood. Refit without it.",
    "constrained": "R held a mean or an SD fixed, and we do not. Refit without mean.constr and sd.constr.",
    "equal_means": "R assumed equal means, and we do not. Refit with arbmean = TRUE.",
    "stopped_early": "R stopped early: carried on from its estimates, the fit reaches ours. Tighten its tolerance or "
    "raise its step cap.",
    "lower_optimum": "R ended at a lower optimum, by {gap:.2f} in log-likelihood. Give it more starts, or start it at "
    "ours.",
    "higher_optimum": "R found a better fit than ours: higher by {gap:.2f} in log-likelihood, and no spike.",
    "ours_failed": "Our fit failed on these values, so there is nothing to agree with.",
    "about_ours": "About our fit:",
}
_THIRD_GROUP = {"above": "higher than", "below": "lower than", "between": "between"}
_COUNTING: dict[str, Wording] = {
    "counts_well": lambda margin, **_: (
        f"It would give the share of cases among {{size:,}} new people to {points(margin)}."
    ),
    "counts_roughly": lambda margin, **_: (
        f"The pilot gives only a rough share: {points(margin)} among {{size:,}} people. A larger pilot would "
        f"narrow that."
    ),
    "counts_weakly": "The groups overlap a good deal (AUC {auc:.2f}), so a small drift of the assay would "
    "move the share "
    "far. Take it as rough.",
    "too_weak_to_count": "The marker is too weak to count cases with (AUC {auc:.2f}).",
    "pilot_too_small": "The pilot is too small to show that the marker can count cases (AUC {auc:.2f}).",
    "pilot_fits": "Nothing speaks against it: the values look like a mixture of the pilot's two groups. A small drift "
    "of the assay would not show.",
    "fit_unchecked": "Whether the pilot fits could not be tested, as the values fall into only two classes.",
    "strata_added_up": "Each subgroup was counted with its own part of the pilot, and fits it.",
    "other_units": lambda factor: (
        f"The values are about {_times(factor)} the pilot's. They are probably in other units."
    ),
    "scaled_assay": lambda factor: (
        f"The values run about {percent(abs(factor - 1))} {'higher' if factor > 1 else 'lower'} than the "
        f"pilot's. The assay "
        "has probably shifted, or these people differ."
    ),
    "shifted_assay": lambda shift: (
        f"The values run about {significant(abs(shift), 2)} {'higher' if shift > 0 else 'lower'} than the "
        f"pilot's. The assay "
        "has probably shifted, or these people differ."
    ),
    "third_group": lambda where, **_: (
        f"No mixture of the pilot's groups gives these values: too many lie {_THIRD_GROUP[where]} both. There may be a "
        "third group, or the groups may differ here."
    ),
    "stratum_spoils": "The subgroup {stratum} cannot be counted, and so neither can everyone together.",
    "strata_unfit": "The pilot fits everyone together, but not {strata:names}: the marker varies by subgroup. A pilot "
    "with the same --by would give their shares.",
    "markers_disagree": "The markers give shares from {least:.0%} to {most:.0%}, further apart than chance allows. So "
    "this cohort differs from the pilot in at least one of them.",
    "most_mismatch": "The pilot does not fit for {unfit} of {tested} markers, so the others may pass only by chance.",
    "units_differ": "The subgroups are in different units, so they cannot be counted together.",
    "hidden_by_limit": "With {share:.0%} of the values beyond a limit, too little is left to tell the groups apart.",
    "small_cohort": "Too few values: {size}; a share needs {fewest}.",
    "one_cluster": "Where a subgroup has a single cluster, its interval is for that cluster alone.",
    "few_effective": "The weights or clusters are so uneven that these subjects count as only {size:.1f}. Check them.",
    "too_wide": "The share could be anything: the interval runs from about none to about all.",
    "limit_in_zone": "{share:.0%} of people are known only as beyond a limit that lies in another zone. "
    "They are called "
    "{call}, by all that their value could be, and a lower limit would call some of them otherwise.",
    "piled_here": lambda values, below, **_: (
        f"{{share:.0%}} of the values are piled at {_numbers(values)}, unlike the pilot's. If that stands for beyond a "
        f"limit, declare it with --{'floor' if below else 'ceiling'} '{{marker}}=LIMIT'."
    ),
    "many_missing": "{share:.0%} of the subjects have no value. If the reason is tied to the value, as when "
    "results under "
    "a limit are left blank, the rest do not stand for the cohort.",
    "no_pilot_stratum": "The pilot was by subgroup, and has nothing for these subjects. Give --by as the pilot did.",
    "not_in_pilot": "The pilot could not assess this marker; its report says why.",
    "markers_absent": "The data lack {markers:names}, so what the pilot made from that is left out.",
    "pilot_pooled": (
        "The pilot was by {by:names}, and its subgroups were pooled. To use each one's own, give the same --by."
    ),
    "other_visit_rule": "One study takes the mean of a subject's visits and the other a single one, which varies more.",
    "no_weight": "have no weight, or one of zero",
    "survey_design": "the survey's design",
    "anchored": "The {size:,} known controls fix one component, and the share is that of everyone else.",
    "scale_by_panel": lambda logs: f"{'Logs' if logs else 'Raw values'}: with the known controls, they fit best.",
    "small_panel": "Known controls: {size}. It takes {fewest} to fix a component, so they were not used.",
    "no_anchored_fit": "With the known controls the fit failed, so they were not used.",
    "like_the_panel": "The others do not clearly hold a group that the known controls lack, so no share is "
    "given. There "
    "may be no cases, or too few for a panel of this size to show.",
    "panel_has_both": "The others show two groups, but so do the known controls, so no share is given. Check that "
    "the panel is "
    "really negative for this marker.",
    "overlaps_panel": "The others differ from the known controls, but not as a second group that stands apart, so no "
    "share is given.",
    "stratum_differs": (
        "The common components do not describe this subgroup. To fit it by itself, add --separate-strata."
    ),
    "strata_pooled": (
        "All subgroups were fitted as one. If the marker's level differs between them, add --separate-strata."
    ),
}
_SCORES: dict[str, Wording] = {
    "no_divisor": "No ratio for {count:,} subjects whose {marker} is zero or negative. If that means below "
    "detection, declare "
    "it with --floor.",
    "ratio_unbounded": "No ratio for {count:,} subjects with both markers beyond limits, which leave it open.",
    "covariate_lacking": "Too few controls have {covariate} to allow for it.",
    "covariate_missing": "No score for {count:,} subjects who lack {covariate}.",
    "beyond_pilot": lambda range, **_: (
        "No score for {count:,} subjects whose {covariate} is "
        + (
            "well outside the pilot's {range[0]:g} to {range[1]:g}."
            if range
            else "a level that under three of the pilot's controls had."
        )
    ),
    "beyond_controls": lambda cases, **_: (
        f"{{share:.0%}} of the {'cases' if cases else 'subjects'} lie outside the controls' range of {{covariate}} "
        "({range[0]:g} to {range[1]:g}). What controls would show there is extended in a straight line, and "
        "may be wrong."
    ),
    "few_to_adjust": "Too few measured values to learn what is usual: {size}; it takes {fewest}.",
    "score_scale": "The score is analysed as it stands.",
    "score_at_chance": "On subjects whom it did not see, the score does no better than chance.",
    "spread_only": "DI {di:.2f} comes largely from the scores' spread: their AUC is only {aimed_auc:.2f}.",
    "extrapolated": (
        "Most cases lie outside the controls' range, so what is left after adjusting may be the curve's own error."
    ),
    "counts_by_guess": (
        "Most of the pilot's cases lay outside its controls' range, so the adjustment is partly a guess."
    ),
    "covariate_code": lambda values, **_: (
        f"{{covariate}} holds {_numbers(values)}, apart from the rest, as a code would be. If that stands for "
        f"missing, add "
        f"--missing '{{covariate}}={values[0]:.12g}'; if it is real, --as-measured '{{covariate}}'."
    ),
    "nothing_left": "The covariates give this marker exactly, so nothing is left to assess.",
    "few_to_combine": "One group has only {size} subjects; a combination needs {fewest} in each.",
    "nothing_to_combine": "No marker has enough differing values in both groups.",
    "terms_missing": "Subjects who lack some of its markers: {filled:,} are scored without those, and "
    "{unscored:,} lack too "
    "much to be scored.",
    "no_clear_gain": "The combination is not clearly better than the best single marker.",
    "unevenly_missing": "missing far more often in one group",
    "too_few_or_alike": "too few values, or nearly all alike",
    "r_regmix": lambda agrees, **_: (
        "mixtools' regmixEM "
        + (
            "agrees with the mixture of regressions behind this score."
            if agrees
            else "finds another mixture of regressions, {gain:.2f} higher in log-likelihood."
        )
    ),
    "r_regmix_skipped": "The mixture of regressions behind this score was not cross-checked: regmixEM failed, or "
    "cannot take "
    "censored values or so many.",
}
_FOLLOW_UP = {
    "visits": "the number of visits",
    "first": "the time of the first visit",
    "last": "the time of the last visit",
    "length": "the length of follow-up",
}
_TRAJECTORIES: dict[str, Wording] = {
    "few_subjects": "Too few subjects have a value and a time: it takes 10, and 5 in each known group.",
    "class_collapsed": "From every start, one class shrank onto subjects whose values do not vary, so there is "
    "no estimate. "
    "Look for a floor or a ceiling.",
    "few_followed": "Only {size} subjects of a group have a visit with a value; a trajectory needs {fewest}.",
    "no_common_times": "The groups were not seen at the same times, so their curves cannot be compared.",
    "two_classes": "Two classes describe the series better than one. So they would for one group whose levels "
    "or slopes are "
    "skewed, which cannot be ruled out.",
    "follow_up_differs": lambda what, **_: (
        f"The groups were followed differently: {_FOLLOW_UP[what]} is {{cases:.3g}} for cases and {{controls:.3g}} "
        f"for controls, on "
        "average. That alone tells them apart (AUC {auc:.2f}), and visits near an outcome can give it away. To "
        "predict, keep only "
        "the early visits, with --until."
    ),
    "visits_outside": (
        "Not scored: {count:,} visits outside {span[0]:g} to {span[1]:g}, the times that the models hold for."
    ),
    "visits_censored": "{share:.0%} of the visits are known only as beyond a limit. They enter at that limit, which "
    "flattens the "
    "curves there and understates the spread.",
    "of_visits": "The counts in the next notes are of visits.",
    "other_times": lambda dated: (
        f"The pilot follows subjects over time. Give --id, and --time as {'dates' if dated else 'numbers'}."
    ),
    "other_follow_up": "Subjects have {visits:.1f} visits from {span[0]:g} to {span[1]:g} on average, where the "
    "pilot's had "
    "{pilot:.1f}, so their scores are not comparable. Run the pilot again on like visits, with --until or --where.",
    "series_only": "are other visits, which count only in the series over time",
    "constant_series": "All values are equal, in one group or in everyone.",
    "only_follow_up": (
        "The groups were followed differently, and among subjects who were followed alike, the score is not shown "
        "to part them."
    ),
    "far_visits": (
        "Visits extremely far from their group's curve: {count:,}. They stay in, and can change the "
        "verdict; check them."
    ),
    "score_unlike": lambda over_time: (
        "No mixture of the pilot's groups gives these scores. Check that "
        + (
            "the visits are at the pilot's times, and the values in its units."
            if over_time
            else (
                "each marker has the pilot's units and limits, and is not missing more often; its own row "
                "may show which."
            )
        )
    ),
    "after_until": "are visits after {column} {until:g}, or at no time",
    "r_model": lambda program, agrees, part, **_: (
        f"R's {{program}} {'agrees with' if agrees else 'differs by {gap:.2g} in log-likelihood from'} the "
        + ("groups' mixed models" if program == "lme" else "latent classes")
        + (", on {part:,} subjects that both programs refitted." if part else ".")
    ),
    "r_model_failed": lambda error="", **_: "The check by R's {program} gave no answer." + " {error}" * bool(error),
    "class_emptied": "From every start, one class emptied: these series show one group.",
    "one_class_enough": "One class describes these series as well as two do, by BIC, so the classes may be chance.",
}
WORDINGS = _TRAJECTORIES | _SCORES | _COUNTING | _READING | _FITS | _VERDICTS | _CAUTIONS | _GUIDANCE | _R

# What each verdict rule asks, over a document's thresholds, and its source.
_PAPER, _SAMPLING = "Lourens et al. 2013", "mixreport: the paper's limit, with sampling error"
RULES = {
    "spread_only": (
        "For such a score, 2 AUC − 1 is at least {good_di:.2f}",
        "mixreport: a true log ratio has at least its DI",
    ),
    "extrapolated": ("At most half of the cases were adjusted outside the controls' range", "mixreport"),
    "score_at_chance": (
        "A score that was learned from the labels has an AUC clearly above 0.5",
        "mixreport: noise can differ in spread",
    ),
    "poor_band": ("DI is above {poor_di:.2f}, or the paper's exception applies", _PAPER),
    "shape_inflates": (
        "The distribution-free DI is at least {poor_di:.2f} (or the paper's exception applies)",
        "mixreport: the paper's limit, without its normality",
    ),
    "rarely_recovers": (
        "Blind EM recovers the groups in at least {hopeless_recovery:.0%} of resamples",
        "mixreport: resampling",
    ),
    "caution_band": ("DI is at least {good_di:.2f}", _PAPER),
    "small_group": ("Each group has at least {fewest_in_group} subjects", "mixreport: resamples of fewer say little"),
    "unreliable": (
        "Blind EM recovers the groups in at least {reliable_recovery:.0%} of resamples",
        "mixreport: resampling",
    ),
    "own_fit_missed": (
        "Blind EM on the study itself (reweighted to any prevalence given) recovers the groups",
        "mixreport: the cut-offs come from that fit",
    ),
    "may_not_repeat": (
        "Blind EM recovers the groups in at least {predicted_recovery:.0%} of resamples of half the size",
        "mixreport: a new study adds its own error to this one's",
    ),
    "group_misplaced": (
        "The fit's rule places most of each group rightly",
        "mixreport: else it has not found that group",
    ),
    "shape_doubt": (
        "The distribution-free DI is at least {free_di:.2f}",
        "mixreport: within 0.10 of the paper's limit",
    ),
    "uncertain": ("DI is above chance level, and its lower 95% limit is above {poor_di:.2f}", _SAMPLING),
    "pile": (
        "Under {large_pile:.0%} of the values are tied at the lowest or the highest value",
        "mixreport: ties make false components",
    ),
    "three_groups": (
        "Three components, each with a peak of its own and a DI of {groups_apart_di:.2f} from the next, do not beat "
        "two by {better_bic} in BIC",
        "mixreport: a merger is no group",
    ),
    "on_few_values": (
        "Each component has {distinct_in_group} distinct measured values or more",
        "mixreport: a heap is no group",
    ),
    "one_group": ("The EM-test rejects one group at p < {two_groups_p}", "Chen & Li 2009"),
    "no_fit": ("The blind fit converges", "mixreport"),
    "one_shape": (
        "No skewed, heavy-tailed, flat or bounded single group beats the mixture by over {shape_lead} in "
        "log-likelihood",
        "mixreport: skew alone passes the EM-test",
    ),
    "weak_bound": (
        "The lower 95% bound of the fitted DI is above {poor_di:.2f}; failed resamples count as 0",
        _SAMPLING,
    ),
    "shape_unchecked": (
        "At most {most_censored:.0%} of the values are censored, so that the single shapes can be tried",
        "mixreport",
    ),
    "close_shape": (
        "The mixture beats each single shape by the margin shown on the marker's page",
        "mixreport: margins set by simulation",
    ),
    "few_values": (
        "There are {fewest_unlabelled} values or more, and the smaller component holds {fewest_in_group} and "
        "{smallest_share:.0%} of them (or {always_enough})",
        "mixreport: a few outliers are no group",
    ),
    "low_bound": ("The lower 95% bound of the fitted DI is at least {good_di:.2f}", _SAMPLING),
}
# Notes on the reading that a reader must not miss.
ON_PAGE_ONE = {
    "change_group",
    "cells_without_values",
    "other_tables",
    "from_other_rows",
    "markers_absent",
    "pilot_pooled",
    "other_visit_rule",
}
# Cautions that can change what a reader should do, in the few words that page 1 has room for.
FLAGS = {
    "taken_as_limit": "a pile of values was taken for a limit of measurement",
    "stray_values": "a stray value was left out",
    "scale_matters": "the scale changes the answer",
    "zeros": "zeros may be missing values",
    "zeros_block_logs": "zeros may have lowered the verdict",
    "missing_code": "a missing code may be in the data",
    "outliers": "outliers affect the result",
    "missing_imbalance": "missing mostly in one group",
    "tracks_covariate": "tracks a covariate",
    "follow_up_differs": "the groups were followed differently",
    "far_visits": "some visits are far out",
    "no_clear_gain": "no clear gain over one marker",
    "beyond_controls": "some lie outside the controls' range",
    "beyond_pilot": "some subjects have no score",
    "circular": "the labels may come from this marker",
}


def sentence(finding: Finding) -> str:
    if finding.text is not None:
        return finding.text
    wording = WORDINGS[finding.code]
    return _Formatter().format(wording if isinstance(wording, str) else wording(**finding.values), **finding.values)


def sentences(findings: Iterable[Finding]) -> str:
    return " ".join(map(sentence, findings))
