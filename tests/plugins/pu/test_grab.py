import numpy as np
import pytest

import pubench
from pubench import Graph, PUProblem, Round
from pubench_pu.grab import Grab

# F1 in %, with its deviation, from Table III of the GRAB paper: Cora, CiteSeer and Cora-ML.
PUBLISHED = {
    ("ce", "unknown"): [(23.1, 1.5), (25.7, 2.3), (26.7, 2.7)],
    ("ce", "known"): [(23.0, 1.9), (25.8, 2.2), (26.8, 3.0)],
    ("ure", "unknown"): [(42.4, 1.5), (39.1, 2.0), (49.1, 3.6)],
    ("ure", "known"): [(50.9, 0.8), (42.6, 1.7), (54.6, 1.8)],
    ("nre", "unknown"): [(70.1, 1.6), (61.8, 1.9), (72.9, 2.0)],
    ("nre", "known"): [(76.7, 0.9), (66.2, 1.1), (80.0, 0.6)],
    ("grab", "unknown"): [(80.4, 0.2), (69.7, 0.4), (85.0, 0.1)],
    ("grab", "known"): [(80.4, 0.2), (69.7, 0.4), (85.0, 0.1)],
}


@pytest.mark.parametrize("column, dataset", [(0, "cora"), (1, "citeseer"), (2, "cora-ml")])
def test_table_iii_is_reproduced(column, dataset, monkeypatch):
    monkeypatch.setenv("PUBENCH_OFFLINE", "1")
    try:
        table = pubench.run("ce,ure,nre,grab", dataset, split_seed=0, prior="unknown,known")
    except pubench.MissingData:
        pytest.skip(f"needs the data: pubench fetch {dataset}")
    assert len(table) == len(PUBLISHED)
    for cell in table.itertuples():
        mean, deviation = PUBLISHED[cell.method, cell.prior][column]
        tolerance = 1.0 if cell.method == "grab" else max(2.0, deviation)
        assert 100 * cell.f1 == pytest.approx(mean, abs=tolerance), (cell.method, cell.prior)


@pytest.mark.parametrize("potentials, second", [("code", 0.75), ("text", 0.25)])
def test_algorithm_1_step_by_step(potentials, second):
    """With no edges, the beliefs are the potentials. The classifier's answers are scripted."""
    problem = PUProblem(graph=Graph(np.eye(5)), seed=0, labeled_mask=np.arange(5) == 0)
    answers = np.array([[9, 9, 1, 1, 1], [9, 8, 8, 1, 1], [9, 7, 7, 7, 1]]) / 10
    algorithm = Grab(potentials=potentials).rounds(problem)
    np.testing.assert_array_equal(next(algorithm), [1, 0, 0, 0, 0])
    np.testing.assert_allclose(
        algorithm.send(Round(answers[0], 0.5)), [1, second, 0.25, 0.25, 0.25]
    )
    algorithm.send(Round(answers[1], 0.3))
    with pytest.raises(StopIteration) as end:
        algorithm.send(Round(answers[2], 0.4))  # the loss rises, so the round before is the answer
    prediction = end.value.value
    np.testing.assert_array_equal(prediction.probabilities, answers[1])
    assert prediction.prior == 0.5
    assert [step.prior for step in prediction.trace] == [0.25, 0.5, 0.75]
