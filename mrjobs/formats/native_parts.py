"""What the compiled loops are built from. Only `native` imports this, when it has to compile.

A loop gets bare pointers, so it checks its own indexes. It may not raise or allocate: its machine
code runs without Numba.
"""

import inspect
from collections.abc import Callable
from functools import reduce
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

BYTES, INTEGERS, INTEGER = types.CPointer(types.uint8), types.CPointer(types.int64), types.int64

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_ODD = -0x61C8864680B583EB
_WORD = ir.IntType(64)

inlined: Any = numba.njit(forceinline=True, **_OPTIONS)


def entry_point(*arguments: Any) -> Callable[[Any], Any]:
    return numba.cfunc(INTEGER(*arguments), **_OPTIONS)


def _instruction(signature: Any) -> Callable[[Any], Any]:
    """Makes `build(builder, *arguments)`, which writes LLVM's code, a function for the loops."""

    def declare(build: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            return build(builder, *arguments) or context.get_dummy_value()

        def typed(*_: Any) -> Any:
            return signature, generate

        typed.__signature__ = inspect.signature(build)  # type: ignore[attr-defined]
        return intrinsic(typed)

    return declare


def _pointer(builder: Any, data: Any, at: Any, to: Any) -> Any:
    return builder.bitcast(builder.gep(data, [at]), to.as_pointer())


def _matches(builder: Any, data: Any, at: Any, width: int, ranges: list[bytes]) -> Any:
    """A bit for each of `width` bytes, set if it is from the first to the last of a range."""
    vector = ir.VectorType(ir.IntType(8), width)
    text = builder.load(_pointer(builder, data, at, vector), align=1)
    found = []
    for first, last in ranges:
        above_first = builder.sub(text, vector([first] * width))
        found.append(builder.icmp_unsigned("<=", above_first, vector([last - first] * width)))
    return builder.zext(builder.bitcast(reduce(builder.or_, found), ir.IntType(width)), _WORD)


@_instruction(INTEGER(BYTES, INTEGER))
def load(builder: Any, data: Any, at: Any) -> Any:
    """The 8 bytes from data[at] on, lowest first."""
    return builder.load(_pointer(builder, data, at, _WORD), align=1)


@_instruction(types.void(BYTES, INTEGER, INTEGER))
def store(builder: Any, data: Any, at: Any, word: Any) -> None:
    builder.store(word, _pointer(builder, data, at, _WORD), align=1)


@_instruction(types.void(INTEGERS, INTEGER))
def prefetch(builder: Any, integers: Any, at: Any) -> None:
    """Asks for integers[at] in the cache, and does not wait."""
    place = _pointer(builder, integers, at, ir.IntType(8))
    hints = [ir.IntType(32)(hint) for hint in (1, 3, 1)]  # to write, to keep, and as data
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in (place, *hints)])
    hint = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
    builder.call(hint, [place, *hints])


@_instruction(INTEGER(BYTES, INTEGER))
def white_space(builder: Any, data: Any, at: Any) -> Any:
    """A bit for each of the 64 bytes from data[at] on, lowest first."""
    return _matches(builder, data, at, 64, [b"  ", b"\t\r"])


@_instruction(INTEGER(BYTES, INTEGER))
def string_marks(builder: Any, data: Any, at: Any) -> Any:
    """As `white_space`, for quotes, backslashes and controls in 16 bytes."""
    return _matches(builder, data, at, 16, [b'""', b"\\\\", b"\0\x1f"])


@_instruction(INTEGER(INTEGER))
def lowest_bit(builder: Any, bits: Any) -> Any:
    """The position of the first bit that is set."""
    return builder.cttz(bits, ir.IntType(1)(0))


@inlined
def copy(source: Any, start: int, target: Any, at: int, size: int) -> None:
    """Copy `size` bytes. It moves 8 at a time, so both buffers need 7 bytes to spare."""
    done = 0
    while done < size:
        store(target, at + done, load(source, start + done))
        done += 8


@inlined
def first_bytes(data: Any, at: int, size: int) -> int:
    """Up to 8 bytes, as one integer. `size` is 1 or more."""
    return load(data, at) << 8 * (8 - min(size, 8))


@inlined
def hashed(data: Any, start: int, size: int) -> int:
    """A code of 32 bits for 1 or more bytes. It is the same on every machine."""
    first = first_bytes(data, start, size)
    code = (first ^ first >> 32 ^ size) * _ODD
    for at in range(8, size, 8):
        more = first_bytes(data, start + at, size - at)
        code = (code ^ code >> 32 ^ more ^ more >> 29) * _ODD
    return code >> 32 & 0xFFFFFFFF


@inlined
def are_equal(data: Any, start: int, other: Any, other_start: int, size: int) -> bool:
    differences = 0
    for at in range(0, size, 8):
        theirs = first_bytes(other, other_start + at, size - at)
        differences |= theirs ^ first_bytes(data, start + at, size - at)
    return differences == 0


@inlined
def write_number(number: int, text: Any, at: int, ending: int) -> int:
    """Writes its digits and then one more byte, and gives the position after them."""
    digits, power = 1, 10
    while power <= number:
        digits, power = digits + 1, power * 10
    for place in range(digits - 1, -1, -1):
        text[at + place], number = 48 + number % 10, number // 10
    text[at + digits] = ending
    return at + digits + 1
