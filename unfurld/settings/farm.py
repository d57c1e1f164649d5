"""How a box's processes are run."""

from typing import Annotated

from unfurld.settings.base import Section, about


class FarmSettings(Section, frozen=True, kw_only=True):
    max_jobs: Annotated[
        int, about("Jobs that one worker holds at once. Past it callers get 503.", gt=1)
    ] = 640
    side_processes: Annotated[
        int, about("Most processes that one worker starts for heavy work.", gt=0)
    ] = 3
    silence_seconds: Annotated[
        float, about("How long a worker may be silent before its jobs go to another.", gt=0)
    ] = 1.0
