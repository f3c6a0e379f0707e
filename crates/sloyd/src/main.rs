//! The `sloyd` command.

mod cli;

/// Threads allocate without contending. Huge pages are off, since they would double the memory in use.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main(std::env::args_os().collect())
}
