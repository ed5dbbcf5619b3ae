"""The largest jobs that are taken on. docs/limits.md states them for users."""

from fastsplit import _core

MAX_ROWS = _core.MAX_ROWS
MAX_COLUMNS = 100_000_000
MAX_TARGETS = 100_000
MAX_CLASSES = 100_000
MAX_TREES = 1_000_000

# Values are class shares or fitted targets: a float64 for each of them in each node.
MAX_TREE_VALUES = 2**31
MAX_FOREST_VALUES = 2**34
# Labels that hardly repeat are nearly always a mistake, and their cost is the square of the rows.
MAX_VALUES_OF_UNIQUE_LABELS = 2**28

NOT_CLASSES = "Are they identifiers, or numbers for criterion='squared_error'?"


def check_count(argument: str, count: int, things: str, limit: int) -> None:
    if count > limit:
        raise ValueError(f"{argument} comes to {count:,} {things}; the limit is {limit:,}")


def check_classes(n_classes: int) -> None:
    if n_classes > MAX_CLASSES:
        raise ValueError(f"y has more classes than the limit of {MAX_CLASSES:,}. {NOT_CLASSES}")


def check_unique_labels(job: str, n_groups: int, n_classes: int, n_rows: int) -> None:
    """For a job that goes through every class for each of `n_groups` nodes or cuts."""
    if 2 * n_classes > n_rows and n_groups * n_classes > MAX_VALUES_OF_UNIQUE_LABELS:
        raise ValueError(
            f"y has {n_classes:,} classes in only {n_rows:,} rows, so {job} could take "
            f"{n_groups * n_classes:,} class shares; the limit for such labels is "
            f"{MAX_VALUES_OF_UNIQUE_LABELS:,}. {NOT_CLASSES}"
        )


def check_shares(n_features: int, n_classes: int) -> None:
    """For a result with two children for each feature."""
    if 2 * n_features * n_classes > MAX_TREE_VALUES:
        raise ValueError(
            f"y has {n_classes:,} classes, so the splits of {n_features:,} columns of X would "
            f"hold more class shares than the limit of {MAX_TREE_VALUES:,}"
        )


def most_values(n_trees: int) -> int:
    """In each of so many trees."""
    return min(MAX_TREE_VALUES, MAX_FOREST_VALUES // n_trees)


def too_many_values(n_trees: int, problem: str) -> ValueError:
    limit = most_values(n_trees)
    trees = (
        "a tree"
        if limit == MAX_TREE_VALUES
        else f"each of {n_trees:,} trees (n_estimators or n_trees)"
    )
    return ValueError(
        f"{problem}. The limit for {trees} is {limit:,} in all; set max_depth, max_leaf_nodes or "
        "min_samples_leaf"
    )


def check_class_model(n_trees: int, most_leaves: int, n_classes: int, n_rows: int) -> None:
    """Refuses before growing: unless it is stopped, a tree has at least a leaf for each class."""
    n_nodes = 2 * min(most_leaves, n_classes) - 1
    check_unique_labels("the model", n_trees * n_nodes, n_classes, n_rows)
    if n_nodes * n_classes > most_values(n_trees):
        raise too_many_values(n_trees, f"y needs {n_classes:,} values in each of {n_nodes:,} nodes")
