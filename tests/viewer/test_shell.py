import re
import subprocess
import sys
from urllib.request import urlopen

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.server.server import Server
from passlens.viewer.server.shell import LIBRARIES

BEFORE_DASH = """
import sys
from urllib.request import urlopen
from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.server.server import Server

def visit(server):
    for route in ("", "libraries.js", "bundle.js", "bundle.css"):
        assert urlopen(server.url + route, timeout=30).read()
    print("dash" in sys.modules)

Server(load(TOUR), port=0, on_listening=visit).stop()
"""


def test_the_page_and_its_scripts_are_served_before_dash_is_imported():
    assert subprocess.check_output([sys.executable, "-c", BEFORE_DASH], text=True) == "False\n"


def test_the_libraries_are_those_that_dash_would_send_in_its_order():
    with Server(load(TOUR), port=0) as server:
        page = urlopen(f"{server.url}start").read().decode()
    stamped = re.findall('src="[^"]*/_dash-component-suites/([^"]+)"', page)
    names = [re.sub(r"\.v[\d_]+m\d+", "", name) for name in stamped]
    used = [name for name in names if not re.search("polyfill|/dcc/|/dash_table/", name)]
    assert used == list(LIBRARIES)
