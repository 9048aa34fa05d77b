"""The downloader, against a server of our own on loopback."""

import hashlib
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

import siolib as sio
from siolib.studies import sources

NAME = "electricity_long.csv"
MADE_UP = b"choice,id,alt,pf,cl,loc,wk,tod,seas,chid\n0,7,1,6,2,0,1,0,0,3\n1,7,2,8,0,1,0,0,0,3\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file on the server. The folder `own` is where it should arrive."""
    (path := tmp_path / sources.DOWNLOADS[NAME] / NAME).parent.mkdir(parents=True)
    path.write_bytes(MADE_UP)
    (sums := tmp_path / "sums").write_text(json.dumps({NAME: hashlib.sha256(MADE_UP).hexdigest()}))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(sources, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(sources, "CHECKSUMS", sums)
        monkeypatch.setenv("SIOLIB_DATA", str(tmp_path / "own"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield path
        server.shutdown()


def test_a_file_is_fetched_once_and_read_as_choices(served):
    first = sio.example("electricity")
    served.unlink()
    assert first.equals(sio.example("electricity"))
    data = sio.read_decisions(first)
    assert (data.items, data.x.tolist()) == (["offer 1", "offer 2"], [[0, 1]])
    assert data.feature_names[:2] == ["price", "contract"]
    assert data.features[0, :, :2].tolist() == [[6, 2], [8, 0]]


@pytest.mark.parametrize("content", [None, b"changed"])
def test_a_failed_download_leaves_nothing_and_says_what_to_do(served, content, tmp_path):
    served.unlink() if content is None else served.write_bytes(content)
    with pytest.raises(sio.InputError, match=r"(?s)Cannot download .* SIOLIB_DATA"):
        sources.download(NAME)
    assert not list(tmp_path.glob("own/*"))


def test_a_different_file_of_that_name_is_refused_and_kept(served, tmp_path):
    (own := tmp_path / "own" / NAME).parent.mkdir()
    own.write_text("mine")
    with pytest.raises(sio.InputError, match="is not the file at"):
        sources.download(NAME)
    assert own.read_text() == "mine"
