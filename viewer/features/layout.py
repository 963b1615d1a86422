"""Every feature's panels, in the order in which they stand on the page."""

from passlens.viewer.features.registry import declared
from passlens.viewer.widgets import Panel

PANELS: list[Panel] = sorted(
    (panel for each in declared("panel", "PANELS") for panel in each),
    key=lambda panel: (panel.slot.value, panel.rank),
)
