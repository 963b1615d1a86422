"""Drives a session as a browser tab would, and a page as a user would."""

from pathlib import Path

from playwright.sync_api import Locator, Page

from passlens.core.debugger import load
from passlens.viewer.examples import TOUR
from passlens.viewer.features.registry import ACTIONS
from passlens.viewer.session.action import Action, Download
from passlens.viewer.session.session import Session


def session_on(model: Path = TOUR) -> Session:
    session = Session(load(model))
    finish(session)
    return session


def finish(session: Session) -> None:
    session.work()
    while session.busy:
        session.work()


def act(session: Session, action: str, text: object = "") -> Download | None:
    result = None
    with session.reporting():
        result = ACTIONS[action].request(session, str(text))
    finish(session)
    return result


def identities(path: Path, count: int) -> Path:
    """Write a chain in which every other node can be removed."""
    pairs = "".join(f"i{at} = Identity(t{at}) t{at + 1} = Tanh(i{at})\n" for at in range(count))
    header = '<ir_version: 8, opset_import: ["" : 18]>'
    path.write_text(f"{header} g (float[2] t0) => (float[2] t{count}) {{ {pairs} }}")
    return path


def rest(page: Page) -> None:
    page.locator("html[data-state=idle]").wait_for(timeout=120_000)


def keys(page: Page, *names: str) -> None:
    for name in names:
        page.keyboard.press(name)
        rest(page)


def press(page: Page, name: str) -> None:
    """Click the button of that name, or else the command in its menu."""
    button = page.get_by_role("button", name=name, exact=True)
    if not button.count() and (action := _in_menus(name)):
        menu_item(page, action.label).click()
    else:
        (button if button.count() else page.get_by_role("button", name=name)).click()
    rest(page)


def menu_item(page: Page, label: str) -> Locator:
    """Open the menu that holds a command."""
    title = page.get_by_role("menubar").get_by_text(_in_menus(label).menu.title)
    if title.get_attribute("aria-expanded") != "true":
        title.click()
    return page.get_by_role("menu").get_by_label(label, exact=True)


def _in_menus(label: str) -> Action | None:
    return next((each for each in ACTIONS.values() if each.menu and each.label == label), None)
