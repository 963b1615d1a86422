import http.client
import json
import re
import socket

import pytest

from passlens.core.debugger import load
from passlens.core.errors import UsageError
from passlens.viewer.examples import TOUR
from passlens.viewer.server import server as server_module
from passlens.viewer.server.server import Server


def fetch(server, path, method="GET"):
    connection = http.client.HTTPConnection(server.host, server.port)
    connection.request(method, path)
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_nothing_is_served_without_the_token(serve):
    server = serve(TOUR)
    for route in ("", "_dash-layout", "assets/page.css", "canvas/scene"):
        assert fetch(server, server.path + route)[0] == 200
        for start in ("/", "/wrong/", "/%C3%A9/", server.path[:-2] + "/"):
            status, body = fetch(server, start + route)
            assert status == 404
            assert server.path[1:-1] not in body


def test_an_upload_cannot_name_a_folder(serve):
    server = serve(TOUR)
    for query in ("batch=1&name=../m.onnx", "batch=../1&name=m.onnx"):
        assert fetch(server, f"{server.path}upload?{query}", "PUT")[0] == 400


def test_the_page_asks_for_everything_under_a_proxys_prefix():
    with Server(load(TOUR), port=0, prefix="/proxy/1/") as server:
        _, page = fetch(server, server.path.removeprefix("/proxy/1"))
    assert 'src="assets/scripts/main.js"' in page
    assert all(path.startswith(server.path) for path in re.findall('="(/[^"]*)"', page))
    settings = json.loads(re.search('id="_dash-config"[^>]*>(.*?)</script>', page)[1])
    assert settings["requests_pathname_prefix"] == server.path


def test_a_busy_port_is_an_error_only_if_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(UsageError, match=f"port {port} .* in use"):
            Server(load(TOUR), port=port)
        monkeypatch.setattr(server_module, "DEFAULT_PORT", port)
        with Server(load(TOUR)) as server:
            assert server.port != port


def test_stopping_frees_the_port():
    with Server(load(TOUR), port=0) as first:
        fetch(first, first.path)
    with Server(load(TOUR), port=first.port) as second:
        assert fetch(second, second.path)[0] == 200


def test_with_no_display_it_prints_the_address_and_the_ssh_line(monkeypatch, capsys):
    def interrupt(server):
        raise KeyboardInterrupt

    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "remote")
    monkeypatch.setattr(Server, "wait", interrupt)
    server_module.serve(load(TOUR), host=None, port=0, open_browser=True)
    url, ssh = capsys.readouterr().out.splitlines()
    port = url.removeprefix("http://127.0.0.1:").split("/")[0]
    assert f"ssh -L {port}:127.0.0.1:{port} " in ssh
