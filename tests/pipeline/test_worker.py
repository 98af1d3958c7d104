import subprocess
import sys

# In a process of its own, since the fork server outlives the jobs. The second job starts just before the first job's
# thread reads its exit status.
SCRIPT = """
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from multiprocessing import forkserver

from dialectloss.pipeline import worker

read_signed, worker.PRELOADED_MODULES = forkserver.read_signed, ("dialectloss.pipeline.worker",)
job, descriptors, has_exited = partial(tuple, [0, ""]), [], threading.Event()


def read_late(descriptor):
    descriptors.append(descriptor)
    if len(descriptors) == 2:  # the first read is the process id
        has_exited.set()
        time.sleep(0.5)
    return read_signed(descriptor)


forkserver.read_signed = read_late
with ThreadPoolExecutor(1) as pool:
    first_job = pool.submit(worker._run_in_process, job)
    assert has_exited.wait(120)
    worker._run_in_process(job)
    first_job.result()
"""


def test_run_in_process_reads_each_exit_status_once_under_concurrent_jobs():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
