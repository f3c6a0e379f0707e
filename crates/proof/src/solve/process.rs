//! A solver's process, which may be missing, crash, hang or talk nonsense, and must never outlive its owner.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

/// No honest reply comes near this many bytes.
const REPLY_LIMIT: usize = 16 << 20;

/// Pipes are served by threads, so that neither a full pipe nor a silent solver can block the caller.
pub struct Process {
    child: Child,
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
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut child = command.spawn()?;
        let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both were piped");

        let (input, requests) = mpsc::channel::<String>();
        std::thread::spawn(move || requests.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        let (replies, output) = mpsc::sync_channel(1024);
        std::thread::spawn(move || {
            let mut reader = BufReader::new(stdout);
            loop {
                let mut line = Vec::new();
                let read = reader.by_ref().take(REPLY_LIMIT as u64).read_until(b'\n', &mut line);
                if !matches!(read, Ok(1..)) || replies.send(String::from_utf8_lossy(&line).into_owned()).is_err() {
                    break;
                }
            }
        });
        Ok(Self { child, input, output })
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
        // The whole group, since the program may be a script that started the real solver. Errors mean it is gone.
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.child),
            rustix::process::Signal::KILL,
        );
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
