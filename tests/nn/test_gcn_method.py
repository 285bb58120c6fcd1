import numpy as np
import pytest

from pubench import Edges, Graph, Prediction, UsageError, nn
from pubench.core.registry import Registry, current
from pubench.tasks.pu import PU
from pubench_pu.risks import CrossEntropy, NonNegativeRisk

QUICK = {"epochs": 20, "lr": 0.02}


def problems(graph, seeds=(0, 1, 2), **setting):
    return [PU(prior="known", **setting).split(graph, seed).problem() for seed in seeds]


def scores(method, graph):
    return method.fit(*problems(graph, [0])).probabilities


@pytest.fixture
def with_gin(tmp_path):
    (file := tmp_path / "gin.py").write_text(
        "import pubench\n@pubench.hookimpl\n"
        "def pubench_backbones(): return {'gin': 'torch_geometric.nn:GIN'}"
    )
    with Registry([file]).in_use():
        yield


@pytest.mark.parametrize("backbone", ["gcn", "sage", "gat", "mlp", "gin"])
def test_a_seed_with_dropout_learns_the_same_alone_and_beside_others(
    communities, with_gin, backbone
):
    method, asked = NonNegativeRisk(backbone=backbone, dropout=0.3, **QUICK), problems(communities)
    together = method.fit_many(asked)[2].probabilities
    assert np.array_equal(together, method.fit(asked[2]).probabilities)
    assert together[communities.positive_mask()].mean() > together.mean()


def test_an_unknown_backbone_is_refused_unless_the_method_reads_the_name_itself(communities):
    with pytest.raises(UsageError, match="sage"):
        CrossEntropy(backbone="sag").check(communities)

    class Own(CrossEntropy):
        backbone: str = "mine"

        def model(self, inputs, seeds):
            return nn.MLP(inputs, seeds)

    Own().check(communities)
    built_in = CrossEntropy(backbone="mlp", **QUICK)
    assert np.array_equal(scores(Own(**QUICK), communities), scores(built_in, communities))


@pytest.mark.parametrize("backbone", ["gcn", "sage", "gat", "mlp", "gin"])
@pytest.mark.parametrize("weighted", [True, False])
def test_weights_change_the_result_just_when_declared(communities, with_gin, backbone, weighted):
    ends = communities.edges.index
    weights = np.random.default_rng(0).lognormal(size=ends.shape[1])
    graph = Graph(communities.x, Edges(ends, weight=weights), communities.y)
    method = CrossEntropy(backbone=backbone, weighted=weighted, epochs=2)
    changed = not np.array_equal(scores(method, graph), scores(method, communities))
    assert changed == ("weights" in method.graph_attributes())
    assert changed == (weighted and current().backbones[backbone].value.supports_edge_weight)


def test_a_loss_sees_the_graph_the_embeddings_and_arrays_prepared_once(communities):
    prepared, seen = [], []

    class Curious(CrossEntropy):
        uses_embeddings = True

        def prepare(self, problem):
            prepared.append(problem.seed)
            return {"seed": np.full(2, problem.seed)}

        def rounds(self, problem):
            yield problem.labeled_mask
            trained = yield nn.Training(problem.labeled_mask, {"extra": np.ones(4)})
            return Prediction(trained.probabilities)

        def loss(self, logits, batch):
            linked = nn.pair_products(batch.outputs["embeddings"], batch.edge_index)
            seen.append((batch.arrays["seed"].tolist(), "extra" in batch.arrays, linked.shape))
            return super().loss(logits, batch) - linked.sigmoid().mean(1)

    Curious(epochs=1).fit_many(problems(communities, [4, 7]))
    shape = (2, 2 * communities.num_edges)
    assert prepared == [4, 7]
    assert seen == [([[4, 4], [7, 7]], False, shape), ([[4, 4], [7, 7]], True, shape)]


def test_a_round_on_edges_of_its_own_equals_training_on_that_graph(communities):
    fewer = Graph(communities.x, communities.edges.index[:, ::2], communities.y)

    class Rewired(CrossEntropy):
        def rounds(self, problem):
            edges = fewer.adjacency() if problem.seed == 0 else None
            trained = yield nn.Training(problem.labeled_mask, edges=edges)
            return Prediction(trained.probabilities)

    rewired, usual = Rewired(**QUICK).fit_many(problems(communities, [0, 1]))
    plain = CrossEntropy(**QUICK)
    assert np.array_equal(rewired.probabilities, scores(plain, fewer))
    assert np.array_equal(usual.probabilities, plain.fit(*problems(communities, [1])).probabilities)


@pytest.mark.parametrize("dropout", [0, 0.3])
def test_validation_keeps_the_epoch_with_the_best_f1(communities, dropout):
    (problem,) = problems(communities, [0], validation="negatives")
    labels, settings = problem.validation_labels, {"lr": 0.2, "dropout": dropout}

    class Last(CrossEntropy):
        keep_last = True

    def f1(method):
        called = method.fit(problem).probabilities[labels >= 0] > 0.5
        return 2 * labels[labels >= 0][called].sum() / (called.sum() + (labels == 1).sum())

    by_epoch = [f1(Last(epochs=epochs, **settings)) for epochs in range(1, 26)]
    assert f1(CrossEntropy(epochs=25, select="validation", **settings)) == max(by_epoch)
    assert max(by_epoch) > by_epoch[-1]


def test_validation_without_negatives_is_refused(communities):
    with pytest.raises(UsageError, match="validation nodes of both classes"):
        scores(CrossEntropy(select="validation"), communities)
