"""Methods that misbehave. Tests copy this file, and talk to it through files beside the copy."""

import ctypes
import os
import random
import resource
import signal
import sys
import time
from pathlib import Path

import numpy as np

import pubench

HERE = Path(__file__).parent
print("noise on import")


def checkpoint(name):
    """Leave a mark with this process and its parent, and wait while the test holds the place."""
    (HERE / f"at-{name}-{os.getpid()}-{os.getppid()}").touch()
    while (HERE / f"hold-{name}").exists():
        time.sleep(0.02)


if (HERE / "hold-write").exists():
    os.fsync = lambda _: any(HERE.glob("results/runs/*.json")) and checkpoint("write")


def guess(problem):
    score = problem.graph.adjacency() @ problem.labeled_mask + problem.x[:, 2]
    score = score + np.random.rand(len(score)) + random.random()
    return pubench.Prediction(1 / (1 + np.exp(2 - score)), artifacts={"score": score})


class Steady(pubench.Method):
    variant: int = 0

    def fit(self, problem):
        checkpoint(f"seed{problem.seed}")
        if os.environ.get("SPOILED"):
            raise RuntimeError("another method has left its state behind")
        return guess(problem)


class Faulty(pubench.Method):
    fault: str = "sound"

    def fit(self, problem):
        nodes = problem.graph.num_nodes
        match self.fault:
            case "raise":
                raise ValueError("no good")
            case "exit":
                sys.exit(0)
            case "interrupt":
                raise KeyboardInterrupt
            case "own_timeout":
                raise TimeoutError("my own")
            case "crash":
                os.kill(os.getpid(), signal.SIGKILL)
            case "not_a_number":
                return pubench.Prediction(np.full(nodes, np.nan))
            case "shape":
                return pubench.Prediction(np.zeros(nodes + 1))
            case "artifact":
                return pubench.Prediction(np.zeros(nodes), artifacts={"bad": np.array([{}])})
            case "memory":
                resource.setrlimit(resource.RLIMIT_AS, (1 << 33, 1 << 33))
                np.empty(1 << 34, np.uint8)
        assert resource.getrlimit(resource.RLIMIT_AS)[0] != 1 << 33
        return guess(problem)


class Vandal(pubench.Method):
    def check(self, graph):
        print("noise while planning")

    def fit(self, problem):
        print("noise from Python")
        os.write(1, b"noise from C\n")
        os.environ["SPOILED"] = "1"
        ctypes.memset(problem.x.ctypes.data, 0, problem.x.nbytes)  # as torch may
        return guess(problem)


class Batched(pubench.Method):
    room: int = 99
    mixes_seeds: bool = False
    bad_seed: int = -1
    hangs_over: float = 1.0
    """The labeled share above which it never ends."""

    def fit_many(self, problems):
        with (HERE / f"batches-{self.room}").open("a") as sizes:
            print(len(problems), file=sizes)
        if len(problems) > self.room:
            raise ValueError("crowded") if self.mixes_seeds else MemoryError
        if any(problem.seed == self.bad_seed for problem in problems):
            os._exit(3)
        while any(problem.labeled_mask.mean() > self.hangs_over for problem in problems):
            time.sleep(0.1)
        return [guess(problem) for problem in problems]


def embed(graph, seed):
    return np.random.default_rng(seed).random(graph.num_nodes)


class Remembering(pubench.Method):
    def fit(self, problem):
        return pubench.Prediction(pubench.memoize(embed, problem.graph, seed=problem.seed))


class LateTorch(pubench.Method):
    def fit(self, problem):
        checkpoint(f"torch{'torch' in sys.modules}")
        torch = __import__("torch")  # where no reading of the source finds it
        nodes = problem.graph.num_nodes
        return pubench.Prediction(torch.rand(nodes).numpy() * np.random.rand(nodes))


@pubench.hookimpl
def pubench_methods():
    methods = [Steady, Faulty, Vandal, Batched, Remembering, LateTorch]
    return {"pu": {method.__name__.lower(): method for method in methods}}
