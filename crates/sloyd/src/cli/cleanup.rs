//! What must not outlast the process when a signal, a panic or a lack of memory ends it: temporary files, a running
//! child, and the job slots that it has taken from make.
//!
//! No destructor runs then, so each of them is registered here. The thread that ends the process keeps every lock that
//! it takes, so that the others can add nothing.

use std::ffi::{CStr, CString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use rustix::fs::FileType;
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process, waitid};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

static PATHS: Mutex<Vec<CString>> = Mutex::new(Vec::new());
static JOB_SLOTS: Mutex<Vec<jobserver::Acquired>> = Mutex::new(Vec::new());
/// It is not reaped while it is here, so its id cannot pass to another process.
static CHILD: Mutex<Option<Pid>> = Mutex::new(None);
static IS_INTERRUPTED: OnceLock<Arc<AtomicBool>> = OnceLock::new();

/// How long a child may take to remove its own files.
const PATIENCE: Duration = Duration::from_secs(2);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, a signal that ends the process cleans up first. It costs a thread, so it waits for a need.
fn watch_signals() -> io::Result<()> {
    let is_interrupted = Arc::<AtomicBool>::default();
    if IS_INTERRUPTED.set(Arc::clone(&is_interrupted)).is_err() {
        return Ok(());
    }
    let endings: Vec<_> = [SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(|&one| !is_ignored(one)).collect();
    let mut signals = Signals::new(&endings)?;
    std::thread::Builder::new().spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let child = lock(&CHILD);
            if let Some(child) = *child {
                end_child(child, Signal::from_named_raw(signal).unwrap_or(Signal::TERM));
            }
            before_exit();
            _ = emulate_default_handler(signal);
        }
    })?;
    for signal in endings {
        signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
    }
    Ok(())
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

/// After an interrupt, waits for it to end the process. Whatever has failed since then is not worth a message.
pub fn stop_if_interrupted() {
    while IS_INTERRUPTED.get().is_some_and(|flag| flag.load(Ordering::SeqCst)) {
        std::thread::park();
    }
}

/// Gives back the job slots and removes the temporary files. The process must end next. This allocates nothing.
pub fn before_exit() {
    if let Some(mut slots) = lock_for_good(&JOB_SLOTS) {
        slots.clear();
        std::mem::forget(slots);
    }
    if let Some(paths) = lock_for_good(&PATHS) {
        paths.iter().for_each(|path| remove(path));
        std::mem::forget(paths);
    }
}

/// Gives up in the end, since the thread that has the lock may be the one that ran out of memory.
fn lock_for_good<T>(mutex: &Mutex<T>) -> Option<MutexGuard<'_, T>> {
    poll(|| mutex.try_lock().ok())
}

fn poll<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        let outcome = attempt();
        if outcome.is_some() || start.elapsed() > PATIENCE {
            return outcome;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// A file or a folder that is removed if the process is ended while this lives.
pub struct Unfinished(CString);

impl Unfinished {
    /// Registers what `make` makes, with no moment between the two at which a signal could leave it behind.
    pub fn make<T>(make: impl FnOnce() -> io::Result<T>, path_of: impl FnOnce(&T) -> &Path) -> io::Result<(T, Self)> {
        watch_signals()?;
        let mut paths = lock(&PATHS);
        let made = make()?;
        let path = CString::new(path_of(&made).as_os_str().as_bytes())?;
        paths.push(path.clone());
        Ok((made, Self(path)))
    }
}

impl Drop for Unfinished {
    fn drop(&mut self) {
        stop_if_interrupted();
        lock(&PATHS).retain(|path| *path != self.0);
    }
}

/// Leaves a device, a pipe or a link alone.
fn remove(path: &CStr) {
    match rustix::fs::lstat(path).map(|about| FileType::from_raw_mode(about.st_mode)) {
        Ok(FileType::RegularFile) => _ = rustix::fs::unlink(path),
        Ok(FileType::Directory) => _ = remove_folder(path),
        _ => {}
    }
}

#[cfg(target_os = "linux")]
fn remove_folder(path: &CStr) -> io::Result<()> {
    remove_folder_in(rustix::fs::CWD, path)
}

/// The standard library's would allocate.
#[cfg(target_os = "linux")]
fn remove_folder_in(parent: std::os::fd::BorrowedFd<'_>, name: &CStr) -> io::Result<()> {
    use std::os::fd::AsFd;

    use rustix::fs::{AtFlags, Mode, OFlags, RawDir, openat, unlinkat};

    let folder = openat(parent, name, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
    let mut buffer = [std::mem::MaybeUninit::uninit(); 2048];
    let mut entries = RawDir::new(&folder, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        let name = entry.file_name();
        if name != c"." && name != c".." && unlinkat(&folder, name, AtFlags::empty()).is_err() {
            _ = remove_folder_in(folder.as_fd(), name);
        }
    }
    Ok(unlinkat(parent, name, AtFlags::REMOVEDIR)?)
}

#[cfg(not(target_os = "linux"))]
fn remove_folder(path: &CStr) -> io::Result<()> {
    std::fs::remove_dir_all(std::ffi::OsStr::from_bytes(path.to_bytes()))
}

/// Job slots taken from make, which go back to it however the process ends, short of SIGKILL.
pub struct JobSlots {
    pub count: usize,
}

impl JobSlots {
    /// Those that are free now.
    pub fn take(make: &jobserver::Client, most: usize) -> Self {
        let mut slots = lock(&JOB_SLOTS);
        slots.reserve(most);
        slots.extend(std::iter::from_fn(|| make.try_acquire().ok()?).take(most));
        Self { count: slots.len() }
    }
}

impl Drop for JobSlots {
    fn drop(&mut self) {
        lock(&JOB_SLOTS).clear();
    }
}

/// Takes a job slot if one is free, and keeps it until [`before_exit`].
pub fn take_job_slot(jobserver: &jobserver::Client) -> io::Result<bool> {
    watch_signals()?;
    let mut slots = lock(&JOB_SLOTS);
    let Some(slot) = jobserver.try_acquire()? else { return Ok(false) };
    slots.push(slot);
    Ok(true)
}

/// Runs a program that ends when this one does. Also gives its standard error, if the command pipes that.
pub fn run_child(command: &mut Command) -> io::Result<(ExitStatus, Vec<u8>)> {
    watch_signals()?;
    #[cfg(target_os = "linux")]
    end_with_parent(command);
    let mut child = {
        let mut registered = lock(&CHILD);
        let child = command.spawn()?;
        *registered = Some(Pid::from_child(&child));
        child
    };
    let mut messages = Vec::new();
    let read = child.stderr.take().map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut messages));
    let has_ended = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(Pid::from_child(&child)), has_ended));
    stop_if_interrupted();
    *lock(&CHILD) = None;
    let status = child.wait()?;
    read.map(|_| (status, messages))
}

/// For SIGKILL, which no handler sees.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn end_with_parent(command: &mut Command) {
    let ask = || {
        _ = rustix::process::set_parent_process_death_signal(Some(Signal::TERM));
        Ok(())
    };
    // SAFETY: it makes one system call, and neither allocates nor locks.
    unsafe { std::os::unix::process::CommandExt::pre_exec(command, ask) };
}

fn end_child(child: Pid, signal: Signal) {
    _ = kill_process(child, signal);
    let has_ended = WaitIdOptions::EXITED | WaitIdOptions::NOHANG;
    if poll(|| waitid(WaitId::Pid(child), has_ended).transpose()).is_none() {
        _ = kill_process(child, Signal::KILL);
    }
}
