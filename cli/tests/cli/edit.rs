//! `cut` and `merge`.

use serde_json::{Value, json};

use crate::support::{Folder, case, column, transformer};

fn cut(folder: &Folder, input: &str, filters: &[&str]) -> Vec<Value> {
    folder
        .ok(&[&["cut", input, "-o", "-", "--format", "ndjson"], filters].concat())
        .rows()
}

fn merge(folder: &Folder, name: &str, options: &[&str]) -> String {
    let [first, second] = [1, 0].map(|rank| case(&format!("merge-{name}-rank{rank}")));
    folder
        .ok(&[
            &["merge", "-f", &first, &second, "-o", "merged.json"],
            options,
        ]
        .concat())
        .stderr
}

#[test]
fn a_step_brings_the_kernels_that_it_launched_and_leaves_the_previous_steps() {
    let folder = Folder::new();
    folder.ok(&[
        "cut",
        &case("cut-step-keeps-kernels"),
        "--step",
        "2",
        "-o",
        "step.json",
    ]);
    assert_eq!(
        column(&folder.rows("step.json"), "span", "name"),
        json!(["ProfilerStep#2", "cudaLaunchKernel", "from_step2"])
    );
    assert_eq!(
        folder.arrows("step.json"),
        ["cudaLaunchKernel > from_step2"]
    );
    let kernels = cut(
        &folder,
        &case("cut-step-keeps-kernels"),
        &["--step", "1", "--type", "kernel"],
    );
    assert_eq!(
        (kernels.len(), column(&kernels, "span", "name")),
        (1, json!(["from_step1"]))
    );
}

#[test]
fn a_window_keeps_enclosing_pairs_names_and_each_counters_last_value() {
    let folder = Folder::new();
    folder.write(
        "in.json",
        r#"[{"ph":"E","pid":1,"tid":1,"ts":190},{"ph":"B","name":"outer","pid":1,"tid":1,"ts":100},
        {"ph":"B","name":"early","pid":1,"tid":1,"ts":101},{"ph":"E","pid":1,"tid":1,"ts":102},
        {"ph":"C","name":"c","pid":1,"ts":120,"args":{"v":2}},{"ph":"C","name":"c","pid":1,"ts":110,"args":{"v":1}},
        {"ph":"C","name":"c","pid":1,"ts":155,"args":{"v":3}},{"ph":"C","name":"c","pid":1,"ts":170,"args":{"v":4}},
        {"ph":"M","name":"thread_name","pid":1,"tid":1,"args":{"name":"main"}}]"#,
    );
    let rows = cut(&folder, "in.json", &["--from", "50us", "--to", "0.06ms"]);
    assert_eq!(
        [
            column(&rows, "begin", "name"),
            column(&rows, "end", "start_ns")
        ],
        [json!(["outer"]), json!([190_000])]
    );
    assert_eq!(
        [
            column(&rows, "counter", "args"),
            column(&rows, "metadata", "name")
        ],
        [json!([{"v": 2}, {"v": 3}]), json!(["thread_name"])]
    );
    assert_eq!(
        column(
            &cut(&folder, "in.json", &["--name", "^ear"]),
            "end",
            "start_ns"
        ),
        json!([102_000])
    );
}

#[test]
fn any_annotation_can_be_the_step() {
    let rows = cut(
        &Folder::new(),
        &transformer(),
        &[
            "--step-name",
            "backward",
            "--step",
            "1",
            "--type",
            "user_annotation",
        ],
    );
    assert_eq!(
        column(&rows, "span", "name"),
        json!(["ProfilerStep#3", "backward"])
    );
}

#[test]
fn a_selection_that_matches_nothing_lists_what_there_is() {
    let folder = Folder::new();
    for filter in [
        ["--step", "9"],
        ["--type", "kernel"],
        ["--from", "1000s"],
        ["--rank", "4"],
        ["--device", "0"],
    ] {
        folder
            .run(&[&["cut", &transformer(), "-o", "out.json"], &filter[..]].concat())
            .exits(1, "there are steps: 2..3")
            .exits(1, "cpu_op");
    }
    assert!(folder.names().is_empty());
}

#[test]
fn merged_ranks_share_no_process_or_arrow() {
    let folder = Folder::new();
    merge(&folder, "id-collision", &[]);
    let rows = folder.rows("merged.json");
    assert_eq!(
        [
            column(&rows, "span", "process"),
            column(&rows, "span", "rank")
        ],
        [json!(["2", "1", "4", "3"]), json!([0, 0, 1, 1])]
    );
    assert_eq!(
        column(&rows, "span", "correlation"),
        json!([1, null, 3, null])
    );
    assert_eq!(
        folder.arrows("merged.json"),
        ["cudaLaunchKernel > k0", "cudaLaunchKernel > k1"]
    );
}

#[test]
fn base_times_are_applied_and_a_rank_comes_back() {
    let folder = Folder::new();
    merge(&folder, "base-differs", &[]);
    assert_eq!(
        column(&folder.rows("merged.json"), "span", "start_ns"),
        json!([1790857026000010000u64, 1790857026000012000u64])
    );
    for name in ["base-differs", "id-collision"] {
        merge(&folder, name, &[]);
        let original = folder
            .ok(&[
                "convert",
                &case(&format!("merge-{name}-rank1")),
                "-",
                "--to",
                "json",
            ])
            .json();
        assert_eq!(
            folder
                .ok(&[
                    "cut",
                    "merged.json",
                    "--rank",
                    "1",
                    "-o",
                    "-",
                    "--format",
                    "json"
                ])
                .json(),
            original
        );
    }
}

#[test]
fn clocks_move_only_when_asked_and_by_the_ends_of_collectives() {
    let folder = Folder::new();
    let lateness = || {
        let starts = column(&folder.rows("merged.json"), "span", "start_ns");
        [0, 1, 2].map(|index| starts[index + 3].as_i64().unwrap() - starts[index].as_i64().unwrap())
    };
    merge(&folder, "clock-skew", &[]);
    assert_eq!(lateness(), [370_000, 380_000, 360_000]);
    assert!(
        merge(&folder, "clock-skew", &["--align", "collectives"])
            .contains("rank 1 is shifted by -300000 ns")
    );
    assert_eq!(lateness(), [70_000, 80_000, 60_000]);
}

#[test]
fn a_folder_in_mixed_formats_merges_with_filters_and_counts_a_packed_trace_once() {
    let folder = Folder::new();
    folder
        .write(
            "ranks/a.json",
            std::fs::read(case("cut-step-keeps-kernels")).unwrap(),
        )
        .write("ranks/config.json", "{}");
    folder.ok(&["convert", "ranks/a.json", "ranks/b.pftrace"]);
    folder.ok(&["pack", "ranks/a.json"]);
    let rows = folder
        .ok(&[
            "merge", "ranks", "--step", "2", "--type", "kernel", "-o", "-", "--format", "ndjson",
        ])
        .rows();
    assert_eq!(
        [column(&rows, "span", "name"), column(&rows, "span", "rank")],
        [json!(["from_step2", "from_step2"]), json!([0, 1])]
    );
}

#[test]
fn a_merge_leaves_lost_timestamps_at_zero() {
    let folder = Folder::new();
    for (rank, base) in [(0, 1_000), (1, 9_000)] {
        let kernel = |ts| json!({"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": ts, "dur": 1});
        let trace = json!({
            "baseTimeNanoseconds": base,
            "distributedInfo": {"rank": rank},
            "traceEvents": [kernel(0), kernel(5_000_000)],
        });
        folder.write(&format!("ranks/{rank}.json"), trace.to_string());
    }
    let rows = folder
        .ok(&["merge", "ranks", "-o", "-", "--format", "json"])
        .json();
    let kernels = rows["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["ph"] == "X");
    let times: Vec<_> = kernels.map(|event| event["ts"].as_f64().unwrap()).collect();
    assert_eq!(times, [0.0, 5_000_000.0, 0.0, 5_000_008.0]);
}
