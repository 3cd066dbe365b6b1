use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdout, Stdio};

use tracereel::model::{ActivityType, DeviceId, DeviceType, Event, Kind, Value};

use crate::{Bench, said};

fn name(event: Event<'_>) -> String {
    event.name().to_owned()
}

#[test]
fn kokkos_events_are_typed_and_tool_fences_are_overhead() {
    let bench = Bench::new();
    bench.run("record -o run.reel -- ./mock everything");
    let cuda = |device, instance| {
        Some(DeviceId {
            device_type: DeviceType::CUDA,
            device,
            instance,
        })
    };
    assert_eq!(
        bench.events(ActivityType::KOKKOS_FOR, |event| event.device()),
        [cuda(3, Some(5)); 2]
    );
    assert_eq!(
        bench.events(ActivityType::KOKKOS_FENCE, |event| event.device()),
        [cuda(0, None)]
    );
    assert_eq!(bench.events(ActivityType::OVERHEAD, name).len(), 2);
    assert_eq!(
        bench.events(ActivityType::KOKKOS_DEEP_COPY, name)[0],
        "mirror <- field"
    );
    assert_eq!(
        bench.events(ActivityType::KOKKOS_SECTION, name),
        ["phase"; 4]
    );
    let in_use = bench.events(ActivityType::KOKKOS_MEMORY, |event| {
        (name(event), event.slots()[0])
    });
    assert_eq!(
        in_use,
        [
            ("Cuda memory".to_owned(), 128),
            ("Cuda memory".to_owned(), 0)
        ]
    );

    bench.run("record -f --no-fence -o run.reel -- ./mock everything");
    assert_eq!(bench.events(ActivityType::OVERHEAD, name).len(), 0);
}

#[test]
fn threads_that_outrun_the_collector_lose_nothing() {
    let bench = Bench::new();
    bench.run("record -o run.reel -- ./mock many 150000");
    let begun = bench.events(ActivityType::KOKKOS_FOR, |event| {
        (event.kind(), event.name() == "short")
    });
    let begun: Vec<_> = begun
        .into_iter()
        .filter(|(kind, _)| *kind != Kind::END)
        .collect();
    assert_eq!(
        (
            begun.len(),
            begun.iter().filter(|(_, is_short)| *is_short).count()
        ),
        (600_000, 200_000)
    );
    assert_eq!(
        bench.events(ActivityType::KOKKOS_REGION, |event| event.kind()),
        [Kind::BEGIN, Kind::END]
    );
}

#[test]
fn a_killed_program_leaves_a_whole_capture_and_its_signal() {
    let bench = Bench::new();
    let output = bench
        .tracereel("record -o run.reel -- ./mock killed")
        .output()
        .unwrap();
    assert_eq!(output.status.signal(), Some(9));
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("still open when their process ended (2)")
    );
    let marks = bench.events(ActivityType::KOKKOS_FOR, |event| {
        event.arg("unfinished") == Some(Value::Bool(true))
    });
    assert_eq!(marks.last(), Some(&true));
}

#[test]
fn output_and_exit_status_pass_through_and_an_empty_run_says_why() {
    let bench = Bench::new();
    let output = bench
        .tracereel("record -o run.reel -- sh -c")
        .arg("echo out; echo err >&2; exit 7")
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"out\n");
    let said = said(output, 7);
    assert!(
        said.starts_with("err\n") && said.contains("no runtime called the recorder"),
        "{said}"
    );
    assert!(
        bench.capture("run.reel").summary().facts.notes.0[0]
            .text
            .starts_with("no events")
    );
}

fn start_waiting(bench: &Bench) -> (Child, BufReader<ChildStdout>) {
    let mut command = bench.tracereel("record -o run.reel -- ./mock waits 400000");
    let mut record = command
        .env("TMPDIR", bench.path(""))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut output = BufReader::new(record.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    (record, output)
}

#[test]
fn a_signal_to_record_reaches_the_program() {
    let bench = Bench::new();
    let (mut record, _output) = start_waiting(&bench);
    let _input = record.stdin.take();
    assert!(
        bench
            .command("sh")
            .arg("-c")
            .arg(format!("kill -TERM {}", record.id()))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(record.wait().unwrap().signal(), Some(15));
    assert_eq!(bench.events(ActivityType::KOKKOS_FOR, name)[0], "last");
}

#[test]
fn the_program_outlives_a_killed_recorder_whose_chunks_can_be_recovered() {
    let bench = Bench::new();
    let (mut record, mut output) = start_waiting(&bench);
    let is_written = || {
        bench
            .tracereel("recover -f run.reel -o kept.reel")
            .output()
            .is_ok()
            && bench.path("kept.reel").exists()
    };
    while !is_written() || bench.capture("kept.reel").summary().events() == 0 {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    record.kill().unwrap();
    record.wait().unwrap();
    let mut rest = String::new();
    output.read_to_string(&mut rest).unwrap();
    let left_behind = rest
        .strip_prefix("survived ")
        .expect("the program ran to its end");
    for folder in left_behind.split(':') {
        std::fs::remove_dir_all(folder).unwrap();
    }
    assert_eq!(bench.capture("kept.reel").summary().types["kokkos_for"], 1);
}

#[test]
fn a_full_disk_does_not_stop_the_program() {
    let said = Bench::new().run("record -o /dev/full -- ./mock many 100000");
    assert!(
        said.contains("/dev/full: No space left on device"),
        "{said}"
    );
}

#[test]
fn processes_share_a_capture_unless_its_name_tells_them_apart() {
    let bench = Bench::new();
    bench.run("record -o run.reel -- ./mock forks");
    let processes = bench.events(ActivityType::KOKKOS_FOR, |event| event.process());
    assert_ne!(processes.first(), processes.last());

    bench.run("record -o %p/run.reel -- ./mock forks");
    let folders = std::fs::read_dir(bench.path(""))
        .unwrap()
        .map(|entry| entry.unwrap().path().join("run.reel"));
    let captures: Vec<_> = folders.flat_map(tracereel::Capture::open).collect();
    assert_eq!(
        captures
            .iter()
            .map(|capture| capture.summary().types["kokkos_for"])
            .collect::<Vec<_>>(),
        [1, 1]
    );
}

#[test]
fn ranks_are_recorded_and_kept_apart() {
    let bench = Bench::new();
    for output in ["all.reel", "%r.reel"] {
        let mut command = bench.tracereel(&format!("record -o {output} -- sh -c"));
        said(
            command
                .arg("PMI_RANK=4 ./mock a & PMI_RANK=5 ./mock b; wait")
                .output()
                .unwrap(),
            0,
        );
    }
    said(
        bench
            .tracereel("record -o own.reel -- ./mock a")
            .envs([("PMI_RANK", "6"), ("PMI_SIZE", "8")])
            .output()
            .unwrap(),
        0,
    );
    let ranks = ["all.reel", "4.reel", "5.reel", "own.6.reel"]
        .map(|name| bench.capture(name).summary().ranks());
    assert_eq!(ranks, [vec![4, 5], vec![4], vec![5], vec![6]]);
}

#[test]
fn what_would_spoil_a_run_is_refused_before_it() {
    let bench = Bench::new();
    for (arguments, cause) in [
        ("-o mock -- ./mock a", "mock: the output exists already"),
        (
            "-o run.reel -- ./absent",
            "./absent: there is no such program",
        ),
        ("-o absent/%p.reel -- ./mock a", "absent/%p.reel: "),
        ("-o - -- ./mock a", "standard output is the program's"),
    ] {
        let said = said(
            bench
                .tracereel(&format!("record {arguments}"))
                .output()
                .unwrap(),
            1,
        );
        assert!(said.contains(cause), "{said}");
    }
    assert!(!bench.path("run.reel").exists());
}

#[test]
fn a_program_that_fails_to_start_or_has_no_events_leaves_the_output_as_it_was() {
    let bench = Bench::new();
    std::fs::write(bench.path("old.reel"), "an earlier capture").unwrap();
    let setup = "echo '#!/no/such/shell' >bad; chmod +x bad; mkfifo fifo";
    assert!(
        bench
            .command("sh")
            .args(["-c", setup])
            .status()
            .unwrap()
            .success()
    );
    let _reader = File::options()
        .read(true)
        .write(true)
        .open(bench.path("fifo"))
        .unwrap();
    for output in ["old.reel", "fifo", "new.reel"] {
        said(
            bench
                .tracereel(&format!("record -f -o {output} -- ./bad"))
                .output()
                .unwrap(),
            1,
        );
    }
    for (program, status) in [("env ./absent", 127), ("true", 0)] {
        let said = said(
            bench
                .tracereel(&format!("record -f -o old.reel -- {program}"))
                .output()
                .unwrap(),
            status,
        );
        assert!(said.contains("old.reel: left as it was"), "{said}");
    }
    assert_eq!(
        std::fs::read_to_string(bench.path("old.reel")).unwrap(),
        "an earlier capture"
    );
    assert!(bench.path("fifo").exists() && !bench.path("new.reel").exists());
}

#[test]
fn a_capture_that_is_replaced_stays_whole_for_whoever_has_it_mapped() {
    let bench = Bench::new();
    bench.run("record -o run.reel -- ./mock everything");
    let earlier = bench.capture("run.reel");
    bench.run("record -f -o run.reel -- ./mock openmp");
    let events: usize = earlier.batches().map(|batch| batch.unwrap().len()).sum();
    assert_eq!(events as u64, earlier.summary().events());
    assert!(
        bench
            .capture("run.reel")
            .summary()
            .types
            .contains_key("omp_parallel")
    );
}

#[test]
fn openmp_events_are_named_after_their_function() {
    let bench = Bench::new();
    bench.run("record -o run.reel -- ./mock openmp");
    assert_eq!(
        bench.events(ActivityType::OMP_PARALLEL, name)[0],
        "parallel in openmp"
    );
    assert_eq!(
        bench.events(ActivityType::OMP_TASK, name)[..2],
        ["task_create in worker", "task in worker"]
    );
    let capture = bench.capture("run.reel");
    assert_eq!(
        capture.summary().facts.notes.0[0].text,
        "the OpenMP runtime cannot report (never): dispatch"
    );
}

#[test]
fn an_opencl_kernel_is_put_on_the_hosts_timeline() {
    let bench = Bench::new();
    bench.run("record -o run.reel -- ./mock opencl");
    let call_ns = bench.events(ActivityType::OPENCL_RUNTIME, |event| {
        event.start_ns().unwrap()
    })[0];
    let kernels = bench.events(ActivityType::KERNEL, |event| {
        let stats = event.kernel().unwrap();
        (
            name(event),
            event.start_ns(),
            event.duration_ns(),
            stats.global_size,
            stats.group_size,
        )
    });
    assert_eq!(
        kernels,
        [(
            "axpy".to_owned(),
            Some(call_ns + 200),
            Some(100),
            Some([64, 4, 1]),
            Some([8, 2, 1])
        )]
    );

    let said = bench.run("record -f -o run.reel -- ./mock opencl 1");
    assert!(
        said.contains(
            "left out: OpenCL kernels that failed or had not ended with their process (1)"
        ),
        "{said}"
    );
}
