"""PoCL, recorded through the loader's layers."""

import os


def test_each_dispatch_has_its_stats_and_its_enqueue_call(bench, build):
    program = build("gcc", "opencl_program.c", "-lOpenCL")
    assert bench.record(program).stdout == bench.run(program).stdout == "7 0 -54\n"
    kernels, calls = bench.events("kernel"), bench.events("opencl_runtime")
    stats = [
        (kernel["name"], *map(kernel["args"].get, ["work dimension", "global size", "block", "sequence id"]))
        for kernel in kernels
    ]
    assert stats == [
        ("fill", 2, [64, 2, 1], [16, 1, 1], 0),
        ("fill", 1, [64, 1, 1], None, 1),
        ("fill", 2, [64, 2, 1], [16, 1, 1], 3),
    ]
    assert [call["args"].get("error") for call in calls] == [None, None, -54, None]
    for kernel in kernels:
        arguments = kernel["args"]
        [call] = [call for call in calls if call["args"]["correlation"] == arguments["correlation"]]
        assert arguments["enqueuing thread"] == call["tid"]
        assert (arguments["device type"], arguments["shared memory"]) == ("opencl", 256)
        assert kernel["ts"] >= call["ts"]
        assert kernel["dur"] > 0
    assert sorted(flow["ph"] for flow in bench.events("ac2g")) == list("fffsss")


def test_no_dispatch_of_clpeak_is_lost(bench):
    said = bench.record("clpeak", "--kernel-latency", POCL_MAX_PTHREAD_COUNT=min(os.cpu_count(), 2))
    assert "Kernel launch latency" in said.stdout
    assert "left out" not in said.stderr
    sequence = sorted(kernel["args"]["sequence id"] for kernel in bench.events("kernel"))
    assert len(sequence) > 1000
    assert sequence == list(range(len(bench.events("opencl_runtime"))))
