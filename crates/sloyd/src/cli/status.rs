//! Exit statuses other than success. The manual promises them.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// Any error, of a command that gives no verdict. LLVM's tools have no other.
pub const FAILED: u8 = 1;

/// The verdicts of `check` and `rules`, for which an error is [`BAD_INPUT`].
pub const REFUTED: u8 = 1;
pub const UNDECIDED: u8 = 3;

/// Also for an unknown command, so that a misspelt `check` does not pass for a refutation.
pub const BAD_INPUT: u8 = 2;

/// What an error ends this command with.
pub fn of_error(command: Option<&str>) -> u8 {
    match command {
        None | Some("check" | "rules") => BAD_INPUT,
        Some(_) => FAILED,
    }
}

/// That of a child process, as a shell gives it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}
