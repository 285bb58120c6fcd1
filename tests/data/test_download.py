"""Downloads, from a server on loopback."""

import hashlib
import io
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import ClassVar

import numpy as np
import pytest

from pubench import Dataset, Graph, MissingData
from pubench.data.download import RETRIES
from pubench.data.loading import data_folder, load_graph

LABELS = b"0 1 1 2\n"
SHA256 = hashlib.sha256(LABELS).hexdigest()


def archive():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as members:
        members.writestr("raw/a", "0 1")
        members.writestr("raw/b", "1 2")
    return content.getvalue()


BODIES = {"/all.zip": archive(), "/page": b"<html>Sign in</html>", "/other": b"0 1\n"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        first = self.path not in self.server.requests
        self.server.requests.append(self.path)
        if self.path == "/gone" or (self.path == "/busy-once" and first):
            return self.send_error(404 if self.path == "/gone" else 503)
        body = BODIES.get("/page" if self.path == "/page-once" and first else self.path, LABELS)
        self.send_response(202 if self.path == "/page" else 200)
        self.send_header("Content-Length", str(len(body) + 5 * (self.path == "/cut")))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    monkeypatch.delenv("PUBENCH_OFFLINE", raising=False)
    monkeypatch.setenv("PUBENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("PUBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda _: None)  # between tries
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url, server.loads = [], f"http://127.0.0.1:{server.server_port}", 0
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def load(server):
    """Loads a dataset of four nodes, whose labels are spread over its files."""

    def load(urls, hashes=None):
        class Toy(Dataset):
            files: ClassVar = {
                path: url and url.replace("@", f"{server.url}/") for path, url in urls.items()
            }
            sha256: ClassVar = hashes or {}

            def load(self, root):
                server.loads += 1
                y = [int(word) for path in self.files for word in (root / path).read_text().split()]
                return Graph(np.eye(4), y=y)

        return load_graph("toy", Toy(), "v1").y.tolist()

    return load


def kept():
    return sorted(path.name for path in data_folder().rglob("*") if path.is_file())


def test_a_file_is_downloaded_and_read_once(load, server, capsys):
    assert [load({"toy/raw/a": "@a"}) for _ in range(2)] == [[0, 1, 1, 2]] * 2
    assert (data_folder() / "toy/raw/a").read_bytes() == LABELS
    assert (server.requests, server.loads, capsys.readouterr().out) == (["/a"], 1, "")


def test_a_download_has_the_permissions_of_any_new_file(load, tmp_path):
    load({"a": "@a"})
    (tmp_path / "plain").touch()
    assert (data_folder() / "a").stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_members_of_an_archive_share_one_download(load, server):
    assert load({name: f"@all.zip#raw/{name}" for name in "ab"}) == [0, 1, 1, 2]
    assert server.requests == ["/all.zip"]


def test_only_what_is_absent_is_downloaded(load, server, tmp_path):
    data_folder().mkdir()
    (data_folder() / "a").write_text("2")
    (tmp_path / "mirror").write_text("1")
    files = {"a": "@a", "b": "@other", "c": (tmp_path / "mirror").as_uri()}
    assert load(files) == [2, 0, 1, 1]
    assert server.requests == ["/other"] and kept() == ["a", "b", "c"]


@pytest.mark.parametrize("flaky", ["busy-once", "page-once"])
def test_a_failure_or_a_wrong_hash_is_tried_again(load, server, flaky):
    assert load({"a": f"@{flaky}"}, {"a": SHA256}) == [0, 1, 1, 2]
    assert server.requests == [f"/{flaky}"] * 2


def test_a_reply_with_another_hash_is_never_read(load, server):
    with pytest.raises(MissingData, match="SHA256"):
        load({"a": "@other"}, {"a": SHA256})
    assert (len(server.requests), server.loads, kept()) == (1 + RETRIES, 0, [])


@pytest.mark.parametrize("wrong", ["page", "other", "cut", "gone", "all.zip#absent", "page#a"])
def test_what_is_not_the_data_is_not_kept(load, server, wrong):
    with pytest.raises(MissingData) as error:
        load({"a": f"@{wrong}"})
    where = f"  {data_folder() / 'a'}  from {server.url}/{wrong}"
    assert str(error.value).splitlines()[1:] == [where] and kept() == []


def test_offline_makes_no_request(load, server, monkeypatch):
    monkeypatch.setenv("PUBENCH_OFFLINE", "1")
    with pytest.raises(MissingData, match="PUBENCH_OFFLINE"):
        load({"a": "@a"})
    assert server.requests == []


def test_nothing_is_downloaded_while_a_file_without_a_url_is_missing(load, server):
    with pytest.raises(MissingData, match="private"):
        load({"a": "@a", "private": None})
    assert server.requests == []


def test_a_chosen_folder_that_is_unwritable_is_reported_before_the_download(load, server):
    data_folder().touch()
    with pytest.raises(MissingData, match="Cannot write"):
        load({"a": "@a"})
    assert server.requests == []


def test_with_an_unwritable_home_a_download_is_used_but_not_kept(load, monkeypatch, caplog):
    monkeypatch.delenv("PUBENCH_DATA")
    data_folder().parent.touch()
    assert load({"a": "@a"}) == [0, 1, 1, 2]
    assert "To keep downloads, point PUBENCH_DATA" in caplog.text
