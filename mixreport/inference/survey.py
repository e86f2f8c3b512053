"""The sampling error of a weighted mean, with clusters drawn with replacement within design strata."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from mixreport.core import Array


@dataclass(frozen=True, eq=False)
class Draw:
    """Some subjects' `weights` and `clusters`. `strata` has the design stratum of every cluster of the whole survey.

    Clusters without any of these subjects still count, as in R's survey package.
    """

    weights: Array
    clusters: Array
    strata: Array

    @staticmethod
    def joined(draws: list["Draw"]) -> "Draw":
        weights, clusters = [each.weights for each in draws], [each.clusters for each in draws]
        return Draw(np.concatenate(weights), np.concatenate(clusters), draws[0].strata)

    def __getitem__(self, index: Array) -> "Draw":
        return Draw(self.weights[index], self.clusters[index], self.strata)

    def variance_of_mean(self, scores: Array) -> float:
        """A cluster that is alone in its stratum is measured from the overall mean."""
        shares = self.weights / self.weights.sum()
        totals = np.bincount(self.clusters, shares * (scores - shares @ scores), len(self.strata))
        sizes = np.bincount(self.strata)[self.strata]
        gaps = np.where(sizes > 1, totals - np.bincount(self.strata, totals)[self.strata] / sizes, totals)
        return float((sizes / np.maximum(sizes - 1, 1)) @ gaps**2)

    @property
    def freedom(self) -> int:
        held = np.flatnonzero(np.bincount(self.clusters))
        return len(held) - len(np.unique(self.strata[held]))

    @property
    def reach(self) -> float:
        """How many standard errors a 95% interval spans."""
        return float(stdtrit(self.freedom, 0.975))

    def effective_size(self, scores: Array) -> float:
        """The size of a simple sample with the same error, and never more than the weights alone leave.

        A few clusters can look alike by chance.
        """
        shares, variance = self.weights / self.weights.sum(), self.variance_of_mean(scores)
        by_weights, spread = 1 / (shares @ shares), shares @ (scores - shares @ scores) ** 2
        return float(min(by_weights, spread / variance) if variance > 0 else by_weights)
