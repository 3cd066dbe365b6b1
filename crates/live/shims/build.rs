//! Compiles the recorder and the player, because `cargo install` ships nothing but the one binary.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    // Both shims pass every integer and pointer argument as one 64-bit word, and are linked dynamically.
    let is_supported = variable("CARGO_CFG_TARGET_OS") == "linux"
        && variable("CARGO_CFG_TARGET_ENV") == "gnu"
        && variable("CARGO_CFG_TARGET_POINTER_WIDTH") == "64"
        && variable("CARGO_CFG_TARGET_ENDIAN") == "little";
    let shims = [
        // Runtimes unload their tool, but its thread and exit handlers must outlive that.
        ("recorder", "recorder/lib.rs", "cdylib", "-Wl,-z,nodelete"),
        // The tool must find the player's clock functions before the C library's.
        ("player", "player/main.rs", "bin", "-rdynamic"),
    ];
    println!("cargo::rerun-if-changed=src");
    for (name, source, crate_type, link_argument) in shims {
        println!("cargo::rerun-if-changed={name}");
        let output = Path::new(&variable("OUT_DIR")).join(name);
        if !is_supported {
            std::fs::write(output, []).expect("OUT_DIR is writable");
            continue;
        }
        let status = Command::new(variable("RUSTC"))
            .args([source, "--edition=2024", "--crate-name", name, "--crate-type", crate_type])
            .args(["--target", &variable("TARGET"), "--cap-lints=allow"])
            .args(["-Copt-level=3", "-Cpanic=abort", "-Clto", "-Ccodegen-units=1", "-Cstrip=symbols"])
            .arg(format!("-Clink-arg={link_argument}"))
            .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
            .arg("-o")
            .arg(output)
            .status();
        assert!(status.is_ok_and(|status| status.success()), "the {name} did not compile");
    }
}
