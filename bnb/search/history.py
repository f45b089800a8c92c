"""The record of a run, and what it says about giving the run more time."""

from collections.abc import Callable, Sequence

from certiclust.core.clock import Clock, Stopped
from certiclust.core.result import Progress, Status

Callback = Callable[[Progress], bool | None]

_MOST_RECORDS = 2000
_QUIET_SECONDS = 0.2  # A live display needs a record now and then, even when nothing has changed.


class History:
    """Passes each record to the callback, and thins the old ones so that a long run keeps a bounded number."""

    def __init__(self, clock: Clock, callback: Callback | None) -> None:
        self.records: list[Progress] = []
        self._clock, self._callback = clock, callback

    def record(self, nodes: int, objective: float, lower_bound: float) -> None:
        """Raises `Stopped` if the callback asks for that."""
        progress = Progress(self._clock.elapsed, nodes, objective, min(lower_bound, objective))
        last = self.records[-1] if self.records else None
        unchanged = last and (last.objective, last.lower_bound) == (progress.objective, progress.lower_bound)
        if last and unchanged and progress.seconds - last.seconds < _QUIET_SECONDS:
            return
        if len(self.records) >= _MOST_RECORDS:
            del self.records[1::2]
        self.records.append(progress)
        if self._callback is not None and self._callback(progress):
            raise Stopped(Status.INTERRUPTED)


def advice(status: Status, records: Sequence[Progress], wanted_gap: float) -> str:
    """Whether more time would help, judged by how much the gap fell in the second half of the run."""
    if status == Status.OPTIMAL:
        return ""
    if status == Status.STALLED:
        return "More time would not help: this is the best bound that the method can prove for this data."
    last = records[-1]
    earlier = [record for record in records if record.seconds <= last.seconds / 2 and record.lower_bound > 0]
    if not earlier:
        return "More time should help: the search had hardly begun."
    before = earlier[-1].gap
    change = f"in the second half of the run the gap went from {before:.2%} to {last.gap:.2%}."
    if last.gap > 0.9 * before:
        return f"More time is unlikely to help much: {change}"
    if last.gap * (last.gap / before) ** 3 > wanted_gap:
        return f"More time would narrow the gap, but is unlikely to close it: {change}"
    return f"More time is likely to close the gap: {change}"
