"""Make a SYNTHETIC study of yearly visits, in which carriers slow down from about 45. It describes no person."""

from pathlib import Path

import numpy as np
import pandas as pd


def visits(rng: np.random.Generator, size: int = 300) -> pd.DataFrame:
    carrier, start, count = rng.random(size) < 0.45, rng.uniform(38, 52, size), rng.integers(7, 13, size)
    subject = np.repeat(np.arange(size), count)
    age = start[subject] + np.concatenate([np.arange(each) for each in count]) + rng.normal(0, 0.1, len(subject))
    own = rng.normal(55, 5, size)[subject] + rng.normal(-0.2, 0.15, size)[subject] * (age - 45)
    speed = own - carrier[subject] * 3.6 * np.logaddexp(0, (age - 45) / 3) + rng.normal(0, 3, len(subject))
    names, groups = [f"synthetic-{each + 1:03}" for each in subject], np.where(carrier, "carrier", "control")[subject]
    return pd.DataFrame({"subject": names, "group": groups, "age": age.round(1), "speed": speed.round(1)})


if __name__ == "__main__":
    visits(np.random.default_rng(16)).to_csv(Path(__file__).with_name("synthetic_visits.csv"), index=False)
