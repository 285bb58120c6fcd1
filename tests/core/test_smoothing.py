import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer

from pubench import Column, Graph
from pubench.core.smoothing import compress_features, smooth


def test_words_become_the_leading_singular_vectors_of_their_tfidf():
    rng = np.random.default_rng(0)
    topics = rng.random((4, 150)) < 0.2
    counts = rng.poisson(0.01 + 2 * topics[rng.integers(4, size=200)])
    left, values, _ = np.linalg.svd(TfidfTransformer().fit_transform(counts).toarray())
    expected = left[:, :4] * values[:4]
    found = compress_features(Graph(counts).features, 4)
    assert found @ found.T == pytest.approx(expected @ expected.T, abs=1e-3)


def test_other_columns_count_only_by_their_order():
    x = np.random.default_rng(0).normal(size=(50, 3))
    assert compress_features(np.exp(5 * x)) == pytest.approx(compress_features(x))


def test_amounts_do_not_drown_the_text_beside_them():
    rng = np.random.default_rng(0)
    counts, amounts = rng.poisson(0.1, (200, 150)), rng.lognormal(10, 2, (200, 1))
    words = Column("text", "words", 1, tuple(map(str, range(150))))
    graph = Graph(np.hstack([amounts, counts]), columns=[Column("amount", "number", 0), words])
    *topics, amount = compress_features(graph.features, 4, graph.columns).T
    assert np.transpose(topics) == pytest.approx(compress_features(counts, 4), abs=1e-4)
    assert (np.argsort(amount) == np.argsort(amounts[:, 0])).all()
    assert amount.var() == pytest.approx(np.var(topics, axis=1).sum(), rel=0.05)


def test_smoothing_is_appnp(communities):
    import torch
    from torch_geometric.nn import APPNP

    expected = APPNP(7, 0.2)(torch.tensor(communities.x), torch.tensor(communities.edge_index))
    assert smooth(communities, communities.x, 7, 0.8) == pytest.approx(expected.numpy(), abs=1e-5)
