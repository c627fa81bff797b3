import pytest

from tests.distributed.cluster import local_client

# Under load Dask's deadlines can pass, and an idle worker takes a busy one's shard.
STEADY = {"distributed.comm.timeouts.connect": "90s", "distributed.scheduler.work-stealing": False}


@pytest.fixture(scope="package")
def shared_client():
    with pytest.importorskip("dask").config.set(STEADY), local_client(2) as client:
        yield client


@pytest.fixture
def client(shared_client):
    """A test that kills workers ends only when they are replaced, so that the next one and the shutdown find two."""
    yield shared_client
    shared_client.wait_for_workers(2, timeout=90)
