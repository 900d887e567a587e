"""Try until something works, or the time is up."""

import math
from collections.abc import Callable


def poll(works: Callable[[], bool], *, every: float, seconds: float = math.inf) -> bool:
    """Whether it worked in time. It is tried at least once, and an error that it raises ends the tries."""
    from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_fixed

    return Retrying(
        retry=retry_if_not_result(bool),
        wait=wait_fixed(every),
        stop=stop_after_delay(seconds),
        retry_error_callback=lambda _: False,
    )(works)
