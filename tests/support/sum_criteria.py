"""Newton's gain in exact arithmetic, and Gini as a custom criterion."""

import ctypes

from oracle import Node, exact

DOUBLES = ctypes.POINTER(ctypes.c_double)
SCORE = ctypes.CFUNCTYPE(ctypes.c_double, DOUBLES, DOUBLES, ctypes.c_void_p)


class NewtonNode(Node):
    """Sums are rows, weight, G and H, then two that do not matter."""

    def __init__(self, y, reg_lambda, min_weight_leaf=0, **options):
        super().__init__(y, "squared_error", **options)
        self.reg_lambda, self.least = exact(reg_lambda), exact(min_weight_leaf)

    def gain_of(self, left):
        right = [t - x for t, x in zip(self.total, left, strict=True)]
        lighter = min(left[3], right[3])
        if (
            min(left[0], right[0]) < self.limits[0]
            or lighter < self.least
            or not lighter + self.reg_lambda
        ):
            return None
        a, b, c = (side[2] ** 2 / (side[3] + self.reg_lambda) for side in (left, right, self.total))
        return a + b - c


@SCORE
def gini_of_sums(left, right, _):
    n_left, n_right = left[0] + left[1], right[0] + right[1]
    return (
        2
        * (left[0] / n_left - right[0] / n_right) ** 2
        * n_left
        * n_right
        / (n_left + n_right) ** 2
    )
