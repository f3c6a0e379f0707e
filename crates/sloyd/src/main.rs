//! The `sloyd` command.

mod allocator;
mod cli;

use std::io::Write;
use std::process::ExitCode;

use signal_hook::low_level::exit;

/// Rust's usual status for a panic.
const INTERNAL_ERROR: i32 = 101;

#[global_allocator]
static ALLOCATOR: allocator::BySize = allocator::BySize;

fn main() -> ExitCode {
    let describe = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        describe(panic);
        let place = sloyd_pipeline::crash_context().or_else(sloyd_codegen::crash_context);
        let place = place.map_or(String::new(), |place| format!(", in {place}"));
        _ = writeln!(std::io::stderr(), "This is a bug in Sloyd{place}. {}", cli::HOW_TO_REPORT);
        cli::before_exit();
        exit(INTERNAL_ERROR)
    }));
    let status = cli::main(std::env::args_os().collect());
    // A build that counts what it runs writes its counts in an exit handler.
    let is_profiled = std::env::var_os("LLVM_PROFILE_FILE").is_some();
    if status == ExitCode::SUCCESS && !is_profiled && std::io::stdout().flush().is_ok() {
        // The allocator's own exit handler would walk all memory to give back what the system is about to take.
        exit(0)
    }
    status
}
