"""Whether a page's parts keep clear of each other, as the browser has laid them out."""

from playwright.sync_api import Page

WINDOWS = ((1920, 1080), (1280, 800), (1024, 700))
_FAULTS = """async () => {
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
    const shown = (selector) => [...document.querySelectorAll(selector)].filter((each) =>
        each.checkVisibility({ visibilityProperty: true }) && each.offsetWidth);
    const name = (each) => each.id || each.className || each.textContent;
    const scrolls = (each) => /auto|scroll/.test(getComputedStyle(each).overflowY);
    const around = (each) => each.parentElement
        ? [each.parentElement, ...around(each.parentElement)] : [];
    const area = (each) => {
        let { left, right, top, bottom } = each.getBoundingClientRect();
        for (const port of around(each).filter(scrolls).map((e) => e.getBoundingClientRect()))
            [top, bottom] = [Math.max(top, port.top), Math.min(bottom, port.bottom)];
        return { left, right, top, bottom };
    };
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1.5
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1.5;
    const faults = [];
    const panels = shown(`.canvas, .gutter > *, .dock > *, .middle > :not(.stage, .dock), #banner,
        :is(.top, .left, .right, .bottom) > :not([data-divider]), .replay > :not(main)`);
    const controls = shown("button, input, select, [role=tab], [role=menuitem], [role=slider]");
    for (const parts of [panels, controls.filter((each) => each.id !== "do-palette")])
        parts.forEach((a, at) => parts.slice(at + 1).forEach((b) => {
            if (meet(area(a), area(b))) faults.push(`${name(a)} meets ${name(b)}`);
        }));
    for (const control of controls) {
        const [own, home] = [area(control), area(panels.find((each) => each.contains(control)))];
        const isOut = own.left < home.left - 1 || own.right > Math.min(home.right, innerWidth) + 1
            || own.top < own.bottom && own.bottom > Math.min(home.bottom, innerHeight) + 1;
        const isCut = !control.matches("input") && control.scrollWidth > control.clientWidth + 1;
        if (isOut || isCut) faults.push(`${name(control)} is clipped`);
    }
    for (const row of shown(".top, [role=tablist]")) {
        const parts = [...row.children].map(area);
        if (parts.some((part) => part.top >= parts[0].bottom)) faults.push(`${name(row)} wraps`);
    }
    const { scrollWidth, scrollHeight } = document.documentElement;
    if (scrollWidth > innerWidth || scrollHeight > innerHeight) faults.push("the page scrolls");
    const [canvas] = shown(".canvas");
    if (canvas.offsetWidth < 360 || canvas.offsetHeight < 210) faults.push("the graph is small");
    return faults;
}"""


def assert_tidy(page: Page) -> None:
    """It leaves the page in the smallest window."""
    faults = {}
    for width, height in WINDOWS:
        page.set_viewport_size({"width": width, "height": height})
        faults[width] = page.evaluate(_FAULTS)
    assert not any(faults.values()), faults
