//! A folder for temporary files that goes away even if the build is interrupted.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use tempfile::TempDir;

pub struct Scratch {
    folder: TempDir,
    is_interrupted: Arc<AtomicBool>,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let endings: Vec<_> = [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| !is_ignored(signal)).collect();
        let (mut signals, is_interrupted) = (Signals::new(&endings)?, Arc::default());
        for signal in endings {
            signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
        }
        let folder = tempfile::tempdir()?;
        let path = folder.path().to_owned();
        std::thread::Builder::new().spawn(move || {
            if let Some(signal) = signals.forever().next() {
                _ = std::fs::remove_dir_all(path);
                _ = emulate_default_handler(signal);
            }
        })?;
        Ok(Self { folder, is_interrupted })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// After an interrupt, waits for it to end the process. Whatever has failed since then is not worth a message.
    pub fn stop_if_interrupted(&self) {
        while self.is_interrupted.load(Ordering::SeqCst) {
            std::thread::park();
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.stop_if_interrupted();
    }
}

/// As under `nohup`. A handler would undo that, here and in the programs that this one starts.
#[allow(unsafe_code)]
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only writes the current one to it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}
