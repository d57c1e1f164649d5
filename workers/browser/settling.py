"""Decides how long a page must stay unchanged before it counts as drawn."""

import math
from enum import Enum, auto


class Progress(Enum):
    """How much of what the job needs the page has drawn."""

    NOTHING = auto()  # It is still an empty shell.
    SOMETHING = auto()
    TEXT = auto()  # It has a title and a description.
    WHOLE_CARD = auto()  # Script has supplied an image too, and the job needs only the card.


# A request or a DOM change that follows from the last one shows within this time.
_REACTION_SECONDS = 0.025
# We cannot see the work of web workers and of IndexedDB, so a page that lacks text gets longer.
_UNSEEN_WORK_SECONDS = {Progress.NOTHING: 1.0, Progress.SOMETHING: 0.25}
# Many pages always have a timer or a long poll under way, so the wait for these is limited.
_TIMER_SECONDS = 1.5
_LONG_POLL_SECONDS = 1.0


def quiet_seconds(
    progress: Progress, is_loading: bool, has_timers: bool, has_intervals: bool = False
) -> float:
    """`is_loading` means that the document, or a request of the page's, is still under way."""
    if progress is Progress.WHOLE_CARD:
        # The tags may be the site's defaults, which the reply to a request is about to replace.
        return _LONG_POLL_SECONDS if is_loading else _REACTION_SECONDS
    # An empty page may be polling for what it needs. Once it has drawn, an interval is more likely
    # to be a clock or a slide show, which never ends.
    if is_loading or (progress is Progress.NOTHING and (has_timers or has_intervals)):
        return math.inf
    if has_timers:
        return _TIMER_SECONDS
    return _UNSEEN_WORK_SECONDS.get(progress, _REACTION_SECONDS)
