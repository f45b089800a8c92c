"""The record of a run, and what it says about giving the run more time."""

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence

from certiclust.bnb import tuning
from certiclust.core.clock import Clock, Stopped
from certiclust.core.result import Progress, Status, outlook_text

Callback = Callable[[Progress], bool | None]

_MOST_RECORDS = 2000
_QUIET_SECONDS = 0.2  # A live display needs a record now and then, even when nothing has changed.


class History:
    """Passes each record to the callback, and thins the old ones so that a long run keeps a bounded number."""

    def __init__(self, clock: Clock, callback: Callback | None) -> None:
        self.records: list[Progress] = []
        self.ended_early = False
        self._clock, self._callback = clock, callback

    def record(self, nodes: int, objective: float, lower_bound: float, remaining: float | None = None) -> None:
        """Raises `Stopped` if the callback asks for that."""
        progress = Progress(self._clock.elapsed, nodes, objective, min(lower_bound, objective), remaining=remaining)
        last = self.records[-1] if self.records else None
        unchanged = last and (last.objective, last.lower_bound) == (progress.objective, progress.lower_bound)
        if last and unchanged and progress.seconds - last.seconds < _QUIET_SECONDS:
            return
        if len(self.records) >= _MOST_RECORDS:
            del self.records[1::2]
        self.records.append(progress)
        if self._callback is not None and self._callback(progress):
            raise Stopped(Status.INTERRUPTED)

    def end_if_pointless(self) -> None:
        if is_pointless(self.records, self._clock.remaining):
            self.ended_early = True
            raise Stopped(Status.TIME_LIMIT)


def is_pointless(records: Sequence[Progress], seconds_left: float) -> bool:
    """Whether the time that is left can neither finish the proof nor cut the gap by much. Never without a limit."""
    last = records[-1] if records else None
    if (
        last is None
        or last.remaining is None
        or math.isinf(seconds_left)
        or last.remaining < tuning.FORECAST_DOUBT * seconds_left
    ):
        return False
    if last.seconds < max(tuning.LEAST_SECONDS, tuning.LEAST_SHARE_OF_LIMIT * (last.seconds + seconds_left)):
        return False
    if seconds_left < tuning.NOTABLE_CUT * last.seconds:  # There is little to save.
        return False
    # One node's estimate can be far too high for a while, so the forecast must have been hopeless for half the run.
    recent = [record.remaining for record in records if record.seconds > last.seconds / 2]
    if any(remaining is not None and remaining < tuning.FORECAST_DOUBT * seconds_left for remaining in recent):
        return False
    return projected_gap(records, seconds_left) > (1 - tuning.NOTABLE_CUT) * last.gap


def projected_gap(records: Sequence[Progress], seconds: float) -> float:
    """The gap after these further seconds, if each doubling of the time takes as much off it as the last two did.

    Real gaps fall ever more slowly than that, so this errs on the side of going on.
    """
    last, earlier = records[-1], _earlier(records)
    return last.gap - (earlier.gap - last.gap) * math.log(1 + seconds / last.seconds, 4) if earlier else 0.0


def _earlier(records: Sequence[Progress]) -> Progress | None:
    """Where the run stood after a quarter of its time."""
    count = bisect_right(records, records[-1].seconds / 4, key=lambda record: record.seconds)
    return records[count - 1] if 0 < count < len(records) and records[count - 1].lower_bound > 0 else None


def advice(status: Status, records: Sequence[Progress], ended_early: bool = False) -> str:
    """Whether more time would help: by the bound's own estimate of its work, and by how the gap has been falling."""
    if status == Status.OPTIMAL:
        return ""
    if status == Status.STALLED:
        return "More time would not help: this is the best bound that the method can prove for this data."
    last, earlier = records[-1], _earlier(records)
    outlook = "" if last.remaining is None else outlook_text(last.remaining)
    if ended_early:
        return (
            f"The run ended early, since {outlook} and the rest of its time would hardly have cut the gap. "
            "With no time limit it goes on."
        )
    if last.remaining is not None and last.remaining < tuning.WORTH_WAITING * max(last.seconds, 1):
        return f"More time would help: {outlook}."
    if earlier is None:
        return f"The search had hardly begun, but {outlook}." if outlook else "The search had hardly begun."
    is_falling = projected_gap(records, 3 * last.seconds) < (1 - tuning.NOTABLE_CUT) * last.gap
    verdict = "More time would help somewhat" if is_falling else "More time is unlikely to help much"
    change = f"in the last three quarters of the run the gap went from {earlier.gap:.2%} to {last.gap:.2%}"
    return f"{verdict}: {change}{outlook and ', and '}{outlook}."
