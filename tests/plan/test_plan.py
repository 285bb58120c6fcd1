import pytest

import pubench
from pubench.core.registry import Registry
from pubench.plan.planner import plan


@pytest.mark.parametrize(
    "request_, message",
    [
        ({"methods": "garb"}, "Unknown method 'garb'. Did you mean 'grab'.*ce, "),
        ({"methods": "grab[hiden=3]"}, "Did you mean 'hidden'.*epochs"),
        ({"methods": "grab[epsilon=1.5]"}, "epsilon=1.5 for grab: it should be less than 1"),
        ({"methods": "grab[lr=nan]"}, "finite"),
        ({"methods": "grab[potentials=x]"}, "'code' or 'text'"),
        ({"methods": "grab,logreg"}, "grab is for pu; logreg is for ssl"),
        ({"methods": "grab", "task": "ssl"}, "grab is for pu"),
        ({"methods": "ce[label=a],nre[label=a]"}, "Two different rows"),
        ({"methods": ""}, "No method"),
        ({"datasets": "kora"}, "Did you mean 'cora'"),
        ({"datasets": "gone.npz"}, "does not exist"),
        ({"datasets": "wine"}, "Cannot run grab on wine: .* no edges"),
        ({"datasets": [3]}, "not int"),
        ({"label_rate": "0.5,1"}, "label_rate=1 .* less than 1"),
        ({"label_rate": 0.001}, "Cannot use digits: .* leaves none"),
        ({"prior": "maybe"}, "unknown, known, estimated, a share"),
        ({"seeds": 0}, "seeds=0"),
        ({"seeds": 10**12}, "1 to 10000 seeds"),
        ({"jobs": 0}, "jobs=0"),
        ({"device": "cuda:99"}, "Choose from: auto, cpu"),
        ({"metrics": "f2"}, "Choose from: .*f1"),
        ({"baseline": "ce"}, "Choose from: grab, nre"),
        ({"method": "grab"}, "Unknown option 'method'. Did you mean 'methods'"),
        ({"methods": dict}, "or a pubench.Method class"),
        ({"baseline": 1}, "Invalid baseline"),
        ({"sizes": "1,2,3"}, "Unknown .* 'sizes'"),
    ],
)
def test_a_wrong_request_is_refused_before_any_work(request_, message, results_folder):
    with pytest.raises(pubench.UsageError, match=message):
        pubench.run(**request_)
    assert not results_folder.exists()


def test_a_grid_gives_rows_and_tuning_gives_one(communities):
    methods = "grab[epsilon=0.8|0.9,hidden=32],NRE[label=Ours],ce,ce"
    labels = [cell.row.label for cell in plan(Registry(), methods, communities)]
    assert labels == ["grab[epsilon=0.8,hidden=32]", "grab[epsilon=0.9,hidden=32]", "Ours", "ce"]
    tuned = plan(Registry(), methods, communities, tune=True)
    assert [cell.row.label for cell in tuned] == ["grab[hidden=32]", "Ours", "ce"]
    assert tuned[0].row.searched == {"epsilon": [0.8, 0.9]}
    assert tuned[2].row.searched == {k: list(v) for k, v in tuned[2].row.method.grid.items()} != {}


def test_a_key_follows_the_run_and_not_its_spelling(communities):
    def key(methods, seed=0, device="cpu", graph=communities, **setting):
        return plan(Registry(), methods, graph, **setting)[0].runs(device)[seed].key

    assert key("nre") == key("GCN+NRE[hidden=16,lr=0.0010,label=x],ce", label_rate="0.50")
    assert key("grab", prior="known") == key("grab", prior="unknown")
    changed = [key("nre"), key("nre", prior="known"), key("nre[lr=0.1]"), key("nre", seed=1)]
    changed += [key("nre", device="cuda"), key("nre", graph=communities.with_positive(0))]
    assert len(set(changed)) == len(changed)


@pytest.mark.parametrize(
    ("methods", "options", "message"),
    [
        ("grab[hidden={0},epochs={0},patience={0},layers={0}]", {}, "100,000,000 points"),
        ("grab[hidden={0}]", {"seeds": 10_000}, "1,000,000 runs, and the limit"),
        (
            "grab[hidden={0},epochs={0}]",
            {"tune": True, "label_rate": "0.1,0.2,0.3"},
            "300,000 runs",
        ),
    ],
)
def test_a_grid_past_the_limit_is_refused_before_any_dataset_is_read(methods, options, message):
    values = "|".join(map(str, range(1, 101)))
    with pytest.raises(pubench.UsageError, match=message):
        pubench.run(methods.format(values), "cora[positive=99]", dry_run=True, **options)


def test_hours_and_a_lack_of_memory_are_announced_first(method_file, workers_in_process, caplog):
    plugin = method_file("""
        bytes: float = 0

        def estimate_cost(self, graph):
            return pubench.Cost(seconds=3600, memory=self.bytes)

        def fit(self, problem):
            return pubench.Prediction(problem.labeled_mask)
    """)
    table = pubench.run("mine,mine[bytes=1e15]", plugins=[plugin], seeds=3)
    assert list(table.status) == ["ok", "oom"]
    assert "mine on digits will take about 3 hours" in caplog.text
    assert "needs about 1,000,000 GB of memory" in caplog.text


def test_a_config_runs_what_the_same_options_do(tmp_path, workers_in_process):
    (config := tmp_path / "paper.toml").write_text(
        'metrics = ["auroc"]\n[[runs]]\nmethods = ["ce[epochs=3]", "ure[epochs=3]"]\n'
        'datasets = ["digits"]\nseeds = 2\nlabel_rate = [0.5, 0.2]\n'
    )
    direct = pubench.run(
        "ce[epochs=3],ure[epochs=3]", seeds=2, label_rate="0.5,0.2", metrics="auroc"
    )
    assert pubench.run(config=config).equals(direct)
    assert list(pubench.run("ure", config=config, seeds=1).seeds) == [[0], [0]]
    with pytest.raises(pubench.UsageError, match="set prior in its file"):
        pubench.run(config=config, prior="known")


def test_a_backbone_from_a_plugin_file_is_asked_whether_it_uses_weights(tmp_path, caplog):
    (plugin := tmp_path / "plain.py").write_text(
        "import pubench\nclass Plain: supports_edge_weight = False\n"
        "@pubench.hookimpl\ndef pubench_backbones(): return {'plain': Plain}"
    )
    graph = pubench.testing.generate_graph().with_edges(pubench.Edges([[0], [1]], weight=[2]))
    pubench.run("ce,ce[backbone=plain]", graph, plugins=[plugin], dry_run=True)
    assert caplog.messages == ["Note: ce[backbone=plain] does not use the weights of data."]
