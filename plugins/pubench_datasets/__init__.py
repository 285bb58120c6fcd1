"""The built-in datasets."""

from pubench import hookimpl


@hookimpl
def pubench_datasets() -> dict[str, str]:
    return {
        "cora": "pubench_datasets.planetoid:Cora",
        "citeseer": "pubench_datasets.planetoid:CiteSeer",
        "pubmed": "pubench_datasets.planetoid:PubMed",
        "cora-ml": "pubench_datasets.npz:CoraML",
        "photo": "pubench_datasets.npz:Photo",
        "cs": "pubench_datasets.npz:CS",
        "tolokers": "pubench_datasets.npz:Tolokers",
        "actor": "pubench_datasets.geom_gcn:Actor",
        "texas": "pubench_datasets.geom_gcn:Texas",
        "wisconsin": "pubench_datasets.geom_gcn:Wisconsin",
        "wikics": "pubench_datasets.wikics:WikiCS",
        "ogbn-arxiv": "pubench_datasets.arxiv:Arxiv",
        "mmorpg": "pubench_datasets.mmorpg:MMORPG",
        "digits": "pubench_datasets.bundled:Digits",
        "wine": "pubench_datasets.bundled:Wine",
        "20news3": "pubench_datasets.newsgroups:Newsgroups",
    }
