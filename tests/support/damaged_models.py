"""Model files that are damaged behind a good checksum, and what must hold for any of them.

A *body* is a file's header, a zero byte and its arrays.
"""

import copy
import json
import warnings
from compression import zstd
from contextlib import suppress
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd

import fastsplit as fs
from fastsplit import estimators
from fastsplit._data.columns import object_array
from fastsplit._io import model_file
from fastsplit._tree.models import as_plain_model

FIXTURES = Path(__file__).parents[1] / "fixtures"
ODD_VALUES = [
    *(None, True, 0, 1, -1, 2, 625, 2**31 - 2, 2**31, 2**63, -(2**63), 10**400, 0.5, [], {}, [[]]),
    *("", "a", "\0", "Europe", "O", "U", "S", "b1", "i8", "f2", "M8[Y]", "m8[2s]", "M8[as]"),
    *("number", "time", "category", "ordered", "exact", "gini", "poisson", "newton", "custom"),
    *({"float": x} for x in ("nan", "inf", "-0x1p1023")),
    *({"decimal": x} for x in ("sNaN", "1e999999999")),
    {"fraction": [1, 3]},
    {"bytes": "ff"},
    {"tuple": [1, "a"]},
    {"date": "0001-01-01"},
    {"datetime": "9999-12-31T23:59:59+05:00"},
    {"timedelta": [-999999999, 0, 0]},
    {"time64": ["m8[Y]", 2**62]},
    {"array": -1},
]
ODD_BYTES = [
    *(bytes([x]) for x in range(7)),
    *(np.int32(x).tobytes() for x in (-1, 2, 2**31 - 1)),
    *(np.int64(x).tobytes() for x in (-1, 2**63 - 1, -(2**63))),
    *(np.float64(x).tobytes() for x in (0, -1, 1e308, np.inf, -np.inf, np.nan)),
]


def mixed_table():
    """A column of each kind, each of which alone singles out one row."""

    def column(row, usual, odd, dtype=None):
        return pd.Series([odd if i == row else usual for i in range(9)], dtype=dtype)

    X = pd.DataFrame({
        "number": column(0, 1.5, 2.5),
        "gap": column(1, 1.0, np.nan),
        "big": column(2, 2**60, 2**60 + 1),
        "huge": column(3, 2**64 - 1, 2**64 - 2, "uint64"),
        "text": column(4, "é", "ü"),
        "size": column(5, "S", "L", pd.CategoricalDtype(["S", "L"], True)),
        "price": column(6, Decimal("0.1"), Decimal("0.2")),
        "time": column(7, "2024-01-01", "2024-01-03", "datetime64[s, Europe/Paris]"),
    })  # fmt: skip
    return X, list("abcdefghi")


def good_bodies(path):
    X, y = mixed_table()
    numbers = np.arange(18.0).reshape(9, 2)
    labels = np.c_[np.arange(9) % 2, np.arange(9) // 5]
    forest = {"n_estimators": 2, "max_depth": 2, "random_state": 0}
    booster = {"max_iter": 2, "min_samples_leaf": 2, "random_state": 0}
    models = [
        fs.grow_tree(X, y),
        fs.grow_tree(numbers, numbers, "squared_error", max_depth=1),
        fs.grow_tree(X[["text", "time"]], labels, categorical_features=["text", "time"]),
        estimators.DecisionTreeClassifier(class_weight={"a": 2}).fit(X, y),
        estimators.ExtraTreeRegressor(random_state=np.random.RandomState(0)).fit(numbers, range(9)),
        estimators.RandomForestClassifier(**forest).fit(X, labels[:, 0], numbers[:, 1]),
        estimators.ExtraTreesClassifier(**forest).fit(numbers, labels),
        estimators.RandomForestRegressor(**forest).fit(numbers, numbers),
        estimators.ExactGradientBoostingClassifier(**booster).fit(X, np.arange(9) // 3),
        estimators.ExactGradientBoostingRegressor("gamma", **booster).fit(numbers, range(1, 10)),
        fs.grow_tree(
            [f"l{i // 3}" for i in range(45)], np.arange(45) // 3, "squared_error", max_depth=1
        ),
    ]
    for model in models:
        model.save(path)
        data = path.read_bytes()
        body = zstd.ZstdDecompressor().decompress(data[model_file.START.size :])
        middle = model_file.START.unpack_from(data)[2]
        yield body[:middle] + b"\0" + body[middle:]


def seal(body):
    header, _, arrays = body.partition(b"\0")
    return b"".join(model_file.seal(header, [arrays], 0))


def places_in(value):
    """Each container in a JSON value with each of its keys; of a long list, the first few."""
    for key in value if isinstance(value, dict) else range(min(len(value), 8)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


def damage(body, rng):
    """Changes one value. The header must be JSON."""
    text, _, arrays = body.partition(b"\0")
    if arrays and rng.random() < 0.4:
        at, odd = rng.randrange(len(arrays)), rng.choice(ODD_BYTES)
        return text + b"\0" + (arrays[:at] + odd + arrays[at + len(odd) :])[: len(arrays)]
    root = [json.loads(text)]
    (owner, key), (other, other_key) = rng.choices(list(places_in(root)), k=2)
    match rng.randrange(6):
        case 0 if owner is not root:
            del owner[key]
        case 1 if isinstance(owner, list):
            owner.append(owner[key])
        case 2:
            owner[key] = copy.deepcopy(other[other_key])
        case _:
            owner[key] = rng.choice(ODD_VALUES)
    return json.dumps(root[0]).encode() + b"\0" + arrays


def tables_for(tree):
    """Rows of the values that the tree knows, and rows of plain numbers."""
    columns = []
    for feature in map(tree._schema.feature, range(tree.n_features)):
        known = np.ones(1, feature.levels.dtype) if feature.kind == "time" else feature.levels
        columns.append(object_array([*[*known, 1.5, -np.inf][:2], None]))
    return np.stack(columns, axis=1), np.arange(50.0 * tree.n_features).reshape(50, -1)


def use(model, path):
    plain = as_plain_model(model)
    trees = getattr(plain, "trees", [plain])
    for tree in trees:
        assert all([repr(tree), str(tree), tree.to_dot(), tree._repr_html_()])
        assert tree.prune(0.1).n_nodes <= tree.n_nodes
    if trees[0].n_features > 100:
        return
    assert len(trees[0].feature_importances) == trees[0].n_features
    for X in tables_for(trees[0]):
        with suppress(TypeError, ValueError):  # the table may not suit the model
            assert len(model.predict(X)) == len(plain.apply(X)) == len(X)
            getattr(model, "decision_path", trees[0].decision_path)(X)
            assert plain.classes is None or len(model.predict_proba(X))
    model.save(path)
    type(model).load(path)


def load_and_use(body, path):
    """Loading raises a ValueError, or else gives a model that works. Tells which."""
    path.write_bytes(seal(body))
    named = [name for name in estimators.__all__ if name.encode() in body]
    kind = getattr(estimators, named[0]) if named else fs.Tree
    with warnings.catch_warnings(action="ignore"):
        try:
            model = kind.load(path)
        except ValueError:
            return False
        use(model, path.with_suffix(".copy"))
    return True
