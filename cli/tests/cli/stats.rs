//! `stats` and `diff`.

use serde_json::{Value, json};

use crate::support::{Folder, case};

fn pick(rows: &Value, keys: &[&str]) -> Value {
    rows.as_array()
        .unwrap()
        .iter()
        .map(|row| keys.iter().map(|key| row[key].clone()).collect::<Value>())
        .collect()
}

#[test]
fn overlapping_kernels_add_up_in_totals_but_not_in_busy_time() {
    let stats = Folder::new()
        .ok(&[
            "stats",
            "--json",
            "--type",
            "kernel",
            &case("overlap-kernels"),
        ])
        .json();
    assert_eq!(
        pick(&stats["rows"], &["name", "type", "count", "total_ns"]),
        json!([
            ["consumer", "kernel", 1, 11500],
            ["producer", "kernel", 1, 10000],
            ["next", "kernel", 1, 2000]
        ])
    );
    assert_eq!(
        (
            &stats["total_ns"],
            pick(&stats["devices"], &["busy_ns", "idle_ns"])
        ),
        (&json!(23500), json!([[22000, 1000]]))
    );
}

#[test]
fn what_makes_totals_misleading_is_warned_about() {
    let stats = Folder::new()
        .run(&["stats", "--json", &case("overlap-inflated-duration")])
        .exits(0, "span later kernels")
        .json();
    assert_eq!(stats["rows"][0]["self_ns"], 1_500_000_000);
    let stats = Folder::new()
        .run(&["stats", "--json", &case("legacy-2021-zero-ts")])
        .exits(0, "timestamp of zero")
        .json();
    assert_eq!(
        pick(&stats["devices"], &["busy_ns", "idle_ns"]),
        json!([[3000, 0]])
    );
}

#[test]
fn self_time_and_percentiles_are_exact() {
    let folder = Folder::new();
    let inner: String = (1..=100)
        .map(|index| {
            format!(
                r#",{{"ph":"X","name":"=inner","ts":{},"dur":{index}}}"#,
                index * 200
            )
        })
        .collect();
    folder.write(
        "in.json",
        format!(r#"[{{"ph":"B","name":"_Z5outeri","ts":0}},{{"ph":"E","ts":30000}}{inner}]"#),
    );
    let stats = folder.ok(&["stats", "--json", "in.json"]).json();
    let expected = json!([
        ["outer(int)", 24_950_000, 30_000_000, 30_000_000],
        [null, 5_050_000, 50_000, 99_000]
    ]);
    assert_eq!(
        pick(
            &stats["rows"],
            &["demangled", "self_ns", "median_ns", "p99_ns"]
        ),
        expected
    );
    assert!(
        folder
            .ok(&["stats", "--csv", "in.json"])
            .text()
            .contains("\n'=inner,span,100,5050000,")
    );
}

#[test]
fn a_kernel_belongs_to_the_step_that_launched_it_and_the_late_rank_is_the_straggler() {
    let folder = Folder::new();
    let stats = folder
        .ok(&[
            "stats",
            "--json",
            "--by",
            "step",
            "--type",
            "kernel",
            &case("cut-step-keeps-kernels"),
        ])
        .json();
    assert_eq!(
        pick(&stats["rows"], &["name", "count"]),
        json!([["step 1", 1], ["step 2", 1]])
    );
    let stats = folder
        .ok(&[
            "stats",
            "--json",
            "--by",
            "rank",
            &case("merge-clock-skew-rank0"),
            &case("merge-clock-skew-rank1"),
        ])
        .json();
    assert_eq!(
        (
            pick(&stats["rows"], &["name", "total_ns"]),
            &stats["straggler"]["rank"]
        ),
        (json!([["rank 0", 300_000], ["rank 1", 90_000]]), &json!(1))
    );
}

#[test]
fn grids_are_in_work_items_whatever_unit_the_source_used() {
    let launch = |name, id| {
        format!(
            r#"{{"ph":"X","cat":"cuda_runtime","name":"{name}","pid":9,"tid":9,"ts":{id},"dur":1,"args":{{"correlation":{id},"shared memory":64}}}}"#
        )
    };
    let kernel = |name, id, vendor| {
        format!(
            r#"{{"ph":"X","cat":"kernel","name":"{name}","pid":0,"tid":0,"ts":{id}0,"dur":{id},"args":{{{vendor},"correlation":{id},"grid":[512,1,1],"block":[256,1,1]}}}}"#
        )
    };
    let aiter = "aiter::fmoe_bf16_blockscaleFp8_g1u1_vs_silu_1tg_ps_32x256";
    let rocm = r#""kind":"Dispatch Kernel""#;
    let events = [
        kernel("nvidia", 4, r#""registers per thread":32"#),
        kernel("blocks", 3, rocm),
        kernel(aiter, 2, rocm),
        kernel("unknown", 1, rocm),
        launch("hipLaunchKernel", 3),
        launch("hipExtModuleLaunchKernel", 2),
    ];
    let folder = Folder::new();
    let stats = folder
        .write("in.json", format!("[{}]", events.join(",")))
        .ok(&["stats", "--kernels", "--json", "in.json"])
        .json();
    let expected = json!([
        [[131072, 1, 1], 32, null],
        [[131072, 1, 1], null, 64],
        [[512, 1, 1], null, 64],
        [null, null, null]
    ]);
    assert_eq!(
        pick(&stats["rows"], &["global_size", "registers", "lds_bytes"]),
        expected
    );
    assert_eq!(
        pick(&stats["rows"], &["dtype", "quantisation", "activation"])[2],
        json!(["bf16,fp8", "per_1x128", "silu"])
    );
}

#[test]
fn an_aiter_operator_states_its_precision_in_its_inputs() {
    let args = r#"{"Input type":["c10::BFloat16","c10::Float8_e4m3fnuz"],"Concrete Inputs":["","","","","","","0","2"]}"#;
    let folder = Folder::new();
    let rows = folder
        .write(
            "in.json",
            format!(
                r#"[{{"ph":"X","cat":"cpu_op","name":"aiter::fused_moe_","ts":1,"dur":1,"args":{args}}}]"#
            ),
        )
        .rows("in.json");
    assert_eq!(
        pick(&rows.into(), &["dtype", "quantisation", "activation"]),
        json!([["bf16,fp8", "per_token", "silu"]])
    );
}

#[test]
fn diff_lists_changes_by_effect_and_gates_on_the_total() {
    let trace = |spans: &[(&str, u32)]| {
        let events = spans.iter().zip(0..).map(|((name, dur), index)| {
            format!(
                r#"{{"ph":"X","name":"{name}","ts":{},"dur":{dur}}}"#,
                index * 1000
            )
        });
        format!("[{}]", events.collect::<Vec<_>>().join(","))
    };
    let folder = Folder::new();
    folder
        .write(
            "a.json",
            trace(&[("slow", 50), ("fast at 0x1f", 45), ("old", 5)]),
        )
        .write(
            "b.json",
            trace(&[("slow", 70), ("fast at 0x2e", 35), ("new", 1)]),
        );
    let diff = folder
        .run(&["diff", "--json", "a.json", "b.json", "--fail-above", "5%"])
        .exits(4, "grew by 6.00%")
        .json();
    assert_eq!(
        pick(&diff["rows"], &["name", "change"]),
        json!([
            ["slow", "slower"],
            ["fast", "faster"],
            ["old", "vanished"],
            ["new", "appeared"]
        ])
    );
    folder.ok(&["diff", "a.json", "b.json", "--fail-above", "6.5%"]);
}

#[test]
fn a_step_is_not_charged_for_the_spans_around_it() {
    let trace = |work: u32| {
        json!([
            {"ph": "X", "cat": "Trace", "name": "PyTorch Profiler (0)", "pid": 2, "ts": 0, "dur": 90_000},
            {"ph": "X", "name": "main", "pid": 1, "ts": 0, "dur": 80_000},
            {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#1", "pid": 1, "ts": 10, "dur": work},
        ])
    };
    let folder = Folder::new();
    folder
        .write("a.json", trace(100).to_string())
        .write("b.json", trace(150).to_string());
    folder
        .run(&[
            "diff",
            "a.json",
            "b.json",
            "--step",
            "1",
            "--fail-above",
            "5%",
        ])
        .exits(4, "grew by 50.00%");
    assert_eq!(
        folder.ok(&["stats", "--json", "a.json"]).json()["total_ns"],
        80_000_000
    );
}
