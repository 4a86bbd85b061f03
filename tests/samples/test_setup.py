"""Set-up of a sample's pinned library, with a package and a registry of our own."""

import hashlib
import io
import json
import os
import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from bus.errors import HarnessError, InputError
from drivers.formats.vision2web.vendor import vendored
from drivers.setup.fetch import Fetcher
from drivers.setup.protocol import SetupRequest, setups
from drivers.setup.samples import set_up

pytestmark = pytest.mark.anyio

LIBRARY = b"export const answer = 42;\n"
PLACES = ["golden_output/vendor/tiny/tiny.js", "resources/vendor/tiny/tiny.js"]


def tarball(library=LIBRARY):
    manifest = json.dumps({"name": "tiny", "version": "1.2.3"}).encode()
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, data in {"package.json": manifest, "build/tiny.js": library, "unwanted.js": b""}.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()


def pin(folder, version="1.2.3", file="build/tiny.js", package="tiny"):
    vendor = {package: {file: hashlib.sha256(LIBRARY).hexdigest()}}
    text = json.dumps({"dependencies": {package: version}, "fixloop": {"vendor": vendor}})
    (folder / "package.json").write_text(text)


def request(source=None, force=False):
    return SetupRequest(lambda _: None, Fetcher(), source, force)


@pytest.fixture
def sample(tmp_path, monkeypatch):
    monkeypatch.setenv("FIXLOOP_CACHE", str(tmp_path / "cache"))
    (tmp_path / "samples" / "plain").mkdir(parents=True)
    (folder := tmp_path / "samples" / "needy").mkdir()
    pin(folder)
    return folder


@pytest.fixture
def packed(tmp_path):
    (path := tmp_path / "tiny-1.2.3.tgz").write_bytes(tarball())
    return path


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """The paths that it was asked for. It is the only registry that npm knows."""
    if not shutil.which("npm"):
        pytest.skip("npm is not installed")
    asked, archive = [], tarball()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            dist = {"tarball": f"{url}/tiny/-/tiny-1.2.3.tgz"}
            versions = {"1.2.3": {"name": "tiny", "version": "1.2.3", "dist": dist}}
            listing = json.dumps({"name": "tiny", "dist-tags": {"latest": "1.2.3"}, "versions": versions})
            body = archive if self.path.endswith(".tgz") else listing.encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        for name in list(os.environ):
            if name.lower().startswith("npm_") or name.lower().endswith("_proxy"):
                monkeypatch.delenv(name)
        (tmp_path / "npmrc").write_text(f"registry={url}\ncache={tmp_path / 'npm'}\n")
        monkeypatch.setenv("npm_config_userconfig", str(tmp_path / "npmrc"))
        monkeypatch.setenv("npm_config_globalconfig", str(tmp_path / "no-npmrc"))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield asked
        server.shutdown()


def test_it_is_one_of_the_set_ups():
    assert "samples" in setups()


async def test_npm_gets_the_library_once_from_the_users_registry(sample, registry):
    assert "beside its app" in await set_up(sample.parent, request())
    assert "/tiny/-/tiny-1.2.3.tgz" in registry
    placed = {path.relative_to(sample).as_posix(): path.read_bytes() for path in sample.rglob("*.js")}
    assert placed == dict.fromkeys(PLACES, LIBRARY)
    registry.clear()
    shutil.rmtree(sample / "resources")
    await set_up(sample.parent, request())
    assert not registry
    assert (sample / PLACES[1]).read_bytes() == LIBRARY


async def test_a_release_that_the_registry_lacks_names_the_way_out(sample, registry):
    pin(sample, version="9.9.9")
    with pytest.raises(HarnessError, match=r"npm could not get tiny@9\.9\.9.*--from"):
        await set_up(sample.parent, request())


async def test_without_npm_a_tarball_or_a_folder_will_do(sample, packed, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HarnessError, match=r"not on PATH.*--from"):
        await set_up(sample.parent, request())
    (tmp_path / "tiny" / "build").mkdir(parents=True)
    (tmp_path / "tiny" / "build" / "tiny.js").write_bytes(LIBRARY)
    for source in (packed, tmp_path / "tiny"):
        await set_up(sample.parent, request(source))
        cached = vendored(sample)[PLACES[0]]
        assert cached.is_relative_to(tmp_path / "cache") and cached.read_bytes() == LIBRARY
        cached.unlink()


async def test_another_library_under_the_same_name_is_refused(sample, packed):
    packed.write_bytes(tarball(b"export const answer = 41;\n"))
    with pytest.raises(InputError, match="another SHA-256"):
        await set_up(sample.parent, request(packed))
    with pytest.raises(InputError, match="fixloop setup --task samples"):
        vendored(sample)


async def test_a_sample_that_cannot_be_written_to_is_served_from_the_cache(sample, packed):
    (sample / "golden_output").touch()  # unlike a mode, this stops root too
    assert "read-only" in await set_up(sample.parent, request(packed))
    assert {name: path.read_bytes() for name, path in vendored(sample).items()} == dict.fromkeys(
        PLACES, LIBRARY
    )


async def test_a_damaged_copy_is_never_used(sample, packed):
    await set_up(sample.parent, request(packed))
    for _ in range(3):  # the cache, then the two beside the app
        (sound,) = set(vendored(sample).values())
        assert sound.read_bytes() == LIBRARY
        sound.write_bytes(b"damaged")
    with pytest.raises(InputError, match=r"needs tiny@1\.2\.3.*fixloop setup --task samples"):
        vendored(sample)
    await set_up(sample.parent, request(packed))
    assert all((sample / place).read_bytes() == LIBRARY for place in PLACES)


@pytest.mark.parametrize("text", [None, '{"dependencies": {"react": "^19"}}', "not even JSON"])
def test_other_tasks_need_nothing(tmp_path, text):
    if text:
        (tmp_path / "package.json").write_text(text)
    assert vendored(tmp_path) == {}


@pytest.mark.parametrize(
    "wrong", [{"version": "^1.2.3"}, {"package": "../tiny"}, {"file": "../tiny.js"}, {"file": "/tiny.js"}]
)
def test_a_loose_pin_or_a_path_that_leads_out_is_refused(sample, wrong):
    pin(sample, **wrong)
    with pytest.raises(InputError, match=r"package\.json, field"):
        vendored(sample)
