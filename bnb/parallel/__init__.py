"""Threads and executors. They decide where work runs, never what it computes."""

from certiclust.core.problem import Problem

residents: dict[str, Problem] = {}
"""The problems of the runs that are going on, in the driver's process and in Dask's workers."""
