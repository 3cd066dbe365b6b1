//! The `tracereel` command.

// It maps memory in huge pages, and page faults are otherwise a third of the time on a small trace.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    tracereel_cli::run(std::env::args_os()).into()
}
