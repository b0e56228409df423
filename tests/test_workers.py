"""Jobs that run side by side share the cores."""

import threading

from reinstate.models.runtime import using_workers, workers
from reinstate.runs.jobs import Runner


def test_the_last_job_gets_the_cores_of_those_that_have_ended():
    both_running, first_ended = threading.Barrier(2, timeout=60), threading.Event()

    def first(_progress):
        both_running.wait()
        shared = workers()
        both_running.wait()
        return [shared]

    def last(progress):
        shared = first(progress)
        assert first_ended.wait(60)
        return [*shared, workers()]

    seen = {}
    with using_workers(6):
        for name, counts in Runner().results({"first": first, "last": last}, serial_jobs=True):
            seen[name] = counts
            first_ended.set()
    assert seen == {"first": [3], "last": [3, 6]}
