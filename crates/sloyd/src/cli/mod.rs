//! The command line: one file for each command, and what they share.

mod archive;
mod assembler;
mod cargo;
mod cc;
mod check;
mod cleanup;
mod convert;
mod diagnostic;
mod draft;
mod extract;
mod find_rules;
mod frames;
mod input;
mod link;
mod llc;
mod opt;
mod output;
mod own_rules;
mod pass_checker;
mod processor;
mod proof_cache;
mod public_api;
mod remarks;
mod response_files;
mod rules;
mod run;
mod scratch;
mod solver;
mod spelling;
mod status;
mod text_file;
mod threads;
mod unreachable_rules;
mod watching;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use clap::error::ContextKind::InvalidArg;
use clap::error::ContextValue;
use clap::error::ErrorKind::UnknownArgument;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use self::cleanup::before_exit;
use self::diagnostic::Error;
pub use self::diagnostic::HOW_TO_REPORT;
use self::output::Format;
use self::threads::use_threads;

/// LLVM's optimizer, rebuilt in Rust. It reads and writes LLVM 22 IR.
#[derive(Parser)]
#[command(name = "sloyd", version = concat!(env!("CARGO_PKG_VERSION"), " (LLVM 22 IR)"), propagate_version = true)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Opt(Box<opt::Arguments>),
    Llc(Box<llc::Arguments>),
    Run(Box<run::Arguments>),
    Link(link::Arguments),
    Extract(Box<extract::Arguments>),
    /// Turn textual IR into bitcode, as `llvm-as` does
    As(convert::Arguments),
    /// Turn bitcode into textual IR, as `llvm-dis` does
    Dis(convert::Arguments),
    /// Compile C as clang does, with Sloyd as its optimizer; all arguments are clang's
    Cc,
    /// The same for C++
    #[command(name = "c++")]
    Cxx,
    /// Build Rust as cargo does, with Sloyd in place of LLVM; all arguments are cargo's
    Cargo,
    Check(check::Arguments),
    Rules(rules::Arguments),
    Frames(frames::Arguments),
    /// Print a script that completes Sloyd's commands and options in a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main(mut words: Vec<OsString>) -> ExitCode {
    let program = words.first().and_then(|program| Path::new(program).file_stem()?.to_str());
    let own_names = [
        ("opt", "opt"),
        ("llc", "llc"),
        ("lli", "run"),
        ("llvm-as", "as"),
        ("llvm-dis", "dis"),
        ("llvm-link", "link"),
        ("llvm-extract", "extract"),
        ("sloyd-cc", "cc"),
        ("sloyd-c++", "c++"),
    ];
    if let Some((_, command)) = own_names.into_iter().find(|&(name, _)| program == Some(name)) {
        words.splice(..1, ["sloyd".into(), command.into()]);
    }
    let grammar = Arguments::command();
    let command = words.get(1).and_then(|name| grammar.find_subcommand(name)).map(clap::Command::get_name);
    let on_error = status::of_error(command);
    crate::allocator::set_exhausted_status(on_error);
    if let Some(outcome) = cargo::take_part(&words, command.is_some()) {
        return outcome.unwrap_or_else(|error| error.show(status::FAILED));
    }
    let outcome = match command {
        Some("cargo") => cargo::run("cargo".as_ref(), &words[2..]),
        Some("cc") => cc::run(cc::Language::C, &words[2..]),
        Some("c++") => cc::run(cc::Language::Cxx, &words[2..]),
        _ => parse_and_run(&grammar, command, words.get(1..).unwrap_or_default()),
    };
    outcome.unwrap_or_else(|error| error.show(on_error))
}

/// `words` are those after the program's name.
fn parse_and_run(grammar: &clap::Command, command: Option<&str>, words: &[OsString]) -> Result<ExitCode, Error> {
    // The arguments of a program that is run are its own.
    let words = if command == Some("run") { words.to_vec() } else { response_files::expand(words)? };
    let words = spelling::for_clap(grammar, &words);
    let matches = grammar.clone().try_get_matches_from(["sloyd".into()].into_iter().chain(words));
    let message = match matches.and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(arguments) => return run_traced(arguments.command),
        Err(message) => message,
    };
    if let (Some("opt"), UnknownArgument, Some(ContextValue::String(option))) =
        (command, message.kind(), message.get(InvalidArg))
        && let Some(explanation) = sloyd_pipeline::explain_option(option.trim_start_matches('-'))
    {
        return Err(Error::new(explanation));
    }
    show_usage(&message, status::of_error(command))
}

/// `SLOYD_TRACE` names a file for the trace of the threads' work.
fn run_traced(command: Command) -> Result<ExitCode, Error> {
    let Some(path) = std::env::var_os("SLOYD_TRACE").filter(|path| !path.is_empty()) else { return run(command) };
    sloyd_ir::trace::start();
    let status = run(command)?;
    output::write(Path::new(&path), |out| sloyd_ir::trace::write(&mut std::io::BufWriter::new(out)))?;
    Ok(status)
}

fn run(command: Command) -> Result<ExitCode, Error> {
    match command {
        Command::Opt(arguments) => opt::run(&arguments),
        Command::Llc(arguments) => llc::run(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Link(arguments) => link::run(&arguments),
        Command::Extract(arguments) => extract::run(&arguments),
        Command::As(arguments) => convert::run(&arguments, Format::Bitcode),
        Command::Dis(arguments) => convert::run(&arguments, Format::Text),
        Command::Check(arguments) => check::run(&arguments),
        Command::Rules(arguments) => rules::run(&arguments),
        Command::Frames(arguments) => frames::run(&arguments),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sloyd", &mut script);
            print(script).map(|()| ExitCode::SUCCESS)
        }
        Command::Cc | Command::Cxx | Command::Cargo => unreachable!("their arguments are not ours to parse"),
    }
}

/// Shows a mistake on the command line, or the help or the version that it asks for.
fn show_usage(message: &clap::Error, on_error: u8) -> Result<ExitCode, Error> {
    match message.print() {
        _ if message.use_stderr() => Ok(on_error.into()),
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Writes to standard output.
fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    output::write(Path::new("-"), |out| out.write_all(text.as_ref()))
}
