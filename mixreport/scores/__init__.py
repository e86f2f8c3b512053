"""`Observations` in, one number a subject out."""

from mixreport.scores.score import Score
from mixreport.scores.visit import Visit

KINDS: list[type[Score]] = [Visit]
