"""What one call of `anneal` is asked to do, and the limits that it gets where it names none."""

from collections.abc import Callable
from dataclasses import dataclass

from bitvec.engine.threads import Progress
from bitvec.optimize import schedules
from bitvec.sampling.couplings import Floats, Spins

# How long a target is sought when nothing else limits the search.
TARGET_SECONDS = 10.0


@dataclass
class Settings:
    """The arguments of `anneal`, checked. Temperatures are in the objective's units."""

    time_limit: float | None
    sweeps: int | None
    target: float | None
    seed: int
    replicas: int | None
    keep: int
    initial: Spins | None
    schedule: str | Floats
    hot: float | None
    cold: float | None
    cooling: float
    heat_bath: bool
    random_sites: bool
    threads: int
    progress: Progress | None

    def __post_init__(self) -> None:
        if not 0 < self.cooling < 1:
            raise ValueError(f"cooling must be between 0 and 1, not {self.cooling}")
        if self.hot and self.cold and self.hot < self.cold:
            raise ValueError(f"hot ({self.hot:g}) is below cold ({self.cold:g})")
        if self.shape == "given" and (self.hot or self.cold):
            raise ValueError("a sequence of temperatures leaves no use for hot and cold")
        if self.shape == "kirkpatrick" and self.sweeps:
            raise ValueError("Kirkpatrick's rule sets its own length; for a number of sweeps use schedule='geometric'")
        if self.shape == "logarithmic" and self.cold:
            raise ValueError("the logarithmic schedule has no use for cold: it ends where its sweeps do")

    @property
    def shape(self) -> str:
        """The schedule's name, or "given"."""
        return self.schedule if isinstance(self.schedule, str) else "given"

    def fill_limits(self, n_variables: int, sweep_seconds: float) -> None:
        if self.sweeps is not None or self.shape == "kirkpatrick":
            return
        if self.shape == "given":
            self.sweeps = len(self.schedule)
        elif self.replicas is not None or (self.time_limit is None and self.target is None):
            # Longer for more variables, until a run would take about a second.
            self.sweeps = max(100, min(200 + 4 * n_variables, int(1 / sweep_seconds)))
        elif self.time_limit is None:
            self.time_limit = TARGET_SECONDS

    def curve(self, degree: float, find_knots: Callable[[], schedules.Knots]) -> schedules.Curve:
        """The schedule in the kernel's units, of which there are `degree` in one of the objective's."""
        if not isinstance(self.schedule, str):
            return schedules.given(self.schedule * degree)
        hot, cold = (None if end is None else end * degree for end in (self.hot, self.cold))
        if hot is None or cold is None:
            if self.schedule == "auto" and hot is cold:
                return schedules.auto(find_knots(), self.initial is not None)
            hot, cold = schedules.end_points(find_knots(), hot, cold)
        return schedules.logarithmic(hot) if self.schedule == "logarithmic" else schedules.geometric(hot, cold)
