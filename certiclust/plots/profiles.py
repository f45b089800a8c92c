"""A summary as a picture."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from certiclust.core.errors import InputError
from certiclust.plots.canvas import axes, literal
from certiclust.records.profiles import SHOWN_CATEGORIES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from certiclust._analysis.summary import Summary

MOST_LINES = 24
MOST_LETTERED_CLUSTERS = 12
DEEPEST_DEVIATION = 2
_LABEL_LETTERS = 32


def profile(summary: Summary, ax: Axes | None = None) -> Axes:
    """Each cluster's means and shares of categories, coloured by how far they lie from those of all rows."""
    own, noun = summary.profile, summary.noun
    statistics = (one for column in own.shown for one in own.statistics(column, SHOWN_CATEGORIES))
    lines = [(one, np.nan_to_num(one.deviations)) for one in statistics if one.deviations is not None]
    if not lines:
        raise InputError("the summary has no columns to draw")
    strongest = np.argsort([-own.shares @ deviations**2 for _, deviations in lines], kind="stable")[:MOST_LINES]
    lines, ax, k = [lines[line] for line in sorted(strongest)], axes(ax), len(own.groups)
    shades = np.array([[*deviations, 0] for _, deviations in lines])
    image = ax.imshow(shades, cmap="RdBu_r", vmin=-DEEPEST_DEVIATION, vmax=DEEPEST_DEVIATION, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="standard deviations from the overall mean", shrink=0.8, extend="both")
    names = [f"{one.column}: {one.name}" if one.is_share else one.column for one, _ in lines]
    ax.set_yticks(range(len(lines)), [literal(_shortened(name)) for name in names], fontsize="small")
    ax.set(title=f"Means{' and shares' * any(one.is_share for one, _ in lines)} by {noun}", xlabel=noun)
    ax.axvline(k - 0.5, color="black", linewidth=0.8)
    if k <= MOST_LETTERED_CLUSTERS:
        headings = [
            f"{group}\n{size:,}"
            for group, size in zip([*own.groups, "all"], [*own.sizes, own.sizes.sum()], strict=True)
        ]
        ax.set_xticks(range(k + 1), map(literal, headings), fontsize="small")
        ax.set_xlabel(f"{noun}, and its number of rows")
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": min(9, 52 / (k + 1))}
        for y, (one, _) in enumerate(lines):
            for x, text in enumerate(one.texts()):
                ax.text(x, y, text, color="white" if abs(shades[y, x]) > 0.65 * DEEPEST_DEVIATION else "black", **style)
    return ax


def _shortened(name: str) -> str:
    half = _LABEL_LETTERS // 2
    return name if len(name) <= _LABEL_LETTERS else f"{name[:half]}…{name[-half:]}"
