"""The scalar types of idx, as NumPy arrays hold them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import torch

Array = npt.NDArray[Any]
Scalar = bool | int | float | complex
Shape = tuple[int, ...]


@dataclass(frozen=True)
class DType:
    """NumPy has no bfloat16, so `storage` holds its bits in a uint16."""

    name: str
    storage: np.dtype[Any]
    accumulator: np.dtype[Any]

    @property
    def kind(self) -> str:
        return self.accumulator.kind

    @property
    def is_inexact(self) -> bool:
        return self.kind in "fc"

    @property
    def in_torch(self) -> torch.dtype:
        dtype: torch.dtype = getattr(torch, self.name)
        return dtype

    def widen(self, stored: Array) -> Array:
        if self.name == "bfloat16":
            return np.asarray(stored.astype(np.uint32) << 16).view(np.float32)
        return stored.astype(self.accumulator)

    def narrow(self, values: Array) -> Array:
        if self.name != "bfloat16":
            return values.astype(self.storage)
        bits = values.astype(np.float32).view(np.uint32)
        nearest_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
        return np.where(np.isnan(values), bits >> 16, nearest_even).astype(np.uint16)

    def convert(self, scalar: Scalar) -> Array:
        """Raises if this is an integer type that cannot hold `scalar`."""
        if self.is_inexact:
            return self.narrow(np.array(scalar))
        converted = np.array(scalar, self.storage)
        if converted.item() != scalar:
            raise ValueError(f"{self.name} cannot hold {scalar}")
        return converted


def _dtype(name: str, storage: str = "", accumulator: str = "") -> DType:
    return DType(name, np.dtype(storage or name), np.dtype(accumulator or name))


INTEGERS = [_dtype(f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
DTYPES = {
    dtype.name: dtype
    for dtype in [
        *INTEGERS,
        *map(_dtype, ["bool", "float32", "float64", "complex64", "complex128"]),
        _dtype("float16", accumulator="float32"),
        _dtype("bfloat16", storage="uint16", accumulator="float32"),
    ]
}
BOOL, INT32, INT64 = DTYPES["bool"], DTYPES["int32"], DTYPES["int64"]


def bits_to_torch(values: Array) -> torch.Tensor:
    """A copy as integers, which every PyTorch operation moves unchanged."""
    copy = values.copy(order="C")
    return torch.from_numpy(copy if copy.itemsize == 16 else copy.view(f"i{copy.itemsize}"))


def bits_from_torch(tensor: torch.Tensor, dtype: DType) -> Array:
    if tensor.dtype == torch.bfloat16:
        tensor = tensor.view(torch.int16)
    return tensor.cpu().numpy().copy(order="C").view(dtype.storage)


def with_plain_nans(values: Array) -> Array:
    """Each NaN, part by part, as the positive quiet NaN with no payload."""
    plain = values.copy()
    if plain.dtype.kind in "fc":
        parts = plain.reshape(-1).view(plain.real.dtype)
        parts[np.isnan(parts)] = np.nan
    return plain
