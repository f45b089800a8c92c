"""Users' files, from bytes to features or items and back.

Each level builds on the one before: `cells` decodes and splits into rows, `layout` finds the header, `parsing` the
numbers, `identifiers` and `margins` what is no data, and `dataset` the features.
`items` reads what a map is made of.
"""

from certiclust.files.dataset import Dataset, select
from certiclust.files.items import read_items
from certiclust.files.items.source import Items
from certiclust.files.reader import read_table
from certiclust.files.table import Table
from certiclust.files.writing import write_labelled

__all__ = ["Dataset", "Items", "Table", "read_items", "read_table", "select", "write_labelled"]
