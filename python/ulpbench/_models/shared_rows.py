"""Compares two tensors that may differ in batch size or in length. A row lies along the last axis.

Tensors of one shape are compared in place. Otherwise each row of the smaller must occur in the larger, wherever that
is: a model folds, permutes and gathers its batch in many ways.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import torch

from .._torch_kernels import Tensor

_ROWS_MEASURED = 16


@dataclass(frozen=True)
class Difference:
    """`relative` is the 2-norm of the difference over that of the values, in the first rows that differ."""

    rows: int
    shared_rows: int
    relative: float


def difference(first: Tensor, second: Tensor) -> Difference | None:
    """None if the shared rows hold equal values."""
    if first is second or first.numel() == 0 or second.numel() == 0:
        return None
    same_shape = first.shape == second.shape
    first, second = first.detach().to_dense(), second.detach().to_dense()
    if same_shape and (first.dtype, first.device) == (second.dtype, second.device) and torch.equal(first, second):
        return None
    few, many = sorted((_as_rows(first), _as_rows(second)), key=len)
    width = min(few.shape[1], many.shape[1])
    few, many = few[:, :width], many[:, :width]
    leading = many[: len(few)]
    differs = ((few != leading) & ~(few.isnan() & leading.isnan())).any(1)
    if not same_shape and differs.any():
        present = set(_as_bytes(many))
        differs = torch.tensor([row not in present for row in _as_bytes(few)], device="cpu")
    if not differs.any():
        return None
    sample = few[differs][:_ROWS_MEASURED]
    if same_shape:
        partners = many[differs][:_ROWS_MEASURED]
    else:
        partners = torch.stack([many[(many - row).norm(dim=1).nan_to_num(torch.inf).argmin()] for row in sample])
    gaps = torch.where(sample == partners, 0, sample - partners)
    size = max(rows.nan_to_num(0, 0, 0).norm() for rows in (sample, partners))
    return Difference(int(differs.sum()), len(few), float((gaps.norm() / size).nan_to_num(torch.inf, torch.inf)))


def first_difference(first: Iterable[Tensor], second: Iterable[Tensor]) -> Difference | None:
    return next(filter(None, map(difference, first, second)), None)


def _as_rows(tensor: Tensor) -> Tensor:
    tensor = tensor.cpu()
    tensor = torch.view_as_real(tensor.resolve_conj()).flatten(-2) if tensor.is_complex() else tensor
    return tensor.double().reshape(-1, tensor.shape[-1] if tensor.dim() else 1)


def _as_bytes(rows: Tensor) -> list[bytes]:
    """Zeros of both signs get the same bytes, and so do all NaNs."""
    return [row.tobytes() for row in torch.where(rows.isnan(), torch.nan, rows + 0.0).numpy()]
