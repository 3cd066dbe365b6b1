//! Compiles the recorder and the player, because `cargo install` ships nothing but the one binary.

use std::env;
use std::path::Path;
use std::process::Command;

/// How one shim is compiled.
struct ShimBuild {
    /// The name of its crate, of its folder and of the file that is made.
    name: &'static str,
    root_file: &'static str,
    crate_type: &'static str,
    link_argument: &'static str,
}

const SHIMS: [ShimBuild; 2] = [
    ShimBuild {
        name: "recorder",
        root_file: "recorder/lib.rs",
        crate_type: "cdylib",
        // Runtimes unload their tool, but its thread and exit handlers must outlive that.
        link_argument: "-Wl,-z,nodelete",
    },
    ShimBuild {
        name: "player",
        root_file: "player/main.rs",
        crate_type: "bin",
        // The tool must find the player's clock functions before the C library's.
        link_argument: "-rdynamic",
    },
];

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=common");
    for shim in &SHIMS {
        println!("cargo::rerun-if-changed={}", shim.name);
        let output = Path::new(&variable("OUT_DIR")).join(shim.name);
        if is_target_supported() {
            compile(shim, &output);
        } else {
            // The library takes an empty file to mean that there is no such shim.
            std::fs::write(output, []).expect("OUT_DIR is writable");
        }
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}

/// Both shims pass every integer and pointer argument as one 64-bit word, and are linked
/// dynamically.
fn is_target_supported() -> bool {
    variable("CARGO_CFG_TARGET_OS") == "linux"
        && variable("CARGO_CFG_TARGET_ENV") == "gnu"
        && variable("CARGO_CFG_TARGET_POINTER_WIDTH") == "64"
        && variable("CARGO_CFG_TARGET_ENDIAN") == "little"
}

/// Optimises in every profile, since the shims run inside programs that are being timed.
fn compile(shim: &ShimBuild, output: &Path) {
    let mut rustc = Command::new(variable("RUSTC"));
    rustc
        .args([shim.root_file, "--edition=2024", "--cap-lints=allow"])
        .args(["--crate-name", shim.name, "--crate-type", shim.crate_type])
        .args(["--target", &variable("TARGET")])
        .args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1"])
        .args(["-Cpanic=abort", "-Cstrip=symbols"])
        .arg(format!("-Clink-arg={}", shim.link_argument));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let status = rustc.arg("-o").arg(output).status();
    let has_compiled = status.is_ok_and(|status| status.success());
    assert!(has_compiled, "the {} did not compile", shim.name);
}
