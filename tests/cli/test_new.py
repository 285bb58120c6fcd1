import os
import subprocess
import sys
import tomllib

import pytest
from typer.testing import CliRunner

import pubench
from pubench import UsageError
from pubench.cli import app
from pubench.core.files import WriteError
from pubench.testing import DATASET_CHECKS, METHOD_CHECKS, scaffold


def python(*words, folder):
    """Run a module, with the packages installed under `folder` on its path."""
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(folder / "site")]))
    environment = os.environ | {"PYTHONPATH": path, "PUBENCH_CACHE": str(folder / "cache")}
    command = [sys.executable, "-m", *map(str, words)]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("with space")
    for words in ("method my-method", "method Voter_2 --task ssl", "dataset clouds"):
        assert CliRunner().invoke(app, ["new", *words.split(), "--dir", str(folder)]).exit_code == 0
    offline = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    python("pip", "install", *offline, "--target", "site", *folder.iterdir(), folder=folder)
    return folder


def test_an_installed_plugin_is_listed(installed):
    listed = {
        line.split(" ")[0] for line in python("pubench", "list", folder=installed).split("\n")
    }
    assert {"my-method", "voter_2", "clouds", "grab"} <= listed


def test_an_installed_plugin_gets_a_row_in_a_table(installed):
    words = "run --methods my-method --datasets clouds --seeds 2 --jobs 1 --results results"
    table = python("pubench", *words.split(), "--format", "markdown", folder=installed)
    (row,) = [line for line in table.splitlines() if line.startswith("| my-method")]
    assert "clouds" in table
    assert float(row.split("|")[2].strip(" *").split()[0]) > 70


def test_the_generated_tests_pass(installed):
    output = python("pytest", "-q", *installed.glob("pubench-*"), folder=installed)
    assert f"{2 * len(METHOD_CHECKS) + len(DATASET_CHECKS)} passed" in output


def test_pip_is_never_sent_to_look_for_pubench(tmp_path):
    folder = pubench.new("method", "mine", directory=tmp_path)
    project = tomllib.loads((folder / "pyproject.toml").read_text())
    assert project["project"]["dependencies"] == []
    assert project["build-system"]["requires"] == ["hatchling"]


@pytest.mark.parametrize(
    ("kind", "name", "task", "message"),
    [
        *[("method", bad, None, "Invalid name") for bad in ("", "../up", "a b", "1st", "é", "a\n")],
        ("method", "a" * 41, None, "Invalid name"),
        ("method", "GRAB", None, "taken by the pu method grab"),
        ("method", "gcn-nre", None, "taken by the pu method nre"),
        ("method", "gcn_knn", None, "taken by the ssl method gcn-knn"),
        ("dataset", "coraml", None, "taken by the dataset cora-ml"),
        ("method", "pu", None, "taken by the package pubench_pu"),
        ("metod", "mine", None, "Did you mean 'method'"),
        ("method", "mine", "other", "Unknown task"),
        ("dataset", "mine", "pu", "Leave the task out"),
    ],
)
def test_a_wrong_call_writes_nothing(kind, name, task, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        pubench.new(kind, name, task=task, directory=tmp_path / "plugins")
    assert not any(tmp_path.iterdir())


def test_nothing_is_overwritten(tmp_path):
    source = pubench.new("method", "mine", directory=tmp_path) / "pubench_mine/__init__.py"
    source.write_text("# my work")
    with pytest.raises(UsageError, match="already exists"):
        pubench.new("dataset", "mine", directory=tmp_path)
    with pytest.raises(UsageError, match="Cannot create"):
        pubench.new("method", "other", directory=source)
    assert source.read_text() == "# my work"


def test_a_failed_write_leaves_no_half_package(tmp_path, monkeypatch):
    def full(path, text):
        raise WriteError("No space left on device.")

    monkeypatch.setattr(scaffold, "write_text", full)
    with pytest.raises(WriteError):
        pubench.new("method", "mine", directory=tmp_path)
    assert not any(tmp_path.iterdir())
