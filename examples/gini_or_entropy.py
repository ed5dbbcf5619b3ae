"""Draws the figures of docs/gini-or-entropy.md. Needs matplotlib and scikit-learn."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits

import fastsplit as fs
from fastsplit import compare_criteria, plot, time_criteria


def noisy_boundary():
    """120 points on a line, whose label changes near 4.8."""
    rng = np.random.RandomState(42)
    x = np.sort(rng.uniform(0, 10, 120))
    return x, (x + rng.normal(0, 0.9, 120) > 4.8).astype(int)


def cancer_tree():
    data = load_breast_cancer()
    named_columns = np.rec.fromarrays(data.data.T, names=list(data.feature_names))
    return fs.grow_tree(named_columns, data.target_names[data.target], "entropy")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path("figures"))
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    timing = time_criteria(progress=True)
    comparison = compare_criteria(*load_digits(return_X_y=True), progress=True)
    print(timing, comparison, sep="\n\n")
    pictures = {
        "impurity": plot.impurity_curves(),
        "gain": plot.gain_curves(*noisy_boundary()),
        "cost": timing.plot(),
        "agreement": comparison.plot(),
        "tree": plot.tree(cancer_tree(), max_depth=3),
    }
    for name, ax in pictures.items():
        ax.figure.savefig(folder / f"{name}.png", dpi=110)
    print(f"\nSaved {len(pictures)} figures in {folder}")


if __name__ == "__main__":
    main()
