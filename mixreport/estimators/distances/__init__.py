"""Estimators that match a transform of the data: CECF, DECF and MGF."""
