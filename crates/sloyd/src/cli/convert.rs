//! `sloyd as` and `sloyd dis`: from one format to the other.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::diagnostic::Error;
use super::input::Input;
use super::output::{self, Format};
use super::threads::Threads;

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Arguments {
    /// The module to read; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write; - is standard output [default: the input's name with the other extension]
    #[arg(short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Allow binary output on a terminal
    #[arg(short)]
    force: bool,
    #[command(flatten)]
    threads: Threads,
    /// Write no module
    #[arg(long)]
    disable_output: bool,
}

pub fn run(arguments: &Arguments, format: Format) -> Result<ExitCode, Error> {
    let path = arguments.output.clone().unwrap_or_else(|| default_output(&arguments.input, format));
    if !arguments.disable_output && !arguments.force {
        output::refuse_terminal(&path, format)?;
    }
    let mut input = Input::open(&arguments.input)?;
    if input.format() == format {
        let what = if format == Format::Text { "not bitcode" } else { "bitcode already" };
        return Err(Error::new(format!("{} is {what}: `sloyd opt` reads either format", input.name)));
    }
    input.start_threads(arguments.threads.count)?;
    input.options.keep_empty_layout = true;
    let mut module = input.parse()?;
    input.verify(&mut module)?;
    if !arguments.disable_output {
        output::write_module(&path, &module, format)?;
    }
    // The process is about to end, and freeing a large module takes as long as printing it.
    std::mem::forget(module);
    Ok(ExitCode::SUCCESS)
}

/// `a.ll` gives `a.bc`, and `a.txt` gives `a.txt.bc`.
fn default_output(input: &Path, format: Format) -> PathBuf {
    let (old, new) = if format == Format::Text { ("bc", "ll") } else { ("ll", "bc") };
    match input.extension() {
        _ if input == Path::new("-") => input.to_owned(),
        Some(extension) if extension == old => input.with_extension(new),
        _ => [input.as_os_str(), ".".as_ref(), new.as_ref()].into_iter().collect::<std::ffi::OsString>().into(),
    }
}
