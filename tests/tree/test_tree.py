"""Growing trees and predicting with them."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from engines import on_every_engine
from oracle import Node, check_split
from problems import make_problem

import fastsplit as fs
from fastsplit._study.sample_data import make_sample

nan, inf = np.nan, np.inf


def check_every_node(tree, X, y, criterion, options, by_oracle):
    passes, nodes = tree.decision_path(X).toarray(), tree.nodes
    for node in range(tree.n_nodes):
        rows = passes[:, node]
        weights = options["sample_weight"]
        own = options | {"sample_weight": None if weights is None else weights[rows]}
        split = fs.best_split(X[rows], y[rows], criterion, **own)
        if by_oracle:
            check_split(split, X[rows], Node(y[rows], criterion, **own))
        if split is None:
            assert nodes.left[node] == -1
            continue
        got = nodes.feature[node], tree.threshold(node), nodes.missing_left[node], nodes.gain[node]
        assert got == (split.feature, split.threshold, split.missing_left, split.gain)
        assert (passes[rows, nodes.left[node]] == split.goes_left(X[rows])).all()
        parent = split.parent
        assert (nodes.n_samples[node], nodes.impurity[node]) == (parent.n_samples, parent.impurity)


@pytest.mark.parametrize(("n", "d", "seeds"), [(25, 3, 70), (400, 10, 40), (2500, 4, 8)])
def test_every_node_is_the_best_split_of_its_rows(n, d, seeds):
    for seed in range(seeds):
        X, y, criterion, options = make_problem(seed, n, d)
        tree = on_every_engine(fs.grow_tree, X, y, criterion, **options)
        check_every_node(tree, X, y, criterion, options, by_oracle=n < 100)


@pytest.mark.parametrize("options", [{}, {"max_features": 3}, {"max_leaf_nodes": 50}])
@pytest.mark.parametrize("seed", range(4))
def test_threads_grow_the_same_tree(seed, options):
    X, y, criterion, more = make_problem(seed, 30_000, 9)
    trees = [
        fs.grow_tree(X, y, criterion, n_jobs=n, random_state=0, max_depth=30, **options, **more)
        for n in (1, 2, 4)
    ]
    assert trees[0] == trees[1] == trees[2]
    assert (trees[0].apply(X, n_jobs=1) == trees[0].apply(X.repeat(2, axis=0), n_jobs=3)[::2]).all()


@pytest.fixture(scope="module")
def sample():
    return make_sample(2000, 6, n_classes=3)


def test_stopping_rules(sample):
    assert fs.grow_tree(*sample, max_depth=3).depth == 3
    assert fs.grow_tree(*sample, max_depth=0).n_leaves == 1
    nodes = fs.grow_tree(*sample, min_samples_split=40).nodes
    assert nodes.n_samples[nodes.left >= 0].min() == 40
    assert fs.grow_tree(*sample, min_samples_leaf=9).nodes.n_samples.min() == 9
    assert (
        fs.grow_tree(
            *sample, sample_weight=np.full(2000, 0.5), min_weight_leaf=4
        ).nodes.weight.min()
        == 4
    )
    nodes = fs.grow_tree(*sample, min_gain=0.02).nodes
    assert 0.02 <= nodes.gain[nodes.left >= 0].min() < 0.03


def test_a_gain_equal_to_the_minimum_splits_and_no_gain_does_not():
    assert fs.grow_tree([1, 2, 3], [0, 1, 1], min_gain=4 / 9).n_leaves == 2
    xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0.1, 0.7, 0.7, 0.1]
    assert fs.grow_tree(*xor, "squared_error").n_leaves == 4
    assert fs.grow_tree(*xor, "squared_error", min_gain=1e-17).n_leaves == 1


def test_the_leaf_limit_takes_the_best_nodes_first(sample):
    full = fs.grow_tree(*sample).nodes
    worth, waiting, taken = full.gain * full.weight, [0], []
    for n_leaves in range(2, 15):
        node = max(waiting, key=worth.__getitem__)
        waiting += [full.left[node], full.right[node]]
        waiting.remove(node)
        taken.append(worth[node])
        nodes = fs.grow_tree(*sample, max_leaf_nodes=n_leaves).nodes
        assert sorted((nodes.gain * nodes.weight)[nodes.left >= 0]) == sorted(taken)


def test_drawn_features_are_seeded_fair_and_skip_constants():
    X = np.zeros((4, 30))
    X[:, [3, 11, 29]] = np.arange(4)[:, None]
    roots = [
        fs.grow_tree(X, [0, 0, 1, 1], max_features=2, random_state=s).nodes.feature[0]
        for s in [*range(300), 0]
    ]
    assert roots[0] == roots[-1]
    assert sorted(set(roots)) == [3, 11, 29]
    assert min(map(roots.count, set(roots))) > 70


def test_weights_against_repeats_and_against_none(sample):
    X, y = sample[0], sample[0][:, 0].round(1) + sample[1]
    weights = np.random.default_rng(0).integers(4, size=len(y))
    pairs = [
        (
            fs.grow_tree(X, y, "squared_error", sample_weight=weights),
            fs.grow_tree(X.repeat(weights, 0), y.repeat(weights), "squared_error"),
        ),
        (
            fs.grow_tree(X, y, "squared_error", sample_weight=np.full(len(y), 1.1)),
            fs.grow_tree(X, y, "squared_error"),
        ),
    ]
    for a, b in pairs:
        assert (a.nodes.feature == b.nodes.feature).all()
        assert (a.nodes.threshold == b.nodes.threshold).all()


def test_a_very_deep_tree(tmp_path):
    x, y = np.arange(20_000), np.arange(20_000) % 2
    tree = fs.grow_tree(x, y)
    assert tree.depth == 19_999
    assert (tree.predict(x) == y).all()
    assert len(str(tree).splitlines()) == tree.n_nodes
    assert len(tree.explain([19_999])) == 19_999
    assert len(tree._repr_html_()) < 100_000
    tree.save(tmp_path / "deep")
    assert fs.Tree.load(tmp_path / "deep") == pickle.loads(pickle.dumps(tree)) == tree
    assert tree.prune(1.0).n_leaves == 1


def test_strided_read_only_input(sample):
    X, y = sample[0].copy(), sample[1]
    X.setflags(write=False)
    views = X[::-2, ::2], y[::-2], np.abs(X)[::-2, 1]
    a, b = (fs.grow_tree(X, y, sample_weight=w) for X, y, w in (views, map(np.copy, views)))
    assert a == b


def walk(tree, row):
    node = 0
    while (j := tree.nodes.feature[node]) >= 0:
        left = tree.nodes.missing_left[node] if row[j] != row[j] else row[j] <= tree.threshold(node)
        node = (tree.nodes.left if left else tree.nodes.right)[node]
    return node


@pytest.mark.parametrize("seed", range(30))
def test_prediction_follows_the_thresholds_in_any_layout(seed):
    X, y, criterion, _ = make_problem(seed, 600, 5)
    tree = fs.grow_tree(X[:300], y[:300], criterion)
    want = [walk(tree, row) for row in X.tolist()]
    for same in (
        X,
        np.asfortranarray(X),
        X.astype(X.dtype.newbyteorder()),
        X.astype(object),
        X[::-1].copy()[::-1],
    ):
        assert tree.apply(same).tolist() == want
    assert [path[-1] for path in tree.decision_path(X)] == want
    assert [tree.apply(row[None])[0] for row in X[:20]] == want[:20]


def test_a_missing_cell_at_the_last_leaf_stays_there():
    tree = fs.grow_tree([[0, 1], [0, 2]], [0, 1])
    assert tree.apply(np.array([[nan, 2.0]] * 300)).tolist() == [2] * 300


def test_prediction_at_the_threshold_at_infinity_and_on_nothing():
    tree = fs.grow_tree(np.array([0.1, 0.2], "f4"), ["a", "b"])
    at = tree.threshold(0)
    assert tree.predict([at, np.nextafter(at, 1), -inf, inf]).tolist() == ["a", "b", "a", "b"]
    assert tree.predict_proba([0, 1]).tolist() == [[1, 0], [0, 1]]
    assert tree.predict(np.empty((0, 1))).shape == (0,)


def test_an_integer_limit_meets_other_types_exactly():
    tree = fs.grow_tree(np.array([2**60, 2**60 + 1]), [0, 1])
    assert tree.predict(np.array([2**60, 2**60 + 1, 2**64 - 1], "u8")).tolist() == [0, 1, 1]
    assert tree.predict([2.0**60, 2.0**60 + 256, -1e300]).tolist() == [0, 1, 0]
    assert tree.predict([2**60, 2**60 + 1, None]).tolist() == [0, 1, 1]


def test_importances():
    tree = fs.grow_tree([[0, 5, 0], [0, 5, 1], [1, 5, 0], [1, 5, 1]], [0, 1, 3, 4], "squared_error")
    assert tree.feature_importances.tolist() == pytest.approx([0.9, 0, 0.1])
    assert fs.grow_tree(np.ones((4, 2)), [0, 1, 0, 1]).feature_importances.tolist() == [0, 0]


def test_text_says_where_missing_goes():
    assert str(fs.grow_tree([1, 2, nan], [0, 0, 1])).splitlines() == [
        "all: 0 (66.67% of 3 rows)",
        "  x[0] is not missing: 0 (100% of 2 rows)",
        "  x[0] is missing: 1 (100% of 1 row)",
    ]
    tree = fs.grow_tree([1, 2, nan], [5, 7, 5], "squared_error")
    assert (tree.explain([nan]), tree.explain([3])) == (["x[0] <= 1.5 or missing"], ["x[0] > 1.5"])


def test_names_and_labels_stay_text():
    X = np.array([(1,), (2,)], [('<b a="\\">\n&lt;', int)])
    tree = fs.grow_tree(X, ["<script>", 'x"];'])
    assert "<script>" not in tree._repr_html_()
    assert "<b a" not in tree._repr_html_()
    assert len(str(tree).splitlines()) == 3
    assert r'[label="<b a=\"\\\">\\n&amp;lt; <= 1.5\n<script> (50% of 2 rows)\n' in tree.to_dot()
    assert r'[label="x\"]; (100% of 1 row)\ncounts {x\"];: 1}\ngini 0"];' in tree.to_dot()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_depth": -1}, "max_depth must be at least 0"),
        ({"min_samples_split": 1}, "min_samples_split must be at least 2"),
        ({"max_leaf_nodes": 0}, "max_leaf_nodes must be at least 1"),
        ({"max_features": 1.5}, "max_features must be"),
        ({"min_gain": -1}, "min_gain must be"),
        ({"random_state": -1}, "random_state must be"),
        ({"sample_weight": [1, -1]}, "sample_weight must be finite and not negative"),
        ({"sample_weight": [0, 0]}, "sample_weight is zero"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        fs.grow_tree([1, 2], [0, 1], **options)


def test_bad_prediction():
    tree = fs.grow_tree([[1, 1], [2, 1]], [0.5, 1], "squared_error")
    with pytest.raises(ValueError, match="X has 3 columns, but 2 were fitted"):
        tree.predict(np.ones((1, 3)))
    with pytest.raises(TypeError, match="column 0 of X holds text, but held numbers"):
        tree.predict([["a", 1]])
    with pytest.raises(ValueError, match="predict_proba needs classes"):
        tree.predict_proba([[1, 1]])


@pytest.mark.parametrize("seed", range(60))
def test_a_splitter_answers_as_best_split_does(seed):
    X, y, criterion, options = make_problem(seed, 3000, 7)
    rng = np.random.default_rng(seed)
    rows = np.append(rng.integers(3000, size=rng.choice([5, 100, 2000])), [0])
    features = rng.permutation(7)[: rng.integers(1, 8)]
    weights, splitter = options["sample_weight"], fs.Splitter(X)
    split = splitter.best_split(y, criterion, rows=rows, features=features, **options)
    each = splitter.feature_splits(y, criterion, rows=rows, features=features, **options)
    options["sample_weight"] = None if weights is None else weights[rows]
    everywhere = fs.feature_splits(X[rows], y[rows], criterion, **options)
    assert each == [everywhere[j] for j in features]
    want = fs.best_split(X[rows][:, features], y[rows], criterion, **options)
    assert split == (want and everywhere[features[want.feature]])
    if split:
        mask = split.goes_left(X)
        left, right = splitter.partition(split, rows)
        assert (left.tolist(), right.tolist()) == (
            rows[mask[rows]].tolist(),
            rows[~mask[rows]].tolist(),
        )
        assert splitter.partition(split)[0].tolist() == np.flatnonzero(mask).tolist()


def test_a_splitter_reads_only_the_rows_asked_for_and_keeps_its_own_copy():
    X = np.arange(4.0)
    splitter = fs.Splitter(X)
    X[:] = 0
    assert splitter.best_split(["a", None, "b", "b"], rows=[True, False, True, True]).threshold == 1
    assert splitter.best_split([1, 2, None, nan], "squared_error", rows=[0, 1]).threshold == 0.5


def test_threads_share_a_splitter(sample):
    splitter = fs.Splitter(sample[0])

    def search(start):
        return splitter.best_split(sample[1], rows=np.arange(start, 2000, 1 + start % 7))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(search, range(200))) == list(map(search, range(200)))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"rows": [0, 4]}, ValueError, "rows must hold indices from 0 to 3; found 4"),
        ({"rows": [-1]}, ValueError, "rows must hold indices"),
        ({"rows": []}, ValueError, "rows is empty"),
        ({"rows": [True]}, ValueError, "rows is a mask of length 1"),
        ({"rows": [0.5]}, TypeError, "rows must be a mask or integer"),
        ({"features": [1]}, ValueError, "features must hold indices from 0 to 0"),
        ({"features": []}, ValueError, "features is empty"),
        ({"features": ["a"]}, ValueError, "features names 'a'"),
    ],
)
def test_bad_rows_and_features(options, error, message):
    with pytest.raises(error, match=message):
        fs.Splitter([1, 2, 3, 4]).best_split(list("aabb"), **options)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("max_depth", [3, 5, None])
def test_each_way_to_prepare_a_table_gives_the_same_tree(order, max_depth):
    """Few passes get no copy or one in float64. A splitter always gets one in float32."""
    rng = np.random.default_rng(0)
    a, b, c, d, e = rng.normal(size=(5, 600))
    X = np.array(np.c_[a, b + 1e9, c * 1e-60, (d * 3).round() / 7, e.round()], order=order)
    y = (a + b + c + d + e > 0) ^ (rng.random(600) < 0.1)
    tree, splitter = fs.grow_tree(X, y, max_depth=max_depth), fs.Splitter(X)
    passes = tree.decision_path(X).toarray()
    inner = np.flatnonzero(tree.nodes.left >= 0)
    splits = [splitter.best_split(y, rows=passes[:, node]) for node in inner]
    assert [(s.feature, s.threshold, s.gain) for s in splits] == [
        (tree.nodes.feature[node], tree.threshold(node), tree.nodes.gain[node]) for node in inner
    ]
