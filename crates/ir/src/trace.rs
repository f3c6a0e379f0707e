//! A trace of the work that threads may share, from which `tools/simulate.py` predicts the time on more cores.
//!
//! A *fork* is a stretch of time whose *jobs* may run side by side. All time outside the jobs is serial. Nothing is
//! recorded until [`start`], and nothing that is recorded affects any output.

use std::io::{self, Write};
use std::panic::Location;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

static START: OnceLock<Instant> = OnceLock::new();
static EVENTS: Mutex<Vec<Event>> = Mutex::new(Vec::new());

enum Kind {
    /// Made at this place in the source. It has jobs, or else divides into this many equal pieces.
    Fork(&'static Location<'static>, usize),
    /// With its number in its fork, and those of the jobs that wait for it.
    Job(usize, Vec<u32>),
}

struct Event {
    kind: Kind,
    thread: usize,
    start: Duration,
    end: Duration,
}

/// Records an event when it is dropped.
#[must_use]
pub struct Span(Option<(Kind, Duration)>);

impl Span {
    #[inline]
    fn new(kind: impl FnOnce() -> Kind) -> Self {
        Self(START.get().map(|start| (kind(), start.elapsed())))
    }
}

impl Drop for Span {
    #[inline]
    fn drop(&mut self) {
        if let (Some((kind, start)), Some(origin)) = (self.0.take(), START.get()) {
            let thread = rayon::current_thread_index().unwrap_or(0);
            EVENTS.lock().push(Event { kind, thread, start, end: origin.elapsed() });
        }
    }
}

pub fn start() {
    START.get_or_init(Instant::now);
}

#[inline]
pub fn is_on() -> bool {
    START.get().is_some()
}

#[track_caller]
pub fn fork() -> Span {
    even_fork(0)
}

/// A fork whose pieces are alike, and too small to record one by one.
#[track_caller]
pub fn even_fork(pieces: usize) -> Span {
    let place = Location::caller();
    Span::new(|| Kind::Fork(place, pieces))
}

#[inline]
pub fn as_job<T>(work: impl FnOnce() -> T) -> T {
    let _job = job(0, &[]);
    work()
}

/// Numbers matter only in a fork whose jobs wait for one another.
#[inline]
pub fn job(number: usize, dependents: &[u32]) -> Span {
    Span::new(|| Kind::Job(number, dependents.to_vec()))
}

/// Writes all that is recorded, in the trace event format that Perfetto and Chrome show. Times are in microseconds.
pub fn write(out: &mut dyn Write) -> io::Result<()> {
    let micros = |time: Duration| time.as_secs_f64() * 1e6;
    let whole = micros(START.get().map_or(Duration::ZERO, Instant::elapsed));
    write!(out, r#"[{{"name": "all", "ph": "X", "pid": 0, "tid": 0, "ts": 0, "dur": {whole:.3}, "args": {{}}}}"#)?;
    for event in EVENTS.lock().iter() {
        let (name, details) = match &event.kind {
            Kind::Fork(place, pieces) => {
                let file = place.file().rsplit("crates/").next().unwrap_or_default();
                (format!("{file}:{}", place.line()), format!(r#""pieces": {pieces}"#))
            }
            Kind::Job(number, dependents) => ("job".into(), format!(r#""number": {number}, "before": {dependents:?}"#)),
        };
        let (thread, start, length) = (event.thread, micros(event.start), micros(event.end - event.start));
        write!(out, ",\n{{\"name\": {name:?}, \"ph\": \"X\", \"pid\": 0, \"tid\": {thread}, ")?;
        write!(out, r#""ts": {start:.3}, "dur": {length:.3}, "args": {{{details}}}}}"#)?;
    }
    writeln!(out, "]")?;
    out.flush()
}
