"""Does slow work in threads, a little ahead of the code that needs its results."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Any


def overlapped(
    work: Callable[[Any], Any], items: Iterable[Any], threads: int, waits: bool = True
) -> Generator[Any, None, None]:
    """As `map`, with the next items already begun. Without `waits`, closing it abandons those."""
    from concurrent.futures import Future, ThreadPoolExecutor

    pool, begun = ThreadPoolExecutor(threads), deque[Future[Any]]()
    try:
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > threads:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()
    finally:
        pool.shutdown(waits, cancel_futures=True)
