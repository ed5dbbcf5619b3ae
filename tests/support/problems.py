"""Awkward inputs, made from a seed."""

import numpy as np

CRITERIA = ("gini", "entropy", "misclassification", "squared_error")
DTYPES = (
    "f4",
    "f4",
    "f8",
    "f8",
    "f2",
    ">f4",
    "i1",
    "u1",
    "i2",
    "u2",
    "i4",
    "u4",
    "i8",
    "u8",
    ">i8",
    "?",
)

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: np.exp(4 * rng.normal(size=n)) * rng.choice([-1, 1]),
    "integers": lambda rng, n: np.round(rng.normal(size=n) * rng.choice([1, 5, 60, 3000])),
    "few values": lambda rng, n: rng.choice(rng.normal(size=rng.integers(2, 9)), n),
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < rng.random()),
    "outliers": lambda rng, n: np.where(rng.random(n) < 0.03, 1e30, 1) * rng.normal(size=n),
    "infinite": lambda rng, n: rng.choice([-np.inf, np.inf, -0.0, 0.0, 1, 1e-42, 3e38], n),
    "nearly integers": lambda rng, n: rng.integers(9, size=n) + (rng.random(n) < 0.02) * 1e-6,
    "offset": lambda rng, n: 1.7e18 + 256.0 * rng.integers(rng.choice([5, 10**6]), size=n),
    "clusters": lambda rng, n: rng.integers(3, size=n) + 1e-11 * rng.integers(50, size=n),
    "tiny": lambda rng, n: 1e-60 * rng.normal(size=n),
    "sorted": lambda rng, n: np.arange(n) * rng.choice([-1, 1, 0.1]),
    "constant": lambda rng, n: np.full(n, rng.normal()),
}

WEIGHTS = {
    "none": lambda rng, n: None,
    "integers": lambda rng, n: rng.integers(4, size=n) + (np.arange(n) == 0),
    "bytes": lambda rng, n: rng.integers(rng.integers(2), 6, n, "u1") + (np.arange(n) == 0),
    "real": lambda rng, n: rng.random(n),
    "equal": lambda rng, n: np.full(n, 0.3),
    "two values": lambda rng, n: rng.choice([0.1, 0.7], n),
    "wide": lambda rng, n: np.exp(rng.choice([3, 12]) * rng.normal(size=n)),
    "extreme": lambda rng, n: (
        rng.choice([1, 1e-18, 3e-18, 1e-70], n) * rng.choice([1, 1e-170, 1e200])
    ),
}


def pick(rng, options):
    return list(options)[rng.integers(len(options))]


def make_features(rng, n, d):
    kinds = [pick(rng, COLUMNS.values()) for _ in range(rng.choice([1, d]))]
    X = np.column_stack([pick(rng, kinds)(rng, n) for _ in range(d)]).astype(float)
    if d > 1 and rng.random() < 0.3:
        X[:, -1] = X[:, 0] * rng.choice([-1, 1])  # true ties between columns
    dtype = np.dtype(pick(rng, DTYPES))
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        X = np.clip(np.round(X), limits.min, limits.max * (1 - 2**-52)).astype(dtype)
        return X | rng.integers(2, size=X.shape).astype(X.dtype) if rng.random() < 0.3 else X
    if dtype.kind == "f" and rng.random() < 0.4:
        X[rng.random(X.shape) < rng.choice([0, 0.02, 0.3, 0.95], d)] = np.nan
    with np.errstate(over="ignore"):
        return X.astype(dtype, order=pick(rng, "CCF"))


def make_targets(rng, X, criterion):
    n, d = X.shape
    ranks = X[:, rng.integers(d, size=2)].argsort(axis=0, kind="stable").argsort(axis=0) / n
    signal = np.sin(rng.choice([1, 3, 20]) * ranks[:, 0]) + rng.choice([0, 0.5]) * ranks[:, 1]
    signal += rng.choice([0, 0.05, 0.5, 100]) * rng.normal(size=n)
    if criterion != "squared_error":
        edges = rng.random(pick(rng, [1, 1, 1, 2, 4, 30])) ** rng.choice([1, 1, 6])
        return np.searchsorted(np.sort(np.quantile(signal, edges)), signal)
    y = pick(rng, [signal, np.round(signal), signal > np.median(signal), signal**9])
    if rng.random() < 0.25:
        y = np.column_stack([y, rng.choice([0, 1e-3, 1]) * rng.normal(size=n), -signal])
    return y * rng.choice([1, 1, 0.1, 1e-100, 1e100]) + rng.choice([0, 0, 1e9])


def make_problem(seed, n, d):
    """X, y, a criterion and options for `best_split`."""
    rng = np.random.default_rng(seed)
    X, criterion = make_features(rng, n, d), pick(rng, CRITERIA)
    y = make_targets(rng, X, criterion)
    weights = pick(rng, WEIGHTS.values())(rng, n) if rng.random() < 0.55 else None
    options = {"sample_weight": weights}
    if rng.random() < 0.3:
        options["min_samples_leaf"] = int(1 + n * rng.random() ** 3 / 1.9)
    if rng.random() < 0.2:
        total = n if weights is None else weights.sum()
        options["min_weight_leaf"] = float(total * rng.random() ** 3 / 1.9)
    return X, y, criterion, options
