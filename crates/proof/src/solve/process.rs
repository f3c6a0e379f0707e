//! A solver's process, which may be missing, crash, hang or talk nonsense, and must never outlive its owner.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::Builder;
use std::time::{Duration, Instant};

/// No honest reply comes near this many bytes.
const REPLY_LIMIT: usize = 16 << 20;

/// Pipes are served by threads, so that neither a full pipe nor a silent solver can block the caller.
pub struct Process {
    child: Child,
    #[cfg(unix)]
    group: Group,
    input: Sender<String>,
    output: Receiver<String>,
}

pub enum Failure {
    Late,
    Ended,
}

impl Process {
    pub fn start(program: &Path, arguments: &[&str]) -> std::io::Result<Self> {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        #[cfg(unix)]
        let (mut child, group) = Group::start(&mut command)?;
        #[cfg(not(unix))]
        let mut child = command.spawn()?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");

        let (input, requests) = mpsc::channel::<String>();
        let (replies, output) = mpsc::sync_channel(1024);
        let process = Self {
            child,
            #[cfg(unix)]
            group,
            input,
            output,
        };
        Builder::new().spawn(move || requests.iter().try_for_each(|text| stdin.write_all(text.as_bytes())))?;
        Builder::new().spawn(move || {
            let mut reader = BufReader::new(stdout);
            loop {
                let mut line = Vec::new();
                let read = reader.by_ref().take(REPLY_LIMIT as u64).read_until(b'\n', &mut line);
                if !matches!(read, Ok(1..)) || replies.send(String::from_utf8_lossy(&line).into_owned()).is_err() {
                    break;
                }
            }
        })?;
        Ok(process)
    }

    /// Sends `text`, and waits for one word or one balanced expression.
    pub fn exchange(&mut self, text: String, patience: Duration) -> Result<String, Failure> {
        self.input.send(text).map_err(|_| Failure::Ended)?;
        let start = Instant::now();
        let (mut reply, mut depth) = (String::new(), 0);
        while (reply.trim_start().is_empty() || depth > 0) && reply.len() < REPLY_LIMIT {
            let left = patience.checked_sub(start.elapsed()).ok_or(Failure::Late)?;
            let line = self.output.recv_timeout(left).map_err(|error| match error {
                RecvTimeoutError::Timeout => Failure::Late,
                RecvTimeoutError::Disconnected => Failure::Ended,
            })?;
            depth += line.matches('(').count() as isize - line.matches(')').count() as isize;
            reply += &line;
        }
        Ok(reply.trim().to_owned())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Errors mean that it is gone.
        #[cfg(unix)]
        self.group.kill();
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The solver's process group. The program may be a script that starts the real solver, so the whole group must end.
///
/// A signal that ends this process runs no destructor, and Ctrl-C reaches no other group. So the group's leader is a
/// shell that waits on a pipe from this process, which the system closes however that ends, and then kills the group.
#[cfg(unix)]
struct Group {
    id: rustix::process::Pid,
    /// None on a system without a shell, where the solver leads.
    guard: Option<Child>,
}

#[cfg(unix)]
impl Group {
    fn start(solver: &mut Command) -> std::io::Result<(Child, Self)> {
        use std::os::unix::process::CommandExt;

        use rustix::process::Pid;

        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", "read line; kill -s KILL 0"]).env_clear().process_group(0);
        let Ok(guard) = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() else {
            let child = solver.process_group(0).spawn()?;
            let id = Pid::from_child(&child);
            return Ok((child, Self { id, guard: None }));
        };
        let group = Self { id: Pid::from_child(&guard), guard: Some(guard) };
        Ok((solver.process_group(group.id.as_raw_nonzero().get()).spawn()?, group))
    }

    fn kill(&self) {
        let _ = rustix::process::kill_process_group(self.id, rustix::process::Signal::KILL);
    }
}

#[cfg(unix)]
impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        if let Some(guard) = &mut self.guard {
            let _ = guard.wait();
        }
    }
}
