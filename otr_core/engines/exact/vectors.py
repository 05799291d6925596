"""Four numbers at a time, for the search kernels.

Their inner loops are a few steps long and their number of arms is not known when compiling, so
LLVM does not vectorize them unaided. These operations spell the vectors out; LLVM maps them onto
whatever the processor has. They exist only inside kernels, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from otr_core.engines.compiled import inner

WIDTH = 4

helper = inner(forceinline=True)

intrinsic: Any = extending.intrinsic  # its own annotation keeps the typing context as an argument

_LAYOUT = ir.VectorType(ir.DoubleType(), WIDTH)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _LAYOUT)


_VECTOR = _Vector()
Vector = Any


def whole_vectors(count: int) -> int:
    """The smallest multiple of WIDTH that holds `count` numbers."""
    return -(-count // WIDTH) * WIDTH


def _address(context: Any, builder: Any, signature: Any, values: Any, down: int = 0) -> Any:
    """Of `array[index]`, the first two arguments, with `down` added to the last index but one."""
    array_type, index_type = signature.args[:2]
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    ]
    if down:
        index[-2] = builder.add(index[-2], context.get_constant(types.intp, down))
    array = context.make_array(array_type)(context, builder, values[0])
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _lanes(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, ir.IntType(32)(lane)) for lane in range(WIDTH)]


def _lower(builder: Any, first: Any, second: Any) -> Any:
    # As a comparison and a choice, this would compile to masked stores, which are slow on AMD.
    name = f"llvm.minnum.v{WIDTH}f64" if first.type == _LAYOUT else "llvm.minnum.f64"
    kind = ir.FunctionType(first.type, [first.type] * 2)
    minimum = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(minimum, [first, second], fastmath=("nnan", "nsz"))


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The numbers that start at `array[index]` and run along the last axis."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _LAYOUT.as_pointer()), align=8)

    return _VECTOR(array, index), build


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """The reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, _LAYOUT.as_pointer()), align=8)

    return types.void(array, index, vector), build


@intrinsic
def store_down(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    """Store down a column, so that what was summed arm beside arm can be read cut beside cut."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        for down, number in enumerate(_lanes(builder, values[2])):
            builder.store(number, _address(context, builder, signature, values, down))

    return types.void(array, index, vector), build


@intrinsic
def repeat(typing: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = context.cast(builder, values[0], number, types.float64)
        vector = _LAYOUT(None)
        for lane in range(WIDTH):
            vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
        return vector

    return _VECTOR(number), build


@intrinsic
def lower(typing: Any, first: Any, second: Any) -> Any:
    """The lower of two floats, or of each pair in two vectors. Neither may be NaN."""
    return first(first, second), lambda context, builder, _, values: _lower(builder, *values)


@intrinsic
def lowest(typing: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        a, b, c, d = _lanes(builder, values[0])
        return _lower(builder, _lower(builder, a, b), _lower(builder, c, d))

    return types.float64(vector), build


@intrinsic
def if_enough(typing: Any, loss: Any, count: Any, needed: Any) -> Any:
    """`loss` where `count` reaches `needed`, and infinity elsewhere."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        short = builder.fcmp_ordered("<", values[1], values[2])
        return builder.select(short, _LAYOUT([float("inf")] * WIDTH), values[0])

    return _VECTOR(loss, count, needed), build


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    @type_callable(operation)
    def result_type(typing: Any) -> Any:
        return lambda first, second: _VECTOR if first == second == _VECTOR else None

    @lower_builtin(operation, _VECTOR, _VECTOR)
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
