"""Make a SYNTHETIC serology pilot, and a SYNTHETIC household survey in the same assay. They describe no person."""

from pathlib import Path

import numpy as np
import pandas as pd

INFECTIONS_A_YEAR = 0.015


def antibodies(rng: np.random.Generator, infected: np.ndarray) -> dict[str, np.ndarray]:
    """A strong marker and a weaker one."""
    igg = np.exp(rng.normal(1.6 + 2.2 * infected, 0.7 + 0.2 * infected))
    iga = np.exp(rng.normal(0.5 + 0.8 * infected, 0.6))
    return {"IgG": igg.round(2), "IgA": iga.round(2)}


def pilot(rng: np.random.Generator) -> pd.DataFrame:
    infected = np.arange(300) < 130
    return pd.DataFrame({"status": np.where(infected, "infected", "uninfected"), **antibodies(rng, infected)})


def survey(rng: np.random.Generator) -> pd.DataFrame:
    """40 villages of 30 people. Villages in the north were twice as likely to be drawn, so they weigh half as much."""
    village = np.repeat(np.arange(40), 30)
    age, risk = rng.integers(1, 70, len(village)), rng.gamma(8, 1 / 8, 40)[village]
    infected = rng.random(len(village)) > np.exp(-INFECTIONS_A_YEAR * risk * age)
    design = {
        "region": np.where(village < 20, "north", "south"),
        "village": village + 1,
        "weight": np.where(village < 20, 50, 100),
    }
    return pd.DataFrame({**design, "age": age, **antibodies(rng, infected)})


if __name__ == "__main__":
    generator = np.random.default_rng(14)
    pilot(generator).to_csv(Path(__file__).with_name("synthetic_pilot.csv"), index=False)
    survey(generator).to_csv(Path(__file__).with_name("synthetic_survey.csv"), index=False)
