//! `open`, with this test in the browser's place.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use crate::support::{Folder, case};

fn get(path: &str, origin: &str) -> Vec<u8> {
    let mut stream = TcpStream::connect("127.0.0.1:9001").unwrap();
    write!(
        stream,
        "GET {path} HTTP/1.1\r\nHost: 127.0.0.1:9001\r\nOrigin: {origin}\r\nConnection: close\r\n\r\n"
    )
    .unwrap();
    let mut response = Vec::new();
    stream.read_to_end(&mut response).unwrap();
    response
}

#[test]
fn the_trace_is_served_once_to_the_ui_alone() {
    let folder = Folder::new();
    let trace = case("overlap-kernels");
    let mut child = folder
        .command(&["open", &trace])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let link = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let path = link
        .strip_prefix("https://ui.perfetto.dev/#!/?url=http://127.0.0.1:9001")
        .unwrap();
    folder
        .run(&["open", &trace])
        .exits(1, "cannot listen on 127.0.0.1:9001");
    assert!(get(path, "https://elsewhere.example").starts_with(b"HTTP/1.1 404"));
    assert!(get("/trace.pftrace", "https://ui.perfetto.dev").starts_with(b"HTTP/1.1 404"));
    let response = get(path, "https://ui.perfetto.dev");
    assert!(
        String::from_utf8_lossy(&response)
            .contains("Access-Control-Allow-Origin: https://ui.perfetto.dev\r\n")
    );
    assert!(
        response.ends_with(
            &folder
                .ok(&["convert", &trace, "-", "--to", "pftrace"])
                .stdout
        )
    );
    assert!(child.wait().unwrap().success());
}
