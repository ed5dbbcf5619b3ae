"""Writes reference.md from the package's docstrings: `python docs/make_reference.py`."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

MODULES = ("fastsplit", "fastsplit.estimators", "fastsplit.dask", "fastsplit.plot")
PAGE = Path(__file__).with_name("reference.md")
INTRODUCTION = """# Reference

Made from the docstrings by `python docs/make_reference.py`. [Embedding](embedding.md) has the
Numba, Cython and C interfaces."""


def call_of(name: str, function: Any) -> str:
    """Without annotations, which would bury the defaults."""
    parameters = [
        p.replace(annotation=p.empty)
        for p in inspect.signature(function).parameters.values()
        if p.name not in ("self", "cls") and not p.name.startswith("_")
    ]
    return f"{name}{inspect.Signature(parameters)}"


def as_list_item(match: re.Match[str]) -> str:
    return f"- `{match[1]}`" + (f" ({match[2]})" if match[2] else "")


def as_markdown(paragraph: str) -> str:
    """NumPy's sections become lists, and examples become code blocks."""
    title, body = re.fullmatch(r"(?:(\w+)\n-+\n)?(.*)", paragraph, re.DOTALL).groups()
    if body.startswith(">>>"):
        return f"```pycon\n{body}\n\n```"
    if title:
        return f"{title}:\n\n" + re.sub(r"(?m)^(\S[^:\n]*?)(?: : (.*))?$", as_list_item, body)
    return body


def is_ours(thing: Any) -> bool:
    return callable(thing) and getattr(thing, "__module__", "").startswith("fastsplit")


def members(cls: type) -> Iterator[str]:
    for name in dir(cls):
        member = inspect.getattr_static(cls, name)
        function = getattr(member, "fget", getattr(member, "__func__", member))
        if name[0] != "_" and inspect.isfunction(function) and is_ours(function):
            call = name if isinstance(member, property) else call_of(name, function)
            yield " ".join([f"- `{call}`", *(function.__doc__ or "").split()])


def public_things(module: Any) -> dict[str, Any]:
    """Functions, then classes."""
    own = [
        name for name, x in vars(module).items() if is_ours(x) and x.__module__ == module.__name__
    ]
    names = sorted(getattr(module, "__all__", own), key=lambda name: (name[0].isupper(), name))
    return {name: getattr(module, name) for name in names if name[0] != "_"}


def entries(module: Any) -> Iterator[str]:
    things = public_things(module)
    for name, thing in things.items():
        yield f"### `{name}`"
        call = textwrap.fill(call_of(name, thing), 96, subsequent_indent="    ")
        yield f"```text\n{call}\n```"
        yield from map(as_markdown, inspect.cleandoc(thing.__doc__).split("\n\n"))
        if not inspect.isclass(thing):
            continue
        if thing.__base__ in things.values():
            yield f"Its methods are those of `{thing.__base__.__name__}`."
        elif listed := "\n".join(members(thing)):
            yield listed


def render() -> str:
    parts = [INTRODUCTION]
    for name in MODULES:
        parts += [f"## `{name}`", *entries(import_module(name))]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), "utf-8")
