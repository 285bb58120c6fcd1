import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from pubench import MissingData
from pubench.data.download import fetch

BODY = bytes(range(256)) * 100


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path == "/gone":
            return self.send_error(404)
        body = archive() if self.path == "/all.zip" else BODY
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:1000] if self.path == "/cut" else body)

    def log_message(self, *args):
        pass


def archive():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as members:
        members.writestr("raw/a", "first")
        members.writestr("raw/b", "second")
    return content.getvalue()


def files_in(folder):
    return sorted(path.name for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("PUBENCH_OFFLINE", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_file_is_downloaded_once(server, tmp_path, capsys):
    for _ in range(2):
        fetch("toy", {"toy/raw/a": f"{server.url}/a"}, tmp_path)
    assert (tmp_path / "toy/raw/a").read_bytes() == BODY
    assert server.requests == ["/a"]
    assert capsys.readouterr().out == ""


def test_members_of_an_archive_share_one_download(server, tmp_path):
    fetch("toy", {name: f"{server.url}/all.zip#raw/{name}" for name in "ab"}, tmp_path)
    assert [(tmp_path / name).read_text() for name in "ab"] == ["first", "second"]
    assert server.requests == ["/all.zip"]


@pytest.mark.parametrize("failing", ["cut", "gone", "all.zip#absent", "not-a-zip#a"])
def test_a_failed_download_leaves_nothing_and_says_what_goes_where(server, tmp_path, failing):
    files = {"whole": f"{server.url}/whole", "broken": f"{server.url}/{failing}"}
    with pytest.raises(MissingData, match=r"download of .* failed") as error:
        fetch("toy", files, tmp_path)
    assert str(error.value).splitlines()[1:] == [f"  {tmp_path / 'broken'}  from {files['broken']}"]
    assert files_in(tmp_path) == ["whole"]


def test_offline_makes_no_request(server, tmp_path, monkeypatch):
    monkeypatch.setenv("PUBENCH_OFFLINE", "1")
    with pytest.raises(MissingData, match="PUBENCH_OFFLINE"):
        fetch("toy", {"a": f"{server.url}/a"}, tmp_path)
    assert server.requests == []


def test_nothing_is_downloaded_while_a_file_without_a_url_is_missing(server, tmp_path):
    with pytest.raises(MissingData, match="private"):
        fetch("toy", {"a": f"{server.url}/a", "private": None}, tmp_path)
    assert server.requests == []


def test_an_unwritable_folder_is_reported_before_the_download(server, tmp_path):
    (tmp_path / "toy").touch()
    with pytest.raises(MissingData, match="Cannot write"):
        fetch("toy", {"toy/a": f"{server.url}/a"}, tmp_path)
    assert server.requests == []
