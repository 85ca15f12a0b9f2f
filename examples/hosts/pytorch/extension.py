"""Builds the extension, which adds torch.ops.idx, and tells autograd its gradients."""

from pathlib import Path
from typing import Any

import torch
from torch.utils import cpp_extension

HERE = Path(__file__).resolve().parent


def remember(ctx: Any, inputs: tuple[Any, ...], output: torch.Tensor) -> None:
    x, ctx.dim, index = inputs[:3]
    ctx.shape = x.shape
    ctx.save_for_backward(index)


def index_add_backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    return gradient, None, None, torch.ops.idx.index_select(gradient, ctx.dim, *ctx.saved_tensors)


def index_select_backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    zeros = gradient.new_zeros(ctx.shape)
    return torch.ops.idx.index_add(zeros, ctx.dim, *ctx.saved_tensors, gradient), None, None


def load(build: Path, cuda: bool) -> None:
    build.mkdir(parents=True, exist_ok=True)
    cpp_extension.load(
        "idx_extension",
        [str(HERE / name) for name in (["cpu.cpp", "cuda.cu"] if cuda else ["cpu.cpp"])],
        extra_cflags=["-std=c++20", "-O2", "-fopenmp"],
        extra_cuda_cflags=["-std=c++20", "-O2"],
        extra_include_paths=[str(HERE.parents[2] / "include")],
        build_directory=str(build),
        is_python_module=False,
    )
    torch.library.register_autograd("idx::index_add", index_add_backward, setup_context=remember)
    torch.library.register_autograd(
        "idx::index_select", index_select_backward, setup_context=remember
    )
