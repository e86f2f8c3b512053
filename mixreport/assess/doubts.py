"""Other readings of a marker that its values leave open. If one would be feasible, a lower verdict is not given."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mixreport.assess.cautions import slips
from mixreport.assess.scored import Scored
from mixreport.core import LEFT, RIGHT, Sample
from mixreport.findings import Finding
from mixreport.results.assessment import Assessment

_MOST_SLIPS = 2


def other_readings(scored: Scored, assessment: Assessment) -> Iterator[tuple[Scored, Finding]]:
    sample, marker = scored.sample, scored.about.marker
    if 0 < (count := (far := slips(sample)).sum()) <= _MOST_SLIPS:
        rest, recorded = sample[~far].tidied(), scored.recorded[~far].tidied()
        without = replace(scored, sample=rest, recorded=recorded, levels=scored.levels[~far], covariates=[])
        yield without, Finding.of("hangs_on_far_values", count=count, marker=marker)
    for pile in assessment.cautions if assessment.verdict == "not_feasible" else ():
        if side := {"floor": LEFT, "ceiling": RIGHT}.get(pile.code):
            sides = np.where(sample.values == pile.values["value"], side, 0 if sample.sides is None else sample.sides)
            censored = Sample(sample.values, sides.astype(np.int8), sample.labels)
            yield (
                replace(scored, sample=censored),
                Finding.of("hangs_on_pile", end=pile.code, marker=marker, **pile.values),
            )
