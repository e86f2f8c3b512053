"""Make a SYNTHETIC study with exactly the group sizes, means and SDs of Table 5 in Lourens et al. (2013).

The PREDICT-HD rows are not public. These values describe no person, and the markers are independent.
"""

from pathlib import Path

import numpy as np
import pandas as pd

# By age window and marker: (n, mean, SD) of the controls, then of the carriers.
TABLE_5 = {
    (40, 42): {
        "SDMT": ((31, 56.48, 9.59), (231, 52.03, 12.45)),
        "STROOP-C": ((31, 85.77, 9.19), (229, 78.54, 14.84)),
        "STROOP-W": ((31, 104.29, 15.42), (230, 98.88, 19.05)),
        "TRAILS-A": ((20, 20.45, 6.39), (153, 26.29, 10.92)),
        "TRAILS-B": ((20, 48.05, 19.33), (151, 66.81, 36.06)),
    },
    (50, 52): {
        "SDMT": ((65, 54.54, 7.76), (183, 48.11, 11.88)),
        "STROOP-C": ((65, 82.11, 10.96), (183, 71.90, 13.02)),
        "STROOP-W": ((65, 105.63, 16.16), (183, 90.88, 16.00)),
        "TRAILS-A": ((42, 25.10, 6.20), (103, 29.96, 11.56)),
        "TRAILS-B": ((41, 54.34, 18.39), (104, 78.70, 43.38)),
    },
}


def scores(rng: np.random.Generator, timed: bool, size: int, mean: float, sd: float) -> np.ndarray:
    """Positive values with exactly this sample mean and SD. Times are skewed, as real ones are."""
    while True:
        draws = rng.gamma((mean / sd) ** 2, size=size) if timed else rng.normal(size=size)
        values = mean + sd * (draws - draws.mean()) / draws.std(ddof=1)
        if values.min() > 0.1 * mean:
            return values


def synthetic_study(seed: int = 5) -> pd.DataFrame:
    rng, parts = np.random.default_rng(seed), []
    for (youngest, oldest), markers in TABLE_5.items():
        for side, group in enumerate(("control", "carrier")):
            part = pd.DataFrame(
                {name: pd.Series(scores(rng, name.startswith("TRAILS"), *both[side])) for name, both in markers.items()}
            )
            part.insert(0, "age", rng.integers(10 * youngest, 10 * oldest + 10, len(part)) / 10)
            part.insert(0, "group", group)
            parts.append(part)
    table = pd.concat(parts, ignore_index=True)
    table.insert(0, "subject", [f"synthetic-{number + 1:03}" for number in table.index])
    return table


if __name__ == "__main__":
    synthetic_study().round(8).to_csv(Path(__file__).with_name("synthetic_hd.csv"), index=False)
