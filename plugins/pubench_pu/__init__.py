"""Methods for positive-unlabeled node classification."""

from pubench import hookimpl


@hookimpl
def pubench_methods() -> dict[str, dict[str, str]]:
    return {
        "pu": {
            "ce": "pubench_pu.risks:CrossEntropy",
            "ure": "pubench_pu.risks:UnbiasedRisk",
            "nre": "pubench_pu.risks:NonNegativeRisk",
            "grab": "pubench_pu.grab:Grab",
            "pulp": "pubench_pu.pulp:Pulp",
            "node2vec": "pubench_pu.node2vec:Node2Vec",
            "argva": "pubench_pu.argva:Argva",
            "lsdan": "pubench_pu.lsdan:Lsdan",
            "distpu": "pubench_pu.distpu:DistPU",
            "tedn": "pubench_pu.tedn:TEDn",
        }
    }
