"""Time and memory on traces that are large in one odd way, at two sizes: awkward.py BINARY [SHAPE...].

The second size is ten times the first, so a time that grows much more than tenfold is a fault.
"""

import multiprocessing
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from harness import measure

Shape = Callable[[int], Iterable[bytes]]

COMMANDS = {
    "pack": "pack -f IN -o CAPTURE",
    "unpack": "unpack CAPTURE -o -",
    "info": "info IN",
    "stats": "stats IN --by stream",
    "cut": "cut IN --from 0 -o - --format reel",
    "merge": "merge IN -o - --format reel",
    "pftrace": "convert IN - --to pftrace",
    "json": "convert IN - --to json",
    "parquet": "convert IN - --to parquet",
    "replay": "replay IN",
}


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def message(field: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return varint(field << 3 | 2) + varint(len(body)) + body


def packet(*fields: bytes) -> bytes:
    return message(1, number(10, 1), *fields)


def sharing(fields: Callable[[int], bytes]) -> Shape:
    """Perfetto instants with these fields, where name 1 and string 1 are 256 KiB long."""

    def packets(scale: int) -> Iterator[bytes]:
        entry = number(1, 1) + message(2, b"x" * (256 << 10))
        yield packet(number(13, 1), message(12, message(2, entry), message(29, entry)))
        for index in range(2_000 * scale):
            yield packet(number(8, index), message(11, number(9, 3), number(11, 1), fields(index)))

    return packets


def namesake_counters(scale: int) -> Iterator[bytes]:
    for uuid in range(1, 30_000 * scale):
        yield packet(message(60, number(1, uuid), message(2, b"mem"), message(8)))
        yield packet(number(8, uuid), message(11, number(9, 4), number(11, uuid), number(30, 1)))


def many_clocks(scale: int) -> Iterator[bytes]:
    for clock in range(1_000, 1_000 + 10_000 * scale):
        yield packet(message(6, *(message(1, number(1, each), number(2, clock)) for each in (3, clock))))
        yield packet(number(8, clock), number(58, 3), message(11, number(9, 3), message(23, b"op")))


def lines(count: int, members: Callable[[int], str]) -> Shape:
    """JSON spans, one to a line, with these further members."""
    return lambda scale: (
        f'{{"ph":"X","ts":{10 * index},"dur":8,{members(index)}}}\n'.encode()
        for index in range(count * scale)
    )


def numbers(keys: Iterable[int], index: int) -> str:
    return ",".join(f'"n{key}":{index * key % 1000}' for key in keys)


def kernel(device: int, stream: int) -> str:
    return f'"name":"k","cat":"kernel","pid":{device},"tid":{stream},"args":{{"device":{device}}}'


def many_properties(scale: int) -> Iterator[bytes]:
    yield b'{"traceEvents":[{"ph":"X","name":"a","ts":1,"dur":1}]'
    yield from (b',"key %d":%d' % (index, index) for index in range(30_000 * scale))
    yield b"}"


def many_series(scale: int) -> Iterator[bytes]:
    series = numbers(range(400 * scale), 1)
    yield f'[{{"ph":"C","ts":1,"name":"{"x" * (256 << 10)}","args":{{{series}}}}}]'.encode()


def name_of(index: int) -> bytes:
    return message(23, b"op%d" % index)


STACK = message(4, message(10, b"stack"), number(17, 1))
STACK_IN_LIST = message(4, message(10, b"stack"), message(12, number(17, 1)))
SHAPES: dict[str, Shape] = {
    "shared name": sharing(lambda _: number(10, 1)),
    "shared argument": sharing(lambda _: name_of(0) + STACK),
    "shared by many sites": sharing(lambda index: name_of(index) + STACK),
    "shared list": sharing(lambda index: name_of(index) + STACK_IN_LIST),
    "namesake counters": namesake_counters,
    "series of a long name": many_series,
    "many clocks": many_clocks,
    "many streams": lines(30_000, lambda index: kernel(0, index)),
    "many devices": lines(10_000, lambda index: kernel(index, 0)),
    "many sites": lines(100_000, lambda index: f'"args":{{"id":"r{index}",{numbers(range(8), index)}}}'),
    "wide events": lines(1_000, lambda index: f'"args":{{{numbers(range(2_000), index)}}}'),
    "keys that never repeat": lines(
        10_000, lambda index: f'"args":{{{numbers(range(50 * index, 50 * index + 50), index)}}}'
    ),
    "long events": lines(100, lambda _: f'"name":"{"x" * (1 << 20)}"'),
    "many properties": many_properties,
}


def write(shape: str, scale: int, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(SHAPES[shape](scale))


def main(binary: str, *chosen: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for shape in chosen or SHAPES:
            traces = [Path(scratch, str(scale)) for scale in (1, 10)]
            for trace in traces:
                # In a process of its own, since a child's peak memory starts from its parent's.
                writer = multiprocessing.Process(target=write, args=(shape, int(trace.name), trace))
                writer.start()
                writer.join()
            print(f"{shape}: " + " and ".join(f"{trace.stat().st_size / 1e6:.1f} MB" for trace in traces))
            for name, command in COMMANDS.items():
                costs = []
                for trace in traces:
                    paths = {"IN": str(trace), "CAPTURE": f"{trace}.reel"}
                    costs.append(measure([binary, *(paths.get(word, word) for word in command.split())]))
                cells = "".join(f"{cost.seconds:8.2f} s {cost.peak_mb:5.0f} MB" for cost in costs)
                print(f"  {name:8}{cells}{costs[1].seconds / costs[0].seconds:7.1f} times", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
