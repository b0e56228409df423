"""Matrix products in float32, each on one thread.

BLAS would start threads of its own beside ours, which train a subject each.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import make_array

from reinstate.training.kernel.compiling import inner

# A product is found a tile at a time, and a tile fills about half of the vector registers.
WIDE_ROWS = 4
WIDE_COLUMNS = 64 if binding.get_host_cpu_features().get("avx512f") else 16
# The columns that are left over take narrow tiles.
NARROW_ROWS = 8
NARROW_COLUMNS = WIDE_COLUMNS // 4
# This many rows of b are used at a time, so that they stay in the fastest cache.
DEPTH = 128


def _tile_adder(rows: int, columns: int, *, masked: bool) -> Any:
    """A compiled function that adds a[:, first:last]·b[first:last] to one tile of `out`.

    Args:
        masked: whether the tile may reach past b's last column.
    """
    vector = ir.VectorType(ir.FloatType(), columns)
    int32 = ir.IntType(32)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        a, b, out = (
            make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments[:3], strict=True)
        )
        row, column, first, last = arguments[3:]

        def address(array: Any, i: Any, j: Any) -> Any:
            down, across = cgutils.unpack_tuple(builder, array.strides)
            offset = builder.add(builder.mul(i, down), builder.mul(j, across))
            return cgutils.pointer_add(builder, array.data, offset)

        def spread(number: Any) -> Any:
            empty = ir.Constant(ir.VectorType(number.type, columns), ir.Undefined)
            filled = builder.insert_element(empty, number, int32(0))
            return builder.shuffle_vector(filled, empty, ir.VectorType(int32, columns)(None))

        def call(name: str, result: Any, *values: Any) -> Any:
            kind = ir.FunctionType(result, [value.type for value in values])
            function = cgutils.get_or_insert_function(builder.module, kind, name)
            return builder.call(function, values)

        columns_left = builder.trunc(builder.sub(builder.extract_value(b.shape, 1), column), int32)
        places = ir.VectorType(int32, columns)(list(range(columns)))
        inside = builder.icmp_signed("<", places, spread(columns_left))

        def load(array: Any, i: Any) -> Any:
            pointer = builder.bitcast(address(array, i, column), vector.as_pointer())
            if not masked:
                return builder.load(pointer, align=4)
            name = f"llvm.masked.load.v{columns}f32.p0"
            return call(name, vector, pointer, int32(4), inside, vector(None))

        def store(value: Any, i: Any) -> None:
            pointer = builder.bitcast(address(out, i, column), vector.as_pointer())
            if masked:
                name = f"llvm.masked.store.v{columns}f32.p0"
                call(name, ir.VoidType(), value, pointer, int32(4), inside)
            else:
                builder.store(value, pointer, align=4)

        # A tile that would reach past the last row finds that row several times over.
        last_row = builder.sub(builder.extract_value(out.shape, 0), row.type(1))
        tile_rows = []
        for offset in range(rows):
            i = builder.add(row, row.type(offset))
            tile_rows.append(builder.select(builder.icmp_signed("<", i, last_row), i, last_row))

        sums = [cgutils.alloca_once_value(builder, load(out, i)) for i in tile_rows]
        with cgutils.for_range(builder, last, start=first) as loop:
            row_of_b = load(b, loop.index)
            for i, total in zip(tile_rows, sums, strict=True):
                factor = spread(builder.load(address(a, i, loop.index)))
                term = builder.fmul(factor, row_of_b, flags=("contract",))
                builder.store(builder.fadd(builder.load(total), term, flags=("contract",)), total)
        for i, total in zip(tile_rows, sums, strict=True):
            store(builder.load(total), i)

    @intrinsic
    def add_tile(
        _typing: Any, a: Any, b: Any, out: Any, row: Any, column: Any, first: Any, last: Any
    ) -> Any:
        if b.layout != "C" or out.layout != "C" or {a.dtype, b.dtype, out.dtype} != {types.float32}:
            return None
        return types.void(a, b, out, *[types.intp] * 4), emit

    return add_tile


_add_wide_tile = _tile_adder(WIDE_ROWS, WIDE_COLUMNS, masked=False)
_add_narrow_tile = _tile_adder(NARROW_ROWS, NARROW_COLUMNS, masked=True)


@inner
def add_product(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out += a·b. Entries of `a` beyond those that the product needs are ignored."""
    depth, columns = b.shape
    in_wide_tiles = columns - columns % WIDE_COLUMNS
    for first in range(0, depth, DEPTH):
        last = min(first + DEPTH, depth)
        for column in range(0, in_wide_tiles, WIDE_COLUMNS):
            for row in range(0, len(out), WIDE_ROWS):
                _add_wide_tile(a, b, out, row, column, first, last)
        for column in range(in_wide_tiles, columns, NARROW_COLUMNS):
            for row in range(0, len(out), NARROW_ROWS):
                _add_narrow_tile(a, b, out, row, column, first, last)


@inner
def set_dots(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    """out[i, j] = a[i]·b[j], for small matrices."""
    for i in range(len(a)):
        for j in range(len(b)):
            total = np.float32(0)
            for k in range(a.shape[1]):
                total += a[i, k] * b[j, k]
            out[i, j] = total


@inner
def zeros(rows: int, columns: int) -> np.ndarray:
    """A matrix of zeros."""
    return np.zeros((rows, columns), np.float32)


@inner
def transposed(matrix: np.ndarray) -> np.ndarray:
    """A copy of the matrix's transpose, as `add_product` needs its b."""
    rows, columns = matrix.shape
    result = zeros(columns, rows)
    for j in range(columns):
        for i in range(rows):
            result[j, i] = matrix[i, j]
    return result
