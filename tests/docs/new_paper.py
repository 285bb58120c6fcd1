"""Everything that a new paper adds, written from the documentation alone."""

from dataclasses import dataclass

import numpy as np
import torch
from pydantic import Field, PositiveInt

from pubench import Method, Metric, Prediction, Problem, Split, Task, hookimpl, nn


def within(graph, start, hops):
    reached, links = start.copy(), graph.adjacency()
    for _ in range(hops):
        reached |= links @ reached > 0
    return reached


class NearFar(nn.GCNMethod):
    """PU-GNN's loss: one prior for the nodes near a known positive, and one for the rest."""

    uses_prior = True
    uses_embeddings = True

    hops: PositiveInt = 3
    ratio: float = Field(2.0, ge=1, description="The near prior over the far prior.")
    structure: float = 0.01

    def prepare(self, problem):
        unlabeled = ~problem.labeled_mask
        near = within(problem.graph, problem.labeled_mask, self.hops) & unlabeled
        far = unlabeled & ~near
        far_prior = problem.prior * unlabeled.sum() / (self.ratio * near.sum() + far.sum())
        groups = np.stack([near, far])
        sizes = groups.sum(axis=1)
        priors = np.minimum([self.ratio * far_prior, far_prior], 1) * (sizes > 0)
        pairs = np.random.default_rng(problem.seed).integers(
            problem.graph.num_nodes, size=problem.edge_index.shape
        )
        return {"groups": groups / sizes.clip(1)[:, None], "priors": priors, "pairs": pairs}

    def loss(self, logits, batch):
        p, z, priors = logits.sigmoid(), batch.outputs["embeddings"], batch.arrays["priors"]
        known = 2 * priors.sum(1) * ((p * batch.labeled).sum(1) - 1).abs()
        others = ((p[:, None] * batch.arrays["groups"]).sum(2) - priors).abs().sum(1)
        edges = torch.sigmoid(nn.pair_products(z, batch.edge_index))
        pairs = torch.sigmoid(nn.pair_products(z, batch.arrays["pairs"]))
        structure = (edges - 1).square().mean(1) + pairs.square().mean(1)
        return known + others + self.structure * structure


def brier(truth, probabilities, decisions):
    """The mean squared error of the probabilities."""
    return np.mean((probabilities - truth) ** 2)


def hubs(graph, positives, count, rng):
    """The positives with the most neighbours, with ties drawn by lot."""
    shuffled = rng.permutation(positives)
    return shuffled[np.argsort(-graph.adjacency().sum(axis=1)[shuffled], kind="stable")[:count]]


@dataclass(frozen=True, kw_only=True)
class NoisyProblem(Problem):
    votes: np.ndarray


class NoisySplit(Split):
    def problem(self, device="cpu"):
        trained = np.flatnonzero(self.train_mask)
        wrong = self.task.split_random_state(self.seed).permutation(trained)
        votes = np.where(self.truth, 1, -1) * self.train_mask
        votes[wrong[: int(self.task.flip_rate * len(trained))]] *= -1
        return NoisyProblem(graph=self.visible_graph, seed=self.seed, device=device, votes=votes)


class Noisy(Task):
    """Half of the nodes show whether their class is even, and some show it wrongly."""

    default_methods = "vote"
    default_metrics = ("error",)

    flip_rate: float = Field(0.1, ge=0, le=1, description="The share of wrong training labels.")

    def split(self, graph, seed):
        train = self.split_random_state(seed).rand(graph.num_nodes) < 0.5
        return NoisySplit(
            task=self,
            graph=graph,
            seed=seed,
            truth=graph.y % 2 == 0,
            train_mask=train,
            val_mask=np.zeros_like(train),
            test_mask=~train,
        )


class Vote(Method):
    """The neighbours' labels, with one more vote for each side."""

    def fit(self, problem):
        links = problem.graph.adjacency()
        return Prediction((links @ (problem.votes > 0) + 1) / (links @ (problem.votes != 0) + 2))


def error(truth, probabilities, decisions):
    """The share of wrong calls."""
    return np.mean(truth != decisions)


@hookimpl
def pubench_methods():
    return {"pu": {"near-far": NearFar}, "noisy": {"vote": Vote}}


@hookimpl
def pubench_metrics():
    return {
        "pu": {"brier": Metric(brier, title="Brier", lower_is_better=True)},
        "noisy": {"error": Metric(error, title="Error", lower_is_better=True)},
    }


@hookimpl
def pubench_labelings():
    return {"hubs": hubs}


@hookimpl
def pubench_tasks():
    return {"noisy": Noisy}
