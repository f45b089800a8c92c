"""What all plots share: axes to draw on, colours, and saving."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from certiclust.core.errors import InputError, require
from certiclust.core.output import replacing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PANEL_INCHES = (6.4, 4.8)
DOTS_PER_INCH = 150
FORMATS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
COST_COLOR = "tab:blue"
BOUND_COLOR = "tab:orange"
SECOND_AXIS_COLOR = "0.45"


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new pyplot figure, which a notebook shows by itself."""
    if ax is not None:
        return ax
    pyplot = require("matplotlib.pyplot", "plot", "Plotting")
    new: Axes = pyplot.figure(figsize=PANEL_INCHES, layout="constrained").add_subplot()
    return new


def legend_below(ax: Axes, *twins: Axes) -> None:
    """One legend for axes that share a panel, where it can cover no data."""
    if handles := [handle for own in (ax, *twins) for handle in own.get_legend_handles_labels()[0]]:
        ax.legend(
            handles=handles, loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=3, frameon=False, fontsize="small"
        )


def literal(text: object) -> str:
    """A user's text for a label. Between two dollar signs, matplotlib would read it as mathematics."""
    return str(text).replace("$", r"\$")


def check_picture(target: str) -> None:
    """Refuse, before the work, a picture that could not be drawn."""
    if Path(target).suffix.lower() not in FORMATS:
        raise InputError(f"{target} names no format for a picture: end it in one of {', '.join(FORMATS)}")
    require("matplotlib", "plot", "Plotting")


@contextmanager
def picture(target: str, rows: int = 1, columns: int = 1) -> Iterator[Figure]:
    """An empty figure with room for so many panels, saved on leaving the block. It needs no display."""
    size = (PANEL_INCHES[0] * columns, PANEL_INCHES[1] * rows)
    figure: Figure = require("matplotlib.figure", "plot", "Plotting").Figure(figsize=size, layout="constrained")
    yield figure
    with replacing(target) as path:
        figure.savefig(path, dpi=DOTS_PER_INCH)
