"""Files with a good checksum that fastsplit did not write."""

import json
import random
import subprocess
import sys
import zlib
from compression import zstd

import numpy as np
import pytest
from damaged_models import damage, good_bodies, load_and_use, mixed_table, seal

import fastsplit as fs
from fastsplit._base.limits import MAX_COLUMNS
from fastsplit._io import model_file
from fastsplit.estimators import RandomForestClassifier


def test_a_damaged_model_is_refused_or_works(tmp_path):
    path, rng = tmp_path / "model", random.Random(0)
    bodies = list(good_bodies(path))
    assert all(load_and_use(body, path) for body in bodies)
    loaded = [load_and_use(damage(rng.choice(bodies), rng), path) for _ in range(1000)]
    assert 100 < sum(loaded) < 900


def values(dtype, *items):
    return {"dtype": dtype, "items": list(items)}


def unused_feature(kind, levels):
    return {"features": [{"index": 1, "kind": kind, "levels": levels, "time_zone": None}]}


@pytest.mark.parametrize(
    "change",
    [
        {"classes": [values("O", "a", {"decimal": "sNaN"})]},
        {"classes": [values("U", {"tuple": ["a"]}, {"tuple": ["b"]})]},
        {"classes": [values("i8", 1), values("M8[s]", 1)]},
        unused_feature("time", values("M8[Y]")),
        unused_feature("time", values("m8[2s]")),
        unused_feature("category", values("O", {"time64": ["m8[Y]", 1]})),
    ],
    ids=str,
)
def test_values_that_could_not_be_used_are_refused(change, tmp_path):
    header, arrays = fs.grow_tree([[1, 0], [2, 0]], [0, 1]).__getstate__()
    model_file.write_model(tmp_path / "tree", header | change, arrays)
    with pytest.raises(ValueError, match="damaged"):
        fs.Tree.load(tmp_path / "tree")


def test_a_time_zone_that_names_a_folder_prints_as_utc(tmp_path):
    header, arrays = fs.grow_tree(*mixed_table()).__getstate__()
    header["features"][-1]["time_zone"] = "Europe"
    model_file.write_model(tmp_path / "tree", header, arrays)
    assert "time <= 2024-01-01 23:00:00+00:00" in str(fs.Tree.load(tmp_path / "tree"))


def saved_forest(path, n_trees=2, random_state=0):
    forest = RandomForestClassifier(n_trees, bootstrap=False, random_state=random_state)
    forest.fit([[0], [1]], [0, 1]).save(path)
    return model_file.read_model(path)[:2]


@pytest.mark.parametrize("position", [-(2**30), 625])
def test_a_random_state_cannot_point_outside_itself(position, tmp_path):
    header, arrays = saved_forest(path := tmp_path / "forest", 2, np.random.RandomState(0))
    parameters = {name["item"]: value for name, value in header["parameters"]["dict"]}
    state = parameters["random_state"]["random_state"]["dict"][1][1]["dict"]
    assert state[1][0] == {"item": "pos"}
    state[1][1] = {"item": position}
    model_file.write_model(path, header, arrays)
    with pytest.raises(ValueError, match="random state is out of range"):
        RandomForestClassifier.load(path)


def test_a_forests_trees_must_fit_together(tmp_path):
    header, arrays = saved_forest(path := tmp_path / "forest")
    header["trees"][1] = header["trees"][0] | {"n_features": 2}
    model_file.write_model(path, header, arrays)
    with pytest.raises(ValueError, match="trees differ"):
        RandomForestClassifier.load(path)


LOAD_UNDER_CAPS = """
import resource, sys, time
from fastsplit._base.limits import MAX_COLUMNS
from fastsplit.estimators import RandomForestClassifier
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**27,) * 2)
for path in sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 5, -1))
    try:
        print(len(RandomForestClassifier.load(path)), "trees")
    except ValueError as error:
        print(str(error).split(": ")[-1])
"""


def understated(body):
    data = model_file.START.pack(model_file.MAGIC, 2, 10, 10) + zstd.compress(body)
    return data + model_file.CHECKSUM.pack(zlib.crc32(data))


def test_small_files_that_claim_to_be_huge_take_little_memory_and_time(tmp_path):
    header, arrays = saved_forest(tmp_path / "forest", 1000)
    first, *others = header["trees"]
    expected = {}

    def add(outcome, changes, more_arrays=()):
        expected[path := tmp_path / str(len(expected))] = outcome
        model_file.write_model(path, header | changes, [*arrays, *more_arrays])
        return path

    def with_tree(**changes):
        return {"trees": [first | changes, *others]}

    def with_levels(*lists):
        features = [unused_feature("category", levels)["features"][0] for levels in lists]
        return with_tree(n_features=2, features=features)

    add("it is not as long as it says", {}).write_bytes(
        model_file.START.pack(model_file.MAGIC, 1, 2**40, 2**60)
    )
    add(model_file.TOO_LARGE, {}).write_bytes(model_file.START.pack(model_file.MAGIC, 2, 2**30, 0))
    add("it is not as long as it says", {}).write_bytes(understated(bytes(2**28)))
    many_values = [np.array([3, 2**22, 0]), arrays[1]] * 1000
    model_file.write_model(add(model_file.TOO_LARGE, {}), header, many_values)
    add("an array is larger than the file", {}).write_bytes(
        seal(json.dumps({"arrays": [["<f8", [2**40, 2**40]]]}).encode())
    )
    add("the number of features is out of range", with_tree(n_features=2**40))
    add("1000 trees", with_tree(n_features=MAX_COLUMNS))
    add("1000 trees", with_tree(n_features=100_000, feature_names=[""] * 100_000))
    add("1000 trees", with_tree(classes=[values("U", "a", "b" * 200_000)]))
    add("1000 trees", with_levels(values("i8", *range(50_000))))
    add("1000 trees", with_levels(*[values("U", "x" * 8000, *[""] * 8000)] * 10))
    add(
        "an item does not suit the dtype 'i8'",
        with_levels(values("i8", {"decimal": "1e999999999"})),
    )
    add("an array is missing", {"extras": [{"array": len(arrays)}] * 10_000}, [np.zeros(20_000)])

    assert max(path.stat().st_size for path in expected) < 2**21
    done = subprocess.run(
        [sys.executable, "-c", LOAD_UNDER_CAPS, *expected], capture_output=True, text=True
    )
    assert done.stdout.splitlines() == list(expected.values()), done.stderr
