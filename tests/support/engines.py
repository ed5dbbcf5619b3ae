"""Running one call on every instruction set and route."""

from contextlib import contextmanager

from fastsplit import _core
from fastsplit._base.config import ISA

ROUTES = tuple(_core.ROUTES)


@contextmanager
def engine(isa=ISA, route="any"):
    """Yields the instruction set that the cap leaves on this CPU."""
    try:
        _core.force_route(route)
        yield _core.cap_isa(isa)
    finally:
        _core.force_route("any")
        _core.cap_isa(ISA)


def usable_isas():
    found = []
    for cap in _core.ISAS:
        with engine(cap) as isa:
            found += [isa] if isa == cap else []
    return found


ISAS = usable_isas()


def on_every_engine(function, *args, **kwargs):
    """The result, after asserting that each engine gives the same bits."""
    results = {}
    for isa in ISAS:
        for route in ROUTES:
            with engine(isa, route):
                results[isa, route] = function(*args, **kwargs)
    reference = results["portable", "sort"]
    for name, result in results.items():
        assert result == reference, name
    return reference
