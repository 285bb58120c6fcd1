import pytest

import pubench
from pubench.core.registry import Registry

HOOK = "import pubench\n@pubench.hookimpl\ndef {}():\n    {}\n"


@pytest.mark.parametrize(
    "spelling, name", [("GRAB", "grab"), ("GCN+NRE", "nre"), ("gcn+pulp", "pulp")]
)
def test_methods_answer_to_the_papers_spellings(spelling, name):
    assert Registry().methods["pu"][spelling].name == name


def test_datasets_ignore_case_and_punctuation():
    assert {Registry().datasets[name].name for name in ("Cora-ML", "cora_ml")} == {"cora-ml"}


@pytest.mark.parametrize(
    "source, reason",
    [
        ("import no_such_module", "no_such_module"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("x = 1", "hookimpl"),
        (HOOK.format("pubench_method", "return {}"), "unknown hook 'pubench_method'"),
        (HOOK.format("pubench_methods", "return 1 / 0"), "ZeroDivisionError"),
        (HOOK.format("pubench_methods", "return {'other': object}"), "by task"),
        (HOOK.format("pubench_methods", "return {'pu': {'other': object}}"), "pubench.Method"),
        (HOOK.format("pubench_methods", "return {'pu': {'other': 'gone:It'}}"), "cannot load"),
        (HOOK.format("pubench_methods", "return {'pu': {'Grab': object}}"), "already has"),
    ],
)
def test_a_bad_plugin_is_named_and_the_others_work(source, reason, tmp_path, method_file, caplog):
    (bad := tmp_path / "bad.py").write_text(source)
    registry = Registry([bad, method_file("pass")])
    working = {entry.name: entry.plugin.name for entry in registry.methods["pu"].working()}
    assert "mine" in working and working["grab"] == "pu" and "other" not in working
    assert "bad.py" in caplog.text and reason in caplog.text


def test_plugins_are_found_through_entry_points(tmp_path, method_file, monkeypatch, caplog):
    method_file("pass")
    (metadata := tmp_path / "theirs-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: theirs\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pubench]\nbad = not_there\ngood = mine_plugin\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "mine" in set(pubench.available("methods").name)
    assert "Plugin bad failed to load" in caplog.text


def test_plugin_files_in_two_folders_keep_their_own_helpers(tmp_path, method_file):
    files = []
    for name in ("a", "b"):
        files.append(
            method_file("value: str = helper.NAME", name, "import helper", tmp_path / name)
        )
        (tmp_path / name / "helper.py").write_text(f"NAME = {name!r}")
    methods = Registry(files).methods["pu"]
    assert [methods[name].value().value for name in ("a", "b")] == ["a", "b"]


def test_hook_order_and_wrappers_work_across_plugins(tmp_path, method_file, communities):
    (first := tmp_path / "first.py").write_text(
        HOOK.format("pubench_methods", "return {'pu': {'ce': 'pubench_pu.grab:Grab'}}").replace(
            "hookimpl", "hookimpl(tryfirst=True)"
        )
    )
    assert Registry([first]).methods["pu"]["ce"].value.title == "GRAB"
    (wrapper := tmp_path / "wrapper.py").write_text(
        "import pubench\n@pubench.hookimpl(wrapper=True)\ndef pubench_methods():\n"
        "    offers = yield\n"
        "    mine = [each['pu']['mine'] for each in offers if 'mine' in each.get('pu', ())]\n"
        "    return [*offers, {'pu': {'alias': cls for cls in mine}}]\n"
    )
    plugin = method_file("def fit(self, problem): return pubench.Prediction(np.ones(151))")
    for plugins in ([wrapper, plugin], [plugin, wrapper]):
        assert (
            pubench.run("alias", communities, plugins=plugins, seeds=1, debug=True).recall[0] == 1
        )


@pytest.mark.parametrize(
    ("methods", "task"), [("crossfit", "pu"), ("pssl", "ssl"), ("pssl,crossfit", "pu")]
)
def test_a_method_of_several_tasks_means_the_one_that_it_was_offered_for_first(methods, task):
    assert set(pubench.run(methods, dry_run=True).task) == {task}
