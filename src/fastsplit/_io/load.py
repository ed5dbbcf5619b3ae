"""Opening any saved model, with NumPy alone."""

import os

from fastsplit._boost.booster import Booster
from fastsplit._io.ensembles import read_parts
from fastsplit._io.model_file import read_model
from fastsplit._io.tree_state import read_nodes, read_signature, reporting_damage
from fastsplit._tree.forest import Forest, with_classes
from fastsplit._tree.tree import Tree


def load(path: str | os.PathLike[str]) -> Tree | Forest:
    """Read a saved tree, forest or estimator, as a `Tree` or a `Forest`. A boosted model is the
    kind of forest that is called `Booster`.

    No code from the file is run, and scikit-learn is not needed. To get an estimator back with its
    parameters, use its class's own `load`.
    """
    header, arrays, allowance = read_model(path)
    if header.get("model") == "tree":
        signature = read_signature(header)
        return Tree(read_nodes(arrays, [signature], allowance)[0], signature)
    with reporting_damage():
        _, trees, extras = read_parts(header, arrays, allowance)
        if "link" in extras:
            return Booster._restored(trees, extras)
        if header["model"] != "Forest" and "seeds" not in extras:
            [tree] = trees
            return tree
        return Forest(with_classes(trees, extras["classes_"]) if "classes_" in extras else trees)
