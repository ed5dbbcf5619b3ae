"""A random survival forest: the log-rank score, and a cumulative hazard in each leaf."""

import numpy as np
import scipy.sparse
from numba import carray, cfunc

import fastsplit as fs

# The statistics count, for each event time t, the events at it (2t) and the rows that are censored
# before the next one (2t + 1). The context holds the number of those times.
NODE_FUNCTION = "void(CPointer(float64), CPointer(int64), CPointer(float64))"


@cfunc(NODE_FUNCTION)
def list_times(sums, context, state):
    """The number of times at which this node loses rows, and four numbers for each."""
    steps, n, at_risk = carray(state, (context[0] + 1, 4)), 0, 0.0
    for t in range(context[0] - 1, -1, -1):
        events, leaving = sums[2 * t], sums[2 * t] + sums[2 * t + 1]
        if leaving:
            n, at_risk = n + 1, at_risk + leaving
            spread = events * (at_risk - events) / max(at_risk - 1, 1) / at_risk**2
            steps[n] = 2.0 * t, at_risk, events / at_risk, spread
    state[0] = n


@cfunc("float64(CPointer(float64), CPointer(float64), CPointer(float64))")
def log_rank(left, right, state):
    """The squared excess of events on the left, over its variance."""
    at_risk = excess = variance = 0.0
    for i in range(4, 4 * int(state[0]) + 4, 4):
        column = int(state[i])
        at_risk += left[column] + left[column + 1]
        excess += left[column] - at_risk * state[i + 2]
        variance += at_risk * (state[i + 1] - at_risk) * state[i + 3]
    return excess**2 / variance if variance > 0 else -1.0


@cfunc(NODE_FUNCTION)
def cumulative_hazard(sums, context, hazard):
    """Nelson and Aalen's estimate, at each event time."""
    at_risk = 0.0
    for t in range(context[0] - 1, -1, -1):
        at_risk += sums[2 * t] + sums[2 * t + 1]
        hazard[t] = sums[2 * t] / at_risk if sums[2 * t] else 0.0
    for t in range(1, context[0]):
        hazard[t] += hazard[t - 1]


def survival_forest(X, times, events, min_samples_leaf=3, **options):
    """The event times, and a forest that predicts each row's cumulative hazard at those."""
    grid = np.unique(times[events])
    last = grid.searchsorted(times, "right") - 1
    rows = np.flatnonzero(last >= 0)  # the others were never at risk
    y = scipy.sparse.csr_array(
        (np.ones(len(rows)), (rows, (2 * last + ~events)[rows])), (len(times), 2 * len(grid))
    )
    criterion = fs.CustomCriterion(
        log_rank,
        n_statistics=2 * len(grid),
        total=True,
        context=np.array([len(grid)]),
        prepare=list_times,
        n_state=4 * len(grid) + 4,
        value=cumulative_hazard,
        n_values=len(grid),
    )
    return grid, fs.grow_forest(X, y, criterion, min_samples_leaf=min_samples_leaf, **options)


def concordance(risks, times, events):
    """Harrell's share of the comparable pairs in which the riskier row has its event first."""
    comparable = events[:, None] & (times[:, None] < times)
    return (np.sign(risks[:, None] - risks)[comparable].mean() + 1) / 2


def make_data(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 9)).astype(np.float32)
    lives = rng.exponential(np.exp(-X[:, 0] - X[:, 1] * X[:, 2]))
    followed = rng.exponential(2, n_rows)
    return X, np.minimum(lives, followed), lives <= followed


if __name__ == "__main__":
    grid, forest = survival_forest(*make_data(600), n_trees=30, random_state=0)
    X, times, events = make_data(600, seed=1)
    risks = forest.predict(X).sum(axis=1)
    print(f"concordance on new rows: {concordance(risks, times, events):.1f}")
