import numpy as np
import pytest

from bitvec import Problem, anneal
from bitvec.engine import isa
from bitvec.sampling.chains import NO_GOAL, sweep_plainly
from tests.optimize.twins import LAYOUTS, all_spins, block_for, cold_sweep, distance_from, energies, weights_for

pytestmark = pytest.mark.usefixtures("each_isa")


def states_of(block):
    states = np.empty((block.width, block.n), np.int8)
    block.store(states)
    return states


def sweep_order(layout, J, h):
    if layout != "planes":
        return range(len(h))
    couplings = Problem.ising(J, h=h)._couplings
    return np.lexsort((isa.annealing.colour_greedily(couplings), couplings.reach))


@pytest.mark.parametrize("n", [1, 5, 131])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_cold_sweep_and_its_energies_match_the_twin(layout, n):
    J, h = weights_for(layout, n, seed=n)
    block = block_for(layout, J, h)
    starts = np.random.default_rng(1).choice(np.int8([-1, 1]), (block.width, n))
    block.counts_flips = True
    block.seed(0, 0)
    block.load(starts)
    sweep_plainly(block, np.zeros(1))
    expected = cold_sweep(J, h, starts, sweep_order(layout, J, h))
    assert (states_of(block) == expected).all()
    assert (block.present_energies() == energies(J, h, expected)).all()
    assert block.flips == (expected != starts).sum()


@pytest.mark.parametrize("layout", ["signs", "complete signs"])
@pytest.mark.parametrize("random_sites", [False, True])
def test_logged_sign_rows_take_the_steps_of_plain_rows(layout, random_sites):
    J, h = weights_for(layout, 700)
    results = []
    for block in block_for(layout, J, h), block_for("rows 2", J, h):
        block.random_sites = random_sites
        block.seed(0, 0)
        block.start()
        block.advance(np.linspace(100, 5, 14), 3, 2, NO_GOAL)
        results.append(states_of(block).tolist())
        assert (block.present_energies() == energies(J, h, states_of(block).astype(int))).all()
    assert results[0] == results[1]


def test_planes_count_the_terms_of_a_hub():
    J, h = np.zeros((1300, 1300), int), np.zeros(1300, int)
    J[0, 1:] = np.random.default_rng(0).choice([-1, 1], 1299)
    J[1, 2:300] = 1
    block = block_for("planes", J, h)
    block.seed(0, 0)
    block.start()
    starts = states_of(block)[:20]
    block.quench(1)
    assert (states_of(block)[:20] == cold_sweep(J, h, starts, sweep_order("planes", J, h))).all()


@pytest.mark.parametrize("random_sites", [False, True])
@pytest.mark.parametrize("heat_bath", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_both_rules_sample_the_boltzmann_law(layout, heat_bath, random_sites):
    J, h = weights_for(layout, 5, seed=3)
    temperature = 0.8 * energies(J, h, all_spins(5)).std()
    block = block_for(layout, J, h)
    block.heat_bath, block.random_sites = heat_bath, random_sites
    block.seed(1, 0)
    block.start()
    temperatures = np.full(6, temperature)
    sweep_plainly(block, np.full(50, temperature))
    samples = np.empty((max(400, 30_000 // block.width), block.width, 5), np.int8)
    for rows in samples:
        sweep_plainly(block, temperatures)
        block.store(rows)
    levels = energies(J, h, all_spins(5))
    assert distance_from(np.exp(-levels / temperature), samples.reshape(-1, 5)) < 0.025
    assert distance_from(np.exp(-levels / temperature / 1.25), samples.reshape(-1, 5)) > 0.035


@pytest.mark.parametrize("heat_bath", [False, True])
def test_unit_gaussian_weights_at_two_degrees(heat_bath):
    J = np.triu(np.random.default_rng(0).normal(size=(6, 6)), 1)
    kernel = Problem.ising(J)._kernel
    block, temperatures = kernel.replicas(1), np.full(3, 2 / kernel.unit)
    block.heat_bath = block.random_sites = heat_bath
    block.seed(0, 0)
    block.start()
    samples = np.empty((200_000 // block.width, block.width, 6), np.int8)
    for rows in samples:
        sweep_plainly(block, temperatures)
        block.store(rows)
    assert distance_from(np.exp(-energies(J, np.zeros(6), all_spins(6)) / 2), samples.reshape(-1, 6)) < 0.015


def test_rare_flips_come_at_their_rate():
    n, cost = 4000, 4.5
    block = isa.annealing.LaneReplicas(
        np.zeros(n + 1, np.int64), np.zeros(0, np.int32), np.zeros(0, np.int16), np.ones(n, np.int16), True
    )
    block.seed(0, 0)
    block.start(-np.ones(n, np.int8))
    sweep_plainly(block, np.full(60, 1 / cost))
    assert block.flips / 2 == pytest.approx(60 * 32 * n * np.exp(-2 * cost) * 31 / 32, rel=0.12)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_replicas_stay_apart_and_culling_copies_whole_ones(layout):
    J, h = weights_for(layout, 100)
    block, temperature = block_for(layout, J, h), 12 * J.std()
    block.seed(0, 0)
    block.start(np.ones(100, np.int8))
    sweep_plainly(block, np.full(200, temperature))
    assert len(np.unique(states_of(block), axis=0)) == block.width
    # So fast a fall in temperature replaces every replica that has a better partner.
    block.advance(np.array([temperature, 1e-9]), 1, 1, NO_GOAL)
    states = states_of(block).astype(np.int64)
    assert block.width / 2 <= len(np.unique(states, axis=0)) < block.width
    assert (block.present_energies() == energies(J, h, states)).all()


@pytest.mark.parametrize("kernel", ["planes", "lanes", "rows", "lists", "signs"])
def test_walls_in_a_ring_meet(kernel):
    """If every flip of no cost were made, all walls would march in step and never meet."""
    J = -np.eye(40, k=1) - np.eye(40, k=39)
    assert anneal(Problem.ising(J), schedule=[0.2] * 5000, kernel=kernel, seed=0).objective == -40


def test_recombining_takes_the_better_of_each_region():
    problem = Problem.ising(-np.eye(30, k=1), h=np.full(30, -1))
    spins, donor = np.ones((2, 30), np.int8)
    spins[3:8] = donor[15:25] = -1
    before = problem.objective(spins)
    change = isa.annealing.recombine(problem._couplings, spins, donor, 0.3)
    assert (spins == 1).all()
    assert problem.objective(spins) == pytest.approx(before + change)


def test_descent_ends_where_no_spin_or_pair_can_gain():
    J, h = weights_for("lanes 2", 30)
    spins = np.ones(30, np.int8)
    change = isa.annealing.descend(Problem.ising(J, h=h)._couplings, spins, 1000)
    assert energies(J, h, spins) == energies(J, h, np.ones(30)) + change
    flips = 1 - 2 * np.eye(31, 30, dtype=int)
    assert energies(J, h, spins * flips[:, None] * flips).min() == energies(J, h, spins)
