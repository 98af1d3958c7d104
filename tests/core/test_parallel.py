import os

import pytest

from dialectloss.core.parallel import map_parallel


def test_map_parallel_runs_a_closure_in_other_processes_and_keeps_the_order():
    offset = 10
    results = list(map_parallel(lambda item: (item + offset, os.getpid()), range(5), 2))
    assert [value for value, _ in results] == [10, 11, 12, 13, 14]
    assert os.getpid() not in {process_id for _, process_id in results}


def test_map_parallel_propagates_the_exception_of_a_worker():
    with pytest.raises(ZeroDivisionError):
        list(map_parallel(lambda item: 1 / item, [1, 0, 2], 2))
