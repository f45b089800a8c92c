"""Pictures of a fitted map. Unit 0 is at the top left."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from certiclust.core.errors import InputError
from certiclust.core.validation import check_weights
from certiclust.plots.canvas import axes, literal
from certiclust.records.columns import as_records
from certiclust.records.profiles import Profile

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.collections import PolyCollection

    from certiclust.dsom import Grid, Preservation, Quality
    from certiclust.dsom.estimator import MapEstimator

_LINE_LETTERS = 14
_WORD_LETTERS = 18
"""A word up to this long is set in smaller type rather than broken."""
_LINES = 3
_CLASS_COLORS = 12
_ROOM = (0.88, 0.62)
"""The width and the height of the text that fits a cell."""
_LARGEST_POINTS = 14


def prototypes(
    som: MapEstimator, ax: Axes | None = None, *, names: Sequence[Any] | None = None, regions: ArrayLike | None = None
) -> Axes:
    """Label each unit with its prototype, or with its entry in `names`.

    Cells are shaded by the U-matrix, or coloured by `regions`, such as `som.super_clusters(5)`. The labels scale with
    the figure, so a large map wants a large one.
    """
    ax, grid = axes(ax), _grid(som)
    labels = _for_each_unit(som.prototype_names_ if names is None else names, grid, "names")
    if regions is None:
        heights = som.u_matrix_
        _tile(ax, grid, heights, "Blues").set_clim(heights.min(), heights.min() + 2.2 * (np.ptp(heights) or 1.0))
    else:
        distinct, numbers = np.unique(_for_each_unit(regions, grid, "regions"), return_inverse=True)
        _tile_classes(ax, grid, numbers, [f"region {region}" for region in distinct])
        _draw_borders(ax, grid, numbers)
        _number_regions(ax, grid, numbers, distinct)
    _write(ax, grid, [_wrapped(label) for label in labels], ["black"] * len(grid))
    ax.set_title("Prototypes")
    return ax


def u_matrix(som: MapEstimator, ax: Axes | None = None) -> Axes:
    """Shade each unit by its mean dissimilarity to its neighbours. Dark ridges part clusters."""
    ax = axes(ax)
    cells = _tile(ax, _grid(som), som.u_matrix_, "magma_r")
    ax.figure.colorbar(cells, cax=ax.inset_axes((1.03, 0.05, 0.04, 0.9)), label="dissimilarity to the neighbours")
    ax.set_title("U-matrix")
    return ax


def hits(som: MapEstimator, ax: Axes | None = None) -> Axes:
    """Show how many items each unit holds, or their total weight."""
    ax, grid = axes(ax), _grid(som)
    _tile(ax, grid, som.hits_, "Greens").set_clim(0, som.hits_.max())
    texts = [f"{count:,.0f}" if 100 <= count < 1e7 else f"{count:.3g}" for count in som.hits_]
    _write(ax, grid, texts, np.where(som.hits_ > 0.65 * som.hits_.max(), "white", "black").tolist())
    ax.set_title("Hits")
    return ax


def column(som: MapEstimator, values: Any, ax: Axes | None = None, *, sample_weight: ArrayLike | None = None) -> Axes:
    """Colour each unit by a column with a value for each fitted item: by their mean, or by their commonest category.

    `values` is an array, a Series or a table of one column. A unit without values stays white.
    """
    ax, grid = axes(ax), _grid(som)
    records = as_records(values.to_frame() if hasattr(values, "to_frame") else values)
    if records.values.shape != (len(som.labels_), 1):
        raise InputError(f"values must be one column, with an entry for each of the {len(som.labels_):,} items")
    name, weights = records.names[0], check_weights(sample_weight, len(som.labels_))
    units = Profile(records, som.labels_, range(len(grid)), weights)
    if name in records.categories:
        shares = [one for one in units.statistics(0, _CLASS_COLORS) if one.name != "(missing)"]
        table = np.nan_to_num([one.values[:-1] for one in shares])
        _tile_classes(ax, grid, np.where(table.any(axis=0), table.argmax(axis=0), np.nan), [one.name for one in shares])
        _write(ax, grid, [f"{share:.0%}" if share else "" for share in table.max(axis=0)], ["black"] * len(grid))
        ax.set_title(f"Commonest {literal(name)}, and its share")
    else:
        cells = _tile(ax, grid, units.means[:, 0], "viridis")
        ax.figure.colorbar(cells, cax=ax.inset_axes((1.03, 0.05, 0.04, 0.9)))
        ax.set_title(f"Mean {literal(name)}")
    return ax


def preservation(
    quality: Quality | Preservation | Mapping[str, Quality | Preservation],
    ax: Axes | None = None,
    *,
    measure: str | None = None,
) -> Axes:
    """Draw trustworthiness (M1) and continuity (M2), or one `measure` of the two, against the number of neighbours.

    `quality` comes from `som.quality(X)`. A dictionary of several compares maps, each under its key.
    """
    titles = {"trustworthiness": "trustworthiness (M1)", "continuity": "continuity (M2)"}
    if measure not in (None, *titles):
        raise InputError(f"measure must be 'trustworthiness', 'continuity' or None for both, not {measure!r}")
    ax = axes(ax)
    for number, (name, scored) in enumerate((quality if isinstance(quality, Mapping) else {"": quality}).items()):
        ranks: Any = getattr(scored, "preservation", scored)
        for (key, title), curve, style in zip(titles.items(), ranks.curves, ("-", "--"), strict=True):
            if measure in (None, key):
                label = literal(name if measure and name else f"{name}: {title}".removeprefix(": "))
                marker = "o" if len(curve) < 10 else ""
                ax.plot(ranks.neighbors, curve, marker + ("-" if measure else style), color=f"C{number}", label=label)
    heading = titles[measure].replace(measure, measure.title()) if measure else "Preservation"
    ax.set(xlabel="neighbours k", title=heading)
    ax.grid(alpha=0.3)
    ax.legend()
    return ax


def _grid(som: MapEstimator) -> Grid:
    if not hasattr(som, "grid_"):
        raise InputError("there is no map to draw yet: call fit first")
    return som.grid_


def _for_each_unit(values: Any, grid: Grid, name: str) -> list[Any]:
    if len(values) != len(grid):
        raise InputError(f"{name} has {len(values)} entries: pass one for each of the {len(grid)} units")
    return list(values)


def _tile(ax: Axes, grid: Grid, values: ArrayLike, colors: str) -> PolyCollection:
    from matplotlib.collections import PolyCollection

    corners = grid.positions[:, None] + grid.outline
    cells = PolyCollection(list(corners), array=values, cmap=colors, edgecolors=(0, 0, 0, 0.15), linewidths=0.5)
    ax.add_collection(cells)
    (left, top), (right, bottom) = corners.min(axis=(0, 1)) - 0.05, corners.max(axis=(0, 1)) + 0.05
    ax.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    ax.set_axis_off()
    return cells


def _tile_classes(ax: Axes, grid: Grid, numbers: Any, names: list[str]) -> None:
    """With a legend, unless colours must repeat."""
    from matplotlib.patches import Patch

    cells = _tile(ax, grid, numbers % _CLASS_COLORS, "Set3")
    cells.set_clim(-0.5, _CLASS_COLORS - 0.5)
    if len(names) <= _CLASS_COLORS:
        patches = [Patch(facecolor=cells.cmap(number), edgecolor="0.5") for number in range(len(names))]
        labels = [literal(name) for name in names]
        ax.legend(patches, labels, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=min(len(names), 4), frameon=False)


def _number_regions(ax: Axes, grid: Grid, numbers: Any, names: Any) -> None:
    """Put each region's name on the upper edge of its most central cell, clear of that cell's text."""
    badge = {"boxstyle": "circle,pad=0.15", "facecolor": "0.2", "linewidth": 0}
    for number, name in enumerate(names):
        cells = grid.positions[numbers == number]
        x, y = cells[np.square(cells - cells.mean(axis=0)).sum(axis=1).argmin()]
        ax.annotate(literal(name), (x, y - 0.38), color="white", weight="bold", ha="center", va="center", bbox=badge)


def _draw_borders(ax: Axes, grid: Grid, regions: Any) -> None:
    """Draw the side that two cells share wherever their regions differ."""
    from matplotlib.collections import LineCollection

    first, second = grid.positions[np.argwhere(np.triu(grid.steps == 1) & (regions[:, None] != regions)).T]
    along = (second - first)[:, ::-1] * (1, -1) * np.linalg.norm(grid.outline[0] - grid.outline[1]) / 2
    sides = np.stack([(first + second) / 2 - along, (first + second) / 2 + along], axis=1)
    ax.add_collection(LineCollection(list(sides), colors="0.25", linewidths=1.5, capstyle="round"))


def _wrapped(label: Any) -> str:
    longest_word = max(map(len, str(label).split()), default=0)
    lines = textwrap.wrap(str(label), longest_word if _LINE_LETTERS < longest_word <= _WORD_LETTERS else _LINE_LETTERS)
    return "\n".join(lines[:_LINES]) + "…" * (len(lines) > _LINES)


def _write(ax: Axes, grid: Grid, texts: list[str], colors: list[str]) -> None:
    """Put a text in each cell. The size of a cell is only known when the figure is drawn, so the type is set then."""
    from matplotlib.artist import Artist
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    def largest_type(text: str) -> float:
        """In cells."""
        font, lines = FontProperties(size=100), text.split("\n")
        width = max(text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines) / 100
        return float(min(_ROOM[0] / max(width, 1), _ROOM[1] / (1.2 * len(lines))))

    sizes = np.array([largest_type(text) for text in texts])
    sizes = np.minimum(sizes, np.quantile(sizes, 0.3))  # One size for most, and smaller type for the longest.
    labels = [
        ax.text(x, y, text, color=color, ha="center", va="center", parse_math=False, in_layout=False)
        for (x, y), text, color in zip(grid.positions, texts, colors, strict=True)
    ]

    class Typesetter(Artist):
        def draw(self, renderer: Any) -> None:
            points_per_cell = 72 * ax.bbox.width / ax.figure.dpi / abs(ax.viewLim.width)
            for label, size in zip(labels, sizes, strict=True):
                label.set_fontsize(min(_LARGEST_POINTS, size * points_per_cell))

    ax.add_artist(Typesetter()).set_in_layout(False)
