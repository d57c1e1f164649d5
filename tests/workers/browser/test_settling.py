import math

import pytest

from unfurld.workers.browser.settling import Progress, quiet_seconds


@pytest.mark.parametrize(
    ("progress", "is_loading", "has_timers", "seconds"),
    [
        (Progress.WHOLE_CARD, False, True, 0.025),
        (Progress.WHOLE_CARD, True, False, 1.0),
        (Progress.TEXT, False, False, 0.025),
        (Progress.TEXT, False, True, 1.5),
        (Progress.TEXT, True, False, math.inf),
        (Progress.SOMETHING, False, False, 0.25),
        (Progress.NOTHING, False, False, 1.0),
        (Progress.NOTHING, False, True, math.inf),
    ],
)
def test_the_less_a_page_has_drawn_the_longer_it_is_given(
    progress, is_loading, has_timers, seconds
):
    assert quiet_seconds(progress, is_loading, has_timers) == seconds


def test_an_interval_holds_only_a_page_that_is_still_empty():
    assert quiet_seconds(Progress.NOTHING, False, False, has_intervals=True) == math.inf
    assert quiet_seconds(Progress.TEXT, False, False, has_intervals=True) == 0.025
