import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from softer.errors import Fault
from softer.identity.speaker import model_file
from softer.identity.speaker.model_file import Download, cached_model_path, fetch_model, find_model

WEIGHTS = bytes(range(256)) * 1000


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if self.path == "/forbidden":
            self.send_error(403)
            return
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", "/model")
        if self.path == "/cut":
            self.send_header("Content-Length", str(len(WEIGHTS)))
        self.end_headers()
        bodies = {"/model": WEIGHTS, "/cut": WEIGHTS[:1000], "/tampered": WEIGHTS[::-1]}
        try:
            self.wfile.write(bodies.get(self.path, b""))
            while self.path == "/endless":
                self.wfile.write(WEIGHTS)
        except ConnectionError:
            pass

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def no_model_anywhere(tmp_path, monkeypatch):
    monkeypatch.delenv("SOFTER_MODEL", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def hub():
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def offered(port, path="/model"):
    url = f"http://127.0.0.1:{port}{path}"
    return Download(url, len(WEIGHTS), hashlib.sha256(WEIGHTS).hexdigest())


def test_the_model_is_downloaded_once_through_a_redirect_and_then_found(hub):
    download = offered(hub.server_port, "/moved")
    assert fetch_model(download=download).read_bytes() == WEIGHTS
    assert fetch_model(download=download) == find_model() == cached_model_path()
    assert hub.requests == ["/moved", "/model"]


@pytest.mark.parametrize(
    ("path", "cause"),
    [("/forbidden", "403"), ("/cut", "size"), ("/endless", "size"), ("/tampered", "checksum")],
)
def test_a_bad_download_names_the_cause_and_leaves_nothing(hub, path, cause):
    with pytest.raises(Fault, match=f"{cause}.*SOFTER_MODEL"):
        fetch_model(download=offered(hub.server_port, path))
    assert not list(cached_model_path().parent.iterdir())


def test_a_server_that_says_nothing_is_given_up_on(monkeypatch):
    monkeypatch.setattr(model_file, "SILENCE_TIMEOUT_S", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as mute, pytest.raises(Fault, match="timed out"):
        fetch_model(download=offered(mute.getsockname()[1]))


def test_a_named_model_wins_and_is_never_replaced_by_a_download(hub, tmp_path, monkeypatch):
    named, configured = tmp_path / "named.onnx", tmp_path / "configured.onnx"
    configured.touch()
    assert find_model(configured) == configured
    monkeypatch.setenv("SOFTER_MODEL", str(named))
    with pytest.raises(Fault, match=r"named\.onnx"):
        fetch_model(download=offered(hub.server_port))
    named.touch()
    assert find_model(configured) == named
    assert not hub.requests


def test_a_missing_model_says_where_to_get_it():
    with pytest.raises(Fault, match="SOFTER_MODEL"):
        find_model()
