import http.client
import re
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from jupyter_client.manager import start_new_kernel
from playwright.sync_api import expect

from passlens.core.debugger import load
from passlens.core.errors import UsageError
from passlens.viewer.examples import TOUR
from passlens.viewer.server.server import LOOPBACK, Server
from tests.viewer.driving import press, rest


@pytest.fixture(scope="module")
def cell():
    """Runs code in a real kernel, and gives what it displayed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", ":".join(filter(None, sys.path)))
        manager, client = start_new_kernel(startup_timeout=120)

    def run(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=120)
        assert reply["content"]["status"] == "ok", reply["content"]
        shown = ("display_data", "execute_result")
        return [each["content"]["data"] for each in messages if each["msg_type"] in shown]

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.fixture
def proxy():
    """Like jupyter-server-proxy, it passes `/user/ada/proxy/PORT/rest` on as `/rest`."""

    class Handler(BaseHTTPRequestHandler):
        def relay(self):
            if self.path == "/notebook":
                return self.answer(200, [("Content-Type", "text/html")], server.notebook.encode())
            if not (found := re.fullmatch(rf"/user/ada/proxy/{server.target}(/.*)", self.path)):
                return self.answer(404, [], b"")
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(http.client.HTTPConnection(LOOPBACK, server.target)) as connection:
                connection.request(self.command, found[1], body, dict(self.headers))
                response = connection.getresponse()
                return self.answer(response.status, response.getheaders(), response.read())

        def answer(self, status, headers, body):
            self.send_response_only(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = relay  # noqa: N815

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        server.url = f"http://{LOOPBACK}:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def step_in_frame(page):
    frame = page.frame_locator("iframe")
    frame.locator("html[data-state=idle]").wait_for(timeout=120_000)
    frame.get_by_role("button", name="Step", exact=True).click()
    expect(frame.locator("#past")).to_contain_text("Applied", timeout=60_000)


@pytest.mark.slow
def test_show_appears_under_the_cell_and_the_kernel_goes_on(cell, browser, proxy):
    [shown] = cell(
        f"import passlens\nmodel = passlens.load({str(TOUR)!r})\n"
        "server = passlens.show(model, port=0)"
    )
    proxy.notebook, proxy.target = shown["text/html"], None
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{proxy.url}/notebook")
        step_in_frame(page)
    assert cell("server.stop(); len(model.steps)") == [{"text/plain": "1"}]


@pytest.mark.slow
def test_under_jupyterhub_the_frame_goes_through_the_proxy(cell, browser, proxy):
    shown, port = cell(
        "import os, passlens\nos.environ['JUPYTERHUB_SERVICE_PREFIX'] = '/user/ada/'\n"
        f"server = passlens.show({str(TOUR)!r}, port=0)\n"
        "del os.environ['JUPYTERHUB_SERVICE_PREFIX']\nserver.port"
    )
    proxy.notebook, proxy.target = shown["text/html"], int(port["text/plain"])
    with browser.new_context() as context:
        page, asked = context.new_page(), []
        page.goto(f"{proxy.url}/notebook", wait_until="commit")
        page.on("response", lambda response: asked.append((response.url, response.ok)))
        step_in_frame(page)
    cell("server.stop()")
    own = f"{proxy.url}/user/ada/proxy/{proxy.target}/"
    assert any(url.endswith("/events") for url, _ in asked)
    assert all(ok and url.startswith(own) for url, ok in asked if "favicon" not in url)


@pytest.mark.slow
def test_a_class_keeps_its_cookies_behind_a_proxy(browser, proxy):
    server = Server(load(TOUR), host=LOOPBACK, port=0, prefix="user/ada/proxy/{port}")
    with server, browser.new_context() as context:
        proxy.target, page = server.port, context.new_page()
        page.goto(proxy.url + server.path)
        rest(page)
        press(page, "Run all")
        status = page.locator("#status").inner_text()
        page.goto(proxy.url + server.path + "?again")
        expect(page.locator("#status")).to_have_text(status)


def test_the_printed_address_works_without_the_proxy(visit):
    with Server(load(TOUR), port=0, prefix="/user/zoë@lab/proxy/{port}/") as server:
        page = visit(server)
        expect(page.locator("#status")).to_contain_text("nodes")
        page.close()


def test_a_prefix_is_a_path():
    with pytest.raises(UsageError, match="the prefix is a path"):
        Server(load(TOUR), port=0, prefix="https://hub/proxy/")
