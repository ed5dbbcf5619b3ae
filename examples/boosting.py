"""Gradient boosting for two classes on `Newton`, with XGBoost's default settings."""

import numpy as np

import fastsplit as fs


def boost(X, y, n_rounds=100, max_depth=6, learning_rate=0.3, n_jobs=None):
    """The trees, and the log-odds that they give the rows of X."""
    splitter = fs.Splitter(X, n_jobs=n_jobs)  # prepared once, for every round
    trees, log_odds = [], np.zeros(len(y))
    for _ in range(n_rounds):
        p = 1 / (1 + np.exp(-log_odds))
        gradients, hessians = p - y, p * (1 - p)  # of the log loss
        tree, leaves = splitter.grow_tree(
            np.stack([gradients, hessians], axis=1, dtype=np.float32),  # as in XGBoost
            fs.Newton(reg_lambda=1.0),
            max_depth=max_depth,
            min_weight_leaf=1.0,  # XGBoost's min_child_weight
            return_leaves=True,
            n_jobs=n_jobs,
        )
        log_odds += learning_rate * tree.nodes.value[leaves, 0]
        trees.append(tree)
    return trees, log_odds


if __name__ == "__main__":
    X = np.random.default_rng(0).normal(size=(5000, 5))
    y = X[:, 0] ** 2 + X[:, 1] ** 2 < 1.4
    trees, log_odds = boost(X, y, n_rounds=20)
    print(f"{len(trees)} trees, training accuracy {np.mean((log_odds > 0) == y):.2f}")
