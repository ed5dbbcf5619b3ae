"""Checks on what matplotlib really draws."""

from itertools import combinations

NOT_MATH = r"_$\nope{$ <b>"


def drawn(ax):
    ax.figure.canvas.draw()
    return ax


def assert_apart(boxes):
    assert not [(a, b) for a, b in combinations(boxes, 2) if a.overlaps(b)]


def assert_inside(frame, boxes):
    assert all(frame.contains(*corner) for box in boxes for corner in box.corners())
