import io
import os
import tarfile

import pytest

from bus.errors import AgentError, DamagedLog
from bus.events import Submission
from drivers.workspace import tree
from drivers.workspace.checkpoint import unpack
from drivers.workspace.snapshots import Snapshots


@pytest.fixture
def app(tmp_path):
    (tmp_path / "workspace/app").mkdir(parents=True)
    (tmp_path / "workspace/app/index.html").write_text("hello")
    return tmp_path / "workspace/app"


@pytest.fixture
def snapshots(tmp_path):
    return Snapshots(tmp_path / "apps", tmp_path / "checkpoints", "app")


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_a_snapshot_follows_no_link_and_does_not_hang(tmp_path, app, snapshots):
    (tmp_path / "secret").write_text("outside-contents")
    links = {
        "absolute": tmp_path / "secret",
        "up": "../../secret",
        "here": ".",
        "sly": "here/..",
        "ok": "index.html",
    }
    for name, target in links.items():
        (app / name).symlink_to(target)
    os.mkfifo(app / "pipe")
    (app / ".git").mkdir()

    taken = snapshots.take(1, app.parent, [])

    assert names(snapshots.app(1)) == ["here", "index.html", "ok"]
    assert {note.split(":")[0] for note in taken.left_out} == {
        "app/absolute",
        "app/up",
        "app/sly",
        "app/pipe",
    }
    assert b"outside-contents" not in (tmp_path / "checkpoints" / taken.checkpoint).read_bytes()


def test_dependencies_are_kept_while_small_and_left_out_when_huge(app, snapshots):
    (app / "node_modules").mkdir()
    (app / "node_modules/small.js").write_text("x")
    assert snapshots.take(1, app.parent, []).left_out == ()
    assert (snapshots.app(1) / "node_modules/small.js").is_file()

    os.truncate(app / "node_modules/small.js", 3 * 2**30)
    assert "node_modules: it holds more than 50 MB" in snapshots.take(2, app.parent, []).left_out[0]
    assert names(snapshots.app(2)) == ["index.html"]


def test_a_workspace_past_the_limit_is_the_agents_failure(app, snapshots):
    os.truncate(app / "index.html", tree.MAX_BYTES + 1)
    with pytest.raises(AgentError, match="1,024 MB"):
        snapshots.take(1, app.parent, [])


def test_the_digest_follows_contents_and_modes_but_not_times(app, snapshots):
    def digest():
        return snapshots.take(1, app.parent, []).digest

    first = digest()
    os.utime(app / "index.html", (1, 1))
    (app.parent / "notes.txt").write_text("not submitted")
    assert digest() == first
    (app / "index.html").chmod(0o755)
    second = digest()
    (app / "index.html").write_text("hullo")
    assert len({first, second, digest()}) == 3


def test_an_edited_app_is_restored_from_its_checkpoint_before_it_is_judged(tmp_path, app, snapshots):
    (app / os.fsdecode(b"odd\xff")).write_text("name")
    taken = snapshots.take(1, app.parent, [])
    (snapshots.app(1) / "index.html").write_text("edited")
    snapshots.check_out(Submission(1, taken.checkpoint, taken.digest, "finished", 0), tmp_path / "judged")
    assert (
        (tmp_path / "judged/index.html").read_text()
        == (snapshots.app(1) / "index.html").read_text()
        == "hello"
    )


@pytest.mark.parametrize("name", ["../escaped", "link/escaped", "/escaped"])
def test_a_foreign_checkpoint_writes_nothing_outside(tmp_path, name):
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    with pytest.raises(DamagedLog, match="out of place"):
        unpack(tmp_path / "a.tar", tmp_path / "out")
    assert not (tmp_path / "escaped").exists()
