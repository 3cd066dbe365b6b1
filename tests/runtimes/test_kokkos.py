"""Debian's Kokkos, recorded and replayed."""

import pytest


@pytest.fixture(scope="module")
def program(build):
    return build("g++", "kokkos_program.cpp", "-I/usr/include/trilinos", "-ltrilinos_kokkoscore")


@pytest.fixture(scope="module")
def tool(build):
    return build("gcc", "kokkos_log.c", "-shared", "-fPIC")


def calls(lines):
    return [line.split(" ", 1)[1] for line in lines]


def test_a_tool_sees_in_a_replay_what_it_sees_live(bench, program, tool):
    bench.run(program, KOKKOS_PROFILE_LIBRARY=tool, TOOL_LOG="live")
    assert bench.record(program).stdout == "total 500500\n"
    bench.tracereel("replay", "run.reel", "--kokkos-tool", tool, TOOL_LOG="replayed")
    live = calls(bench.lines("live"))
    seen = {call.split()[1] for call in live}
    assert seen >= {"init", "metadata", "begin", "push", "event", "allocate", "start", "finalize"}
    assert calls(bench.lines("replayed")) == live


def test_kernels_have_their_device_and_memory_has_a_counter(bench, program):
    bench.record(program)
    sums = bench.events("kokkos_reduce")
    assert [(event["name"], event["args"]["device type"]) for event in sums] == [("sum", "serial")] * 3
    in_use = [
        event["args"]["value"] for event in bench.events("kokkos_memory") if event["name"] == "Host memory"
    ]
    assert in_use[:2] == [8_000, 16_000]
    assert in_use[-1] == max(in_use) - 16_000
