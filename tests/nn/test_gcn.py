import numpy as np
import pytest
import torch
from torch_geometric.nn import GCNConv

from pubench import Graph, nn


@pytest.mark.parametrize(
    "density, shift", [(0.05, 0), (0.03, 1), (1.0, 0)], ids=["sparse", "shifted", "dense"]
)
@pytest.mark.parametrize("hidden, layers", [(16, 2), (5, 1), (32, 3)])
def test_outputs_and_gradients_equal_pyg(density, shift, hidden, layers, device):
    rng = np.random.default_rng(0)
    x = rng.random((60, 40)) * (rng.random((60, 40)) < density) + shift * rng.normal(size=40)
    graph = Graph(x, rng.integers(0, 55, (2, 120)))  # the last nodes are isolated
    model = nn.GCN(nn.GraphInputs(graph, "none", device), [3, 4, 5], hidden, layers)
    torch.manual_seed(0)
    for bias in model.biases:
        torch.nn.init.normal_(bias, std=0.1)
    upstream, logits = torch.randn(3, 60), model().cpu()
    logits.backward(upstream)

    for seed in range(3):
        h, pairs = torch.tensor(graph.x), []
        for weight, bias in zip(model.weights, model.biases, strict=True):
            conv = GCNConv(*weight.shape[1:])
            conv.load_state_dict({"lin.weight": weight[seed].T, "bias": bias[seed]})
            h = conv(h, torch.tensor(graph.edge_index)).relu()
            pairs += [(conv.lin.weight, weight.grad[seed].T), (conv.bias, bias.grad[seed])]
        out = torch.nn.Linear(hidden, 1)
        out.load_state_dict({"weight": model.out_weight[[seed]], "bias": model.out_bias[[seed]]})
        pairs += [
            (out.weight, model.out_weight.grad[[seed]]),
            (out.bias, model.out_bias.grad[[seed]]),
        ]
        expected = out(h).squeeze(1)
        expected.backward(upstream[seed])
        torch.testing.assert_close(logits[seed], expected)
        for theirs, our_gradient in pairs:
            torch.testing.assert_close(our_gradient.cpu(), theirs.grad, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("categories, is_sparse", [(50, True), (4, False)])
def test_standardised_one_hot_columns_stay_sparse_where_that_pays(categories, is_sparse):
    rng = np.random.default_rng(0)
    x = np.eye(categories)[rng.integers(0, categories, 300)]
    inputs = nn.GraphInputs(Graph(x, rng.integers(0, 300, (2, 600))), "standard")
    assert isinstance(inputs.factors[0], nn.SparseMatrix) == is_sparse
    expected = inputs.adjacency.matrix @ ((x - x.mean(0)) / x.std(0))
    np.testing.assert_allclose(inputs.convolve(torch.eye(categories)[None])[0], expected, atol=1e-5)


def test_a_replaced_weight_is_the_one_that_is_used(communities):
    model = nn.GCN(nn.GraphInputs(communities), [0, 1])
    model.weights[1] = model.zeros(16, 16)
    assert torch.equal(model(), model.out_bias[:, None].expand(2, communities.num_nodes))
