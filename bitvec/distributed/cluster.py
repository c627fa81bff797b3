"""All that is asked of Dask's client: running tasks, and dealing shards out to workers."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain, cycle
from typing import Any
from uuid import uuid4

from bitvec.engine.checks import import_extra
from bitvec.engine.threads import Progress

PATIENCE_SECONDS = 2


def new_key(name: str) -> str:
    return f"bitvec_{name}-{uuid4().hex}"


def gathered(futures: list[Any], progress: Progress | None, result: Callable[[Any], Any] | None = None) -> list[Any]:
    results = []
    for future in futures:
        results.append(future.result() if result is None else result(future))
        if progress is not None:
            progress(len(results), len(futures))
    return results


class Cluster:
    def __init__(self, client: Any) -> None:
        self.distributed = import_extra("distributed", "dask")
        if client is not None and not isinstance(client, self.distributed.Client):
            raise TypeError(f"client must be a distributed.Client, not a {type(client).__name__}")
        self.client = client or self.distributed.get_client()

    def worker_threads(self) -> dict[str, int]:
        if self.client.status == "closed":
            raise RuntimeError("the Dask client is closed, and its shards are gone: build or load them on a new one")
        threads: dict[str, int] = self.client.nthreads()
        return threads

    def worker_bytes(self) -> int:
        """The lowest memory limit among the workers that the scheduler lists, or 0 if one has none."""
        return min((info["memory_limit"] or 0 for info in self.client.scheduler_info()["workers"].values()), default=0)

    def submit(self, name: str, task: Callable[..., Any], *futures: Any, priority: int = 1) -> Any:
        """Data goes inside `task`, where Dask neither hashes it nor searches it for keys.

        Most tasks are short and others wait for them, so by default they go ahead of the searches.
        """
        return self.client.submit(task, *futures, key=new_key(name), priority=priority)

    def deal(
        self, calls: Iterable[tuple[Any, ...]], n_calls: int, describe: Callable[[Any], Any], progress: Progress | None
    ) -> tuple[list[list[Any]], list[Any]]:
        """Run each (function, *arguments) on the next worker, and on several if there are workers to spare.

        Returns the futures as [call][copy], and what `describe` says of each call's result.
        Left to itself, Dask may put two shards on one worker and none on another. But a task that names a worker,
        even loosely, waits for ever if the cluster is once without any, so the names are withdrawn afterwards.
        """
        workers = list(self.worker_threads())
        places = cycle([{"workers": [worker], "allow_other_workers": True} for worker in workers] or [{}])
        n_copies = max(1, len(workers) // max(1, n_calls))
        # The priority puts a shard ahead of reading more partitions, which would pile up.
        copies = [
            [self.client.submit(*call, key=new_key("shard"), priority=1, **next(places)) for _ in range(n_copies)]
            for call in calls
        ]
        futures = list(chain.from_iterable(copies))

        def check_workers() -> None:
            if workers and self.worker_threads().keys().isdisjoint(workers):
                raise RuntimeError("every worker was lost while the shards were being made")

        def result(future: Any) -> Any:
            while not future.done():
                with suppress(self.distributed.TimeoutError):
                    self.distributed.wait(future, PATIENCE_SECONDS)
                if not future.done():
                    check_workers()
            return future.result()

        descriptions = gathered([self.submit("describe", describe, future) for future in futures], progress, result)
        self.client.sync(self.client.scheduler.set_restrictions, worker={future.key: [] for future in futures})
        check_workers()
        return copies, descriptions[::n_copies]
