import pytest

from tests.distributed.cluster import local_client


@pytest.fixture(scope="package")
def client():
    with local_client(2) as client:
        yield client
