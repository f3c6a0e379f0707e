//! The option `-j`, and the threads that it asks for.

use super::diagnostic::Error;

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

/// Threads for one piece of work.
pub fn pool(count: usize) -> Result<rayon::ThreadPool, Error> {
    builder(count).build().map_err(cannot_start)
}

fn builder(count: usize) -> rayon::ThreadPoolBuilder {
    /// Nesting in the input is limited, so recursion is too; this is ample for that limit in any build.
    const STACK_BYTES: usize = 16 << 20;
    rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES)
}

fn cannot_start(cause: rayon::ThreadPoolBuildError) -> Error {
    Error::new(format!("cannot start threads: {cause}"))
}
