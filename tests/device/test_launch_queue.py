"""The launch queue gives a driver every launch, once and in order, however it groups them."""

import ctypes
import gc
import os
import random
import shutil
import signal
import struct
import subprocess
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from schemecu.device import current
from schemecu.device.launch_queue import open_launch_queue
from schemecu.scheme.calls import call
from schemecu.scheme.toplevel import TopLevel
from schemecu.toolchain.shipped import CUDA_KERNELS

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="one processor queues nothing")

ONE = (1, 1, 1)
MOST_GRAPHS = 256


class Refused(Exception):
    pass


class Rig:
    """A queue over `fake_driver.c`. `sent` has what the driver's journal must come to."""

    def __init__(self, library):
        self.driver = ctypes.CDLL(library)
        self.queue = open_launch_queue(self.driver, 1, Refused)
        self.kernels = {handle: self.queue.kernel(handle, None, True) for handle in range(1, 41)}
        self.sent = []

    def variable(self, name):
        return ctypes.c_longlong.in_dll(self.driver, name)

    def launch(self, handle, blocks=1, stream=1, size=8):
        number = len(self.sent)
        self.kernels[handle]((blocks, 1, 1), ONE, bytes(size - 8) + struct.pack("Q", number), 0, stream)
        self.sent.append((handle, blocks, number, stream))

    def burst(self, handles, until, stream=1, most=200_000):
        """Whether a launch is queued depends on timing, so this goes on until enough were."""
        while not until():
            assert len(self.sent) < most
            for turn in range(100):
                for handle in handles:
                    self.launch(handle, 1 + turn % 7, stream)
            # On a busy machine, this lets the submitter have a processor.
            time.sleep(1e-5)

    def leave_some_queued(self):
        """The GPU stalls for a moment, with launches that the driver has not been given."""
        self.burst([1], until=self.in_graphs)
        stalled = self.variable("is_stalled")
        stalled.value = True
        threading.Timer(0.2, setattr, [stalled, "value", False]).start()
        while stalled.value and len(self.sent) - self.variable("launches").value < 200:
            self.launch(1)
        return len(self.sent)

    def journal(self):
        count = self.variable("launches").value
        return list(struct.iter_unpack("4Q", (ctypes.c_char * (32 * count)).in_dll(self.driver, "journal")))

    def in_graphs(self):
        return self.queue.graph_counts()[1]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    library = tmp_path_factory.mktemp("driver") / "driver.so"
    source = Path(__file__).with_name("fake_driver.c")
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", f"-I{CUDA_KERNELS}", source, "-o", library], check=True)
    return library


@pytest.fixture
def rig(built, tmp_path):
    return Rig(shutil.copy(built, tmp_path))


def test_a_repeated_sequence_goes_out_in_graphs_with_new_arguments(rig):
    rig.burst([1, 2, 3], until=lambda: rig.in_graphs() > 1000)
    assert rig.journal() == rig.sent
    assert rig.queue.graph_counts()[0] <= 3 * 10


def test_the_turns_of_a_loop_that_waits_go_out_as_graphs(rig):
    def turns():
        for _ in range(100):
            rig.launch(1)
            rig.launch(2)
            rig.launch(3)
            rig.queue.wait(1)
            assert rig.variable("launches").value == len(rig.sent)
        time.sleep(1e-5)

    while rig.in_graphs() < 300:
        assert len(rig.sent) < 200_000
        turns()
    assert rig.journal() == rig.sent


def test_a_lone_launch_is_made_before_its_call_returns(rig):
    for _ in range(10):
        rig.launch(1)
        assert rig.journal() == rig.sent
        time.sleep(1e-3)


def test_queued_launches_go_out_while_the_host_sleeps(rig):
    rig.burst([1], until=rig.in_graphs)
    for _ in range(1001):
        rig.launch(1)
    deadline = time.monotonic() + 30
    while rig.variable("launches").value < len(rig.sent) and time.monotonic() < deadline:
        time.sleep(1e-3)
    assert rig.journal() == rig.sent


def test_random_launches_keep_their_order_across_streams_sizes_and_flushes(rig):
    chance, stream = random.Random(1), 1
    for _ in range(400):
        handles = chance.choices(range(1, 5), k=chance.randint(1, 4))
        for handle in handles * chance.randint(1, 60):
            rig.launch(handle, chance.randint(1, 9), stream, 4096 if chance.random() < 0.002 else 16)
        if chance.random() < 0.2:
            stream = chance.randint(1, 3)
        elif chance.random() < 0.2:
            rig.queue.wait(stream)
            assert rig.variable("launches").value == len(rig.sent)
    rig.queue.flush()
    assert rig.journal() == rig.sent


def test_graphs_are_bounded_and_can_be_discarded(rig):
    rig.burst([1], until=rig.in_graphs)
    for first in range(1, 41):
        for second in range(1, 21):
            for handle in [first, second] * 100:
                rig.launch(handle)
    rig.queue.flush()
    assert rig.journal() == rig.sent
    # The driver counts a graph and its executable.
    assert 0 < rig.variable("live_graphs").value <= 2 * MOST_GRAPHS
    rig.queue.discard_graphs()
    assert rig.variable("live_graphs").value == 0


def test_a_sequence_that_never_repeats_spends_little_on_graphs(rig):
    for handle in random.Random(2).choices(range(1, 41), k=20_000):
        rig.launch(handle)
    assert rig.queue.graph_counts()[0] < 700
    assert rig.journal() == rig.sent


def test_launches_go_one_by_one_if_the_driver_makes_no_graph(rig):
    rig.variable("refuses_graphs").value = True
    rig.burst([1, 2], until=lambda: len(rig.sent) > 5000)
    assert rig.in_graphs() == 0 == rig.variable("live_graphs").value
    assert rig.journal() == rig.sent


def test_launches_go_one_by_one_if_the_driver_has_no_room_to_launch_a_graph(rig):
    rig.variable("refuses_graph_launches").value = True
    rig.burst([1, 2], until=lambda: rig.queue.graph_counts()[0] > 3)
    assert rig.in_graphs() == 0 == rig.variable("live_graphs").value
    assert rig.journal() == rig.sent


def test_streams_share_no_graph(rig):
    rig.burst([1], until=lambda: rig.in_graphs() > 1000, stream=1)
    rig.burst([1], until=lambda: rig.in_graphs() > 3000, stream=2)
    assert rig.variable("waits_across_streams").value == 0


def test_a_first_launch_that_is_refused_is_an_error_of_its_own_call(rig):
    rig.variable("refused_blocks").value = 99
    rig.burst([1], until=rig.in_graphs)
    for _ in range(100):
        rig.launch(1)
    with pytest.raises(Refused):
        rig.launch(2, blocks=99)
    rig.launch(2)
    assert rig.queue.refusal() == 0
    assert rig.journal() == rig.sent


def test_nothing_follows_a_queued_launch_that_is_refused(rig):
    rig.variable("refused_blocks").value = 99
    for _ in range(1000):
        # On a busy machine, nothing is queued until the submitter has had a processor.
        time.sleep(1e-5)
        with pytest.raises(Refused):
            for blocks in [*[1] * 200, 99, *[1] * 200]:
                rig.launch(1, blocks)
            rig.queue.flush()
        if rig.queue.refusal():
            break
    with pytest.raises(Refused):
        rig.launch(1)
    assert rig.journal() == rig.sent[: [blocks for _, blocks, _, _ in rig.sent].index(99)]


def test_c_code_comes_after_queued_launches(rig, monkeypatch):
    top = TopLevel()
    given = top.evaluate('(c-lambda (size_t) long "___return(*(volatile long *) ___arg1);")', "<test>")
    missed_after = top.evaluate(
        """(c-lambda (size_t (function () long)) long
             "long sent = ___arg2(); ___return(sent - *(volatile long *) ___arg1);")""",
        "<test>",
    )
    count = ctypes.addressof(rig.variable("launches"))
    assert call(given, count) == 0 == call(missed_after, count, lambda: 0)
    runtime = SimpleNamespace(lost=None, recording=None, device=SimpleNamespace(flush=rig.queue.end_burst))
    monkeypatch.setattr(current, "opened", runtime)
    assert rig.leave_some_queued() == call(given, count)
    assert call(missed_after, count, rig.leave_some_queued) == 0


def test_ctrl_c_ends_a_wait_for_the_queue_and_loses_no_launch(rig):
    rig.burst([1], until=rig.in_graphs)
    stalled = rig.variable("is_stalled")
    stalled.value = True
    # Hypothesis leaves a callback with the collector, which would swallow the interrupt.
    gc.disable()
    threading.Timer(0.05, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            while len(rig.sent) < 250_000:
                rig.launch(1)
    finally:
        gc.enable()
        stalled.value = False
    rig.queue.flush()
    assert rig.journal()[: len(rig.sent)] == rig.sent
