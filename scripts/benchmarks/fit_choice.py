"""Fits the weights of the choice of conversations: a logistic regression over what `replay.py --features` recorded.

    python scripts/benchmarks/fit_choice.py FEATURES... --out DIR

It prints the weights fitted on all histories, for betterdb/recall/choice_weights.py. For each history it writes
DIR/without-NAME.json, fitted on the others. `replay.py --weights` with that file gives the history's held-out figures.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import msgspec
import numpy as np

from betterdb.recall.choice_weights import WEIGHTS

PENALTY = 1.0
STEPS = 25


class Row(msgspec.Struct):
    """One prompt, and the features of each conversation that it might revisit."""

    history: str
    helps: list[str]
    candidates: dict[str, dict[str, float]]


def fit(rows: Sequence[Row]) -> dict[str, float]:
    """Return the weights, by Newton's method. All but the constant are pulled towards 0."""
    features = np.array([[each[name] for name in WEIGHTS] for row in rows for each in row.candidates.values()])
    helps = np.array([name in row.helps for row in rows for name in row.candidates], dtype=float)
    penalty = np.diag([0 if name == "constant" else PENALTY for name in WEIGHTS])
    weights = np.zeros(len(WEIGHTS))
    for _ in range(STEPS):
        chances = 1 / (1 + np.exp(-features @ weights))
        curvature = (features.T * (chances * (1 - chances))) @ features + penalty
        weights -= np.linalg.solve(curvature, features.T @ (chances - helps) + penalty @ weights)
    return dict(zip(WEIGHTS, weights.round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("features", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    rows = [row for path in arguments.features for row in msgspec.json.Decoder(Row).decode_lines(path.read_bytes())]
    histories = {row.history for row in rows}
    if len(histories) < 2:
        parser.error("The features are of fewer than two histories. Record another, to score on.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for history in histories:
        others = [row for row in rows if row.history != history]
        (arguments.out / f"without-{history}.json").write_text(json.dumps(fit(others)))
    print(f"WEIGHTS = {json.dumps(fit(rows), indent=4)}")


if __name__ == "__main__":
    main()
