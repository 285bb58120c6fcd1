import numpy as np
import pytest
import torch

from pubench import Graph, PUProblem, nn
from pubench_pu.risks import CrossEntropy, NonNegativeRisk, UnbiasedRisk


@pytest.mark.parametrize("shift", [0.0, 8.0], ids=["fitting", "overfitted"])
def test_the_losses_equal_the_published_formulas(shift):
    torch.manual_seed(0)
    labeled, prior = np.arange(30) < 6, 0.3
    batch = nn.Batch(
        [PUProblem(graph=Graph(np.eye(30)), seed=0, labeled_mask=labeled, prior=prior)]
    )
    z = (torch.randn(30) + shift * torch.tensor(labeled - 0.5).float()).requires_grad_()
    positive = prior * (-z[:6]).sigmoid().mean()
    negative = z[6:].sigmoid().mean() - prior * z[:6].sigmoid().mean()
    assert (negative < 0) == (shift > 0)
    clipped = positive + negative.clamp(min=0)
    entropy = torch.nn.functional.binary_cross_entropy_with_logits(z, torch.tensor(labeled).float())
    for method, value, descended in [
        (CrossEntropy(), entropy, entropy),
        (UnbiasedRisk(), positive + negative, positive + negative),
        (NonNegativeRisk(), clipped, clipped),
        (NonNegativeRisk(correction="ascend"), clipped, -negative if shift else clipped),
    ]:
        ours = method.loss(z[None], batch)[0]
        torch.testing.assert_close(ours, value)
        torch.testing.assert_close(
            *(torch.autograd.grad(v, z, retain_graph=True) for v in (ours, descended))
        )
