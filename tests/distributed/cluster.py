"""A small Dask cluster of processes that listens on the loopback address only."""

import os
import signal
from contextlib import contextmanager

import pytest

LOOPBACK = "127.0.0.1"


@contextmanager
def local_client(n_workers, memory_limit=0):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            processes=True,
            host=LOOPBACK,
            dashboard_address=None,
            # Even with no dashboard, the scheduler serves its health pages somewhere.
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
            memory_limit=memory_limit,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def worker_processes(client):
    return list(client.run(os.getpid).values())


def kill_workers(client, count=None):
    """Kill some, by default all, of the processes of a cluster that `local_client` started. It replaces them."""
    processes = worker_processes(client)[:count]
    for process in processes:
        os.kill(process, signal.SIGKILL)
    return processes
