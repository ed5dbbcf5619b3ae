"""How Python objects enter Numba's compiled code, and how that code calls the core."""

from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import typeof, types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.typing.typeof import Purpose
from numba.extending import (
    NativeValue,
    box,
    intrinsic,
    make_attribute_wrapper,
    models,
    register_model,
    typeof_impl,
    unbox,
)
from numba.np.numpy_support import as_dtype

from fastsplit import _core
from fastsplit._data.criteria import CriterionLike, CustomCriterion, Newton, find_criterion
from fastsplit._split.splitter import Splitter

core: Any = _core
INT64 = ir.IntType(64)

# Calls go by name, not by address, so that `cache=True` works.
for symbol in core.numba_symbols().items():
    binding.add_symbol(*symbol)


class Held(types.Type):
    """A Python object, seen as a named tuple `facts`. It lives as long as any copy of it does."""

    def __init__(self, name: str, facts: Any) -> None:
        self.facts = facts
        super().__init__(name)


@register_model(Held)
class HeldModel(models.StructModel):
    def __init__(self, manager: Any, held: Held) -> None:
        members = [
            ("meminfo", types.MemInfoPointer(types.voidptr)),
            ("original", types.pyobject),
            ("facts", held.facts),
        ]
        super().__init__(manager, held, members)


make_attribute_wrapper(Held, "facts", "_facts")


def admit(cls: type, like: tuple[Any, ...]) -> Held:
    """Lets a `cls`, whose facts have the types of `like`, be an argument of compiled functions."""
    held = Held(f"fastsplit.{cls.__name__}", typeof(like))

    @typeof_impl.register(cls)
    def _(value: Any, context: Any) -> Held:
        if context.purpose is Purpose.constant:
            raise TypingError(f"pass a {cls.__name__} as an argument; it cannot be a global")
        return held

    return held


class TableFacts(NamedTuple):
    address: int = 0
    n_rows: int = 0
    n_features: int = 0
    max_levels: int = 0


class CriterionFacts(NamedTuple):
    code: int = 0
    n_targets: int = 0  # 0 for any number
    classifies: bool = False
    reg_lambda: float = 0.0
    reg_alpha: float = 0.0
    custom: int = 0  # the address of an fs_objective that has its settings


SPLITTER = admit(Splitter, TableFacts())
NEWTON = admit(Newton, CriterionFacts())
CUSTOM = admit(CustomCriterion, CriterionFacts())


def criterion_facts(given: CriterionLike) -> CriterionFacts:
    found = find_criterion(given)
    return CriterionFacts(
        found.code,
        1 if found.classifies else found.n_targets,
        found.classifies,
        float(getattr(given, "reg_lambda", 0)),
        float(getattr(given, "reg_alpha", 0)),
        given._settings.address if isinstance(given, CustomCriterion) else 0,
    )


def describe(original: Splitter | CriterionLike) -> tuple[Any, ...]:
    """An object's facts, followed by all that must outlive them."""
    if not isinstance(original, Splitter):
        return criterion_facts(original), original
    shared = core.SharedTable(original._table.cells)
    facts = TableFacts(shared.address, original.n_rows, original.n_features, shared.max_levels)
    return facts, original, shared


@unbox(Held)
def _unbox(held: Held, original: Any, c: Any) -> Any:
    api = c.pyapi
    native = cgutils.create_struct_proxy(held)(c.context, c.builder)
    function = api.unserialize(api.serialize_object(describe))
    description = api.call_function_objargs(function, [original])
    api.decref(function)
    failed = cgutils.is_null(c.builder, description)
    with c.builder.if_then(c.builder.not_(failed)):
        native.facts = c.unbox(held.facts, api.tuple_getitem(description, 0)).value
        native.original = original
        native.meminfo = api.nrt_meminfo_new_from_pyobject(original, description)
        api.decref(description)
    return NativeValue(native._getvalue(), is_error=failed)


@box(Held)
def _box(held: Held, value: Any, c: Any) -> Any:
    original = cgutils.create_struct_proxy(held)(c.context, c.builder, value).original
    c.pyapi.incref(original)
    c.context.nrt.decref(c.builder, held, value)
    return original


def _array_view(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The address of an `array_view` of _core/numba.pxi."""
    fields = [INT64(0)] * 6
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        length, width = [*cgutils.unpack_tuple(builder, array.shape), INT64(1)][:2]
        stride, column_stride = [*cgutils.unpack_tuple(builder, array.strides), INT64(0)][:2]
        code = INT64(core.type_code(as_dtype(kind.dtype)))
        fields = [builder.ptrtoint(array.data, INT64), length, stride, width, column_stride, code]
    view = cgutils.alloca_once_value(builder, cgutils.pack_array(builder, fields))
    return builder.ptrtoint(view, INT64)


@intrinsic(prefer_literal=True)
def call_core(typing: Any, name: Any, inputs: Any, outputs: Any) -> Any:
    """Calls a function of _core/numba.pxi, and returns its status and the filled `outputs`.

    Taking the objects themselves, and not their addresses, keeps them alive during the call.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def lower(kind: Any, value: Any) -> Any:
            if kind == SPLITTER:
                facts = cgutils.create_struct_proxy(kind)(context, builder, value).facts
                return builder.extract_value(facts, TableFacts._fields.index("address"))
            if isinstance(kind, types.Array | types.NoneType):
                return _array_view(context, builder, kind, value)
            wide = types.float64 if isinstance(kind, types.Float) else types.int64
            return context.cast(builder, value, kind, wide)

        given, blanks = (cgutils.unpack_tuple(builder, value) for value in values[1:])
        places = [cgutils.alloca_once_value(builder, blank) for blank in blanks]
        arguments = [*map(lower, inputs, given, strict=True), *places]
        prototype = ir.FunctionType(INT64, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(builder.module, prototype, name.literal_value)
        status = builder.call(function, arguments)
        filled = context.make_tuple(builder, signature.args[2], list(map(builder.load, places)))
        return context.make_tuple(builder, signature.return_type, [status, filled])

    plain = types.Tuple([types.unliteral(kind) for kind in outputs])
    return types.Tuple([types.int64, plain])(name, inputs, plain), generate
