import os
import stat
import sys

import pytest

from pubench.core.files import atomic_write, write_text

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX permissions")


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("permissions", [0o600, 0o640, 0o664])
def test_a_replaced_file_keeps_its_permissions_and_is_private_meanwhile(tmp_path, permissions):
    path = tmp_path / "list.csv"
    path.touch()
    path.chmod(permissions)
    os.utime(path, (0, 0))
    with atomic_write(path) as file:
        file.write(b"new")
        assert [mode(partial) for partial in tmp_path.glob(".*.part")] == [0o600]
    assert (path.read_text(), mode(path)) == ("new", permissions)
    assert path.stat().st_mtime > 0


def test_a_new_file_gets_the_usual_permissions(tmp_path):
    (tmp_path / "plain").write_text("")
    write_text(tmp_path / "atomic", "")
    assert mode(tmp_path / "atomic") == mode(tmp_path / "plain")


def test_a_link_is_followed(tmp_path):
    (tmp_path / "private").touch(0o600)
    (tmp_path / "link").symlink_to(tmp_path / "private")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "private").read_text() == "new"


def test_a_failed_write_leaves_the_old_file_alone(tmp_path):
    write_text(tmp_path / "a", "old")
    with pytest.raises(KeyError), atomic_write(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
