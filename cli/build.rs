//! Links the command at a fixed address where that is safe to assume.

fn main() {
    // Relocating Arrow's and SQLite's tables at every start takes longer than `info` does, and a
    // sixth of the time that `pack` needs for 10 MB.
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
