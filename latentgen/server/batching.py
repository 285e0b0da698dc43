"""Dynamic batching of the posts of concurrent requests."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from dataclasses import dataclass

from latentgen.candidate import Candidate
from latentgen.corpus.bags import Bag
from latentgen.nn.hardware import worker_pool
from latentgen.responder import Plan, Responder
from latentgen.server.errors import ApiError

MOST_WAITING_BATCHES = 64
_BATCH_WAIT = 0.002  # seconds without a new post, after which a partial batch is run
_MOST_BATCH_WAITS = 10


@dataclass(frozen=True, eq=False)
class _Job:
    bag: Bag
    seed: int
    plan: Plan
    answer: "asyncio.Future[list[Candidate]]"


class Batcher:
    """Batches the oldest waiting post with those that share its plan. Only the event loop touches the queue."""

    def __init__(self, responder: Responder) -> None:
        self.responder = responder
        self._waiting: list[_Job] = []
        self._arrived = asyncio.Event()
        self._gathering = asyncio.Lock()

    @property
    def waiting(self) -> int:
        return sum(not job.answer.done() for job in self._waiting)

    async def answer(self, bags: Sequence[Bag], plan: Plan, seed: int = 0) -> list[list[Candidate]]:
        """Queue the posts and wait for their candidates. If this is cancelled, those not yet started are dropped."""
        self._waiting = [job for job in self._waiting if not job.answer.done()]
        if sum(1 / job.plan.posts_at_once for job in self._waiting) >= MOST_WAITING_BATCHES:
            raise ApiError(503, "The server is overloaded: its queue is full. Try again shortly.")
        jobs = [_Job(bag, seed, plan, asyncio.get_running_loop().create_future()) for bag in bags]
        self._waiting += jobs
        self._arrived.set()
        try:
            return await asyncio.gather(*(job.answer for job in jobs))
        finally:
            for job in jobs:
                job.answer.cancel()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        workers = self.responder.model.workers
        with worker_pool(workers) as pool:
            tasks = [asyncio.create_task(self._work(pool)) for _ in range(workers)]
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)

    async def _work(self, pool: ThreadPoolExecutor) -> None:
        while True:
            jobs = await self._next_batch()
            results = await asyncio.get_running_loop().run_in_executor(pool, self._answer, jobs)
            for job, result in zip(jobs, results, strict=True):
                if job.answer.done():
                    continue
                if isinstance(result, Exception):
                    job.answer.set_exception(result)
                else:
                    job.answer.set_result(result)

    async def _next_batch(self) -> list[_Job]:
        async with self._gathering:
            while not self.waiting:
                self._arrived.clear()
                await self._arrived.wait()
            # The clients of a finished batch come back one by one, so wait briefly for the batch to fill.
            for _ in range(_MOST_BATCH_WAITS):
                if not self._waiting or len(self._waiting) >= self._waiting[0].plan.posts_at_once:
                    break
                self._arrived.clear()
                await asyncio.sleep(_BATCH_WAIT)
                if not self._arrived.is_set():
                    break
            live = [job for job in self._waiting if not job.answer.done()]
            batch = [job for job in live if job.plan == live[0].plan][: live[0].plan.posts_at_once] if live else []
            taken = set(batch)
            self._waiting = [job for job in live if job not in taken]
            return batch

    def _answer(self, jobs: Sequence[_Job]) -> Sequence[list[Candidate] | Exception]:
        if not jobs:
            return []
        try:
            return self.responder.answer([self.responder.prompt(job.bag, job.seed) for job in jobs], jobs[0].plan)
        except Exception as error:
            if len(jobs) == 1:
                return [error]
        # One by one, so that a post that fails does so alone.
        return [result for job in jobs for result in self._answer([job])]
