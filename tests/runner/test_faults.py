"""Whatever goes wrong on one machine, no finished run is lost and no other cell suffers."""

import errno
import json
import os
import signal
import tempfile
from contextlib import suppress

import numpy as np
import psutil
import pytest

import pubench
from pubench import UsageError
from pubench.runner import slot
from pubench.runner.jobs import Failure


def scores(output):
    return json.loads(output)[-1]["metrics"]["auroc"]["values"]


def has_worker(command):
    with suppress(psutil.Error):
        children = psutil.Process(command.pid).children()
        return any("--process-name" in child.cmdline() for child in children)


@pytest.mark.parametrize(
    ("how", "moment", "kept"),
    [
        (signal.SIGINT, "start-up", 0),
        (signal.SIGINT, "seed2", 2),
        (signal.SIGKILL, "start-up", 0),
        (signal.SIGKILL, "seed2", 2),
        (signal.SIGKILL, "write", 1),
    ],
)
def test_a_stopped_command_leaves_no_worker_and_resumes(lab, how, moment, kept):
    expected, place = lab.uninterrupted(), moment.replace("start-up", "seed0")
    lab.hold(place)
    command = lab.start("steady")
    lab.wait_for(lambda: has_worker(command) if moment == "start-up" else lab.visitors(place))
    children = [child.pid for child in psutil.Process(command.pid).children(recursive=True)]
    # A terminal sends Ctrl-C to the whole group; kill -9 reaches the command alone.
    (os.killpg if how == signal.SIGINT else os.kill)(command.pid, how)
    status, output, messages = lab.finish(command)
    lab.wait_for_end(children)
    if how == signal.SIGINT:
        assert (status, output) == (130, "")
        after_start = messages.partition("remaining.\n")[2].replace("noise on import\n", "")
        after_start = after_start.lstrip()  # some versions of Typer end the line of the ^C
        assert after_start.startswith("Interrupted.") and after_start.count("\n") == 1
    before = lab.stored()
    assert len(before) == kept
    lab.release(place)
    assert lab.cells("steady")[0].values("auroc") == expected
    assert before.items() < lab.stored().items()


def test_a_faulty_method_costs_only_its_own_cell(lab, faults):
    expected = lab.uninterrupted(seeds=1)
    methods = f"faulty[fault={'|'.join(faults)}|sound],vandal,steady"
    status, output, messages = lab.finish(lab.start(methods, "--seeds", "1"))
    *faulty, sound, vandal, _ = json.loads(output)  # so nothing else was printed there
    for cell, (verdict, cause) in zip(faulty, faults.values(), strict=True):
        assert cell["status"] == verdict and cause in cell["errors"][0]["error"]
    assert sound["metrics"]["auroc"]["values"] == scores(output) == expected
    assert vandal["status"] == "ok" and vandal["metrics"] != sound["metrics"]
    assert status == 1 and "Traceback" not in messages and "To repeat it" in messages
    assert all(f"noise {where}" in messages for where in ("from C", "from Python", "on import"))
    assert len(lab.stored()) == 3  # a failure is never cached


def test_debugging_gives_each_run_its_own_graph(lab, monkeypatch):
    monkeypatch.setenv("SPOILED", "")
    expected = lab.uninterrupted()
    assert lab.cells("vandal,faulty", debug=True)[1].values("auroc") == expected


def test_a_timeout_spares_the_cell_that_trained_beside_it(lab):
    cells = lab.cells("batched[hangs_over=0.2]", label_rate="0.2,0.8", seeds=1, timeout=3)
    assert [cell.status for cell in cells] == ["ok", "failed"]
    assert "past the limit of 3 s" in cells[1].failures[0].error
    assert (lab.folder / "batches-99").read_text().split() == ["2", "1", "1"]


def test_seeds_are_halved_before_a_cell_reads_oom(lab):
    status, output, messages = lab.finish(lab.start("batched[room=0|1]"))
    assert [cell["status"] for cell in json.loads(output)] == ["oom", "ok"]
    assert (lab.folder / "batches-1").read_text().split() == list("4211211")
    assert status == 0 and "ran out of memory" in messages and "several seeds" not in messages


def test_a_method_that_fails_only_with_several_seeds_is_named_once(lab):
    status, _, messages = lab.finish(lab.start("batched[room=1,mixes_seeds=true]"))
    assert status == 0 and messages.count("failed with several seeds at once") == 1
    assert "ValueError: crowded" in messages


def test_a_seed_that_crashes_spares_the_others_and_a_kill_for_memory_reads_oom(lab, monkeypatch):
    monkeypatch.setattr(slot, "_oom_kills", iter(range(99)).__next__)  # the system keeps killing
    exited, killed = lab.cells("batched[bad_seed=1],faulty[fault=crash]", seeds=2)
    assert [record.status for record in exited.records] == ["ok", "failed"]
    assert killed.status == "oom"


@pytest.mark.parametrize(
    ("error", "status"),
    [
        (RuntimeError("DefaultCPUAllocator: can't allocate memory: you tried to allocate"), "oom"),
        (RuntimeError("CUDA error: out of memory"), "oom"),
        (OSError(errno.ENOMEM, os.strerror(errno.ENOMEM)), "oom"),
        (RuntimeError("shapes cannot be multiplied"), "failed"),
    ],
)
def test_the_words_of_libraries_for_out_of_memory(error, status):
    assert Failure.of(error).status == status


def test_torch_is_imported_only_on_use_and_is_seeded_all_the_same(lab):
    [late] = lab.cells("latetorch", seeds=2)
    assert len(lab.visitors("torchFalse")) == 1
    [reverse] = lab.cells("latetorch", seeds=[1, 0], debug=True)
    assert late.values("auroc") == reverse.values("auroc")[::-1] != []


def test_two_commands_share_a_results_folder(lab):
    expected = lab.uninterrupted()
    lab.hold("seed1")
    commands = [lab.start("steady"), lab.start("steady")]
    lab.wait_for(lambda: len(lab.visitors("seed1")) == 2)
    lab.release("seed1")
    for status, output, _ in map(lab.finish, commands):
        assert status == 0 and scores(output) == expected
    assert len(lab.stored()) == 4 and not list(lab.results.rglob("*.part"))


@pytest.mark.parametrize("tune", [False, True])
def test_shards_cover_a_plan_once(lab, tune):
    request = {"methods": "steady[variant=0|1]", "seeds": 3, "tune": tune}
    expected = [cell.values("auroc") for cell in lab.cells(**request, debug=True)]
    merged = lab.results / "runs"
    merged.mkdir(parents=True)
    for index in range(2):  # each in an empty folder, so that none can lean on the other
        lab.cells(**request, shard=f"{index}/2", results=lab.folder / "part")
        for path in (lab.folder / "part" / "runs").iterdir():
            assert not (merged / path.name).exists()
            path.rename(merged / path.name)
    words = ["--seeds", "3", *["--tune"] * tune]
    status, output, messages = lab.finish(lab.start(request["methods"], *words))
    assert status == 0 and "6 stored, 0 remaining" in messages
    assert [cell["metrics"]["auroc"]["values"] for cell in json.loads(output)] == expected
    assert all(np.load(path)["score"].size for path in pubench.load_results().artifacts)


def test_a_shard_owns_up_to_a_failed_candidate(lab):
    [cell] = lab.cells("faulty[fault=raise|shape]", seeds=1, tune=True, shard="0/2")
    assert cell.status == "failed"


@pytest.mark.parametrize(
    ("shard", "advice"), [("4/4", "count from 0, so use 0/4 to 3/4"), ("1/0", "I/N"), ("2", "I/N")]
)
def test_a_wrong_shard_is_refused(lab, shard, advice):
    with pytest.raises(UsageError, match=advice):
        lab.cells("steady", shard=shard)


def test_datasets_with_equal_content_keep_their_own_results(lab, communities):
    first, second = lab.cells("steady", datasets={"a": communities, "b": communities}, seeds=2)
    assert first.values("auroc") == second.values("auroc") != []
    assert pubench.load_results().dataset.tolist() == ["a", "a", "b", "b"]


def test_damaged_files_are_made_again(lab, caplog):
    expected = lab.cells("remembering", seeds=2)[0].values("auroc")
    cut, whole = lab.stored()
    untouched = whole.read_bytes()
    for path in [cut, *lab.results.glob("memo/*/*.npz")]:
        path.write_bytes(path.read_bytes()[:100])
    assert lab.cells("remembering", seeds=2)[0].values("auroc") == expected
    assert f"{cut} is damaged" in caplog.text
    assert json.loads(cut.read_bytes())["status"] == "ok" and whole.read_bytes() == untouched


def test_a_newer_format_is_refused_and_never_overwritten(lab):
    lab.cells("steady", seeds=1)
    [path] = lab.stored()
    path.write_text('{"format": 99}')
    for force in (False, True):
        with pytest.raises(UsageError, match=r"format 99.*Upgrade pubench"):
            lab.cells("steady", force=force)
    assert lab.stored() == {path: b'{"format": 99}'}


def test_a_full_or_read_only_disk_damages_nothing(lab, monkeypatch):
    # Permissions do not bind root, so the system's answers are simulated.
    def refusing(code):
        def refuse(*_, **__):
            raise OSError(code, os.strerror(code))

        return refuse

    def files():
        return {path: path.read_bytes() for path in lab.results.rglob("*") if path.is_file()}

    expected = lab.cells("steady", seeds=2)[0].values("auroc")
    before = files()
    monkeypatch.setattr(os, "fsync", refusing(errno.ENOSPC))
    with pytest.raises(UsageError, match=r"Cannot write .*No space left on device"):
        lab.cells("steady", force=True)
    lab.wait_for_end([pid for pid, _ in lab.visitors("seed0")])
    monkeypatch.setattr(tempfile, "TemporaryFile", refusing(errno.EROFS))
    with pytest.raises(UsageError, match=r"Read-only file system.*--results"):
        lab.cells("steady")
    assert lab.cells("steady", seeds=2)[0].values("auroc") == expected
    assert files() == before
