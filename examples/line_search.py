"""Boosting for absolute error. Trees fit the residuals' signs, and a line search sets each leaf."""

import numpy as np

import fastsplit as fs


def boost(X, y, n_rounds=100, max_depth=4, learning_rate=0.2):
    """A starting value and some trees, whose predictions add up to the model's."""
    splitter, start = fs.Splitter(X), np.median(y)
    trees, residuals = [], y - start
    for _ in range(n_rounds):
        tree, leaves = splitter.grow_tree(
            np.sign(residuals), "squared_error", max_depth=max_depth, return_leaves=True
        )
        steps = np.zeros(tree.n_nodes)
        for leaf in np.unique(leaves):
            steps[leaf] = learning_rate * np.median(residuals[leaves == leaf])  # the best step
        trees.append(tree.with_values(steps))
        residuals = residuals - steps[leaves]
    return start, trees


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, size=(6000, 3))
    truth = X[:, 0] ** 2 + np.sin(2 * X[:, 1])
    y = truth + 0.3 * rng.standard_cauchy(len(X))  # the noise has no mean
    start, trees = boost(X[:5000], y[:5000])
    predicted = start + sum(tree.predict(X[5000:]) for tree in trees)
    print(f"median error on new rows: {np.median(np.abs(predicted - truth[5000:])):.1f}")
