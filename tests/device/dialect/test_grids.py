"""Geometry, shared memory, and what blocks may expect of each other."""

import math

import numpy as np
import pytest


@pytest.fixture(scope="module")
def kernels(load_file):
    return load_file("grids.cu")


@pytest.mark.parametrize("barrier", [0, 1])
@pytest.mark.parametrize(
    ("grid", "block"), [((1,), (1,)), ((3, 4, 5), (7, 3, 2)), ((2,), (1024,)), ((999, 7), (1, 1, 3))]
)
def test_every_thread_runs_once(kernels, grid, block, barrier):
    visits = np.zeros(math.prod(grid) * math.prod(block), np.int32)
    kernels.visit(grid, block, visits, barrier)
    assert (visits == 1).all()


def test_warps_follow_rank_and_the_last_may_be_partial(kernels):
    lanes = np.zeros(42, np.int32)
    kernels.count_lanes(1, (7, 3, 2), lanes)
    assert lanes.tolist() == [32] * 32 + [10] * 10


@pytest.mark.parametrize("count", [5, 12000])
def test_dynamic_shared_arrays_are_one_buffer(kernels, count):
    values = np.arange(9 * count, dtype=np.int32).reshape(9, count)
    wanted = values[:, ::-1].copy()
    kernels.reverse(9, 64, values, count, shared_bytes=4 * count)
    assert (values == wanted).all()


def test_atomics_lose_nothing(kernels):
    integers, single, wide = np.zeros(2, np.int32), np.zeros(1, np.float32), np.zeros(1)
    kernels.contend(1000, 200, integers, single, wide)
    assert (*integers, *single, *wide) == (200000, 199999, 200000, 100000)


def test_a_block_may_wait_for_the_one_before(kernels):
    totals = np.zeros(200, np.int32)
    kernels.chain(200, 32, totals)
    assert totals.tolist() == list(range(1, 201))


def test_vector_loads_and_stores(kernels):
    swapped = np.zeros(8, np.float32)
    kernels.swap_pairs(1, 2, np.arange(8, dtype=np.float32), swapped)
    assert swapped.tolist() == [1, 0, 3, 2, 5, 4, 7, 6]


def test_printf_is_out_after_a_wait(kernels, capfd):
    kernels.greet(1, 2, 5)
    assert sorted(capfd.readouterr().out.splitlines()) == [f"thread {i} has  1.25 and text" for i in (0, 1)]
