"""Several markers as one score, judged on subjects who played no part in it."""

from collections.abc import Callable, Mapping
from typing import ClassVar, Literal, NamedTuple, Self

import numpy as np

from mixreport.core import CASE, CONTROL, UNKNOWN, Array, Sample
from mixreport.core.adequacy import FEWEST_IN_GROUP
from mixreport.errors import InputError
from mixreport.estimators.likelihood.regression import beyond_limit
from mixreport.findings import Finding
from mixreport.inference.ranks import auc_gain
from mixreport.inference.replicate import Stream
from mixreport.read.observations.derived import set_columns
from mixreport.read.observations.markers import by_column
from mixreport.read.observations.reader import Observations
from mixreport.results.recipes import Adjuster, Adjustment, Expected, Merit, Term, Worth
from mixreport.scores.adjusted import fit_adjustment, residuals, tabulated
from mixreport.scores.adjusters import adjusters_from, coded_by, outsiders
from mixreport.scores.score import Learned, Score, Unscorable, folds_of, too_few_distinct
from mixreport.scores.subjects import Subjects
from mixreport.scores.terms import Candidates, score_by
from mixreport.scores.visit import Visit
from mixreport.spec import Spec
from mixreport.thresholds import CROSS_FIT_ERROR

_MOST_LEARNING = 2500  # of each group; more no longer change the weights
_REPICKS = 200
_MOST_WEIGHED = 8  # terms whose worth is measured, as each takes the whole procedure again


def _entering(sample: Sample, adjustment: Adjustment | None, adjusters: list[Adjuster], coded: Array) -> Array:
    """A censored value enters at its limit or, as an adjusted limit would track the covariates, at the mean beyond."""
    if adjustment is None:
        return sample.values
    values = np.where(np.isnan(coded).any(axis=1), np.nan, residuals(adjustment, adjusters, sample, coded))
    censored = np.flatnonzero(np.asarray(sample.sides))
    values[censored] = beyond_limit(values[censored], np.asarray(sample.sides)[censored], np.zeros(1), 1.0)[0]
    return values


class _Training(NamedTuple):
    """What some subjects teach, and the markers of the subjects `tested` as those would have them enter."""

    candidates: Candidates
    adjustments: dict[str, Adjustment]
    tested: Array
    values: Array

    def scores(self, terms: list[Term]) -> Array:
        if not terms:
            return np.full(len(self.tested), np.nan)
        return score_by(terms, self.values[:, [self.candidates.names.index(each.marker) for each in terms]])

    def whole(self, terms: list[Term]) -> list[Term]:
        return [each.model_copy(update={"adjustment": self.adjustments.get(each.marker)}) for each in terms]


def _train(
    inputs: dict[str, Sample], adjusters: list[Adjuster], coded: Array, rows: Array, tested: Array, family: str | None
) -> _Training:
    labels, adjustments, columns = np.asarray(next(iter(inputs.values())).labels), {}, []
    groups = [rows[labels[rows] == each] for each in (CONTROL, CASE)]
    controls, cases = (each[:: -(-len(each) // _MOST_LEARNING)] for each in groups)
    both = np.concatenate([controls, cases, tested])
    for name, sample in inputs.items():
        try:
            if adjusters:
                adjustments[name] = fit_adjustment(adjusters, sample[controls], coded[controls], family)
            columns.append(_entering(sample[both], adjustments.get(name), adjusters, coded[both]))
        except Unscorable:
            columns.append(np.full(len(both), np.nan))
    learning, values = np.split(np.column_stack(columns), [len(controls) + len(cases)])
    candidates = Candidates.of(list(inputs), learning, np.arange(len(learning)) >= len(controls), family != "normal")
    return _Training(candidates, adjustments, tested, values)


class Combined(Score):
    """`members` are the markers named or, if `auto`, those to choose from. `folds` are the recipes that were judged."""

    derived: ClassVar[bool] = True
    aimed: ClassVar[bool] = True
    signed: ClassVar[bool] = True
    kind: Literal["combined"] = "combined"
    title: str
    members: list[str]
    auto: bool
    adjusters: list[Adjuster] = []
    terms: list[Term] = []
    shown: dict[str, str] = {}
    expected: dict[str, list[Expected]] = {}
    merit: Merit | None = None
    folds: list[list[Term]] = []

    @classmethod
    def asked_for(cls, observations: Observations, spec: Spec) -> list[Self]:
        found, adjusters = [], [Adjuster(name=name) for name in observations.adjusters]
        for title, parts in spec.combine.items():
            named = [each.name for each in set_columns(observations.dataset, title, parts)]
            if len(members := named or list(observations.markers)) < 2:
                raise InputError("--combine auto needs two markers or more to choose from.")
            found.append(cls(title=title, members=sorted(members), auto=not named, adjusters=adjusters))
        return found

    @property
    def name(self) -> str:
        return self.title

    @property
    def markers(self) -> list[str]:
        return [each.marker for each in self.terms] or ([] if self.auto else self.members)

    @property
    def consulted(self) -> list[str]:
        return self.members if self.folds else self.markers

    @property
    def covariates(self) -> list[Adjuster]:
        return self.adjusters

    def label(self, names: Mapping[str, str]) -> str:
        return self.title

    def unit(self, units: Mapping[str, str]) -> None:
        return None

    def _input(self, name: str, observations: Observations, subjects: Subjects) -> Sample:
        return Visit(marker=name).as_input(observations, subjects, piles=bool(self.adjusters))

    def _values(self, observations: Observations, subjects: Subjects) -> Array:
        coded = coded_by(self.adjusters, observations, subjects)
        return np.column_stack(
            [
                _entering(self._input(each.marker, observations, subjects), each.adjustment, self.adjusters, coded)
                for each in self.terms
            ]
        )

    def of(self, observations: Observations, subjects: Subjects) -> Sample:
        values = score_by(self.terms, self._values(observations, subjects))
        return Sample(values, np.zeros(len(values), np.int8), observations.cohort.labels[subjects.rows])

    def cautions(self, observations: Observations, subjects: Subjects) -> list[Finding]:
        values = self._values(observations, subjects)
        unscored, partial = np.isnan(score_by(self.terms, values)), np.isnan(values).any(axis=1)
        found = [Finding.of("terms_missing", filled=(partial & ~unscored).sum(), unscored=unscored.sum())]
        return found * bool(partial.any()) + outsiders(self.adjusters, observations, subjects)

    def _inputs(self, observations: Observations, subjects: Subjects) -> tuple[dict[str, Sample], dict[str, Finding]]:
        """The members that can be read, and why the others cannot."""
        inputs, left_out = {}, {}
        for name in self.members:
            try:
                inputs[name] = self._input(name, observations, subjects)
            except Unscorable as error:
                if not self.auto:
                    raise
                left_out[name] = error.finding
        if not inputs:
            raise Unscorable(next(iter(left_out.values())))
        return inputs, left_out

    def learned(self, observations: Observations, subjects: Subjects, spec: Spec) -> Learned:
        labels = observations.cohort.labels[subjects.rows]
        if (smaller := min((labels == each).sum() for each in (CONTROL, CASE))) < FEWEST_IN_GROUP:
            raise Unscorable(Finding.of("few_to_combine", size=smaller, fewest=FEWEST_IN_GROUP))
        adjusters = adjusters_from(observations, subjects, labels == CONTROL)
        (inputs, left_out), coded = self._inputs(observations, subjects), coded_by(adjusters, observations, subjects)
        known = np.flatnonzero(labels != UNKNOWN)
        keys = np.column_stack([*(each.values for each in inputs.values()), coded])
        known = known[np.lexsort([*keys[known].T[::-1], labels[known]])]
        fold, family, allowed = folds_of(labels[known], keys[known]), spec.fixed_family, np.ones(len(inputs), bool)
        final = _train(inputs, adjusters, coded, known, np.flatnonzero(labels == UNKNOWN), family)
        trainings = [
            _train(inputs, adjusters, coded, known[fold != each], known[fold == each], family)
            for each in range(fold.max() + 1)
        ]
        if not (terms := final.candidates.terms(allowed, not self.auto)):
            raise Unscorable(Finding("nothing_to_combine"))

        def unseen(learn: Callable[[Candidates], list[Term]]) -> tuple[Array, list[list[Term]]]:
            scores, recipes = np.full(len(labels), np.nan), [learn(each.candidates) for each in trainings]
            for training, recipe in zip(trainings, recipes, strict=True):
                scores[training.tested] = training.scores(recipe)
            return scores, recipes

        def worth(term: Term, again: Array | None) -> Worth:
            others, adds = np.array(list(inputs)) != term.marker, None
            if len(terms) <= _MOST_WEIGHED:
                adds = auc_gain(scores, unseen(lambda each: each.terms(others, not self.auto))[0], labels)[1].value
            return Worth(picked_again=None if again is None else again[~others][0], adds=adds)

        scores, recipes = unseen(lambda each: each.terms(allowed, not self.auto))
        single_auc, gain = auc_gain(scores, unseen(Candidates.single)[0], labels, CROSS_FIT_ERROR)
        rng = np.random.default_rng([spec.seed, Stream.repick])
        again = final.candidates.picked_again(len(terms), _REPICKS, rng) if self.auto else None
        left_out |= final.candidates.passed_over(not self.auto)
        best = final.candidates.single()[0].marker
        names, units = (by_column(observations.dataset, each) for each in (spec.names, spec.units))
        fitted = {
            "members": list(inputs),
            "adjusters": adjusters,
            "terms": final.whole(terms),
            "shown": {
                each.marker: names.get(each.marker, each.marker)
                + (f" ({units[each.marker]})" if each.marker in units else "")
                for each in terms
            },
            "expected": {
                each.marker: tabulated(final.adjustments[each.marker], adjusters) for each in terms if adjusters
            },
            "merit": Merit(
                worth=[worth(each, again) for each in terms],
                best_single=names.get(best, best),
                single_auc=single_auc,
                gain=gain,
                left_out=left_out,
            ),
            "folds": [training.whole(recipe) for training, recipe in zip(trainings, recipes, strict=True)],
        }
        score, scores[final.tested] = self.model_copy(update=fitted), final.scores(terms)
        cautions = score.cautions(observations, subjects) + [Finding("no_clear_gain")] * ((gain.low or 0) <= 0)
        return Learned(
            score,
            Sample(scores, np.zeros(len(scores), np.int8), labels),
            cautions,
            score.of(observations, subjects).values,
            obstacle=too_few_distinct(inputs[max(terms, key=lambda each: each.share).marker]),
        )
