"""When an outcome of idx counts as the same as a peer's."""

from __future__ import annotations

import numpy as np

from calls import Call, Read, Write
from dtypes import Array, DType, with_plain_nans
from peers import Answer, Refusal, Verdict


def mismatch(
    call: Call, relaxed: bool, outcome: Answer | Refusal, peer: str, verdicts: dict[str, Verdict]
) -> str:
    """What is wrong with `outcome` in the eyes of `peer`, or "" if nothing is."""
    verdict = verdicts[peer]
    if isinstance(verdict, Refusal):
        return "" if isinstance(outcome, Refusal) else f"refuses ({verdict.reason}), idx accepts"
    assert isinstance(verdict, Answer)
    if isinstance(outcome, Refusal):
        return f"accepts, idx refuses ({outcome.reason})"
    got, want = outcome.values, verdict.values
    assert got is not None
    if want is None:
        return ""
    if (got.shape, got.dtype, outcome.count) != (want.shape, want.dtype, verdict.count):
        return (
            f"{want.dtype}{want.shape} count {verdict.count}, "
            f"idx {got.dtype}{got.shape} count {outcome.count}"
        )
    dtype = (call.result if isinstance(call, Read) else None) or call.x.dtype
    got, want = got.reshape(-1), want.reshape(-1)
    if isinstance(call, Read) and call.result and dtype.is_inexact:  # sums of weights
        want = dtype.narrow(with_plain_nans(dtype.widen(want)))
        got = dtype.narrow(with_plain_nans(dtype.widen(got))) if relaxed else got
    agrees = _same_bits(got, want)
    if isinstance(call, Read) and peer in call.tolerances:
        within = call.tolerances[peer]
        agrees |= np.isclose(dtype.widen(got), dtype.widen(want), within, within, equal_nan=True)
    if isinstance(call, Write) and not agrees.all():
        agrees |= _tolerated(call, dtype, relaxed, got, want, peer, verdicts["numpy"])
    if agrees.all():
        return ""
    at = int(np.argmin(agrees))
    shown = [f"{dtype.widen(v[at : at + 1])[0]} ({v[at].tobytes().hex()})" for v in (want, got)]
    return f"{(~agrees).sum()} of {got.size} differ; at {at} {shown[0]}, idx {shown[1]}"


def _same_bits(a: Array, b: Array) -> Array:
    kind = f"V{a.itemsize}"
    return np.asarray(np.ascontiguousarray(a).view(kind) == np.ascontiguousarray(b).view(kind))


def _tolerated(
    call: Write, dtype: DType, relaxed: bool, got: Array, want: Array, peer: str, numpy: Verdict
) -> Array:
    if call.reduction is None:
        # PyTorch's winner among duplicates is unspecified too, so there NumPy judges alone.
        won = np.zeros(got.size, np.bool_)
        if isinstance(numpy, Answer) and (relaxed or peer == "torch"):
            won[numpy.addresses[_same_bits(got[numpy.addresses], numpy.contributions)]] = True
            won &= np.bincount(numpy.addresses, minlength=got.size) > 1
        return won
    if not dtype.is_inexact or (peer == "numpy" and not relaxed):
        return np.zeros(got.size, np.bool_)
    got, want = (with_plain_nans(dtype.widen(each)) for each in (got, want))
    agrees = _same_bits(got, want)
    if peer == "torch" or (dtype.kind == "c" and call.reduction == "prod"):
        agrees |= got == want  # the sign of a zero
    if peer == "torch" and dtype.kind == "c" and call.reduction == "mean":
        agrees |= np.isclose(got, want, rtol=2 * np.finfo(got.dtype).eps, atol=0)
    return agrees
