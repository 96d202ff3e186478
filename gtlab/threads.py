"""Running C calls, which release the GIL, on all cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_LIMIT: ContextVar[int | None] = ContextVar("threads", default=None)


def available() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def at_most(count: int | None) -> Iterator[None]:
    """Keep `each` to `count` threads, as a user has asked."""
    token = _LIMIT.set(count)
    try:
        yield
    finally:
        _LIMIT.reset(token)


def runs(count: int, length: int) -> list[range]:
    """The numbers below `count`, cut the same way on any machine."""
    return [range(start, min(start + length, count)) for start in range(0, count, length)]


def each(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`function` of every item, in order. An error or Ctrl-C drops the items not yet begun."""
    workers = min(available(), len(items), _LIMIT.get() or len(items))
    if workers <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, items))
