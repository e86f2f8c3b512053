"""Export scikit-learn's copy of the Wisconsin breast cancer data (see README.md here for its credit)."""

from pathlib import Path

from sklearn.datasets import load_breast_cancer

bundle = load_breast_cancer(as_frame=True)
table = bundle.data.copy()
table.insert(0, "diagnosis", bundle.target_names[bundle.target])
table.to_csv(Path(__file__).with_name("wisconsin.csv"), index=False)
