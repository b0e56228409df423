"""A Numba type for eight floats that are worked on at once, in vector registers.

Code on `Lanes` reads as scalar arithmetic. It vectorises whatever LLVM's heuristics think, and its
`exp2` and `log2` are inline polynomials, where libm would be called once a lane.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import make_array, populate_array

WIDTH = 8


class Lanes(types.Type):
    """WIDTH values of one floating-point type."""

    def __init__(self, scalar: Any) -> None:
        self.scalar = scalar
        super().__init__(name=f"Lanes({scalar})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.scalar).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _view_type(array: Any) -> Any:
    """The type of an array once its last axis has become `Lanes`."""
    return types.Array(Lanes(array.dtype), array.ndim - 1, "C", aligned=False)


def _emit_view(context: Any, builder: Any, array: Any, value: Any) -> Any:
    """Write the LLVM instructions that make one view for `as_lanes`."""
    source = make_array(array)(context, builder, value)
    result = make_array(_view_type(array))(context, builder)
    populate_array(
        result,
        data=builder.bitcast(source.data, result.data.type),
        shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
        strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
        itemsize=WIDTH * array.dtype.bitwidth // 8,
        meminfo=None,
    )
    return result._getvalue()


@intrinsic
def as_lanes(_typing: Any, given: Any) -> Any:
    """View a C-ordered array whose last axis has WIDTH entries as an array of `Lanes`.

    A named tuple of such arrays gives a named tuple of views. A view does not keep its array
    alive, which spares the reference counting.
    """
    is_tuple = isinstance(given, types.BaseNamedTuple)
    arrays = list(given) if is_tuple else [given]
    if any(array.layout != "C" for array in arrays):
        return None
    views = [_view_type(array) for array in arrays]
    result = types.BaseTuple.from_types(views, given.instance_class) if is_tuple else views[0]

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if not is_tuple:
            return _emit_view(context, builder, given, arguments[0])
        made = []
        for array, value in zip(arrays, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
            made.append(_emit_view(context, builder, array, value))
        return context.make_tuple(builder, result, made)

    return result(given), emit


class _Emitter:
    """Writes LLVM instructions on one kind of `Lanes`."""

    def __init__(self, builder: Any, vector: Any, bits: int) -> None:
        self.builder, self.vector, self.bits = builder, vector, bits
        self.integers = ir.VectorType(ir.IntType(bits), WIDTH)
        self.info = np.finfo(f"float{bits}")

    def number(self, value: float) -> Any:
        return ir.Constant(self.vector, [float(value)] * WIDTH)

    def integer(self, value: int) -> Any:
        return ir.Constant(self.integers, [value] * WIDTH)

    def spread(self, scalar: Any) -> Any:
        """One computed number in every lane."""
        empty = ir.Constant(self.vector, ir.Undefined)
        first = self.builder.insert_element(empty, scalar, ir.IntType(32)(0))
        zeros = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
        return self.builder.shuffle_vector(first, empty, zeros)

    def arithmetic(self, instruction: str, left: Any, right: Any) -> Any:
        # `contract` allows fused multiply-adds, and no other liberty with IEEE arithmetic.
        return getattr(self.builder, instruction)(left, right, flags=("contract",))

    def call(self, name: str, value: Any) -> Any:
        """One of LLVM's own functions, such as sqrt, of each lane."""
        kind = ir.FunctionType(self.vector, [self.vector])
        name = f"llvm.{name}.v{WIDTH}f{self.bits}"
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, [value])

    def choose(self, test: str, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
        """`then` in the lanes where `left` and `right` pass the test, and `otherwise` elsewhere."""
        return self.builder.select(self.builder.fcmp_ordered(test, left, right), then, otherwise)

    def polynomial(self, x: Any, coefficients: list[float]) -> Any:
        """Σ coefficients[n]·xⁿ, by Horner's rule."""
        result = self.number(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            product = self.arithmetic("fmul", result, x)
            result = self.arithmetic("fadd", product, self.number(coefficient))
        return result

    def exp2(self, x: Any) -> Any:
        """2^x = 2^n·2^f with |f| ≤ ½, by Taylor's series in f."""
        builder, bias = self.builder, self.info.maxexp - 1
        # The floor is far below anything that counts, and keeps products clear of slow denormals.
        floor = self.number(-bias // 2)
        x = self.choose("<", x, floor, floor, x)
        # Adding this rounds x to a whole number, and leaves its biased exponent in the low bits.
        shift = self.number(1.5 * 2.0**self.info.nmant + bias)
        shifted = builder.fadd(x, shift)
        fraction = builder.fsub(x, builder.fsub(shifted, shift))
        power = builder.shl(builder.bitcast(shifted, self.integers), self.integer(self.info.nmant))
        terms = range(7 if self.bits == 32 else 13)
        series = self.polynomial(fraction, [math.log(2) ** n / math.factorial(n) for n in terms])
        return builder.fmul(series, builder.bitcast(power, self.vector))

    def log2(self, x: Any) -> Any:
        """log₂(2^n·m) = n + 2·atanh((m − 1) / (m + 1)) / ln 2, with m from √½ to √2."""
        builder, mantissa_bits = self.builder, self.integer(self.info.nmant)
        bits = builder.bitcast(x, self.integers)
        offset = builder.sub(bits, builder.bitcast(self.number(math.sqrt(0.5)), self.integers))
        exponent = builder.ashr(offset, mantissa_bits)
        m = builder.bitcast(builder.sub(bits, builder.shl(exponent, mantissa_bits)), self.vector)
        t = builder.fdiv(builder.fsub(m, self.number(1)), builder.fadd(m, self.number(1)))
        terms = range(4 if self.bits == 32 else 10)
        series = self.polynomial(builder.fmul(t, t), [2 / math.log(2) / (2 * n + 1) for n in terms])
        if self.bits == 64:
            # AVX2 converts only 32-bit integers.
            exponent = builder.trunc(exponent, ir.VectorType(ir.IntType(32), WIDTH))
        whole = builder.sitofp(exponent, self.vector)
        return self.arithmetic("fadd", self.arithmetic("fmul", series, t), whole)


def _define(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Teach Numba a function of `Lanes`. A plain number among its operands fills every lane."""

    def result_type(*operands: Any) -> Any:
        """The operands' one kind of `Lanes`, or None if this definition is not for them."""
        kinds = {operand for operand in operands if not isinstance(operand, types.Number)}
        if len(kinds) != 1:
            return None
        kind = kinds.pop()
        return kind if isinstance(kind, Lanes) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = signature.return_type
        emitter = _Emitter(builder, context.get_value_type(lanes), lanes.scalar.bitwidth)
        operands = []
        for kind, value in zip(signature.args, arguments, strict=True):
            if kind == lanes:
                operands.append(value)
            else:
                operands.append(emitter.spread(context.cast(builder, value, kind, lanes.scalar)))
        return emit(emitter, *operands)

    # Numba wants a typer with a fixed number of arguments.
    typers = {
        1: lambda a: result_type(a),
        2: lambda a, b: result_type(a, b),
        4: lambda a, b, c, d: result_type(a, b, c, d),
    }
    type_callable(function)(lambda _context: typers[arity])
    lower_builtin(function, Lanes, *[types.Any] * (arity - 1))(lower)
    if arity == 2:
        lower_builtin(function, types.Number, Lanes)(lower)


def _function(name: str, arity: int, emit: Callable[..., Any]) -> Callable[..., Any]:
    """A function that exists only inside compiled code."""

    def function(*_operands: Any) -> Any:
        raise TypeError(f"{name} works only in functions that Numba compiles.")

    function.__name__ = function.__qualname__ = name
    _define(function, arity, emit)
    return function


def _arithmetic(instruction: str) -> Callable[..., Any]:
    """What `_define` needs to make an operator of one LLVM instruction."""
    return lambda emitter, left, right: emitter.arithmetic(instruction, left, right)


for _operator, _in_place, _instruction in (
    (operator.add, operator.iadd, "fadd"),
    (operator.sub, operator.isub, "fsub"),
    (operator.mul, operator.imul, "fmul"),
    (operator.truediv, operator.itruediv, "fdiv"),
):
    _define(_operator, 2, _arithmetic(_instruction))
    _define(_in_place, 2, _arithmetic(_instruction))

# For x up to the largest exponent.
exp2 = _function("exp2", 1, _Emitter.exp2)
# For positive, normal x. Elsewhere the result is finite and means nothing.
log2 = _function("log2", 1, _Emitter.log2)
sqrt = _function("sqrt", 1, lambda emitter, x: emitter.call("sqrt", x))
minimum = _function("minimum", 2, lambda emitter, a, b: emitter.choose("<", a, b, a, b))
maximum = _function("maximum", 2, lambda emitter, a, b: emitter.choose(">", a, b, a, b))
# if_below(a, b, c, d) is c where a < b, and d elsewhere.
if_below = _function("if_below", 4, lambda emitter, *operands: emitter.choose("<", *operands))
# filled(lanes, number) is the number in every lane, in the precision of `lanes`.
filled = _function("filled", 2, lambda _emitter, _lanes, number: number)
