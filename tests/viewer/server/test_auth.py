"""Whatever routes the application has, none answers without the token."""

import http.client
import re

import pytest

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.server import app as app_module
from passlens.viewer.server.server import Server

REFUSAL = b"Open the full address that passlens printed.\n"


@pytest.mark.parametrize("options", [{}, {"host": "127.0.0.1"}, {"prefix": "/proxy/1/"}])
def test_no_route_is_reached_without_the_token(monkeypatch, options):
    built, reached, build = [], [], app_module.build_app

    def build_watched(*given):
        built.append(build(*given))
        built[0].before_request_funcs[None].insert(0, lambda: reached.append(True))
        return built[0]

    monkeypatch.setattr(app_module, "build_app", build_watched)
    with Server(load(TOUR), port=0, **options) as server:
        link = http.client.HTTPConnection("127.0.0.1", server.port)
        token = server.path.split("/")[-2]
        rules = list(built[0].url_map.iter_rules())
        assert {"/upload", "/canvas/scene", "/events"} <= set(map(str, rules))
        methods = {re.sub("<[^>]*>", "js", rule.rule): rule.methods - {"HEAD"} for rule in rules}
        for route, allowed in methods.items():
            for start in ("", f"/{token[:-1]}", f"/{token}x", f"/x/{token}", "/proxy/1"):
                for method in allowed:
                    link.request(method, start + route)
                    response = link.getresponse()
                    assert (response.status, response.read()) == (404, REFUSAL)
                    assert response.getheader("Set-Cookie") is None
        assert not reached
        link.request("GET", server.path)
        assert b"_dash-config" in link.getresponse().read()
        assert reached
        link.close()
