"""Rows of weights in fewer bits."""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
import xllamacpp.xllamacpp
from gguf import GGML_QUANT_SIZES, quant_shape_to_byte_shape, quants
from gguf import GGMLQuantizationType as Format
from numpy.typing import NDArray


def format_for(name: str, shape: tuple[int, ...]) -> Format:
    """The smallest format that the rows divide into. The vocabulary's rows keep 8 bits."""
    if len(shape) == 1:
        return Format.F32
    formats = [Format.Q8_0, Format.F16]
    if name not in ("token_embd.weight", "output.weight") and _divides(Format.Q4_K, shape):
        formats.insert(0, Format.Q4_K if _engines_quantiser() else Format.Q4_0)
    return next(each for each in formats if _divides(each, shape))


def quantised(rows: NDArray[np.float32], target: Format) -> NDArray[np.uint8]:
    quantiser = _engines_quantiser()
    if target != Format.Q4_K or quantiser is None:
        return quants.quantize(rows, target).view(np.uint8)
    rows = np.ascontiguousarray(rows, np.float32)
    packed = np.empty(quant_shape_to_byte_shape(rows.shape, target), np.uint8)
    quantiser(target, rows.ctypes.data, packed.ctypes.data, 0, *rows.shape, None)
    return packed


def _divides(target: Format, shape: tuple[int, ...]) -> bool:
    return shape[-1] % GGML_QUANT_SIZES[target][0] == 0


@cache
def _engines_quantiser() -> Callable[..., int] | None:
    """Only ggml itself writes Q4_K. The engine's Windows build does not export the function."""
    function = getattr(ctypes.CDLL(xllamacpp.xllamacpp.__file__), "ggml_quantize_chunk", None)
    if function is not None:
        pointer, count = ctypes.c_void_p, ctypes.c_int64
        function.argtypes = [ctypes.c_int, pointer, pointer, count, count, count, pointer]
        function.restype = ctypes.c_size_t
    return function
