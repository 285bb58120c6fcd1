"""Methods for semi-supervised classification without a graph."""

from pubench import hookimpl


@hookimpl
def pubench_methods() -> dict[str, dict[str, str]]:
    return {
        "ssl": {
            "pssl": "pubench_ssl.pssl:PSSL",
            "logreg": "pubench_ssl.supervised:LogReg",
            "svm": "pubench_ssl.supervised:SVM",
            "ffnn": "pubench_ssl.fixed_graph:FFNN",
            "gcn-knn": "pubench_ssl.fixed_graph:KnnGCN",
            "gcn-sknn": "pubench_ssl.fixed_graph:SampledKnnGCN",
            "gcn-rbf": "pubench_ssl.fixed_graph:RbfGCN",
            "labelspread": "pubench_ssl.propagation:LabelSpread",
            "poisson": "pubench_ssl.propagation:Poisson",
        },
        "pu": {"pssl": "pubench_ssl.pssl_pu:PositiveUnlabeledPSSL"},
    }
