import threading

import pytest

from tests.distributed.cluster import local_client

DEADLINE_SECONDS = 150
# On a loaded machine Dask's defaults would give up on a connection, or on a killed worker that takes over 15 s to
# be replaced, and an idle worker would take a busy one's shard.
STEADY = {
    "distributed.comm.timeouts.connect": DEADLINE_SECONDS,
    "distributed.deploy.lost-worker-timeout": 10 * DEADLINE_SECONDS,
    "distributed.scheduler.work-stealing": False,
}


@pytest.fixture(scope="package")
def shared_client():
    with pytest.importorskip("dask").config.set(STEADY), local_client(2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """A test that waits in vain fails, and one that kills workers ends only when they have been replaced."""
    watchdog = threading.Timer(DEADLINE_SECONDS, shared_client.close)
    watchdog.start()
    yield shared_client
    watchdog.cancel()
    shared_client.wait_for_workers(2, timeout=DEADLINE_SECONDS)
