//! Makes `record` transparent to signals.

use std::io;
use std::process::Child;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process, setrlimit};
use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// Catches the signals that would end this process before its program.
pub struct Forwarder(SignalsInfo<WithRawSiginfo>);

impl Forwarder {
    pub fn new(is_wanted: bool) -> io::Result<Self> {
        // A signal that is ignored, as under `nohup`, must stay so for the program to inherit that.
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let ignored = status
            .lines()
            .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        let signals = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ];
        let is_caught = |signal: &i32| is_wanted && ignored.unwrap_or(0) >> (signal - 1) & 1 == 0;
        SignalsInfo::new(signals.into_iter().filter(is_caught)).map(Self)
    }

    /// Sends the program what has arrived. It must not have been waited for yet.
    pub fn pass_on(&mut self, program: &Child) {
        let is_leader = || rustix::process::getsid(None) == Ok(rustix::process::getpid());
        for info in self.0.pending() {
            // A terminal signals the whole group, so the program has heard, except that a hang-up goes to
            // the session's leader alone. SIGXFSZ is about our own output.
            let is_for_program = match info.si_signo {
                SIGXFSZ => false,
                signal => info.si_code != libc::SI_KERNEL || (signal == SIGHUP && is_leader()),
            };
            if let Some(signal) = Signal::from_named_raw(info.si_signo).filter(|_| is_for_program) {
                _ = kill_process(Pid::from_child(program), signal);
            }
        }
    }
}

/// Ends this process by a signal, if that signal's default action does so.
pub fn die_of(signal: i32) {
    // A core file of this process would replace the program's.
    _ = setrlimit(Resource::Core, Rlimit { current: Some(0), ..getrlimit(Resource::Core) });
    _ = signal_hook::low_level::emulate_default_handler(signal);
}
