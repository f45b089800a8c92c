"""Data to try the solvers on: bundled tables, a generator, and a catalogue of benchmark instances."""

from certiclust.instances.reference import Instance, catalogue, origin, suites
from certiclust.instances.synthetic import syn
from certiclust.instances.tables import DESCRIPTIONS, columns, is_available, load

__all__ = ["DESCRIPTIONS", "Instance", "catalogue", "columns", "is_available", "load", "origin", "suites", "syn"]
