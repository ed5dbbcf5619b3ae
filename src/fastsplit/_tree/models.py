"""Any fitted model as its trees."""

from typing import Any

from fastsplit._tree.forest import Forest
from fastsplit._tree.tree import Tree


def as_plain_model(model: Any) -> Tree | Forest:
    """An estimator's own tree, forest or booster, which predicts as it does."""
    if isinstance(model, Tree | Forest):
        return model
    if not hasattr(model, "_plain_model"):
        raise TypeError(
            f"model must be a Tree, a Forest or a fastsplit estimator; got {type(model).__name__}"
        )
    plain: Tree | Forest = model._plain_model()
    return plain
