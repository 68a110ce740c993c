"""Running jobs on the workers of a dask scheduler."""

import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from threadpoolctl import threadpool_limits

import fst
from fst.errors import InputError
from fst.scanning.pool import Job, Result, with_progress
from fst.scanning.record import Record

_BATCHES_PER_THREAD = 16
_LARGEST_BATCH = 50
_CONNECT_SECONDS = 10


def map_on_cluster(
    function: Callable[[Job], Result], jobs: Sequence[Job], address: Any, progress: str | None, record: Record
) -> Iterator[tuple[Job, Result]]:
    """As `map_threaded`. Workers get the function once each, and open the input files themselves.

    `address` may also be one of dask's cluster objects, which brings its TLS settings.
    """
    try:
        import distributed
    except ImportError:
        raise InputError('--scheduler needs dask: install fst with pip install ".[cluster]"') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(f"no dask scheduler answers at {address}") from None
    with client:
        if not (threads := sum(client.nthreads().values())):
            record.warn(f"The scheduler at {address} has no worker yet; waiting for one.")
        size = min(len(jobs) // (_BATCHES_PER_THREAD * max(threads, 1)) + 1, _LARGEST_BATCH)
        count = -(-len(jobs) // size)
        with warnings.catch_warnings():
            # As a task, not as scattered data: the scheduler can then make it again after workers die.
            warnings.filterwarnings("ignore", "Sending large graph")
            loaded = client.submit(_load, fst.__version__, pickle.dumps(function), pure=False)
        batches = {
            client.submit(_run, loaded, pickle.dumps(jobs[k::count]), pure=False, priority=-k): jobs[k::count]
            for k in range(count)
        }
        try:
            finishing = distributed.as_completed(batches, loop=client.loop, with_results=True)
            for future, results in with_progress(finishing, progress, count):
                yield from zip(batches.pop(future), results, strict=True)
                future.release()
        except (distributed.KilledWorker, distributed.CancelledError, ImportError) as error:
            raise OSError(f"the cluster could not finish the run: {error}") from None


def _load(version: str, function: bytes) -> Any:
    if version != fst.__version__:
        raise InputError(f"a worker has fst {fst.__version__}, and this is {version}")
    return _Loaded(function)


class _Loaded:
    """Travels between workers as the bytes that it came in."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled, self.function = pickled, pickle.loads(pickled)
        threadpool_limits(1, "blas")

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return _Loaded, (self._pickled,)


def _run(loaded: _Loaded, jobs: bytes) -> list[Any]:
    return [loaded.function(job) for job in pickle.loads(jobs)]
