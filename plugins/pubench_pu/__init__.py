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
            "pu-gnn": "pubench_pu.pugnn:PUGNN",
            "gpl": "pubench_pu.gpl:GPL",
            "blp": "pubench_pu.blp:BLP",
            "ppr": "pubench_pu.ppr:PersonalizedPageRank",
            "sgc": "pubench_pu.sgc:SGC",
            "xgb-graph": "pubench_pu.xgb_graph:XGBGraph",
            "sar-em": "pubench_pu.sarem:SarEM",
        }
    }
