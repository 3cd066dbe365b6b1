"""Archive, convert and analyse performance traces.

Every function releases the GIL and stops on Ctrl-C. Failures are `TraceError` or `OSError`, and name
the file and cause. Repairs and what a conversion leaves out are `TraceWarning`s; lost input is a
`DamageWarning`.
"""

from __future__ import annotations

import json
import os
import socket
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

from . import _native
from ._native import TraceError

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "DamageWarning",
    "Events",
    "Filters",
    "TraceError",
    "TraceWarning",
    "convert",
    "pack",
    "read",
    "stats",
    "trace_handler",
    "unpack",
]

_Path = str | os.PathLike[str]
_T = TypeVar("_T")


class TraceWarning(UserWarning):
    """Something was repaired or left out."""


class DamageWarning(TraceWarning):
    """Part of the input was damaged and is lost."""


class Filters(TypedDict, total=False):
    """The filters of `tracereel cut`. `start` and `end` are its `--from` and `--to`."""

    step: int | str
    step_name: str
    start: str
    end: str
    type: str | Iterable[str]
    drop_type: str | Iterable[str]
    name: str
    device: int | Iterable[int]
    rank: int | Iterable[int]


def _several(value: _T | Iterable[_T]) -> list[_T]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _filters(given: Filters) -> dict[str, object]:
    for unknown in given.keys() - Filters.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {unknown!r}")
    lists = {f"{key}s": _several(given.get(key, ())) for key in ("type", "drop_type", "device", "rank")}
    texts = {key: given.get(key) for key in ("step", "step_name", "start", "end", "name")}
    return lists | {key: None if value is None else str(value) for key, value in texts.items()}


def _settings(strict: bool, threads: int | None, overwrite: bool = False) -> dict[str, object]:
    return {"overwrite": overwrite, "strict": strict, "threads": threads}


def _warn(notes: Iterable[tuple[str, bool]]) -> None:
    for text, is_damage in notes:
        warnings.warn(text, DamageWarning if is_damage else TraceWarning, stacklevel=3)


class Events:
    """The rows of a trace, for anything that reads Arrow streams. They can be read more than once."""

    def __init__(self, stream: _native.Stream, reopen: Callable[[], _native.Stream]) -> None:
        self._stream = stream
        self._reopen = reopen

    def __arrow_c_schema__(self) -> object:
        return _native.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream.take() or self._reopen().take()

    def to_pandas(self) -> Any:
        """All rows as a pandas DataFrame. Needs pandas and pyarrow."""
        import pandas  # type: ignore[import-untyped, import-not-found, unused-ignore]
        import pyarrow

        # Floats could not hold a column of nanoseconds that has gaps.
        return pyarrow.table(self).to_pandas(types_mapper={pyarrow.int64(): pandas.Int64Dtype()}.get)


def read(
    path: _Path, *, strict: bool = False, threads: int | None = None, **filters: Unpack[Filters]
) -> Events:
    """Streams any trace as Arrow, with one row for each event."""
    arguments = os.path.abspath(path), _filters(filters), _settings(strict, threads)
    stream, notes = _native.read(*arguments)
    _warn(notes)
    return Events(stream, lambda: _native.read(*arguments)[0])


def pack(
    path: _Path,
    output: _Path | None = None,
    *,
    remove: bool = False,
    overwrite: bool = False,
    strict: bool = False,
    threads: int | None = None,
) -> list[Path]:
    """Packs a trace, or those in a folder, and returns the captures.

    With `remove`, each finished trace is deleted once its capture is on disk and has been found to unpack
    to it. A folder's other files are named in warnings.
    """
    captures, notes = _native.pack(path, output, remove, _settings(strict, threads, overwrite))
    _warn(notes)
    return captures


def unpack(
    path: _Path, output: _Path | None = None, *, overwrite: bool = False, threads: int | None = None
) -> list[Path]:
    """Gives back the original of a capture, or of those in a folder, and returns the files."""
    originals, notes = _native.unpack(path, output, _settings(False, threads, overwrite))
    _warn(notes)
    return originals


def convert(
    path: _Path,
    output: _Path,
    *,
    to: str | None = None,
    overwrite: bool = False,
    strict: bool = False,
    threads: int | None = None,
) -> Path:
    """Converts any trace to the format `to`, or the one that the output's name asks for."""
    _warn(_native.convert(path, output, to, _settings(strict, threads, overwrite)))
    return Path(output)


def stats(
    paths: _Path | Iterable[_Path],
    *,
    by: str = "name",
    kernels: bool = False,
    strict: bool = False,
    threads: int | None = None,
    **filters: Unpack[Filters],
) -> dict[str, Any]:
    """Where the time went, as `tracereel stats --json` reports it."""
    traces = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    report, notes = _native.stats(traces, by, kernels, _filters(filters), _settings(strict, threads))
    _warn(notes)
    parsed: dict[str, Any] = json.loads(report)
    return parsed


def trace_handler(folder: _Path, *, threads: int | None = 2) -> Callable[[Any], None]:
    """A function for `torch.profiler.profile(on_trace_ready=...)` that leaves one capture per rank and cycle.

    If packing fails, it warns, the JSON stays, and training goes on.
    """

    def handle(profile: Any) -> None:
        from torch import distributed

        is_distributed = distributed.is_available() and distributed.is_initialized()
        worker = (
            f"rank-{distributed.get_rank()}" if is_distributed else f"{socket.gethostname()}-{os.getpid()}"
        )
        trace = Path(folder, f"{worker}.{time.time_ns()}.pt.trace.json")
        trace.parent.mkdir(parents=True, exist_ok=True)
        profile.export_chrome_trace(str(trace))
        try:
            pack(trace, remove=True, threads=threads)
        except (TraceError, OSError) as error:
            warnings.warn(f"the trace stays as JSON: {error}", TraceWarning, stacklevel=2)

    return handle
