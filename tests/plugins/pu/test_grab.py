import numpy as np
import pytest

import pubench
from pubench import Graph, PUProblem, Round
from pubench_pu.grab import Grab


def test_grab_reaches_its_published_f1_on_cora():
    try:
        table = pubench.run("grab", "cora", split_seed=0, seeds=4)
    except pubench.MissingData:
        pytest.skip("needs the data: pubench fetch cora")
    assert table.f1[0] == pytest.approx(0.804, abs=0.01)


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
