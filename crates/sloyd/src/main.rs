//! The `sloyd` command.

mod cli;

/// Threads allocate without contending, and from large pages, whose faults are far fewer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main(std::env::args_os().collect())
}
