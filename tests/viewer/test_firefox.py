"""The main job, in Firefox.

It runs if PASSLENS_FIREFOX and PASSLENS_GECKODRIVER name the two programs, or they are on the PATH.
"""

import os
import shutil

import pytest

from passlens.core.debugger import internals, load
from passlens.viewer.examples import TOUR
from tests.viewer.bare_page import CY

webdriver = pytest.importorskip("selenium.webdriver")
support = pytest.importorskip("selenium.webdriver.support.wait")

CSS, Keys = "css selector", webdriver.Keys
# The driver turns off updates and reports. These stop the rest of what Firefox fetches by itself.
OFFLINE = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.safebrowsing.downloads.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "toolkit.telemetry.enabled": False,
}
NOTE_PROBLEMS = """window.problems = [];
    addEventListener("error", ({ message }) => problems.push(message));
    addEventListener("unhandledrejection", ({ reason }) => problems.push(String(reason)));"""
OFFSET_OF = f"""const cy = {CY}, at = cy.nodes(arguments[0]).renderedPosition();
    return [at.x - cy.width() / 2, at.y - cy.height() / 2].map(Math.round);"""


def program(name):
    path = os.environ.get(f"PASSLENS_{name.upper()}") or shutil.which(name)
    return path or pytest.skip(f"PASSLENS_{name.upper()} is not set, and {name} is not on the PATH")


class Tab:
    def __init__(self, driver):
        self.driver = driver

    def until(self, condition):
        support.WebDriverWait(self.driver, 60, 0.05).until(lambda _: condition())

    def holds(self, expression):
        self.until(lambda: self.driver.execute_script(f"return {expression}"))

    def rest(self):
        self.holds("document.documentElement.dataset.state === 'idle'")

    def shows(self, selector, text):
        self.until(lambda: text in self.driver.find_element(CSS, selector).text)

    def click(self, selector):
        self.driver.find_element(CSS, selector).click()
        self.rest()

    def type(self, keys):
        webdriver.ActionChains(self.driver).send_keys(keys).perform()
        self.rest()

    def chord(self, modifier, key):
        keys = webdriver.ActionChains(self.driver)
        keys.key_down(modifier).send_keys(key).key_up(modifier).perform()

    def choose(self, menu, label):
        self.driver.find_element("xpath", f"//*[@role='menubar']//*[text()='{menu}']").click()
        self.click(f"[role=menu] [aria-label='{label}']")

    def click_node(self, selector):
        canvas = self.driver.find_element(CSS, "#graph")
        x, y = self.driver.execute_script(OFFSET_OF, selector)
        webdriver.ActionChains(self.driver).move_to_element_with_offset(
            canvas, x, y
        ).click().perform()
        self.rest()


@pytest.fixture
def tab(tmp_path, monkeypatch):
    # Given a driver, Selenium does not start its manager, which would download one and report it.
    monkeypatch.setenv("SE_OFFLINE", "true")
    monkeypatch.setenv("SE_AVOID_STATS", "true")
    service = webdriver.FirefoxService(executable_path=program("geckodriver"))
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox")
    options.add_argument("-headless")
    downloads = {"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)}
    for name, value in (OFFLINE | downloads).items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1280, 886)
        yield Tab(driver)


@pytest.mark.slow
def test_the_main_job(tab, serve, tmp_path):
    debugger = load(TOUR)
    original, server = debugger.graph.fork(), serve(debugger)
    session, history = server.session, internals(debugger).history
    tab.driver.get(server.url)
    tab.driver.execute_script(NOTE_PROBLEMS)
    tab.rest()
    tab.holds(f"{CY}.nodes('.current').nonempty()")

    clicked = session.current.anchor
    tab.click_node(f"[node = {clicked}][op]")
    tab.until(lambda: session.selected == clicked)

    tab.click("#do-preview")
    tab.holds(f"{CY}.nodes('.removed').nonempty()")
    assert debugger.graph == original
    tab.click("#do-step")
    tab.holds(f"{CY}.nodes('.removed').empty()")
    assert history.position == 1
    tab.type("u")
    assert debugger.graph == original

    tab.click("#do-run-all")
    assert debugger.graph.op_count < original.op_count
    tab.shows("#status", f"{debugger.graph.op_count} nodes")
    tab.holds("document.documentElement.dataset.checks === 'idle'")
    tab.shows("#count-exact", "exact")

    tab.type(f"/image{Keys.ENTER}")
    assert session.selected == debugger.node("image").id
    tab.chord(Keys.SHIFT, "n")
    tab.type(f"see this{Keys.ESCAPE}")
    tab.shows("[role=note]", "see this")

    tab.chord(Keys.CONTROL, "k")
    tab.type(f"go to the start{Keys.ENTER}")
    assert history.position == 0
    tab.choose("History", "Go to the end")
    assert history.position == len(history.steps)

    tab.choose("File", "Download")
    saved = tmp_path / "tour.rewritten.pbtxt"
    tab.until(lambda: saved.exists() and saved.stat().st_size and not list(tmp_path.glob("*.part")))
    with session.lock:
        debugger.save(tmp_path / "own.pbtxt")
    assert saved.read_bytes() == (tmp_path / "own.pbtxt").read_bytes()

    tab.chord(Keys.SHIFT, "a")
    tab.type("Relu(x) => Relu6(x)")
    tab.shows("#rule-count", f"{debugger.graph.op_counts()['Relu']} match")
    tab.type(Keys.ENTER)
    tab.holds(f"{CY}.nodes('.added[op = \"Relu6\"]').nonempty()")
    assert tab.driver.execute_script("return problems") == []
