"""C4.5's gain ratio as a custom criterion: information gain over the entropy of the cut itself."""

import math

import numpy as np
from numba import cfunc, njit

import fastsplit as fs


@njit
def x_log_x(x):
    return x * math.log2(x) if x > 0 else 0.0


def gain_ratio(n_classes, min_weight=2.0):
    """A criterion for one-hot labels, whose sums are the class counts."""

    @cfunc("float64(CPointer(float64), CPointer(float64), voidptr)")
    def score(left, right, _):
        n_left = n_right = mixing = 0.0
        for k in range(n_classes):
            n_left += left[k]
            n_right += right[k]
            mixing += x_log_x(left[k] + right[k]) - x_log_x(left[k]) - x_log_x(right[k])
        if min(n_left, n_right) < min_weight:
            return -1.0  # a veto
        cut_entropy = x_log_x(n_left + n_right) - x_log_x(n_left) - x_log_x(n_right)
        ratio = 1 - mixing / cut_entropy
        return ratio if ratio > 1e-12 else -1.0  # so that a pure node stays whole

    return fs.CustomCriterion(score, n_statistics=n_classes)


if __name__ == "__main__":
    x, y = np.arange(10), np.array([0, 0, 0, 0, 1, 0, 1, 0, 1, 1])
    print(fs.best_split(x, y, "entropy"))
    print(fs.best_split(x, np.eye(2)[y], gain_ratio(n_classes=2)))
