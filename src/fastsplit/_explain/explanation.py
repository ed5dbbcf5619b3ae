"""The result of `shap_values`."""

from dataclasses import dataclass
from typing import Any

lazy from matplotlib.axes import Axes

from fastsplit._base.arguments import Array
from fastsplit._data.schema import Schema
lazy from fastsplit.plot._shap import draw


@dataclass(frozen=True, eq=False, repr=False)
class ShapValues:
    """A row's `base_values` plus the sum of its `values` is what the model gives for it.

    `values` has the shape (rows, features) and `base_values` (rows,). With several classes or
    targets both get a last axis, which `output_names` describes. `data` holds the rows' cells, in
    the order of `feature_names`.
    """

    __module__ = "fastsplit"

    values: Array
    base_values: Array
    data: Any
    feature_names: tuple[str, ...]
    output_names: tuple[str, ...] | None
    _schema: Schema
    _outputs_compete: bool  # they are the classes of one target
    _quantity: str

    def plot(
        self,
        row: int | None = None,
        *,
        output: int | None = None,
        max_features: int = 15,
        ax: Axes | None = None,
    ) -> Axes:
        """A dot for each row and feature, or the steps from one `row`'s base to its prediction.

        `output` is a place in `output_names`. For two classes it defaults to the second. For more,
        a row shows its likeliest class, and the summary has bars for all.
        """
        return draw(self, row, output, max_features, ax)

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, for that package's plots."""
        try:
            from shap import Explanation  # type: ignore[import-untyped]
        except ImportError as error:
            raise ImportError("to_shap needs the package shap: run pip install shap") from error
        return Explanation(
            self.values,
            self.base_values,
            self.data,
            feature_names=list(self.feature_names),
            output_names=self.output_names and list(self.output_names),
        )

    def __repr__(self) -> str:
        sizes = zip(self.values.shape, ("row", "feature", "output"), strict=False)
        return f"ShapValues({', '.join(f'{n:,} {noun}' + 's' * (n != 1) for n, noun in sizes)})"
