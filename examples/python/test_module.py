"""What the binding itself does: borrowing, exporting and refusing. Run it with ./dev python."""

from __future__ import annotations

import gc
import unittest
import weakref
from typing import Any

import idx
import numpy as np
import torch

HAS_GPU = hasattr(idx, "device") and torch.cuda.is_available()


class OldProducer:
    """Knows neither `max_version` nor the versioned capsule."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, stream: int | None = None) -> Any:
        return self.array.__dlpack__(stream=stream)


@unittest.skipUnless(hasattr(idx, "host"), "built without the host")
class OnTheHost(unittest.TestCase):
    def setUp(self) -> None:
        self.cpu = idx.host()

    def test_a_write_lands_in_the_callers_memory_and_returns_the_destination(self) -> None:
        x = np.zeros(3, np.float32)
        for destination in (x, torch.from_numpy(x), idx.view(x), OldProducer(x)):
            self.assertIs(idx.index_add(self.cpu, destination, 0, np.array([1]), 1), destination)
        self.assertEqual(x.tolist(), [0, 4, 0])

    def test_a_result_is_shared_with_its_importers_and_outlives_its_name(self) -> None:
        result = idx.flip(self.cpu, np.arange(3, dtype=np.int16), 0)
        self.assertEqual((result.shape, result.dtype, result.device), ((3,), "int16", "cpu"))
        first, second = np.from_dlpack(result), torch.from_dlpack(result.__dlpack__())
        del result
        idx.flip(self.cpu, np.zeros(3, np.int16), 0)
        second[0] = 7
        self.assertEqual(first.tolist(), [7, 1, 0])

    def test_a_tensor_is_held_just_as_long_as_a_view_or_an_export_of_it(self) -> None:
        x = np.zeros(3)
        alive = weakref.ref(x)
        idx.copy(self.cpu, x)
        capsule = idx.view(x).__dlpack__(max_version=(1, 0))
        del x
        gc.collect()
        self.assertIsNotNone(alive())
        del capsule
        self.assertIsNone(alive())

    def test_a_read_only_tensor_is_read_but_not_written(self) -> None:
        x = np.ones(2)
        x.flags.writeable = False
        self.assertEqual(idx.count_nonzero(self.cpu, x), 2)
        self.assertFalse(np.from_dlpack(idx.view(x)).flags.writeable)
        with self.assertRaisesRegex(idx.value_error, "index_put: the destination is read-only"):
            idx.index_put(self.cpu, x, 0, 1)
        with self.assertRaisesRegex(idx.value_error, "copy: the destination is read-only"):
            idx.copy_into(self.cpu, idx.view(x), np.zeros(2))

    def test_a_wrong_dtype_is_refused_by_name(self) -> None:
        x, i = np.zeros(2, np.float32), np.zeros(2, np.int64)
        refusals: dict[str, tuple[Any, ...]] = {
            "take: an index holds integers, not float32": (idx.take, x, x),
            "masked_select: the tensor holds int64, not bool": (idx.masked_select, x, i),
            "put: the tensor holds int64, not float32": (idx.put, x, i, i),
            "copy: the tensor holds int64, not float32": (idx.copy_into, i, x),
            "copy: idx has no element type": (idx.copy, torch.zeros(1, dtype=torch.float8_e5m2)),
        }
        for message, (operation, *arguments) in refusals.items():
            with self.assertRaisesRegex(idx.value_error, message):
                operation(self.cpu, *arguments)
        with self.assertRaisesRegex(idx.not_built, "no sum of int64 into float32"):
            idx.index_add(self.cpu, x, 0, i, i)

    def test_what_dlpack_cannot_describe_is_refused(self) -> None:
        with self.assertRaisesRegex(TypeError, "take: expected a DLPack tensor, not list"):
            idx.take(self.cpu, np.zeros(2), [0])
        with self.assertRaisesRegex(BufferError, "conjugate"):
            idx.copy(self.cpu, torch.ones(1, dtype=torch.complex64).conj())

    def test_numpy_scalars_serve_as_keys_and_values(self) -> None:
        x = np.zeros((2, 2), np.uint64)
        idx.index_put(self.cpu, x, np.int32(1), np.uint64(2**64 - 1))
        idx.index_put(self.cpu, x, (0, np.uint8(1)), np.float32(3))
        self.assertEqual(x.tolist(), [[0, 3], [2**64 - 1] * 2])

    def test_a_grouping_lends_its_lists_read_only_and_stands_in_for_an_index(self) -> None:
        grouping = idx.grouping(self.cpu, np.array([2, 0, 2, 1]), 3)
        x = np.zeros(3, np.float32)
        idx.index_add(self.cpu, x, 0, grouping, 1)
        grouping.rebuild(self.cpu, idx.by_lengths(np.array([0, 4, 0])))
        idx.index_put(self.cpu, x, grouping, 10, idx.reduction.sum)
        self.assertEqual(x.tolist(), [1, 41, 2])
        offsets = np.from_dlpack(grouping.offsets())
        self.assertEqual((grouping.groups(), grouping.size()), (3, 4))
        del grouping
        gc.collect()
        self.assertEqual(offsets.tolist(), [0, 0, 4, 4])
        self.assertFalse(offsets.flags.writeable)

    def test_a_grouping_keeps_the_type_of_its_weights(self) -> None:
        x, i, total = np.array([1, 2], np.float32), np.array([1, 0]), idx.reduction.sum
        graph = idx.grouping(self.cpu, idx.edges(i, i * 0, x), 2)
        self.assertEqual(np.from_dlpack(idx.gather_reduce(self.cpu, x, graph, total))[0], 4)
        with self.assertRaisesRegex(idx.value_error, "holds float32, not float64"):
            idx.gather_reduce(self.cpu, np.zeros(2), graph, total)
        with self.assertRaisesRegex(idx.value_error, "rebuild: the grouping was made with weights"):
            graph.rebuild(self.cpu, idx.edges(i, i))
        with self.assertRaisesRegex(TypeError, "groups are a pair"):
            idx.group_softmax(self.cpu, x, 0, i)

    def test_an_executor_keeps_its_status_and_its_pool_alive(self) -> None:
        reporting = idx.host(2).report(idx.status())
        gc.collect()
        self.assertEqual(idx.take(reporting, np.zeros(2), np.array([2])).shape, (0,))


@unittest.skipUnless(HAS_GPU, "needs a GPU, and the module and PyTorch both built with CUDA")
class OnTheGpu(unittest.TestCase):
    def test_a_host_tensor_is_refused_by_name(self) -> None:
        for x in (torch.zeros(1), np.zeros(1)):
            with self.assertRaisesRegex(idx.value_error, "copy: the tensor is on cpu"):
                idx.copy(idx.device(), x)

    def test_a_call_waits_for_the_producer_and_the_importer_for_the_call(self) -> None:
        side, status = torch.cuda.Stream(), idx.status()  # type: ignore[no-untyped-call]
        queued = idx.device(side.cuda_stream).async_(status)
        x = torch.zeros(1 << 26, device="cuda")
        for total in (50, 100):  # the first round loads the kernels, which waits
            for _ in range(50):
                x += 1
            self.assertTrue(bool((torch.from_dlpack(idx.flip(queued, x, 0)) == total).all()))
        status.rethrow()

    def test_a_size_that_depends_on_the_data_is_refused_under_async(self) -> None:
        with self.assertRaisesRegex(idx.value_error, "use the _into twin"):
            idx.nonzero(idx.device().async_(idx.status()), torch.ones(1, device="cuda"))


if __name__ == "__main__":
    unittest.main()
