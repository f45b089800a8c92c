"""Rows of measurements."""

from certiclust.cli.inputs import load_dataset
from certiclust.cli.items.items import Items
from certiclust.cli.items.source import Source
from certiclust.core.errors import InputError


def read(source: Source) -> Items:
    """A row is named by its first column of text or identifiers, and by its place in the file unless that is unique."""
    if source.args.metric == "precomputed":
        raise InputError("for a file of dissimilarities, pass --kind matrix in place of --metric precomputed")
    dataset = load_dataset(source.args, source.table)
    table = dataset.table
    telling = [column for column, reason in sorted(dataset.left_out.items()) if reason in ("text", "identifiers")]
    if telling or table.delimited:
        rows = [
            (row.line, "".join(row.cells[telling[0] : telling[0] + 1]).strip() if telling else "")
            for row in table.rows()
        ]
    else:
        rows = [(number, "") for number in range(1, table.n_rows + 1)]
    unique = len({label for _, label in rows}) == len(rows)
    names = [label if unique else f"{label} ({line})" if label else f"{table.unit} {line}" for line, label in rows]
    return Items(
        dataset.points,
        [names[index] for index in dataset.kept],
        "row",
        source.args.metric or "euclidean",
        weights=dataset.weights,
        table=table,
        kept=dataset.kept,
    )
