import numpy as np
import pytest
import torch
from torch_geometric.nn import GATConv, GCNConv, GraphConv, SAGEConv
from torch_geometric.utils import scatter

from pubench import Edges, Graph, nn


def gcn_layer(model, number, edges):
    conv = GCNConv(*model.weights[number].shape[1:])
    return conv, edges, {"lin.weight": model.weights[number].mT, "bias": model.biases[number]}


def sage_layer(model, number, edges):
    (index, weights), shape = edges, model.weights[number].shape[1:]
    tensors = model.weights[number].mT, model.biases[number], model.own_weights[number].mT
    if weights is None:
        names = "lin_l.weight", "lin_l.bias", "lin_r.weight"
        return SAGEConv(*shape), [index], dict(zip(names, tensors, strict=True))
    # PyG's SAGEConv takes no weights. Its GraphConv is the same layer with a weighted sum.
    names = "lin_rel.weight", "lin_rel.bias", "lin_root.weight"
    shares = weights / scatter(weights, index[1])[index[1]]
    return GraphConv(*shape), [index, shares], dict(zip(names, tensors, strict=True))


def gat_layer(model, number, edges):
    scorer = model.scorers[number].mT[:, :, None, None]
    tensors = {"lin.weight": model.weights[number].mT, "bias": model.biases[number]}
    tensors |= {"att_dst": scorer[:, 0], "att_src": scorer[:, 1]}
    return GATConv(*model.weights[number].shape[1:]), edges[:1], tensors


def mlp_layer(model, number, edges):
    tensors = {"weight": model.weights[number].mT, "bias": model.biases[number]}
    return torch.nn.Linear(*model.weights[number].shape[1:]), [], tensors


PYG_LAYERS = {nn.GCN: gcn_layer, nn.SAGE: sage_layer, nn.GAT: gat_layer, nn.MLP: mlp_layer}


@pytest.mark.parametrize("backbone", PYG_LAYERS)
@pytest.mark.parametrize(
    "density, shift, hidden, layers, weighted",
    [(0.05, 0, 16, 2, False), (0.03, 1, 32, 3, False), (1.0, 0, 5, 1, False), (1, 0, 16, 2, True)],
    ids=["sparse", "shifted", "dense", "weighted"],
)
def test_outputs_and_gradients_equal_pyg(
    backbone, density, shift, hidden, layers, weighted, device
):
    rng = np.random.default_rng(0)
    x = rng.random((60, 40)) * (rng.random((60, 40)) < density) + shift * rng.normal(size=40)
    ends = rng.integers(0, 55, (2, 120))  # the last nodes are isolated
    graph = Graph(x, Edges(ends, weight=rng.lognormal(size=120)))
    adjacency = graph.adjacency(weighted)
    model = backbone(nn.GraphInputs(graph, "none", device, adjacency), [3, 4, 5], hidden, layers)
    torch.manual_seed(0)
    for bias in model.biases:
        torch.nn.init.normal_(bias, std=0.1)

    edges = torch.tensor(graph.edge_index), torch.tensor(adjacency.data) if weighted else None
    expected = []
    for seed in range(3):
        h = torch.tensor(graph.x)
        for number in range(layers):
            conv, arguments, tensors = PYG_LAYERS[backbone](model, number, edges)
            own = {name: tensor[seed].cpu() for name, tensor in tensors.items()}
            h = torch.func.functional_call(conv, own, (h, *arguments), strict=True).relu()
        expected.append(h @ model.out_weight[seed].cpu() + model.out_bias[seed].cpu())
    upstream = torch.randn(3, 60)
    results = [
        (logits, *torch.autograd.grad(logits, list(model.parameters()), upstream))
        for logits in (model().cpu(), torch.stack(expected))
    ]
    torch.testing.assert_close(*results, rtol=1e-4, atol=2e-5)


def test_embeddings_leave_the_logits_as_they_are(communities):
    model = nn.GCN(nn.GraphInputs(communities), [0, 1])
    logits, model.gives_embeddings = model(), True
    assert torch.equal(model()["logits"], logits)
    assert torch.equal(nn.readout(model()["embeddings"], model.out_weight, model.out_bias), logits)


@pytest.mark.parametrize(
    "edges, fault",
    [([[0, 1], [2, 0]], "symmetric"), ([[0, -1], [-1, 0]], "negative"), ([[0]], "shape")],
)
def test_edges_that_no_layer_can_use_are_refused(edges, fault):
    with pytest.raises(ValueError, match=fault):
        nn.GraphInputs(Graph(np.eye(2)), edges=np.array(edges))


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
