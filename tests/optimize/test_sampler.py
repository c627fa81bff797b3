import unittest

import numpy as np
import pytest

from bitvec import anneal
from tests.optimize.twins import all_spins, distance_from

dimod = pytest.importorskip("dimod")
testing = pytest.importorskip("dimod.testing")
Sampler = pytest.importorskip("bitvec.optimize.sampler").SimulatedAnnealingSampler


@testing.load_sampler_bqm_tests(Sampler)
class TestDimodsOwnChecks(unittest.TestCase):
    def test_api(self):
        testing.assert_sampler_api(Sampler())


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize(
    "options",
    [
        {"num_reads": 5},
        {"num_reads": 40, "num_sweeps": 100, "randomize_order": True, "proposal_acceptance_criteria": "Gibbs"},
        {"num_reads": 10, "beta_range": (0.1, 20), "num_sweeps_per_beta": 10},
        {"num_reads": 10, "beta_schedule_type": "linear"},
        {"num_reads": 3, "time_limit": 0.02},
    ],
)
def test_it_finds_the_ground_state(vartype, options):
    bqm = dimod.generators.gnp_random_bqm(
        list("jihgfedcba"), 0.7, vartype, random_state=0, bias_generator=lambda n: np.sin(np.arange(n) ** 2)
    )
    samples = Sampler().sample(bqm, seed=1, **options)
    testing.assert_sampleset_energies(samples, bqm)
    assert len(samples) == options.get("num_reads", 1)
    assert samples.first.energy == pytest.approx(dimod.ExactSolver().sample(bqm).first.energy)


def test_reads_at_one_beta_follow_the_boltzmann_law():
    bqm = dimod.BQM({0: 0.5, 1: -1, 2: 0.3}, {(0, 1): 1.2, (1, 2): -0.7}, 0, "BINARY")
    samples = Sampler().sample(bqm, num_reads=5000, beta_schedule_type="custom", beta_schedule=[1.5] * 30, seed=0)
    law = np.exp(-1.5 * bqm.energies(((all_spins(3) + 1) // 2, range(3))))
    assert distance_from(law, samples.record.sample) < 0.03


def test_initial_states_and_seeds():
    bqm = dimod.BQM({}, {("b", "a"): 1, ("a", "c"): 1}, 0, "SPIN")
    states = [{"a": 1, "b": 1, "c": -1}, {"c": 1, "b": -1, "a": -1}]
    kept = Sampler().sample(bqm, initial_states=states, num_sweeps=0)
    assert [dict(row) for row in kept.samples(sorted_by=None)] == states
    tiled = Sampler().sample(bqm, initial_states=states, initial_states_generator="tile", num_reads=5)
    assert tiled.record.energy.tolist() == [-2] * 5
    one, two = (Sampler().sample(bqm, num_reads=9, seed=3, threads=threads).record for threads in (1, 2))
    assert (one == two).all()
    assert Sampler().sample_qubo({(0, 1): -1}, energy_threshold=-1).first.energy == -1


def test_an_interrupt_returns_the_first_reads_and_info_is_as_dwaves():
    bqm, answers = dimod.generators.gnp_random_bqm(30, 0.5, "SPIN", random_state=0), iter([False, False, True])
    options = {"num_reads": 500, "num_sweeps": 3, "beta_range": (0.5, 2), "seed": 0}
    cut = Sampler().sample(bqm, interrupt_function=answers.__next__, **options)
    assert 3 <= len(cut) < 500
    assert (cut.record.sample == Sampler().sample(bqm, **options).record.sample[: len(cut)]).all()
    assert cut.info["beta_range"] == pytest.approx([0.5, 2])
    assert set(cut.info["timing"]) == {"preprocessing_ns", "sampling_ns", "postprocessing_ns"}


def test_bad_arguments():
    bqm = dimod.BQM({0: 1}, {}, 0, "SPIN")
    for options in {"beta_range": (0, 1)}, {"beta_schedule": [1]}, {"num_reads": 0}, {"beta_schedule_type": "x"}:
        with pytest.raises(ValueError, match=next(iter(options))):
            Sampler().sample(bqm, **options)
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning):
        Sampler().sample(bqm, chain_strength=2)


def test_arguments_come_in_dwaves_order():
    samples = Sampler().sample(dimod.BQM({0: 1}, {}, 0, "SPIN"), (1, 9), 3, 10, 2, "linear", 7)
    assert (len(samples), samples.info["beta_schedule_type"], samples.info["seed"]) == (3, "linear", 7)


def test_a_beta_range_does_not_cut_the_time_limit_short(monkeypatch):
    found = []
    monkeypatch.setattr(
        "bitvec.optimize.sampler.anneal", lambda *args, **options: found.append(anneal(*args, **options)) or found[0]
    )
    Sampler().sample(dimod.BQM({0: 1}, {}, 0, "SPIN"), beta_range=(0.1, 5), time_limit=0.1)
    assert found[0].stopped_by == "time_limit"
