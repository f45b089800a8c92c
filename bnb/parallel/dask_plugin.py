"""How a problem reaches each worker of a Dask cluster exactly once."""

import pickle

from distributed import WorkerPlugin

from certiclust.bnb.parallel import residents
from certiclust.core.problem import Problem


class Resident(WorkerPlugin):  # type: ignore[misc]
    """The scheduler hands a plugin to every worker, also to those that join or restart later."""

    def __init__(self, run: str, problem: Problem) -> None:
        self.run = run
        self.parcel = pickle.dumps(problem)

    def setup(self, worker: object) -> None:
        residents.setdefault(self.run, pickle.loads(self.parcel))
        self.parcel = b""

    def teardown(self, worker: object) -> None:
        residents.pop(self.run, None)
