"""Running one call on every instruction set and route."""

from contextlib import contextmanager

from fastsplit import _config, _core

ROUTES = ("any", "sort", "network", "buckets", "strips")  # in the order of fs_route


@contextmanager
def engine(isa=_config.ISA, route="any"):
    """Yields the instruction set that the cap leaves on this CPU."""
    try:
        _core.force_route(ROUTES.index(route))
        yield _config.ISAS[_core.cap_isa(_config.ISAS.index(isa))]
    finally:
        _core.force_route(0)
        _core.cap_isa(_config.ISAS.index(_config.ISA))


def usable_isas():
    found = []
    for cap in _config.ISAS:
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
