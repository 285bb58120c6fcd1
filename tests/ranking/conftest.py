import numpy as np
import pandas as pd
import pytest

PLUGIN = '''
import numpy as np
from scipy.special import expit

import pubench


class Centroid(pubench.Method):
    """Scores by the direction in which the known positives lie."""

    sign: float = 1

    def fit(self, problem):
        x, labeled = problem.x, problem.labeled_mask
        direction = x[labeled].mean(0) - x.mean(0)
        p = expit(self.sign * (x @ direction - direction @ direction / 2))
        return pubench.Prediction(p, prior=0.1, prior_interval=(0.05, 0.2))


class Echo(pubench.Method):
    """Remembers the known positives, and gives all other nodes the prior."""

    uses_prior = True

    def fit(self, problem):
        p = np.where(problem.labeled_mask, 1, problem.prior)
        return pubench.Prediction(p, prior=0.5, warnings=["I only echo."])


class Broken(pubench.Method):
    def fit(self, problem):
        return pubench.Prediction(np.full(len(problem.x), np.nan))


@pubench.hookimpl
def pubench_methods():
    return {"pu": {"centroid": Centroid, "echo": Echo, "broken": Broken}}
'''


@pytest.fixture
def case(tmp_path):
    """Files of 300 nodes, of which the first 60 are positive and the first 30 known."""
    rng = np.random.default_rng(0)
    ids = np.array([f"{at:03}" for at in range(300)])
    x = rng.normal(size=(300, 3)) + 3 * (np.arange(300) < 60)[:, None]
    paths = {role: tmp_path / f"{role}.csv" for role in ("edges", "nodes", "positives")}
    pd.DataFrame(x, pd.Index(ids, name="id"), list("abc")).to_csv(paths["nodes"])
    edges = pd.DataFrame(rng.choice(ids, (900, 2)), columns=["source", "target"])
    edges.assign(weight=0.5).to_csv(paths["edges"], index=False)
    paths["positives"].write_text("\n".join(ids[:30]))
    (tmp_path / "toys.py").write_text(PLUGIN)
    return paths | {"plugins": tmp_path / "toys.py", "method": "centroid"}
