"""Hands a call's operands to idx, in host or GPU memory, and reads them back."""

from __future__ import annotations

import ctypes
import random
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from dtypes import Array
from operands import Operand

TYPE_CODES = {"i": 0, "u": 1, "f": 2, "bfloat16": 4, "c": 5, "b": 6}
DEVICE_CODES = {"cpu": 1, "cuda": 2}
ALIGNMENT = 256

_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)
_CAPSULE_NAME = ctypes.create_string_buffer(b"dltensor")


class RawTensor(ctypes.Structure):
    """A DLManagedTensor. PyTorch cannot export negative strides, nor NumPy bfloat16."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
    )

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device_type, self.device_id

    def __dlpack__(self, **_: Any) -> Any:
        return _new_capsule(ctypes.addressof(self), ctypes.addressof(_CAPSULE_NAME), None)


class Memory:
    """The operands' buffers side by side in one block, so that a call costs two transfers."""

    def __init__(self, operands: Iterable[Operand], device: str) -> None:
        self.offsets: dict[int, int] = {}
        buffers, size = {id(each.buffer): each.buffer for each in operands}, ALIGNMENT
        for key, buffer in buffers.items():
            self.offsets[key] = size
            size += (buffer.nbytes // ALIGNMENT + 1) * ALIGNMENT
        self.before = np.full(size, 0xA5, np.uint8)
        for key, buffer in buffers.items():
            self.before[self.offsets[key] :][: buffer.nbytes] = buffer.view(np.uint8)
        self.block = torch.from_numpy(self.before).to(device, copy=True)

    def find(self, operand: Operand, block: Array) -> Array:
        """The operand as a view into a host copy of the block."""
        raw = block[self.offsets[id(operand.buffer)] :][: operand.buffer.nbytes]
        return operand.over(raw.view(operand.dtype.storage))

    def read(self) -> Array:
        return self.block.cpu().numpy()

    def export(self, operand: Operand, rng: random.Random) -> Any:
        """The operand as a tensor of one of the libraries that can express it."""
        dtype, size = operand.dtype, operand.dtype.storage.itemsize
        offset = self.offsets[id(operand.buffer)] + operand.start * size
        library = rng.choice(["torch", "numpy", "raw"])
        if library == "torch" and min(operand.strides, default=0) >= 0:
            typed = self.block.view(dtype.in_torch)
            return typed.as_strided(operand.shape, operand.strides, offset // size)
        if library == "numpy" and self.block.is_cpu and dtype.name != "bfloat16":
            return self.find(operand, self.block.numpy())
        extents = ctypes.c_int64 * len(operand.shape)
        return RawTensor(
            data=self.block.data_ptr(),
            device_type=DEVICE_CODES[self.block.device.type],
            device_id=self.block.device.index or 0,
            ndim=len(operand.shape),
            code=TYPE_CODES.get(dtype.name, TYPE_CODES[dtype.kind]),
            bits=8 * size,
            lanes=1,
            shape=extents(*operand.shape),
            strides=extents(*operand.strides),
            byte_offset=offset,
        )
