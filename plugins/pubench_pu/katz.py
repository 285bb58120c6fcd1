"""Katz similarity, W = (I − αA)⁻¹ − I, by sparse solves."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg, eigsh


def spectral_radius(adjacency: sparse.csr_array) -> float:
    """The largest eigenvalue. The Katz series converges for α below its inverse."""
    if adjacency.nnz == 0:
        return 0.0
    start = np.linspace(1, 2, adjacency.shape[0])  # fixed, since ARPACK's own is random
    (radius,), _ = eigsh(adjacency.astype(np.float64), k=1, which="LA", v0=start, tol=1e-8)
    return float(np.float32(radius))


def katz_similarity(adjacency: sparse.csr_array, members: np.ndarray, alpha: float) -> np.ndarray:
    """Each node's mean similarity to the nodes in the mask `members`."""
    step = alpha * adjacency.astype(np.float64)
    system = sparse.eye_array(len(members)) - step
    similarity, _ = cg(system, step @ (members / members.sum()), rtol=1e-12)  # W = (I − αA)⁻¹ αA
    return similarity.astype(np.float32)  # so that the solver's rounding does not break ties
