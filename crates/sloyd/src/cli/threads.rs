//! The option `-j`, and the threads that it asks for.

use std::time::Duration;

use super::cleanup;
use super::diagnostic::Error;

/// Nesting in the input is limited, so recursion is too; this is ample for that limit in any build.
const STACK_BYTES: usize = 16 << 20;

#[derive(clap::Args)]
pub struct Threads {
    /// How many threads to use [default: one for each core]
    #[arg(short = 'j', long = "threads", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub count: Option<u16>,
}

impl Threads {
    pub fn start(&self) -> Result<(), Error> {
        use_threads(self.count.map_or(0, usize::from))
    }
}

/// Sets how many threads the parallel parts use; 0 means one for each core.
pub fn use_threads(count: usize) -> Result<(), Error> {
    // This thread is one of them, so no work waits for another to wake.
    builder(count).use_current_thread().build_global().map_err(cannot_start)
}

/// Starts with this thread alone, and adds one for each job slot that comes free, up to one for each core.
pub fn use_job_slots(jobserver: jobserver::Client) -> Result<(), Error> {
    /// Asking now and then lets the build tool, which waits on the jobserver, have a slot first if it has work.
    const PAUSE: Duration = Duration::from_millis(5);
    let mut waiting = Vec::new();
    let hold_back = |thread| {
        waiting.push(thread);
        Ok(())
    };
    // The global pool would wait for all its threads. Parallel work that this thread starts goes to its own pool.
    let pool = builder(0).use_current_thread().spawn_handler(hold_back).build().map_err(cannot_start)?;
    std::mem::forget(pool);
    let release = move || -> std::io::Result<()> {
        for thread in waiting {
            while !cleanup::take_job_slot(&jobserver)? {
                std::thread::sleep(PAUSE);
            }
            std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| thread.run())?;
        }
        Ok(())
    };
    // If threads cannot be had, this one does all the work.
    _ = std::thread::Builder::new().spawn(release);
    Ok(())
}

/// Threads for one piece of work.
pub fn pool(count: usize) -> Result<rayon::ThreadPool, Error> {
    builder(count).build().map_err(cannot_start)
}

fn builder(count: usize) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES)
}

fn cannot_start(cause: rayon::ThreadPoolBuildError) -> Error {
    Error::new(format!("cannot start threads: {cause}"))
}
