"""When an exported model agrees with its source. This needs only NumPy."""

import numpy as np


def assert_same_outputs(found, wanted):
    for own, theirs in zip(found, wanted, strict=True):
        assert own.shape == theirs.shape
        if theirs.dtype.kind in "OTU":
            assert own.tolist() == theirs.tolist()
        elif theirs.dtype.kind == "f":
            # A runtime may add the trees in another order, which shows in sums that cancel.
            slack = 1e-15 * np.abs(theirs).max()
            np.testing.assert_allclose(own, theirs, rtol=1e-12, atol=slack, strict=True)
        else:
            np.testing.assert_array_equal(own, theirs, strict=True)
