import hashlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from neuroddx.atlases import packs
from neuroddx.atlases.prepared import cached
from neuroddx.errors import InputError


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The one file of a pack, on a loopback server."""
    path = tmp_path / "site" / "eve" / "brain.nii"
    path.parent.mkdir(parents=True)
    path.write_bytes(b"voxels")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=path.parent))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}/brain.nii"
    one = packs.Download("eve", "brain.nii", "6", hashlib.sha256(b"voxels").hexdigest(), url)
    monkeypatch.setattr(packs, "downloads", lambda pack: [one])
    monkeypatch.setenv("NEURODDX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("NEURODDX_MIRROR", raising=False)
    yield path
    server.shutdown()
    server.server_close()


def test_a_pack_is_downloaded_once_with_its_terms_shown(served, capsys):
    folder = packs.fetch("eve")
    served.unlink()
    assert packs.fetch("eve") == folder and (folder / "brain.nii").read_bytes() == b"voxels"
    assert capsys.readouterr().err.count(packs.TERMS["eve"]) == 1


@pytest.mark.parametrize("spoil", [lambda path: path.write_bytes(b"other"), lambda path: path.unlink()])
def test_a_failed_download_keeps_nothing_and_names_both_ways_out(served, spoil):
    spoil(served)
    with pytest.raises(InputError, match=r"NEURODDX_MIRROR.*library: builtin"):
        packs.fetch("eve")
    assert not list(packs.pack_folder("eve").glob("*brain*"))


def test_a_mirror_takes_the_place_of_the_network(served, tmp_path, monkeypatch):
    packs.fetch("eve", tmp_path / "mirror" / "eve")
    served.unlink()
    monkeypatch.setenv("NEURODDX_MIRROR", str(tmp_path / "mirror"))
    assert (packs.fetch("eve") / "brain.nii").read_bytes() == b"voxels"


def test_jobs_that_start_together_prepare_once(tmp_path, monkeypatch):
    monkeypatch.setenv("NEURODDX_CACHE", str(tmp_path))
    builds = []

    def build():
        builds.append(time.sleep(0.2))
        return "library"

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda _: cached("key", build), range(6))) == {"library"}
    assert len(builds) == 1
