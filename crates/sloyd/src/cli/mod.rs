//! The command line: one file for each command, and what they share.

mod cc;
mod check;
mod convert;
mod diagnostic;
mod draft;
mod frames;
mod input;
mod opt;
mod output;
mod remarks;
mod rules;
mod solver;
mod text_file;
mod watching;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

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
    /// Turn textual IR into bitcode, as `llvm-as` does
    As(convert::Arguments),
    /// Turn bitcode into textual IR, as `llvm-dis` does
    Dis(convert::Arguments),
    /// Compile C as clang does, with Sloyd as its optimizer; all arguments are clang's
    Cc,
    /// The same for C++
    #[command(name = "c++")]
    Cxx,
    Check(check::Arguments),
    Rules(rules::Arguments),
    Frames(frames::Arguments),
    /// Print a script that completes Sloyd's commands and options in a shell
    Completions {
        shell: clap_complete::Shell,
    },
}

/// Nesting in the input is limited, so recursion is too; this is ample for that limit in any build.
const STACK_BYTES: usize = 16 << 20;

pub fn main(mut words: Vec<OsString>) -> ExitCode {
    let program = words.first().and_then(|program| Path::new(program).file_stem()?.to_str());
    let own_names = [("opt", "opt"), ("sloyd-cc", "cc"), ("sloyd-c++", "c++")];
    if let Some((_, command)) = own_names.into_iter().find(|&(name, _)| program == Some(name)) {
        words.splice(..1, ["sloyd".into(), command.into()]);
    }
    for (name, language) in [("cc", cc::Language::C), ("c++", cc::Language::Cxx)] {
        if words.get(1).is_some_and(|command| command == name) {
            return cc::run(language, &words[2..]).unwrap_or_else(|error| error.show(1));
        }
    }
    let grammar = Arguments::command();
    let stands_in = words.get(1).is_some_and(|command| ["opt", "as", "dis"].iter().any(|name| command == name));
    if let Some(command) = words.get(1).and_then(|name| grammar.find_subcommand(name)) {
        let options = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words[2..options].iter_mut().for_each(|word| accept_either_dash(command, word));
        let spelled: Vec<_> = words.drain(2..options).filter_map(|word| accept_truth_value(command, word)).collect();
        words.splice(2..2, spelled);
    }
    match grammar.try_get_matches_from(words).and_then(|matches| Arguments::from_arg_matches(&matches)) {
        Ok(Arguments { command: Command::Opt(arguments) }) => {
            opt::run(&arguments).unwrap_or_else(|error| error.show(1))
        }
        Ok(Arguments { command: Command::As(arguments) }) => {
            convert::run(&arguments, output::Format::Bitcode).unwrap_or_else(|error| error.show(1))
        }
        Ok(Arguments { command: Command::Dis(arguments) }) => {
            convert::run(&arguments, output::Format::Text).unwrap_or_else(|error| error.show(1))
        }
        Ok(Arguments { command: Command::Check(arguments) }) => {
            check::run(&arguments).unwrap_or_else(|error| error.show(check::BAD_INPUT))
        }
        Ok(Arguments { command: Command::Rules(arguments) }) => {
            rules::run(&arguments).unwrap_or_else(|error| error.show(check::BAD_INPUT))
        }
        Ok(Arguments { command: Command::Frames(arguments) }) => {
            frames::run(&arguments).unwrap_or_else(|error| error.show(1))
        }
        Ok(Arguments { command: Command::Completions { shell } }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "sloyd", &mut script);
            let written = std::io::stdout().write_all(&script);
            written.map_or_else(
                |cause| diagnostic::Error::new(format!("cannot write the script: {cause}")).show(1),
                |()| ExitCode::SUCCESS,
            )
        }
        Ok(Arguments { command: Command::Cc | Command::Cxx }) => unreachable!("their arguments are not ours to parse"),
        Err(error) => {
            // Nothing can be done about a closed pipe here.
            let _ = error.print();
            // The tools of LLVM that these stand in for exit with 1 for any mistake.
            ExitCode::from(if stands_in && error.use_stderr() { 1 } else { error.exit_code() as u8 })
        }
    }
}

/// LLVM's tools take `-passes` as well as `--passes`, and `--S` as well as `-S`.
fn accept_either_dash(command: &clap::Command, word: &mut OsString) {
    let text = word.to_string_lossy();
    let Some(flag) = text.strip_prefix("--").or_else(|| text.strip_prefix('-')) else { return };
    let name = flag.split('=').next().unwrap_or_default();
    let is_short = |letter| command.get_arguments().any(|argument| argument.get_short() == Some(letter));
    let is_thread_count = name.strip_prefix('j').is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    let is_level = is_short('O') && name.len() == 2 && name.starts_with('O');
    match (text.starts_with("--"), name.chars().count()) {
        _ if is_level => *word = format!("-{flag}").into(),
        (true, 1) if name.chars().all(is_short) => *word = format!("-{flag}").into(),
        // Also a name that is unknown, so that `-print-foo` is reported whole and not taken for `-p rint-foo`.
        (false, 2..) if !is_thread_count => *word = [OsString::from("-"), word.clone()].into_iter().collect(),
        _ => {}
    }
}

/// They also take `--flag=true` for `--flag`, and `--flag=false` for its absence.
fn accept_truth_value(command: &clap::Command, word: OsString) -> Option<OsString> {
    let is_flag = |name: &str| {
        command
            .get_arguments()
            .any(|flag| flag.get_long() == name.strip_prefix("--") && !flag.get_action().takes_values())
    };
    match word
        .to_str()
        .and_then(|text| text.split_once('='))
        .filter(|(name, _)| name.starts_with("--") && is_flag(name))
    {
        Some((name, "true" | "1")) => Some(name.into()),
        Some((_, "false" | "0")) => None,
        _ => Some(word),
    }
}

/// Sets how many threads the parallel parts use; 0 means one for each core.
fn use_threads(count: usize) -> Result<(), diagnostic::Error> {
    thread_pool(count).build_global().map_err(|cause| diagnostic::Error::new(format!("cannot start threads: {cause}")))
}

fn thread_pool(count: usize) -> rayon::ThreadPoolBuilder {
    rayon::ThreadPoolBuilder::new().num_threads(count).stack_size(STACK_BYTES)
}
