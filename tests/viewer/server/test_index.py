import re
from urllib.request import urlopen

from passlens.viewer.examples import ASSETS, TOUR
from passlens.viewer.scripts import modules_from


def test_the_index_names_only_the_component_libraries_that_the_page_uses(serve):
    page = urlopen(serve(TOUR).url).read().decode()
    libraries = set(re.findall(r"/_dash-component-suites/(?:dash/)?([\w-]+)/", page))
    assert libraries == {"deps", "dash-renderer", "html", "dash_cytoscape"}


def test_a_browser_asks_for_no_module_that_the_index_does_not_name(visit):
    page = visit(TOUR)
    named = page.evaluate("[...document.querySelectorAll('[rel=modulepreload]')].map(e => e.href)")
    fetched = page.evaluate("performance.getEntriesByType('resource').map((each) => each.name)")
    assert {name for name in fetched if "/assets/scripts/" in name} == set(named)


def test_every_module_is_imported_by_the_page_or_the_replay():
    imported = {*modules_from("scripts/main.js"), *modules_from("scripts/replay/main.js")}
    present = {path.relative_to(ASSETS).as_posix() for path in ASSETS.rglob("*.js")}
    assert imported == present | {"geometry.json"}
