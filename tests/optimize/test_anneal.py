import threading

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from bitvec import Problem, anneal
from bitvec.engine import isa
from bitvec.optimize import schedules
from bitvec.sampling.chains import run_chains
from tests.optimize.twins import LAYOUTS, all_spins, energies, weights_for


def glass(n, degree=6, seed=0):
    rng = np.random.default_rng(seed)
    J = scipy.sparse.random(n, n, degree / n, random_state=rng, data_rvs=rng.standard_normal)
    return Problem.ising(scipy.sparse.triu(J, 1))


@settings(max_examples=40)
@given(st.integers(1, 12), st.sampled_from([1, 3, 1000, 0]), st.sampled_from([1e-9, 1, 1e15]), st.integers(0, 99))
def test_small_problems_agree_with_enumeration(each_isa, n, top, scale, seed):
    rng = np.random.default_rng(seed)
    Q = scale * (rng.integers(-top, top + 1, (n, n)) if top else rng.normal(size=(n, n)))
    J, h, s = np.triu(Q, 1), Q.diagonal(), all_spins(n)
    x = (s + 1) // 2
    for problem, best in (
        (Problem.qubo(Q), (x @ Q * x).sum(1).min()),
        (Problem.qubo(Q, maximize=True), (x @ Q * x).sum(1).max()),
        (Problem.ising(J, h=h), energies(J, h, s).min()),
        (Problem.max_cut(J), (J.sum() - energies(J, 0 * h, s).min()) / 2),
    ):
        found = anneal(problem, seed=seed)
        assert found.objective == problem.objective(found.state) == pytest.approx(best, abs=1e-9 * scale)
        assert anneal(problem, target=found.objective, time_limit=0.5, seed=seed).stopped_by == "target"


@pytest.mark.parametrize(("field", "best"), [(0.001, -0.1), (0.5, -50)])
def test_uncoupled_spins(field, best):
    assert anneal(Problem.ising(np.zeros((100, 100)), h=np.full(100, field))).objective == pytest.approx(best)


def test_a_symmetric_qubo_counts_both_triangles():
    Q = np.zeros((5, 5))
    Q[0, 1:] = 19.7365809, 19.7365809, 5.42015853, 5.42015853
    Q[1, 2:], Q[2, 3:], Q[3, 4] = (20.67626392, 0.17675796, 0.85604541), (0.85604541, 0.17675796), 0.32306662
    found = anneal(Problem.qubo(Q + Q.T - 10 * np.eye(5)), keep=2)
    assert found.objectives == pytest.approx([-27.28826002] * 2)
    assert {"".join(map(str, state)) for state in found.states} == {"00111", "01011"}


@pytest.mark.parametrize("penalty", [2, 1e3, 1e9])
def test_small_costs_under_one_hot_penalties(penalty):
    costs = np.random.default_rng(0).random((30, 5))
    Q = penalty * np.kron(np.eye(30), np.ones((5, 5)) - 2 * np.eye(5)) + np.diag(costs.ravel())
    assert (anneal(Problem.qubo(Q), seed=0).state.reshape(30, 5) == (costs == costs.min(1)[:, None])).all()


def test_ties_that_a_weak_term_splits_do_not_set_the_temperature():
    edges = np.random.default_rng(0).random((300, 300)) < 0.02
    bisection = Problem.ising(np.triu(0.1 - edges, 1))
    best = anneal(bisection, schedule=np.linspace(2, 0.4, 1000), seed=0).objective
    assert all(anneal(bisection, sweeps=500, seed=seed).objective < 0.985 * best for seed in range(8))


def test_a_few_chosen_variables_among_many_are_not_taken_for_a_glass():
    independent_set = Problem.qubo(2 * np.triu(np.random.default_rng(0).random((400, 400)) < 0.3, 1) - np.eye(400))
    # Dropping a member costs 1, so at a temperature above that the set is lost.
    assert 0.3 < schedules.freezing_knots(independent_set).temperatures[0] < 1


def test_each_scale_of_weights_is_annealed():
    J = np.triu(np.random.default_rng(0).normal(size=(60, 60)), 1)
    alone = anneal(Problem.ising(J), sweeps=1000, seed=0).objective
    found = anneal(Problem.ising(scipy.sparse.block_diag([J * 1e7, J])), sweeps=2000, seed=0)
    for spins in found.state.reshape(2, 60):
        assert spins @ J @ spins == pytest.approx(alone)


@pytest.mark.parametrize(
    ("weights", "density", "n", "kernel"),
    [
        ([-1, 1], 0.02, 500, "planes"),
        ([-0.1, 0.2], 0.02, 500, "planes"),
        ([-3, 3], 1, 500, "signs"),
        ([-70, 31], 0.02, 500, "lanes"),
        ([0.3, np.pi], 1, 500, "rows"),
    ],
)
def test_the_kernel_is_chosen_from_the_weights(weights, density, n, kernel):
    rng = np.random.default_rng(0)
    J = np.triu(rng.choice(weights, (n, n)) * (rng.random((n, n)) < density), 1)
    assert anneal(Problem.ising(J), sweeps=1).kernel == kernel


def test_a_large_sparse_problem_gets_single_replicas():
    found = anneal(Problem.max_cut(scipy.sparse.eye_array(40_000, k=1)), sweeps=20, seed=0)
    assert found.kernel == "lists"
    assert found.objective > 36_000


def test_a_glass_is_never_taken_for_penalties():
    J = np.triu(np.random.default_rng(0).choice([-1, 1], (600, 600)), 1)
    problem, block = Problem.ising(J), Problem.ising(J)._kernel.replicas(1)
    for seed in range(40):
        block.seed(seed, 0)
        block.start()
        block.quench(schedules.FIRST_QUENCH)
        hot = schedules.find_knots(problem._couplings, block.spins_of(0), 1).temperatures[0]
        assert hot == pytest.approx(0.8 * 600**0.5, rel=0.15)


@pytest.mark.parametrize("options", [{}, {"keep": 4, "rule": "heat_bath", "order": "random"}])
@pytest.mark.parametrize("layout", [*LAYOUTS, "floats"])
def test_a_seed_fixes_the_result_on_any_threads_and_instruction_set(layout, options):
    before, results = isa.current(), []
    try:
        for name in isa.usable():
            isa.select(name)
            if layout == "floats":
                problem, kernel = glass(1500), None
            else:
                J, h = weights_for(layout, 150)
                problem, kernel = Problem.ising(J, h=h), LAYOUTS[layout][0]
            for threads in 1, 3:
                found = anneal(problem, sweeps=12, seed=5, kernel=kernel, threads=threads, **options)
                results.append(np.array(found.states).tolist())
    finally:
        isa.select(before)
    assert all(result == results[0] for result in results)


def test_threads_do_not_change_where_a_target_is_met():
    problem = glass(2000)
    target = anneal(problem, sweeps=100, seed=0).objective
    found = [anneal(problem, sweeps=300, replicas=100, target=target, seed=1, threads=n) for n in (1, 2, 5)]
    assert len({(each.objective, each.sweeps, each.stopped_by) for each in found}) == 1
    assert found[0].stopped_by == "target"
    assert found[0].objective <= target
    assert (anneal(problem, sweeps=20, seed=1).state != anneal(problem, sweeps=20, seed=2).state).any()


@pytest.mark.parametrize("kernel", ["planes", "signs", "lanes", "rows", "lists"])
def test_the_best_distinct_states(kernel):
    J, h = weights_for("signs", 9)
    found = anneal(Problem.ising(J, h=h), keep=12, sweeps=1000, seed=0, kernel=kernel)
    assert found.objectives.tolist() == sorted(energies(J, h, all_spins(9)))[:12]
    assert energies(J, h, np.unique(found.states, axis=0)).sum() == found.objectives.sum()


def test_a_cut_and_its_mirror_image_are_one_state():
    assert sorted(anneal(Problem.max_cut(1 - np.eye(3)), keep=50, seed=0).objectives) in ([2] * 3, [0, 2, 2, 2])


def test_a_warm_start_is_never_lost():
    problem = glass(800)
    good = anneal(problem, sweeps=2000, seed=0)
    assert anneal(problem, sweeps=10, seed=1).objective > good.objective
    for options in {}, {"hot": 100}:
        assert anneal(problem, sweeps=10, seed=1, initial=good.state, **options).objective <= good.objective


@pytest.mark.parametrize("schedule", ["auto", "geometric", "kirkpatrick", "logarithmic", np.linspace(3, 0, 300)])
@pytest.mark.parametrize("rule", ["metropolis", "heat_bath"])
def test_every_schedule_anneals(schedule, rule):
    problem = glass(300)
    quenched = anneal(problem, schedule=[0] * 20, seed=0).objective
    best = anneal(problem, sweeps=1000, seed=0).objective
    assert anneal(problem, schedule=schedule, rule=rule, seed=0).objective < quenched + 0.7 * (best - quenched)


def test_the_curves_follow_their_formulas():
    at, k = np.linspace(0, 1, 6), np.arange(1, 7)
    assert schedules.geometric(32, 1)(at, 6) == pytest.approx(64 / 2**k)
    assert schedules.logarithmic(1 / np.log(2))(at, 6) == pytest.approx(1 / np.log(1 + k))
    assert schedules.given(np.array([3.0, 2, 1]))(at, 6).tolist() == [3, 3, 2, 2, 1, 1]


def test_kirkpatricks_rule_stops_three_stages_after_freezing():
    problem = Problem.ising(np.zeros((50, 50)), h=np.ones(50))
    found = anneal(problem, schedule="kirkpatrick", hot=0.1, cold=1e-30, replicas=1, seed=0)
    assert found.sweeps - anneal(problem, sweeps=1, replicas=1).sweeps + 1 == 300
    # Where nearly every flip passes, a stage takes little more than ten sweeps.
    found = anneal(problem, schedule="kirkpatrick", hot=1e6, cold=0.9e3, cooling=0.1, replicas=1, seed=0)
    assert 40 < found.sweeps < 60


def test_annealing_beats_greedy_descent():
    rng, rates = np.random.default_rng(0), []
    for _ in range(20):
        J = np.triu(rng.normal(size=(16, 16)), 1)
        ground = energies(J, np.zeros(16), all_spins(16)[: 2**15].astype(float)).min()
        kernel = Problem.ising(J)._kernel
        for temperatures in np.repeat(8 * 0.9 ** np.arange(40), 10), np.zeros(30):
            states = rng.choice(np.int8([-1, 1]), (32, 16))
            run_chains(kernel.replicas, kernel.width, states, temperatures / kernel.unit, 0)
            rates.append(np.mean(energies(J, np.zeros(16), states) < ground + 1e-9))
    assert np.mean(rates[::2]) - np.mean(rates[1::2]) > 0.2


@pytest.mark.parametrize(
    "options", [{}, {"sweeps": 10**12}, {"target": -1e9}, {"schedule": "kirkpatrick", "cooling": 0.99999}]
)
def test_a_time_limit_ends_the_search(options):
    calls = []
    found = anneal(glass(500), time_limit=0.1, threads=2, progress=lambda *call: calls.append(call), **options)
    assert found.stopped_by == "time_limit"
    assert all(0 <= done <= total for done, total in calls)
    assert calls


def test_ctrl_c_returns_the_best_so_far_and_ends_the_threads():
    problem, calls, n_threads = glass(2000), [], threading.active_count()

    def interrupt(done, total):
        calls.append(threading.current_thread())
        if len(calls) == 4:
            raise KeyboardInterrupt

    found = anneal(problem, time_limit=1000, threads=2, progress=interrupt)
    assert found.stopped_by == "interrupt"
    assert found.objective == problem.objective(found.state) < -1000
    assert set(calls) == {threading.current_thread()}
    with pytest.raises(ZeroDivisionError):
        anneal(problem, time_limit=1000, threads=2, progress=lambda done, total: 1 / 0)
    assert threading.active_count() == n_threads


def test_the_trace_falls_to_the_result_and_plots():
    found = anneal(glass(500), sweeps=300, seed=0)
    seconds, objectives = found.trace
    assert (np.diff(seconds) >= 0).all()
    assert (np.diff(objectives) <= 0).all()
    assert objectives[0] > objectives[-1] == found.objective
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert (found.plot(axes).lines[0].get_ydata() == objectives).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time_limit": 0}, "above zero"),
        ({"time_limit": np.nan}, "finite"),
        ({"target": "1"}, "number"),
        ({"sweeps": 1.5}, "integer"),
        ({"seed": -1}, "at least 0"),
        ({"keep": 10**6}, "at most 10,000"),
        ({"schedule": "linear"}, "one of"),
        ({"schedule": [1, np.nan]}, "zero or more"),
        ({"schedule": [1], "hot": 2}, "no use"),
        ({"schedule": "kirkpatrick", "sweeps": 5}, "its own length"),
        ({"hot": 1, "cold": 2}, "below cold"),
        ({"cooling": 1}, "between"),
        ({"rule": "gibbs"}, "one of"),
        ({"kernel": "planes"}, "needs small whole"),
        ({"kernel": "signs"}, "one magnitude"),
        ({"initial": [1]}, "20 values"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        anneal(glass(20), **options)


def test_a_target_that_the_last_descent_meets_is_reported():
    problem, options = glass(3000), {"time_limit": 1e-9, "seed": 0, "threads": 1}
    reached = anneal(problem, **options).objective
    assert anneal(problem, target=reached, **options).stopped_by == "target"
    assert anneal(problem, target=2 * reached, **options).stopped_by == "time_limit"
    assert [anneal(Problem.qubo({}), target=target).stopped_by for target in (0, -1)] == ["target", "sweeps"]


def test_rounded_weights_never_hide_the_state_that_met_the_target():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        J = np.triu(rng.integers(-3, 4, (10, 10)) + 1e-9 * rng.normal(size=(10, 10)), 1)
        target = energies(J, np.zeros(10), all_spins(10)).min() + 1e-12
        found = anneal(Problem.ising(J), target=target, sweeps=20, seed=seed)
        assert (found.stopped_by == "target") == (found.objective <= target)


def test_couplings_that_vanish_beside_the_fields():
    problem = Problem.ising({(0, 1): 1e-300}, h=[1e90, -1e90])
    assert anneal(problem, seed=0).state == {0: -1, 1: 1}


def test_the_time_limit_leaves_room_to_evaluate_the_kept_states(monkeypatch):
    problem, totals = glass(100), []
    clock, evaluate = [0.0], problem._evaluate

    def slowly(spins):
        clock[0] += 1
        return evaluate(spins)

    def note(done, total):
        totals.append(total)
        raise KeyboardInterrupt

    monkeypatch.setattr("bitvec.optimize.annealer.perf_counter", lambda: clock[0])
    monkeypatch.setattr("bitvec.optimize.search.perf_counter", lambda: clock.append(0) or clock[0] + len(clock) * 1e-6)
    monkeypatch.setattr(problem, "_evaluate", slowly)
    anneal(problem, time_limit=100, keep=30, threads=1, progress=note)
    assert totals == [pytest.approx(70_000, abs=10)]
