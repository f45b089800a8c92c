"""Names for the array types that are particular to maps. Both have units or anchors as rows, and items as columns."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Table: TypeAlias = NDArray[Any]
"""Dissimilarities as they came: bytes, singles or doubles. A large matrix is never copied just to convert it."""

Reals: TypeAlias = NDArray[Any]
"""Singles or doubles, whichever the spread of the dissimilarities allows."""


def read_only(table: Table) -> Table:
    """A view that cannot be written, so that a kernel compiles once for writable and for read-only input."""
    view = table.view()
    view.flags.writeable = False
    return view
