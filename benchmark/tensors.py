"""Makes a case's operands as PyTorch tensors, by the same laws as generator.hpp."""

from __future__ import annotations

import torch
from torch import Tensor

from settings import Operand

PRIME = 2654435761  # above any bound in use, so multiplying by it permutes the slots


def _storage(operand: Operand, device: str) -> Tensor:
    size, bound = operand.storage_size, int(operand.parameter)
    dtype: torch.dtype = getattr(torch, operand.dtype)

    def coins(chance: float) -> Tensor:
        return torch.empty(size, dtype=torch.bool, device=device).bernoulli_(chance)

    def uniform() -> Tensor:
        return torch.randint(bound, (size,), dtype=dtype, device=device)

    match operand.law:
        case "values" if dtype.is_floating_point or dtype.is_complex:
            return torch.empty(size, dtype=dtype, device=device).uniform_(-100, 100)
        case "values":
            return torch.empty(size, dtype=dtype, device=device).random_()
        case "signs":
            return coins(0.5).to(dtype) * 2 - 1
        case "mask":
            return coins(operand.parameter).to(dtype)
        case "uniform":
            return uniform()
        case "sorted":
            return uniform().sort().values
        case "unique":
            return (torch.arange(size, device=device) * PRIME % bound).to(dtype)
        case "zipf":
            ranks = torch.pow(bound + 1, torch.rand(size, dtype=torch.float64, device=device))
            return (ranks.long() * PRIME % bound).to(dtype)
        case "hot":
            return uniform().masked_fill_(coins(0.9), bound // 2)
    raise ValueError(f"unknown law {operand.law}")


def make_tensor(operand: Operand, device: str) -> Tensor:
    return _storage(operand, device).as_strided(operand.shape, operand.strides, operand.offset)
