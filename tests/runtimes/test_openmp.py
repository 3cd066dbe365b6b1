"""LLVM's OpenMP runtimes, recorded and replayed."""

import os
import re
from collections import defaultdict
from decimal import Decimal

import pytest

LLVM_19 = os.environ["LIBOMP_19"]
EZTRACE = "libeztrace-ompt.so"


@pytest.fixture(scope="module")
def program(build):
    return build("clang-14", "openmp_program.c", "-fopenmp")


@pytest.fixture(scope="module")
def offloading_program(build):
    flags = ["-fopenmp", "-fopenmp-targets=x86_64-pc-linux-gnu", "-DOFFLOAD", f"-L{LLVM_19}/lib"]
    return build("clang-19", "openmp_program.c", *flags, f"-I{LLVM_19}/lib/clang/19/include")


@pytest.fixture(scope="module")
def tool(build):
    return build("clang-14", "ompt_log.c", "-shared", "-fPIC", "-ldl")


def by_thread(lines):
    """Each thread's lines. Threads race to start, so they are named by the first task that they ran."""
    threads = defaultdict(list)
    for line in lines:
        threads[line.split()[0]].append(line)
    names = {
        thread: next(
            f"<index {line.split()[6]} of {line.split()[5]}>" for line in own if " implicit_task 1 " in line
        )
        for thread, own in threads.items()
    }
    assert len(set(names.values())) == len(threads)
    return {
        names[thread]: [re.sub(r"<\d+>", lambda found: names[found[0]], line) for line in own]
        for thread, own in threads.items()
    }


def compare_live_and_replayed(bench, tool, *program, **variables):
    both = f'TOOL_NEXT="$OMP_TOOL_LIBRARIES" OMP_TOOL_LIBRARIES={tool} exec "$@"'
    assert (
        bench.record("sh", "-c", both, "sh", *program, TOOL_LOG="live", **variables).stdout == "total 5163\n"
    )
    bench.tracereel("replay", "run.reel", "--ompt-tool", tool, TOOL_LOG="replayed")
    live = by_thread(bench.lines("live"))
    assert len(live) == 3
    assert by_thread(bench.lines("replayed")) == live
    return {line.split()[1] for line in bench.lines("live")}


@pytest.mark.parametrize("arguments", [[], ["with a long task"]])
def test_a_tool_sees_in_a_replay_what_it_sees_live(bench, program, tool, arguments):
    seen = compare_live_and_replayed(bench, tool, program, *arguments)
    assert seen >= {
        "task_create",
        "task_schedule",
        "dependences",
        "work",
        "masked",
        "nest_lock",
        "flush",
        "finalize",
    }


def test_a_tool_sees_the_same_offload(bench, offloading_program, tool):
    seen = compare_live_and_replayed(bench, tool, offloading_program, LD_LIBRARY_PATH=f"{LLVM_19}/lib")
    assert seen >= {
        "task_schedule",
        "dispatch",
        "device_load",
        "target_emi",
        "target_data_op_emi",
        "target_submit_emi",
    }


def test_a_tool_for_the_older_target_callbacks_gets_those(bench, offloading_program, tool):
    runtime = {"LD_LIBRARY_PATH": f"{LLVM_19}/lib", "TOOL_PLAIN_TARGET": 1}
    bench.run(offloading_program, OMP_TOOL_LIBRARIES=tool, TOOL_LOG="live", **runtime)
    bench.record(offloading_program, **runtime)
    bench.tracereel("replay", "run.reel", "--ompt-tool", tool, TOOL_LOG="replayed", **runtime)
    assert "<1> target_submit 1" in bench.lines("live")
    assert bench.lines("replayed") == bench.lines("live")


def test_regions_are_named_after_their_function_and_enums_by_name(bench, program):
    bench.record(program)
    regions = [event["name"] for event in bench.events("omp_parallel") if event["ph"] != "E"]
    assert regions == ["parallel in share_work", "parallel in run_tasks"]
    assert {event["name"] for event in bench.events("omp_task") if event["ph"] == "X"} == {
        "task in run_tasks"
    }
    assert {event["args"]["kind"] for event in bench.events("omp_work")} >= {
        "loop",
        "single_executor",
        "taskloop",
    }
    stated = [event for event in bench.events("omp_dependence") if event["name"] == "dependences"]
    assert {event["args"]["dependence 0"] for event in stated} == {"in", "inout"}


def test_info_tells_what_the_runtime_could_not_report(bench, program):
    bench.record(program)
    assert re.search(
        r"cannot report \(never\): .*dispatch.*target", bench.tracereel("info", "run.reel").stdout
    )


def test_a_program_on_gccs_runtime_is_told_what_to_do(bench, build, tool):
    program = build("gcc", "openmp_program.c", "-fopenmp")
    advice = re.search(r": (env \S+) PROGRAM", bench.record(program).stderr)[1].split()
    (bench.folder / "run.reel").unlink()
    compare_live_and_replayed(bench, tool, *advice, program)


def test_eztrace_writes_the_recorded_times(bench, program):
    bench.record(program)
    bench.tracereel("replay", "run.reel", "--ompt-tool", EZTRACE, EZTRACE_TRACE="ompt")
    printed = bench.run("otf2-print", "tracereel-replay_trace/eztrace_log.otf2").stdout
    written = [
        int(time) for time in re.findall(r"^THREAD_TEAM_(?:BEGIN|END) +\d+ +(\d+)", printed, re.MULTILINE)
    ]
    recorded = []
    for region in bench.events("omp_parallel"):
        start, duration = (int(Decimal(str(region.get(key, 0))) * 1000) for key in ("ts", "dur"))
        recorded += [start, start + duration] if region["ph"] == "X" else [start]
    assert len(written) == 4
    assert [time - written[0] for time in written] == [time - recorded[0] for time in recorded]


def test_eztrace_takes_a_cut_recording(bench, program):
    bench.record(program, "with a long task")
    bench.tracereel("cut", "run.reel", "--from", "600ms", "-o", "late.reel")
    bench.tracereel("replay", "late.reel", "--ompt-tool", EZTRACE, EZTRACE_TRACE="ompt")
    printed = bench.run("otf2-print", "tracereel-replay_trace/eztrace_log.otf2").stdout
    assert len(re.findall("^THREAD_BEGIN", printed, re.MULTILINE)) == 3
