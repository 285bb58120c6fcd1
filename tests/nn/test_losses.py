import pytest
import torch
from torch.nn.functional import softplus

from pubench import nn


@pytest.mark.parametrize("surrogate, wrong", [("sigmoid", torch.sigmoid), ("logistic", softplus)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=["kernels", "plain"])
@pytest.mark.parametrize("shape", [(3, 50), (50,), (3, 1), ()])
def test_risk_equals_its_definition(surrogate, wrong, dtype, shape):
    torch.manual_seed(0)
    logits = (20 * torch.randn(50, 3, dtype=dtype)).T.requires_grad_()
    positive, negative = torch.randn(shape), torch.rand(3, 50) < 0.5 if shape else 0.3
    ours = nn.risk(logits, positive, negative, surrogate)
    expected = (positive * wrong(-logits) + negative * wrong(logits)).sum(1)
    torch.testing.assert_close(ours, expected, rtol=1e-5, atol=1e-4)
    torch.testing.assert_close(*(torch.autograd.grad(v.sum(), logits) for v in (ours, expected)))


@pytest.mark.parametrize("shape", [(3,), (2, 50), (3, 49), (1, 3, 50)])
def test_weights_of_another_shape_are_refused(shape):
    with pytest.raises(ValueError, match="do not fit"):
        nn.risk(torch.zeros(3, 50), torch.zeros(shape))


def test_an_unknown_surrogate_is_refused():
    with pytest.raises(ValueError, match="sigmoid or logistic"):
        nn.risk(torch.zeros(3, 50), 1.0, surrogate="hinge")
