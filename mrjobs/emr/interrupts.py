"""Makes sure that Ctrl-C stops what is being billed."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_SECONDS_TO_STOP = 15


@contextmanager
def with_time_to_stop() -> Iterator[None]:
    """Ctrl-C or SIGTERM interrupts, and for a while after that neither does.

    People press twice, and `timeout` signals twice. The second would cut short the request that
    ends the work on AWS.
    """
    deaf_until = 0.0

    def interrupt(*_: object) -> None:
        nonlocal deaf_until
        if time.monotonic() >= deaf_until:
            deaf_until = time.monotonic() + _SECONDS_TO_STOP
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    usual = (signal.SIG_DFL, signal.default_int_handler)
    before = {
        number: signal.signal(number, interrupt)
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and signal.getsignal(number) in usual
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
