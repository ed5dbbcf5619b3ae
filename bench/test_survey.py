"""Each entry point on each kind of input, beside the fastest exact peer. `--seed` draws anew."""

import pickle
from functools import partial
from operator import itemgetter

import c_example
import numba
import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from cases import Data
from peers import N_TREES, PEERS
from report import BASELINE
from survey_inputs import INPUTS, Maker
from timing import best_time

import fastsplit as fs
import fastsplit.numba
from fastsplit import estimators

pytestmark = pytest.mark.large


@pytest.fixture(scope="module", params=INPUTS)
def given(request):
    return request.param, INPUTS[request.param](Maker(request.config.getoption("seed")))


def fit(data, module, kind, **options):
    name = kind + ("Regressor" if data.y.dtype.kind == "f" else "Classifier")
    limits = {"max_depth": data.max_depth, "min_samples_leaf": data.min_samples_leaf}
    options = {"random_state": 0} | limits | options
    if module is estimators:
        options["n_jobs"] = 1
    model = getattr(module, name)(**options)
    return model.fit(table_for(data, module), data.y, data.weights)


def table_for(data, module):
    return data.X if module is estimators or data.encoded is None else data.encoded


def other_peers(data, depth, forest=False):
    """The calls of the exact peers, other than scikit-learn, that can do this job."""
    return {
        name: partial(peer.fit, Data(data.X, data.y), "gini", depth, *[True] * forest)
        for name, peer in PEERS.items()
        if data.is_plain and name != BASELINE and peer.exact
        if (depth == 1 or not peer.stumps_only) and not (forest and depth)
    }


@pytest.fixture
def compare(results, given):
    """Times our calls and the peers'. Gives the results of our last call and of scikit-learn's."""

    def run(ours, baseline, others=None):
        seconds, theirs = best_time(baseline)
        peers = {BASELINE: seconds} | {
            name: best_time(call)[0] for name, call in (others or {}).items()
        }
        for entry, call in ours.items():
            seconds, result = best_time(call)
            results.survey.append((entry, given[0], seconds, peers))
        return result, theirs

    return run


def criterion_of(data):
    return "squared_error" if data.y.dtype.kind == "f" else "gini"


def options_of(data):
    return {"sample_weight": data.weights, "min_samples_leaf": data.min_samples_leaf, "n_jobs": 1}


@numba.njit
def compiled_split(splitter, y, criterion, weights, min_samples_leaf):
    return splitter.best_split(
        y, criterion, sample_weight=weights, min_samples_leaf=min_samples_leaf
    )


def test_split(compare, given):
    data = given[1]
    question, options = (data.y, criterion_of(data)), options_of(data)
    splitter = fs.Splitter(data.X)
    compiled = partial(compiled_split, splitter, *question, data.weights, data.min_samples_leaf)
    compiled_gain = compiled().gain
    stump = partial(fit, data, sklearn.tree, "DecisionTree", max_depth=1)
    ours = {
        "feature_splits": lambda: fs.feature_splits(data.X, *question, **options),
        "Splitter": lambda: splitter.best_split(*question, **options),
        "Numba": compiled,
        "best_split": lambda: fs.best_split(data.X, *question, **options),
    }
    split, model = compare(ours, stump, other_peers(data, 1))
    theirs = model.tree_
    costs = theirs.impurity * theirs.weighted_n_node_samples / theirs.weighted_n_node_samples[0]
    assert compiled_gain == split.gain >= (costs[0] - costs[1:].sum()) * (1 - 1e-6)


def random_score(data, module, model):
    """Extra trees of depth 2 score from 0.5 to 0.9 by their seed alone, so those get a mean."""
    if data.max_depth != 2:
        return model.score(table_for(data, module), data.y)
    part = data._replace(X=data.X[:50_000], y=data.y[:50_000])
    forests = (
        fit(part, module, "ExtraTrees", n_estimators=N_TREES, random_state=seed)
        for seed in range(60)
    )
    return np.mean([forest.score(part.X, part.y) for forest in forests])


@pytest.mark.parametrize("kind", ["DecisionTree", "RandomForest", "ExtraTrees"])
def test_model(compare, given, kind, tmp_path, results, c_program):
    data, is_tree = given[1], kind == "DecisionTree"
    module, options = (
        (sklearn.tree, {}) if is_tree else (sklearn.ensemble, {"n_estimators": N_TREES})
    )
    if len(data.y) > 10**6 and not is_tree:
        data = data._replace(X=data.X[: 10**6], y=data.y[: 10**6])
    ours = {kind: partial(fit, data, estimators, kind, **options)}
    if is_tree:
        grow = partial(fs.grow_tree, data.X, data.y, criterion_of(data), max_depth=data.max_depth)
        ours = {"grow_tree": lambda: grow(**options_of(data)), **ours}
    others = None if kind == "ExtraTrees" else other_peers(data, data.max_depth, not is_tree)
    model, theirs = compare(ours, partial(fit, data, module, kind, **options), others)
    if is_tree and data.is_plain and data.X.dtype == np.float32 and not data.max_depth:
        seconds, nodes = min(
            (c_example.run(c_program, data.X, data.y) for _ in range(3)), key=itemgetter(0)
        )
        assert len(nodes) == model.tree_.node_count
        results.survey.append(("C", given[0], seconds, results.survey[-1][-1]))
    encoded = table_for(data, module)
    if kind == "ExtraTrees":
        assert random_score(data, estimators, model) > random_score(data, module, theirs) - 0.1
        return
    predicted, _ = compare(
        {f"{kind}, predict": lambda: model.predict(data.X)}, lambda: theirs.predict(encoded)
    )
    path = tmp_path / "model"
    loaded, _ = compare(
        {f"{kind}, save and load": lambda: model.save(path) or type(model).load(path)},
        lambda: path.write_bytes(pickle.dumps(theirs)) and pickle.loads(path.read_bytes()),
    )
    assert np.array_equal(loaded.predict(data.X), predicted)
