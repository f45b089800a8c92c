"""Eight numbers at a time, for kernels.

LLVM does not vectorise loops as short as the neighbourhood of one centre, so the kernels say what they mean:
`load` gives eight lanes, arithmetic and comparisons act on each lane, and scalars are repeated to fit. The code is
portable, since LLVM splits the vectors to suit the processor. A product and a sum may be fused, never reordered.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8
ALL_LANES = 2**WIDTH - 1

Lanes: TypeAlias = Any
"""Exists only inside compiled code."""

_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), WIDTH))


_MASK = _LanesType(types.boolean)


def _primitive(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation by a function of its argument types, which returns a signature and a code generator."""
    operation: Callable[..., Any] = intrinsic(definition)
    return operation


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INDEX, WIDTH), picks))


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, wanted: Any) -> Any:
    if given == wanted:
        return value
    if isinstance(given, _LanesType):
        convert = builder.fpext if wanted.dtype == types.float64 else builder.fptrunc
        return convert(value, context.get_value_type(wanted))
    scalar = context.cast(builder, value, given, wanted.dtype)
    blank = ir.Constant(context.get_value_type(wanted), ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, scalar, _INDEX(0)), [0] * WIDTH)


def _first_lanes(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, _LanesType)), None)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A code generator that brings the operands to the type of the first lanes among them."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wanted = _first_lanes(*signature.args)
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_as_lanes(context, builder, value, kind, wanted) for value, kind in operands))

    return generate


def _define_operator(operations: list[Any], emit: Callable[..., Any], result: Any = None) -> None:
    def infer(left: Any, right: Any) -> Any:
        return _first_lanes(left, right) and (result or _first_lanes(left, right))

    for operation in operations:
        type_callable(operation)(lambda _: infer)
        for operands in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
            lower_builtin(operation, *operands)(_lanewise(emit))


_define_operator([operator.add, operator.iadd], lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define_operator([operator.sub, operator.isub], lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define_operator([operator.mul], lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define_operator([operator.truediv], lambda builder, a, b: builder.fdiv(a, b))
_define_operator([operator.lt], lambda builder, a, b: builder.fcmp_ordered("<", a, b), _MASK)
_define_operator([operator.gt], lambda builder, a, b: builder.fcmp_ordered(">", a, b), _MASK)
_define_operator([operator.eq], lambda builder, a, b: builder.fcmp_ordered("==", a, b), _MASK)


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _folding(combine: Callable[..., Any]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        for half in 4, 2, 1:
            vector = combine(builder, vector, _shuffle(builder, vector, [lane ^ half for lane in range(WIDTH)]))
        return context.cast(builder, builder.extract_element(vector, _INDEX(0)), signature.args[0].dtype, types.float64)

    return generate


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The address of `array[index]`, a row of WIDTH numbers. NUMBA_BOUNDSCHECK=1 checks it like any other."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    shape = cgutils.unpack_tuple(builder, array.shape)
    many = isinstance(index_kind, types.BaseTuple)
    indices, kinds = (cgutils.unpack_tuple(builder, values[1]), index_kind) if many else ([values[1]], [index_kind])
    if kind.layout != "C" or kind.ndim != len(indices) + 1:
        raise TypeError(f"{index_kind} does not select a contiguous row of {kind}")
    row = cgutils.intp_t(0)
    for extent, given, given_kind in zip(shape, indices, kinds, strict=False):
        index = context.cast(builder, given, given_kind, types.intp)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, extent)
        row = builder.add(builder.mul(row, extent), index)
    rows = builder.bitcast(array.data, context.get_value_type(_LanesType(kind.dtype)).as_pointer())
    return builder.gep(rows, [row])


@_primitive
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index]` as lanes. The last axis of the array has length WIDTH."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return _LanesType(array.dtype)(array, index), generate


@_primitive
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """`array[index] = value`, in the precision of the array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _as_lanes(context, builder, values[2], value, _LanesType(array.dtype))
        builder.store(vector, _address(context, builder, signature, values), align=4)

    return types.none(array, index, value), generate


def _conversion(dtype: Any) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_lanes(context, builder, values[0], signature.args[0], signature.return_type)

    return _primitive(lambda _, value: (_LanesType(dtype)(value), generate))


doubles = _conversion(types.float64)
singles = _conversion(types.float32)
larger = _primitive(lambda _, a, b: (_first_lanes(a, b)(a, b), _lanewise(_larger)))
smaller = _primitive(lambda _, a, b: (_first_lanes(a, b)(a, b), _lanewise(_smaller)))
total = _primitive(lambda _, lanes: (types.float64(lanes), _folding(lambda builder, a, b: builder.fadd(a, b))))
largest = _primitive(lambda _, lanes: (types.float64(lanes), _folding(_larger)))


@_primitive
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """In each lane, `chosen` if the comparison holds there."""
    kind = _first_lanes(chosen, otherwise)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _as_lanes(context, builder, values[1], chosen, kind)
        return builder.select(values[0], first, _as_lanes(context, builder, values[2], otherwise, kind))

    return kind(mask, chosen, otherwise), generate


@_primitive
def bits(_: Any, mask: Any) -> Any:
    """The outcome of a comparison as an integer, with bit i set if it holds in lane i."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), generate


@_primitive
def first_lane(_: Any, set_bits: Any) -> Any:
    """The position of the lowest set bit. `set_bits &= set_bits - 1` then moves on to the next."""
    return types.int64(types.int64), lambda context, builder, _, values: builder.cttz(values[0], cgutils.true_bit)


@_primitive
def lane_of(_: Any, lanes: Any, lane: Any) -> Any:
    return lanes.dtype(lanes, types.int64), lambda context, builder, _, values: builder.extract_element(*values)
