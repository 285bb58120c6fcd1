"""Baselines that learn from the labeled points alone."""

from importlib import import_module
from typing import ClassVar

import numpy as np
from pydantic import PositiveFloat

from pubench import Method, Prediction, SSLProblem
from pubench_ssl.points import Points, Scaling


class LogReg(Method):
    """Multinomial logistic regression on the labeled points."""

    title: ClassVar = "LogReg"
    uses_gpu: ClassVar = False
    grid: ClassVar = {"c": (0.03, 0.1, 0.3, 1, 3, 10, 100, 1000)}
    quick: ClassVar = {"c": 1}

    c: PositiveFloat = 10
    """The inverse strength of the L2 penalty."""
    scaling: Scaling = "auto"

    def warm_up(self) -> None:
        import_module("sklearn.linear_model")

    def fit(self, problem: SSLProblem) -> Prediction:
        from sklearn.linear_model import LogisticRegression

        x, train = Points(problem.graph, self.scaling).x.astype(np.float64), problem.train_mask
        model = LogisticRegression(C=self.c, max_iter=1000).fit(x[train], problem.y[train])
        return Prediction(model.predict_proba(x))


class SVM(Method):
    """A support vector machine with a radial kernel, on the labeled points.

    Its probabilities are the softmax of its margins: a few labels cannot calibrate them.
    """

    title: ClassVar = "SVM"
    uses_gpu: ClassVar = False
    grid: ClassVar = {"c": (1, 3, 10, 100), "gamma": (0.1, 1)}
    quick: ClassVar = {"c": 1}

    c: PositiveFloat = 10
    """The penalty on points within the margin."""
    gamma: PositiveFloat = 0.3
    """The kernel's sharpness, in units of 1 / (total variance of the features)."""
    scaling: Scaling = "auto"

    def warm_up(self) -> None:
        import_module("sklearn.svm")

    def fit(self, problem: SSLProblem) -> Prediction:
        from scipy.special import softmax
        from sklearn.metrics.pairwise import rbf_kernel
        from sklearn.svm import SVC

        x, train = Points(problem.graph, self.scaling).x.astype(np.float64), problem.train_mask
        variance = ((x * x).mean(axis=0) - x.mean(axis=0) ** 2).sum()
        kernel = rbf_kernel(x, x[train], gamma=self.gamma / (variance if variance > 0 else 1))
        model = SVC(C=self.c, kernel="precomputed").fit(kernel[train], problem.y[train])
        margins = model.decision_function(kernel)
        if problem.num_classes == 2:
            margins = np.stack([-margins, margins], axis=1)
        return Prediction(softmax(margins, axis=1))
