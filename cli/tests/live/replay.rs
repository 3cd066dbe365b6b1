use std::os::unix::process::ExitStatusExt;

use tracereel::model::ActivityType;

use crate::{Bench, said};

const KOKKOS: &str = "replay run.reel --kokkos-tool kokkos.so";
const OMPT: &str = "replay run.reel --ompt-tool ompt.so";

fn bench_with_tools() -> Bench {
    let bench = Bench::new();
    bench.compile("kokkos_log.c", "kokkos.so", &["-shared", "-fPIC"]);
    bench.compile("mock_ompt_tool.c", "ompt.so", &["-shared", "-fPIC"]);
    bench
}

fn log(bench: &Bench) -> Vec<String> {
    std::fs::read_to_string(bench.path("log"))
        .unwrap()
        .lines()
        .map(str::to_owned)
        .collect()
}

/// The Kokkos tool's log, less the times.
fn calls(bench: &Bench) -> Vec<String> {
    log(bench)
        .iter()
        .map(|line| line.split_once(' ').unwrap().1.to_owned())
        .collect()
}

fn run_live(bench: &Bench, scene: &str, variables: &[(&str, &str)]) {
    let tools = [
        ("KOKKOS_TOOLS_LIBS", "./kokkos.so"),
        ("OMP_TOOL_LIBRARIES", "./ompt.so"),
    ];
    let mut mock = bench.command(bench.path("mock"));
    said(
        mock.arg(scene)
            .envs(tools)
            .envs(variables.iter().copied())
            .output()
            .unwrap(),
        0,
    );
}

#[test]
fn a_kokkos_tool_sees_what_it_sees_live_even_through_json() {
    let bench = bench_with_tools();
    bench.run("record -o run.reel -- ./mock everything");
    bench.run("convert run.reel run.json");
    for variables in [&[][..], &[("TOOL_NO_FENCE", "1")]] {
        run_live(&bench, "everything", variables);
        let live = calls(&bench);
        assert_eq!(live.len(), if variables.is_empty() { 30 } else { 26 });
        for replay in [KOKKOS, &KOKKOS.replace(".reel", ".json")] {
            said(
                bench
                    .tracereel(replay)
                    .envs(variables.iter().copied())
                    .output()
                    .unwrap(),
                0,
            );
            assert_eq!(calls(&bench), live);
        }
    }
}

#[test]
fn an_ompt_tool_sees_what_it_sees_live_even_through_json() {
    let bench = bench_with_tools();
    run_live(&bench, "openmp", &[]);
    let live = log(&bench);
    assert_eq!(live.len(), 18);
    bench.run("record -o run.reel -- ./mock openmp");
    bench.run("convert run.reel run.json");
    for replay in [OMPT, &OMPT.replace(".reel", ".json")] {
        bench.run(replay);
        assert_eq!(log(&bench), live);
    }
}

#[test]
fn the_tools_clock_shows_the_recorded_times_and_its_parser_gets_its_arguments() {
    let bench = bench_with_tools();
    bench.run("record --no-fence -o run.reel -- ./mock solve");
    bench.run(&format!("{KOKKOS} --tool-arg --depth --tool-arg 3"));
    let base_ns = bench
        .capture("run.reel")
        .summary()
        .facts
        .base_time_ns
        .unwrap();
    let times = bench
        .events(ActivityType::KOKKOS_FOR, |event| {
            [event.start_ns(), event.end_ns()]
        })
        .concat();
    let [start_ns, end_ns] = [times[0], times[times.len() - 1]].map(|time| base_ns + time.unwrap());
    assert_eq!(calls(&bench)[1..3], ["1 argument --depth", "1 argument 3"]);
    let expected = [
        format!("{start_ns} 1 begin parallel_for 0x2060005 solve"),
        format!("{end_ns} 1 end parallel_for solve"),
    ];
    assert_eq!(log(&bench)[3..5], expected);
}

#[test]
fn scopes_that_a_crash_left_open_are_closed() {
    let bench = bench_with_tools();
    let record_crash = |scene| {
        let output = bench
            .tracereel(&format!("record -f -o run.reel -- ./mock {scene}"))
            .output()
            .unwrap();
        assert_eq!(output.status.signal(), Some(9));
    };
    record_crash("killed");
    bench.run(KOKKOS);
    assert_eq!(
        calls(&bench)[5..],
        [
            "1 end parallel_for last",
            "1 pop",
            "1 stop section 707",
            "1 finalize"
        ]
    );

    record_crash("openmp 1");
    bench.run(OMPT);
    let closers: Vec<_> = log(&bench)[11..]
        .iter()
        .map(|line| line.split(' ').take(2).collect::<Vec<_>>().join(" "))
        .collect();
    let expected = "2 task_schedule,2 work,2 implicit_task,1 parallel_end,\
        2 thread_end,1 implicit_task,1 thread_end,1 finalize";
    assert_eq!(closers.join(","), expected);
}

#[test]
fn threads_and_scopes_that_cross_chunks_are_replayed_whole() {
    let bench = bench_with_tools();
    bench.run("record -o run.reel -- ./mock many 60000");
    assert!(bench.capture("run.reel").chunks().len() > 1);
    bench.run(KOKKOS);
    let calls = calls(&bench);
    assert_eq!(
        [&calls[1], &calls[calls.len() - 2]],
        ["1 push all of them", "1 pop"]
    );
    for thread in ["1 ", "2 ", "3 ", "4 "] {
        let own: Vec<_> = calls
            .iter()
            .filter_map(|call| call.strip_prefix(thread))
            .filter(|call| call.contains("_for"))
            .collect();
        assert_eq!(own.len(), 120_000);
        assert!(
            own.chunks(2)
                .all(|pair| pair[0].replace("begin parallel_for 0", "end parallel_for") == pair[1])
        );
    }
}

#[test]
fn a_trace_without_its_start_still_begins_each_thread() {
    let bench = bench_with_tools();
    let work =
        |tid| format!(r#"{{"ph":"X","cat":"omp_work","pid":1,"tid":{tid},"ts":{tid},"dur":1}}"#);
    std::fs::write(
        bench.path("part.json"),
        format!("[{},{}]", work(5), work(9)),
    )
    .unwrap();
    bench.run("replay part.json --ompt-tool ompt.so");
    let threads =
        "1 thread_begin 1 1,1 work 0 1,1 work 0 2,2 thread_begin 2 2,2 work 0 1,2 work 0 2";
    assert_eq!(log(&bench)[2..8].join(","), threads);
}

#[test]
fn a_tool_gets_one_process_of_a_recording() {
    let bench = bench_with_tools();
    bench.run("record --no-fence -o run.reel -- ./mock forks");
    assert!(
        bench
            .run(KOKKOS)
            .contains("choose another process with --process")
    );
    assert_eq!(calls(&bench)[2], "1 end parallel_for parent");
    let kernels = bench.events(ActivityType::KOKKOS_FOR, |event| {
        (event.name() == "child").then(|| event.process())
    });
    bench.run(&format!(
        "{KOKKOS} --process {}",
        kernels.into_iter().flatten().next().unwrap()
    ));
    assert_eq!(
        calls(&bench)[2..],
        ["1 end parallel_for child", "1 finalize"]
    );
}

#[test]
fn a_pytorch_trace_arrives_as_kokkos_would_have_reported_it() {
    let bench = bench_with_tools();
    let memory = |ts, bytes, address| {
        format!(
            r#"{{"ph":"i","name":"[memory]","pid":9,"tid":9,"ts":{ts},"args":{{"Bytes":{bytes},"Addr":{address},"Device Type":1}}}}"#
        )
    };
    let trace = format!(
        r#"[{{"ph":"X","cat":"kernel","name":"gemm","pid":1,"tid":7,"ts":20,"dur":50,"args":{{"device":1,"context":1,"stream":7}}}},
        {{"ph":"X","cat":"gpu_memcpy","name":"Memcpy DtoH (Device -> Pinned)","pid":1,"tid":8,"ts":30,"dur":5,"args":{{"bytes":64}}}},
        {{"ph":"X","cat":"cpu_op","name":"aten::mm","pid":9,"tid":9,"ts":11,"dur":2}},
        {{"ph":"X","cat":"user_annotation","name":"step","pid":9,"tid":9,"ts":10,"dur":90}},{},{},{}]"#,
        memory(12, -8, 1),
        memory(13, 512, 4096),
        memory(80, -512, 4096),
    );
    std::fs::write(bench.path("torch.json"), trace).unwrap();
    let said = bench.run("replay torch.json --kokkos-tool kokkos.so");
    assert!(
        said.contains("no callback of this tool's interface (1)")
            && said.contains("before the trace began (1)"),
        "{said}"
    );
    let label = "Memcpy DtoH (Device -> Pinned)";
    let expected = format!(
        "10000 1 init 0 20240906 0,10000 1 push step,13000 1 allocate Cuda [memory] 512,\
         20000 1 begin parallel_for 0x2020007 gemm,70000 1 end parallel_for gemm,\
         30000 1 begin copy Host {label} <- Cuda {label} 64,35000 1 end copy,\
         80000 1 deallocate Cuda [memory] 512,100000 1 pop,100000 1 finalize"
    );
    assert_eq!(
        log(&bench)
            .iter()
            .map(|line| line.trim_start_matches('0'))
            .collect::<Vec<_>>()
            .join(","),
        expected
    );
}

#[test]
fn a_tool_that_fails_gets_a_clear_message() {
    let bench = bench_with_tools();
    for (scene, replay, cause) in [
        (
            "crash the tool",
            KOKKOS,
            "kokkos.so: the tool crashed (signal: 6 (SIGABRT)",
        ),
        (
            "end the tool",
            KOKKOS,
            "kokkos.so: the tool exited before the end of the trace",
        ),
        (
            "a",
            "replay run.reel --kokkos-tool absent.so",
            "absent.so: cannot load it: ",
        ),
        (
            "a",
            "replay run.reel --kokkos-tool ompt.so",
            "ompt.so: it is not a Kokkos tool",
        ),
        ("a", OMPT, "run.reel: the trace has no OpenMP events"),
        (
            "openmp",
            "replay run.reel --ompt-tool kokkos.so",
            "kokkos.so: it is not an OMPT tool",
        ),
    ] {
        said(
            bench
                .tracereel("record -f -o run.reel -- ./mock")
                .arg(scene)
                .output()
                .unwrap(),
            0,
        );
        let said = said(bench.tracereel(replay).output().unwrap(), 1);
        assert!(said.contains(cause), "{said}");
    }
    let said = said(
        bench
            .tracereel(OMPT)
            .env_remove("TOOL_LOG")
            .output()
            .unwrap(),
        1,
    );
    assert!(said.contains("ompt.so: it declined to start"), "{said}");
}

#[test]
fn with_no_tool_rows_come_in_time_order_at_any_speed() {
    let bench = Bench::new();
    let span =
        |name, ts| format!(r#"{{"ph":"X","name":"{name}","pid":1,"tid":1,"ts":{ts},"dur":1}}"#);
    std::fs::write(
        bench.path("t.json"),
        format!("[{},{},{}]", span("c", 9_000), span("a", 1), span("b", 20)),
    )
    .unwrap();
    for replay in ["replay t.json", "replay t.json --speed 2"] {
        let output = bench.tracereel(replay).output().unwrap();
        let rows =
            serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
        assert_eq!(
            rows.map(|row| row.unwrap()["name"].clone())
                .collect::<Vec<_>>(),
            ["a", "b", "c"]
        );
    }
    said(
        bench.tracereel("replay t.json --speed 0").output().unwrap(),
        2,
    );
}
