"""A tree for rare classes. The Hellinger distance does not depend on how common each class is."""

import math

import numpy as np
from numba import cfunc

import fastsplit as fs


@cfunc("float64(CPointer(float64), CPointer(float64), voidptr)")
def squared_distance(left, right, _):
    """Between the two classes' shares of the sides. Unlike its root, this is convex."""
    overlap = math.sqrt(left[0] * left[1]) + math.sqrt(right[0] * right[1])
    return max(2 - 2 * overlap / math.sqrt((left[0] + right[0]) * (left[1] + right[1])), 0)


HELLINGER = fs.CustomCriterion(squared_distance, n_statistics=2, classifies=True, convex=True)

if __name__ == "__main__":
    rng = np.random.default_rng(0)
    y = np.where(rng.random(20_000) < 0.01, "fraud", "fine")
    X = rng.normal(size=(20_000, 3)) + np.outer(y == "fraud", [2, 0, 0])
    print(fs.grow_tree(X, y, HELLINGER, max_depth=1))
    print(fs.grow_tree(X, y, "gini", max_depth=1))
