"""usage: test_extension.py BUILD_FOLDER host|cuda [arguments of unittest]"""

import sys
import unittest
from pathlib import Path

import extension
import torch
from torch.autograd import gradcheck

ROWS, WIDTH, COUNT = 1000, 32, 200_000


def training_step(device: str) -> list[torch.Tensor]:
    """A look-up and a scatter with hot rows: the result, and the table's gradient."""
    random = torch.Generator().manual_seed(1)
    sources, targets = (ROWS * torch.rand(2, COUNT, generator=random) ** 4).long().to(device)
    table, seed = torch.randn(2, ROWS, WIDTH, generator=random).to(device)
    table.requires_grad_()
    out = torch.ops.idx.index_add(table, 0, targets, torch.ops.idx.index_select(table, 0, sources))
    return [
        t.detach().cpu().view(torch.int32) for t in (out, *torch.autograd.grad(out, table, seed))
    ]


class OnCpu(unittest.TestCase):
    device = "cpu"

    def operands(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        x, source = torch.randn(2, 4, 3, dtype=torch.float64, device=self.device).mT
        index = torch.tensor([3, 0, 3, 1], device=self.device)
        return x.requires_grad_(), index, source.requires_grad_()

    def test_values_are_those_of_pytorch(self) -> None:
        x, index, source = self.operands()
        ours = torch.ops.idx.index_add(x, -1, index, source)
        torch.testing.assert_close(ours, x.index_add(-1, index, source))
        assert torch.equal(torch.ops.idx.index_select(x, 1, index), x.index_select(1, index))

    def test_gradients_match_finite_differences(self) -> None:
        x, index, source = self.operands()
        assert gradcheck(lambda a, b: torch.ops.idx.index_add(a, 1, index, b), (x, source))
        assert gradcheck(lambda a: torch.ops.idx.index_select(a, 1, index), x)

    def test_a_bad_index_raises(self) -> None:
        x, index, source = self.operands()
        with self.assertRaisesRegex(IndexError, "index 4 at position 0"):
            torch.ops.idx.index_add(x, 1, index + 1, source)

    def test_both_passes_have_the_bits_of_one_cpu_thread(self) -> None:
        torch.set_num_threads(1)
        expected = training_step("cpu")
        torch.set_num_threads(3)
        torch.testing.assert_close(training_step(self.device), expected, rtol=0, atol=0)


@unittest.skipUnless("cuda" in sys.argv[2:3], "built without CUDA")
class OnGpu(OnCpu):
    device = "cuda"

    def test_work_is_ordered_in_the_current_stream(self) -> None:
        with torch.cuda.stream(torch.cuda.Stream()):  # type: ignore[no-untyped-call]
            x = torch.zeros(4, device="cuda")
            index = torch.tensor([1], device="cuda")
            torch.ops.idx.index_select(x, 0, index)  # loading a kernel would wait for all streams
            x.add_(1)
            torch.cuda._sleep(200_000_000)  # type: ignore[no-untyped-call]
            assert torch.ops.idx.index_select(x.add_(1), 0, index).item() == 2

    def test_scratch_comes_from_pytorch(self) -> None:
        x, source = torch.zeros(ROWS, WIDTH, device="cuda"), torch.ones(COUNT, WIDTH, device="cuda")
        index = torch.randint(ROWS, (COUNT,), device="cuda")
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        out = torch.ops.idx.index_add(x, 0, index, source)
        assert before + out.nbytes == torch.cuda.memory_allocated()
        assert before + out.nbytes < torch.cuda.max_memory_allocated()


if __name__ == "__main__":
    program, build, space, *rest = sys.argv
    extension.load(Path(build), cuda=space == "cuda")
    unittest.main(argv=[program, *rest])
