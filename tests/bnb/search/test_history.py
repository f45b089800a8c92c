"""What a run says about giving it more time, and when it does not wait."""

import math

import pytest

from certiclust.bnb.search.history import advice, is_pointless
from certiclust.core.result import Progress, Status, outlook_text


def records(bound, remaining, seconds=10):
    return [Progress(seconds / 5, 1, 100, 90), Progress(seconds, 1, 100, bound, remaining=remaining)]


@pytest.mark.parametrize(
    ("bound", "remaining", "words"),
    [
        (90.1, None, "unlikely to help"),
        (95, None, "would help somewhat"),
        (90, 21, "would help: a proof should take about 20 s more"),
        (90.1, math.inf, "no proof is in reach"),
    ],
)
def test_advice_follows_the_estimate_and_the_progress(bound, remaining, words):
    assert words in advice(Status.TIME_LIMIT, records(bound, remaining))


@pytest.mark.parametrize(
    ("history", "seconds_left", "pointless"),
    [
        (records(90.1, math.inf), 50, True),
        (records(90.1, 1e4), 50, True),
        (records(90.1, 200), 50, False),
        ([*records(90.1, 20, seconds=8), records(90.1, 1e4)[-1]], 50, False),
        (records(90.1, None), 50, False),
        (records(95, math.inf), 50, False),
        (records(90.1, math.inf), math.inf, False),
        (records(90.1, math.inf), 3600, False),
        (records(90.1, math.inf, seconds=0.5), 5, False),
    ],
)
def test_when_waiting_is_pointless(history, seconds_left, pointless):
    assert is_pointless(history, seconds_left) == pointless


@pytest.mark.parametrize(
    ("seconds", "words"), [(0.2, "1 s"), (74, "70 s"), (200, "3 min"), (8000, "2 h"), (1e6, "no ")]
)
def test_an_estimate_has_one_digit(seconds, words):
    assert words in outlook_text(seconds)
