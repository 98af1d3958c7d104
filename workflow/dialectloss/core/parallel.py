"""A parallel map on forked processes, which inherit the function and its items instead of receiving pickled copies."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

_worker_task: Callable[[int], Any]  # set in each worker process; maps an item's index to its result


def map_parallel[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], process_count: int
) -> Iterator[Result]:
    """Yield `function(item)` for each of `items`, in order, using up to `process_count` processes.

    Only the results have to be picklable.
    """
    if process_count == 1 or len(items) < 2:
        yield from map(function, items)
        return
    pool = ProcessPoolExecutor(
        min(process_count, len(items)),
        mp_context=multiprocessing.get_context("fork"),
        initializer=_initialize_worker,
        initargs=(lambda index: function(items[index]),),
    )
    try:
        yield from pool.map(_run_task, range(len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def _initialize_worker(task: Callable[[int], Any]) -> None:
    global _worker_task
    _worker_task = task
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """Exit when the parent process does. An orphaned worker would otherwise block on its queue indefinitely."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_task(index: int) -> Any:
    return _worker_task(index)
