"""What every score is."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

from mixreport.core import Sample
from mixreport.read.observations.reader import Observations
from mixreport.results.records import Record
from mixreport.scores.subjects import Subjects
from mixreport.spec import Spec


class Score(Record):
    """How observations become one number a subject. Its fields are stored, so none may hold a subject's data."""

    kind: str

    @classmethod
    @abstractmethod
    def asked_for(cls, observations: Observations, spec: Spec) -> Sequence[Self]:
        """The scores of this kind that a report should assess."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def markers(self) -> list[str]:
        """Those that it is made from."""

    @abstractmethod
    def of(self, observations: Observations, subjects: Subjects) -> Sample:
        """A value, a side and a label for each subject. NaN marks a missing value."""
