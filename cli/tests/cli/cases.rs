//! Every file in `tests/cases` reads as its README says. Those about `cut`, `merge` and `stats` are with those commands.

use serde_json::{Value, json};

use crate::support::{Folder, case, column, fixture};

fn rows(name: &str) -> Vec<Value> {
    Folder::new().rows(&case(name))
}

fn spans(name: &str, column_name: &str) -> Value {
    column(&rows(name), "span", column_name)
}

#[test]
fn every_case_comes_back_byte_for_byte_and_converts_to_strict_json() {
    let folder = Folder::new();
    let cases = std::fs::read_dir(fixture("cases"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let cases: Vec<_> = cases
        .filter(|path| path.extension().unwrap() == "json")
        .collect();
    assert!(cases.len() >= 30);
    for path in cases {
        folder.ok(&["pack", "-f", path.to_str().unwrap(), "-o", "case.reel"]);
        assert_eq!(
            folder.ok(&["unpack", "case.reel", "-o", "-"]).stdout,
            std::fs::read(&path).unwrap(),
            "{path:?}"
        );
        assert!(
            folder
                .run(&["convert", "case.reel", "-", "--to", "json"])
                .json()["traceEvents"][0]
                .is_object()
        );
    }
}

#[test]
fn names_keep_what_their_producer_did_not_escape() {
    let expected = [
        (
            "name-bare-quotes",
            r#"cfg = pick("fast", "safe")(3): <module>"#,
        ),
        (
            "name-looks-like-json",
            r#"{"mode": "eval", "pid": 9}(8): build"#,
        ),
        ("name-raw-control-chars", "first\nsecond\tthird\u{1}(2): go"),
        ("name-invalid-utf8", "mod.py(0): \u{fffd}(\u{fffd}"),
        ("windows-backslashes", r"pkg\net\util\base.py(4): run"),
    ];
    for (case, name) in expected {
        let rows = rows(case);
        assert_eq!(
            [
                &rows[0]["name"],
                &rows[1]["name"],
                &rows[rows.len() - 1]["name"]
            ],
            ["before", name, "after"]
        );
        assert_eq!(
            json!([
                rows[1]["process"],
                rows[1]["start_ns"],
                rows[1]["duration_ns"]
            ]),
            json!(["50", 10_000, 2_000])
        );
    }
    assert_eq!(spans("name-invalid-utf8", "name")[2], "café");
    let windows = Folder::new()
        .ok(&["convert", &case("windows-backslashes"), "-", "--to", "json"])
        .json();
    assert_eq!(
        [
            &windows["traceName"],
            &windows["traceEvents"][2]["args"]["Call stack"]
        ],
        [r"D:\out\t.json", r"D:\proj\train.py(9): main"]
    );
}

#[test]
fn values_that_json_lacks_are_kept() {
    let odd = json!([null, {"bytes": 64, "memory bandwidth (GB/s)": "inf"}, {"a": "nan", "b": "nan", "c": "-inf", "d": "N/A", "e": "inf", "f": 5}, null]);
    assert_eq!(spans("bare-inf-nan", "args"), odd);
    let around = json!({"Process Group Name": "3", "Process Group Description": null, "Process Group Ranks": "[0, 1]"});
    assert_eq!(spans("empty-value", "args")[1], around);
}

#[test]
fn broken_structure_costs_no_whole_event() {
    assert_eq!(spans("stray-commas", "args"), json!([null, {"k": 1}, null]));
    assert_eq!(
        spans("key-missing-open-quote", "thread"),
        json!(["50", "0", "50"])
    );
    assert_eq!(rows("empty-object-event").len(), 2);
    assert_eq!(
        Folder::new()
            .ok(&[
                "convert",
                "--strict",
                &case("array-unclosed"),
                "-",
                "--to",
                "ndjson"
            ])
            .rows()
            .len(),
        2
    );
    let cut = Folder::new()
        .run(&[
            "convert",
            &case("truncated-mid-event"),
            "-",
            "--to",
            "ndjson",
        ])
        .exits(3, "cut short (1, first at byte 194)");
    assert_eq!(
        column(&cut.rows(), "span", "name"),
        json!(["before", "mid"])
    );
}

#[test]
fn times_are_exact() {
    assert_eq!(
        spans("epoch-ns-strings", "start_ns"),
        json!([1790000000123456701u64, 1790000000123461861u64])
    );
    assert_eq!(
        spans("ns-with-base-time", "start_ns"),
        json!([1790857025123456789u64, 1790857025123456790u64])
    );
    assert_eq!(spans("ns-with-base-time", "duration_ns"), json!([1, 999]));
    let kokkos = Folder::new()
        .run(&[
            "convert",
            &case("kokkos-chrome-ns-strings"),
            "-",
            "--to",
            "ndjson",
        ])
        .exits(0, "read as nanoseconds")
        .rows();
    assert_eq!(
        [
            column(&kokkos, "span", "start_ns"),
            column(&kokkos, "span", "duration_ns")
        ],
        [json!([2000, 1000]), json!([1500, 9000])]
    );
}

#[test]
fn ids_stay_distinct_even_in_perfetto() {
    let folder = Folder::new();
    for (name, processes, threads) in [("ids-64-bit", 2, 6), ("kineto-odd-tracks", 3, 3)] {
        folder.ok(&["convert", "-f", &case(name), "out.pftrace"]);
        let rows = folder.rows("out.pftrace");
        let distinct = |keys: &[&str]| {
            let spans = rows.iter().filter(|row| row["kind"] == "span");
            spans
                .map(|row| {
                    keys.iter()
                        .map(|key| row[key].to_string())
                        .collect::<Vec<_>>()
                })
                .collect::<std::collections::HashSet<_>>()
                .len()
        };
        assert_eq!(
            (distinct(&["process"]), distinct(&["process", "thread"])),
            (processes, threads)
        );
    }
    let odd = folder.rows("out.pftrace");
    assert_eq!(
        [
            column(&odd, "counter", "args"),
            column(&odd, "instant", "name")
        ],
        [json!([{"value": 0.5}]), json!(["Record Window End"])]
    );
    assert_eq!(spans("kineto-odd-tracks", "stream"), json!([null, null, 7]));
    assert_eq!(spans("duplicate-arg-keys", "stream"), json!([61]));
}

#[test]
fn old_spellings_are_classified_and_a_lost_time_does_not_stretch_the_span() {
    assert_eq!(
        spans("legacy-2021-zero-ts", "type"),
        json!(["cuda_runtime", "kernel", "kernel"])
    );
    assert_eq!(
        spans("legacy-2021-zero-ts", "category"),
        json!(["Runtime", "Kernel", "Kernel"])
    );
    let info = Folder::new()
        .ok(&["info", "--json", &case("legacy-2021-zero-ts")])
        .json();
    assert_eq!(info["span_ns"], 13_000);
    assert!(
        info["notes"][0]
            .as_str()
            .unwrap()
            .contains("timestamp of zero")
    );
}

#[test]
fn arrows_bind_by_track_and_time() {
    let expected: [(&str, &[&str]); 5] = [
        ("epoch-ns-strings", &["a > b"]),
        ("legacy-2021-zero-ts", &["cudaLaunchKernel > k"]),
        (
            "overlap-kernels",
            &["cudaLaunchKernel > consumer", "cudaLaunchKernel > producer"],
        ),
        (
            "flow-graph-fan-out",
            &[
                "cudaGraphLaunch > n1",
                "cudaGraphLaunch > n2",
                "cudaGraphLaunch > n3",
            ],
        ),
        (
            "flow-dangling-and-shared-id",
            &["cudaLaunchKernel > k", "fwd > bwd"],
        ),
    ];
    for (name, arrows) in expected {
        assert_eq!(Folder::new().arrows(&case(name)), arrows);
    }
}
