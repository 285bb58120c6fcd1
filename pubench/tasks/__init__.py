"""The built-in tasks, metrics, backbones and labelings, which register as any plugin's would."""

from pubench.core.hookspecs import hookimpl


@hookimpl
def pubench_tasks() -> dict[str, str]:
    return {"pu": "pubench.tasks.pu:PU", "ssl": "pubench.tasks.ssl:SSL"}


@hookimpl
def pubench_metrics() -> dict[str, dict[str, str]]:
    pu = ("f1", "accuracy", "precision", "recall", "auroc", "average_precision", "prior_error")
    return {
        task: {name: f"pubench.tasks.metrics:{name.upper()}" for name in names}
        for task, names in {"pu": pu, "ssl": ["accuracy"]}.items()
    }


@hookimpl
def pubench_backbones() -> dict[str, str]:
    return {name: f"pubench.nn.backbones:{name.upper()}" for name in ("gcn", "sage", "gat", "mlp")}


@hookimpl
def pubench_labelings() -> dict[str, str]:
    return {
        "random": "pubench.tasks.labelings:at_random",
        "degree": "pubench.tasks.labelings:by_degree",
        "cluster": "pubench.tasks.labelings:in_clusters",
        "rule": "pubench.tasks.labelings:by_rule",
    }
