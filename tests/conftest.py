import pytest
from hypothesis import HealthCheck, settings

from bitvec.engine import isa

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(params=isa.usable())
def each_isa(request):
    """Run the test once on every usable instruction set."""
    before = isa.current()
    isa.select(request.param)
    yield request.param
    isa.select(before)
