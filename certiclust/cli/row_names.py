"""How a report names the rows of the user's file."""

from collections.abc import Iterable
from itertools import islice

from certiclust.files import Dataset
from certiclust.files.tuning import SAMPLE_ROWS
from certiclust.records.columns import DISTINCT_SHARE

MOST_ROWS_SEARCHED = 100_000  # In a longer file, a pass to find a row's line would take longer than reading did.
LABEL_LENGTH = 20


def name_rows(dataset: Dataset, positions: Iterable[int]) -> list[str]:
    """How a user finds these clustered rows in the file, as in "line 12 (Adelie)". -1 is no row."""
    table = dataset.table
    indices = [int(dataset.kept[position]) if position >= 0 else -1 for position in positions]
    if not (table.delimited or dataset.left_out or table.margin) or table.n_rows > MOST_ROWS_SEARCHED:
        return [f"data row {index + 1:,}" if index >= 0 else "" for index in indices]
    names, wanted, column = {-1: ""}, set(indices), _telling_column(dataset)
    for index, row in zip(range(max(indices) + 1), table.rows(), strict=False):
        if index in wanted:
            label = "" if column is None else " ".join(row.cell(column).split())
            shortened = label if len(label) <= LABEL_LENGTH else f"{label[: LABEL_LENGTH - 3]}..."
            names[index] = f"{table.unit} {row.line:,}" + (f" ({shortened})" if label else "")
    return [names[index] for index in indices]


def _telling_column(dataset: Dataset) -> int | None:
    """The first column of text or identifiers in which the rows differ."""
    table = dataset.table
    sample = list(islice(table.rows(), SAMPLE_ROWS))
    naming = (column for column in table.naming_columns if table.unused.get(column) != "row numbers")
    return next((c for c in naming if len({row.cell(c) for row in sample}) >= DISTINCT_SHARE * len(sample)), None)
