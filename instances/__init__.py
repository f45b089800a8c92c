"""Data to try the solvers on: bundled tables and word lists, a generator, and a catalogue of benchmark instances."""

from certiclust.instances.reference import Instance, catalogue, origin, suites
from certiclust.instances.synthetic import syn
from certiclust.instances.tables import DESCRIPTIONS, columns, is_available, load
from certiclust.instances.words import WORD_LISTS, words

__all__ = [
    "DESCRIPTIONS",
    "WORD_LISTS",
    "Instance",
    "catalogue",
    "columns",
    "is_available",
    "load",
    "origin",
    "suites",
    "syn",
    "words",
]
