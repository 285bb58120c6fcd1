"""The best-bin estimate of the prior (Garg et al., NeurIPS 2021), which TEDn and GPL use."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor

DELTA, GAMMA = 0.1, 0.01  # the confidence level and the slack of the authors' bound


def best_bin_estimate(positive: np.ndarray, unlabeled: np.ndarray) -> float:
    """The positive share of U, read off the top bin of scores that has the lowest upper bound."""
    import torch

    p, u = (torch.tensor(np.sort(scores)).double()[None] for scores in (positive, unlabeled))
    return float(
        best_bin_estimates(p, u, p.new_tensor(len(positive)), u.new_tensor(len(unlabeled)))
    )


def best_bin_estimates(cuts: Tensor, unlabeled: Tensor, n_p: Tensor, n_u: Tensor) -> Tensor:
    """The estimate for each row of sorted scores, of which the first `n_p` and `n_u` count.

    The cuts are the positives' scores: between two of them, a higher cut is never worse.
    """
    from torch import searchsorted

    q_p, q_u = 1 - searchsorted(cuts, cuts) / n_p, 1 - searchsorted(unlabeled, cuts) / n_u
    error = sum((math.log(4 / DELTA) / (2 * n)).sqrt() for n in (n_p, n_u))
    best = ((q_u + (1 + GAMMA) * error) / q_p).argmin(1, keepdim=True)
    return (q_u / q_p).gather(1, best).nan_to_num(0)  # NaN scores must reach the loss
