"""SessionPool with fake kernels, on an event loop whose clock the test advances."""

import asyncio

import pytest

from trimwidget.server.kernels import KernelError
from trimwidget.server.sessions import EVICTION_GRACE_SECONDS, SessionPool, VisitorLimitError

TIMEOUT = 600


class FakeKernels:
    def __init__(self):
        self.running_ids = set()
        self.error = None

    async def start_kernel(self, kernel_id):
        self.running_ids.add(kernel_id)

    async def stop_kernel(self, kernel_id):
        self.running_ids.discard(kernel_id)

    async def is_alive(self, kernel_id):
        return kernel_id in self.running_ids

    async def call_function(self, kernel_id, function_name, *buffers):
        if self.error:
            raise self.error
        return "model"


class ManualClockLoop(asyncio.SelectorEventLoop):
    now = 0.0

    def time(self):
        return self.now


async def advance_clock(seconds):
    for step in (0, seconds):
        asyncio.get_running_loop().now += step
        for _ in range(10):  # run the callbacks that are due, and those that they schedule
            await asyncio.sleep(0)


def run_with_pool(test):
    async def run_test():
        kernels = FakeKernels()
        pool = SessionPool(kernels, None, max_visitors=2, timeout=TIMEOUT)
        await test(pool, kernels)
        await pool.close()
        assert not kernels.running_ids

    return lambda: asyncio.run(run_test(), loop_factory=ManualClockLoop)


@run_with_pool
async def test_timeout_starts_at_the_last_disconnection(pool, kernels):
    session = await pool.create_session()
    for _ in range(2):
        pool.record_connection(session)
    pool.record_disconnection(session)
    await advance_clock(10 * TIMEOUT)
    pool.record_disconnection(session)
    await advance_clock(TIMEOUT - 1)
    pool.record_connection(session)
    pool.record_disconnection(session)
    await advance_clock(TIMEOUT - 1)
    assert session.id in kernels.running_ids
    await advance_clock(2)
    assert await pool.wait_for_session(session.id) is None
    assert session.id not in kernels.running_ids


@run_with_pool
async def test_preheated_kernel_gets_the_whole_timeout_when_assigned(pool, kernels):
    await advance_clock(10 * TIMEOUT)
    [preheated_id] = kernels.running_ids
    session = await pool.create_session()
    assert session.id == preheated_id
    await advance_clock(TIMEOUT - 1)
    assert session.id in kernels.running_ids
    await advance_clock(2)
    assert session.id not in kernels.running_ids
    assert len(kernels.running_ids) == 1  # the next preheated kernel


@run_with_pool
async def test_heartbeat_of_a_loading_page_restarts_the_timeout(pool, kernels):
    session = await pool.create_session()
    for _ in range(3):
        await advance_clock(TIMEOUT - 1)
        assert await pool.wait_for_session(session.id) is session


@run_with_pool
async def test_simultaneous_visitors_do_not_exceed_the_limit(pool, kernels):
    requests = [pool.create_session() for _ in range(5)]
    results = await asyncio.gather(*requests, return_exceptions=True)
    assert [isinstance(result, VisitorLimitError) for result in results] == [False] * 2 + [True] * 3
    await advance_clock(60)
    assert len(kernels.running_ids) == 3


@run_with_pool
async def test_only_an_unloaded_page_is_evicted_and_only_after_the_grace_period(pool, kernels):
    disconnected, unloaded = await pool.create_session(), await pool.create_session()
    await advance_clock(2 * EVICTION_GRACE_SECONDS)
    pool.record_unload(unloaded)
    await advance_clock(EVICTION_GRACE_SECONDS - 1)
    with pytest.raises(VisitorLimitError, match="max_visitors=2"):
        await pool.create_session()
    await advance_clock(2)
    newcomer = await pool.create_session()
    assert set(pool.sessions) == {disconnected.id, newcomer.id}


@run_with_pool
async def test_exited_kernels_are_not_served(pool, kernels):
    await advance_clock(1)
    kernels.running_ids.clear()
    session = await pool.create_session()
    assert await pool.wait_for_session(session.id) is session
    kernels.running_ids.clear()
    assert await pool.wait_for_session(session.id) is None
    assert not pool.sessions


@run_with_pool
async def test_failed_startup_raises_and_frees_the_session(pool, kernels):
    kernels.error = KernelError("MemoryError")
    session = await pool.create_session()
    with pytest.raises(KernelError):
        await pool.wait_for_session(session.id)
    assert not pool.sessions
