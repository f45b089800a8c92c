"""How a report names the rows of the user's file."""

from collections.abc import Iterable

from certiclust.files import Dataset

MOST_ROWS_SEARCHED = 100_000  # In a longer file, a pass to find a row's line would take longer than reading did.
LABEL_LENGTH = 20


def name_rows(dataset: Dataset, positions: Iterable[int]) -> list[str]:
    """How a user finds these clustered rows in the file, as in "line 12 (Adelie)". -1 is no row."""
    table = dataset.table
    indices = [int(dataset.kept[position]) if position >= 0 else -1 for position in positions]
    if not (table.delimited or dataset.left_out or table.margin) or table.n_rows > MOST_ROWS_SEARCHED:
        return [f"data row {index + 1:,}" if index >= 0 else "" for index in indices]
    names, wanted = {-1: ""}, set(indices)
    column = table.telling_column(c for c in table.naming_columns if table.unused.get(c) != "row numbers")
    for index, row in zip(range(max(indices) + 1), table.rows(), strict=False):
        if index in wanted:
            label = "" if column is None else " ".join(row.cell(column).split())
            shortened = label if len(label) <= LABEL_LENGTH else f"{label[: LABEL_LENGTH - 3]}..."
            names[index] = f"{table.unit} {row.line:,}" + (f" ({shortened})" if label else "")
    return [names[index] for index in indices]
