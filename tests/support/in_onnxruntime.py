"""The two halves of `.ci/onnxruntime`, which run in different environments.

in_onnxruntime.py export FOLDER
in_onnxruntime.py check FOLDER
"""

import pickle
import sys
from pathlib import Path

from same_outputs import assert_same_outputs


def export(folder):
    import exported

    import fastsplit as fs

    for name in exported.CASES:
        model, X = exported.make(name)
        proto = fs.to_onnx(model)
        (folder / f"{name}.onnx").write_bytes(proto.SerializeToString())
        rows = exported.feeds(proto, X), exported.expected(model, X)
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(rows))


def check_one(session, feeds, wanted):
    # onnxruntime goes different ways for one row, a few and many.
    for rows in slice(None), slice(1), slice(7):
        found = session.run(None, {name: cells[rows] for name, cells in feeds.items()})
        assert_same_outputs(found, [output[rows] for output in wanted])


def check(folder):
    import onnxruntime

    paths, n_failed = sorted(folder.glob("*.onnx")), 0
    for path in paths:
        feeds, wanted = pickle.loads(path.with_suffix(".pickle").read_bytes())
        try:
            check_one(onnxruntime.InferenceSession(path), feeds, wanted)
        except Exception as error:
            print(f"{path.stem}: {error!r}")
            n_failed += 1
    print(f"onnxruntime {onnxruntime.__version__}: {len(paths) - n_failed} of {len(paths)} agree")
    sys.exit(n_failed > 0 or not paths)


if __name__ == "__main__":
    {"export": export, "check": check}[sys.argv[1]](Path(sys.argv[2]))
