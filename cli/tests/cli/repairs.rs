//! Each kind of breakage, wherever it occurs, and input that is past the limits.

use serde_json::{Value, json};

use crate::support::{Folder, Outcome, column};

const A: &str = r#"{"ph":"X","name":"a","ts":1,"dur":1}"#;
const B: &str = r#"{"ph":"X","name":"b","ts":9,"dur":1}"#;

fn convert(json: impl AsRef<[u8]>) -> Outcome {
    let folder = Folder::new();
    folder.write("in.json", &json);
    if folder.run(&["pack", "in.json"]).status == 0 {
        assert_eq!(
            folder.ok(&["unpack", "in.json.reel", "-o", "-"]).stdout,
            json.as_ref()
        );
    }
    folder.run(&["convert", "in.json", "-", "--to", "json"])
}

fn names(outcome: &Outcome) -> Value {
    outcome.json()["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .map(|event| event["name"].clone())
        .collect()
}

#[test]
fn unescaped_text_is_read_wherever_it_stands() {
    let texts = [
        r#"5" disk"#,
        r#"print("}")"#,
        r#"x = [{"a": "b"}](3): f"#,
        r#"f({"a": "b"}, {"c": "d"})(3): g"#,
        r#"{"mode": "eval", "pid": "9"}(8): build"#,
        r#"{"a": "b", "c": 1}"#,
        "tab\there",
        r"C:\dir\new\",
    ];
    for text in texts {
        let event = format!(r#"{{"ph":"X","name":"{text}","ts":2,"args":{{"k":"{text}","n":1}}}}"#);
        let read = convert(format!(
            r#"{{"early":"{text}","traceEvents":[{A},{event},{B}],"late":{{"k":"{text}"}},"z":1}}"#
        ))
        .exits(0, "repaired");
        let trace = read.json();
        let event = &trace["traceEvents"][1];
        assert_eq!(
            [&trace["early"], &trace["late"]["k"], &event["args"]["k"]],
            [text; 3]
        );
        assert_eq!(
            (names(&read), &event["ts"], &trace["z"]),
            (json!(["a", text, "b"]), &json!(2), &json!(1))
        );
    }
}

#[test]
fn each_kind_of_repair_is_reported_once_with_its_count_and_first_byte() {
    let json = r#"[{"ph":"i","ts":1,"args":{"a":nan}},{"ph":"i","ts":2,"args":{"a":inf}}]"#;
    assert_eq!(
        convert(json).stderr,
        "in.json: repaired: bare inf or nan (2, first at byte 30)\n"
    );
    let folder = Folder::new();
    folder
        .write("in.json", json)
        .run(&["convert", "--strict", "in.json", "out.json"])
        .exits(1, "in.json: byte 30: refused, since reading is strict");
    assert_eq!(folder.names(), ["in.json"]);
}

#[test]
fn an_event_that_cannot_be_understood_costs_that_event_alone() {
    for bad in [
        r#"{"ph":"X","args":{"a":[1}}"#,
        "null",
        r#""ph":"X","ts":2}"#,
        r#"{"ph":"X","name":"cut"#,
    ] {
        let read = convert(format!(
            "[{A},\n{bad},\n{{\"name\":\"op }}\",\"ph\":\"X\",\"ts\":3}},{B}]"
        ))
        .exits(3, "cannot be understood (1,");
        assert_eq!(names(&read), json!(["a", "op }", "b"]), "{bad}");
    }
    assert_eq!(
        names(&convert(format!("{A}\n]\n{B}")).exits(3, "cannot be understood")),
        json!(["a", "b"])
    );
    convert(r#"[{"ph":"X","ts":"N/A"}]"#).exits(3, "not usable numbers (1, first at byte 16)");
}

#[test]
fn missing_and_stray_brackets_lose_nothing() {
    for json in [
        format!("[{A}],{B}]"),
        format!(r#"{{"traceEvents":[{A},{B}}}"#),
        format!(r#"{{"traceEvents":[{A},{B}],"z":"x""#),
    ] {
        assert_eq!(
            names(&convert(json).exits(0, "closing brackets")),
            json!(["a", "b"])
        );
    }
    assert_eq!(
        convert(format!(r#"{{"traceEvents":[{A},"z":5}}"#))
            .exits(0, "closing brackets")
            .json()["z"],
        5
    );
}

#[test]
fn the_form_of_a_file_is_not_judged_by_its_strings() {
    assert_eq!(
        names(
            &convert(r#"{"name":"ph","traceEvents":[{"name":"a}","ph":"X","ts":1}]}"#).exits(0, "")
        ),
        json!(["a}"])
    );
    assert_eq!(
        names(&convert(format!("{{}}\n{{\"name\":\"f }}\",\"ph\":\"i\"}}\n{B}\n")).exits(0, "")),
        json!(["f }", "b"])
    );
}

#[test]
fn files_from_windows_read_like_clean_ones() {
    let text = format!("\u{feff}[\r\n{A},\r\n{B}\r\n]\r\n");
    assert_eq!(names(&convert(&text).exits(0, "")), json!(["a", "b"]));
    let folder = Folder::new();
    folder.write(
        "wide.json",
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );
    assert_eq!(
        column(&folder.rows("wide.json"), "span", "name"),
        json!(["a", "b"])
    );
    folder
        .run(&["pack", "--rm", "wide.json"])
        .exits(1, "packed, but not removed");
    assert_eq!(folder.names(), ["wide.json", "wide.json.reel"]);
}

#[test]
fn a_cut_gzip_stream_or_perfetto_file_gives_what_is_whole() {
    let folder = Folder::new();
    let events: Vec<_> = (0..60_000)
        .map(|index| {
            format!(
                r#"{{"ph":"X","name":"a","pid":1,"tid":1,"ts":{},"dur":1}}"#,
                index * 2
            )
        })
        .collect();
    folder.write("in.json", format!("[{}]", events.join(",")));
    for name in ["out.json.gz", "out.json.zst", "out.pftrace"] {
        folder.ok(&["convert", "in.json", name]);
        let whole = folder.read(name);
        let rows = folder
            .write("cut", &whole[..whole.len() * 3 / 4])
            .run(&["convert", "cut", "-", "--to", "ndjson"])
            .exits(3, "cut short")
            .rows();
        assert!(
            (10_000..60_000).contains(&rows.len()),
            "{name}: {}",
            rows.len()
        );
    }
}

#[test]
fn input_past_the_limits_is_refused_clearly() {
    convert(format!(r#"[{{"ph":"i","args":{}"#, "[".repeat(100_000)))
        .exits(1, "byte 1: the nesting of a JSON value is past the limit");
    convert(format!(
        r#"[{{"ph":"i","args":[{}0]}}]"#,
        "0,".repeat(1_100_000)
    ))
    .exits(1, "items in one event is past the limit");
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let folder = Folder::new();
    folder.write(
        "in.json",
        r#"[{"ph":"X","name":"\u001b[2J\u009b","cat":"\u001b]0;x\u0007","ts":1,"dur":1}]"#,
    );
    for args in [
        &["stats", "in.json"][..],
        &["stats", "--json", "in.json"],
        &["info", "in.json"],
        &["cut", "in.json", "--type", "x", "-o", "x.json"],
    ] {
        let outcome = folder.run(args);
        let shown = format!("{}{}", outcome.text(), outcome.stderr);
        assert!(
            shown.contains("]0;x") && shown.chars().all(|c| c == '\n' || !c.is_control()),
            "{shown:?}"
        );
    }
}
