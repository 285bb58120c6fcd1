"""What the experiments of the GRAB paper have in common."""

from typing import Any

from pubench import Method, nn

PAPER = 'Yoo et al., "Accurate Graph-Based PU Learning without Class Prior", ICDM 2021'
METHODS = "ce,pulp,ure,nre,node2vec,argva,lsdan,grab"
DATASETS = "cora,citeseer,cora-ml,wikics,mmorpg"
SPLIT_SEED = 0  # the authors' runs share one split, and differ only in their initial weights
FEW_SEEDS = 3


def paper_params(method: type[Method], dataset: str) -> dict[str, Any]:
    """Where the authors depart from the defaults."""
    params: dict[str, Any] = {"epochs": 1000} if method.title == "LSDAN" else {}  # as for the rest
    if dataset == "mmorpg":  # it comes standardised
        return params | accepted(method, {"scaling": "none"})
    if dataset == "wikics" and issubclass(method, nn.GCNMethod):
        return {"scaling": "rowsum", "epochs": 2000, "patience": 0}
    return params


def accepted(method: type[Method], params: dict[str, Any]) -> dict[str, Any]:
    """Those of the parameters that the method has."""
    return {name: value for name, value in params.items() if name in method.model_fields}


def is_cora(dataset: str) -> bool:
    return dataset == "cora"
