//! Makes `record` transparent to signals.

use std::ffi::c_int;
use std::io;
use std::process::Child;

use rustix::process::{Pid, Resource, Signal, getpid, getrlimit, getsid, kill_process, setrlimit};
use signal_hook::consts::{
    SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ,
};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

/// The signals that users, terminals, limits and batch systems send, and that end a process.
const ENDING_SIGNALS: [c_int; 9] = [
    SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU, SIGXFSZ,
];

/// Catches the signals that would end this process before its program.
pub struct Forwarder(SignalsInfo<WithRawSiginfo>);

impl Forwarder {
    pub fn new() -> io::Result<Self> {
        // A signal that is ignored, as under `nohup`, must stay so for the program to inherit that.
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let caught = ENDING_SIGNALS
            .into_iter()
            .filter(|&signal| !is_ignored(signal, &status));
        SignalsInfo::new(caught).map(Self)
    }

    /// Sends the program what has arrived. It must not have been waited for yet.
    pub fn pass_on(&mut self, program: &Child) {
        for info in self.0.pending() {
            if is_for_program(info.si_signo, info.si_code)
                && let Some(signal) = Signal::from_named_raw(info.si_signo)
            {
                _ = kill_process(Pid::from_child(program), signal);
            }
        }
    }
}

/// `status` is the text of `/proc/self/status`, in whose masks signal 1 is the lowest bit.
fn is_ignored(signal: c_int, status: &str) -> bool {
    let digits = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = digits.and_then(|digits| u64::from_str_radix(digits.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (signal - 1)) != 0)
}

fn is_for_program(signal: c_int, sender: c_int) -> bool {
    // This one is about our own output.
    if signal == SIGXFSZ {
        return false;
    }
    if sender != libc::SI_KERNEL {
        return true;
    }
    // A terminal signals the whole group, so the program has heard, except that a hang-up goes to
    // the session's leader alone.
    signal == SIGHUP && getsid(None) == Ok(getpid())
}

/// Ends this process by a signal, if that signal's default action does so.
pub fn die_of(signal: c_int) {
    // A core file of this process would replace the program's.
    let mut core_limit = getrlimit(Resource::Core);
    core_limit.current = Some(0);
    _ = setrlimit(Resource::Core, core_limit);
    _ = signal_hook::low_level::emulate_default_handler(signal);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignored_signals_are_read_from_the_status() {
        let under_nohup = "SigBlk:\t0000000000000002\nSigIgn:\t0000000000000001\n";
        assert!(is_ignored(SIGHUP, under_nohup));
        assert!(!is_ignored(SIGINT, under_nohup));
        assert!(!is_ignored(SIGHUP, ""));
    }

    #[test]
    fn the_program_does_not_hear_a_terminals_signal_twice() {
        assert!(is_for_program(SIGINT, libc::SI_USER));
        assert!(!is_for_program(SIGINT, libc::SI_KERNEL));
        assert!(!is_for_program(SIGXFSZ, libc::SI_USER));
    }
}
