"""What a run says about giving it more time."""

import pytest

from certiclust.bnb.search.history import advice
from certiclust.core.result import Progress, Status


@pytest.mark.parametrize(
    ("bound", "words"), [(90.1, "unlikely to help"), (95, "would narrow the gap"), (99.9, "likely to close")]
)
def test_advice_follows_the_progress_of_the_second_half(bound, words):
    assert words in advice(Status.TIME_LIMIT, [Progress(4, 1, 100, 90), Progress(10, 1, 100, bound)], 1e-4)
