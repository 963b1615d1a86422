"""Ways to reach a command or a part of the page. The browser does all of them."""

from passlens.viewer.session.action import Action, Menu

ACTIONS = (
    Action(
        "palette", None, "Commands", ("Ctrl+K",), "Find a command, pass or lesson", menu=Menu.HELP
    ),
    Action("menus", None, "Menus", ("F10",), "Go to the menu bar"),
    Action("next-region", None, "Next region", ("F6",), "Go to the next part of the page"),
    Action("previous-region", None, "Previous region", ("Shift+F6",), "Go to the part before"),
    Action("walk-graph", None, "Go to the graph", ("Shift+W",), "Arrows then walk its nodes"),
)
