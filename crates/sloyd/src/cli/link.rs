//! `sloyd link`: many modules in, one out.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sloyd_transform::{LinkInput, LinkRole, internalize, link_modules};

use super::archive;
use super::diagnostic::{Error, tell};
use super::input::{self, Input};
use super::output::{self, Format};
use super::threads::Threads;

/// Link modules of LLVM IR into one, as `llvm-link` does
///
/// Options may be written with one dash or two. The output is the same at any number of threads.
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Arguments {
    /// Textual IR, bitcode, or archives of bitcode; - is standard input
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Where to write; - is standard output. A file is replaced whole or not at all
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Write textual IR, not bitcode
    #[arg(short = 'S')]
    text: bool,
    /// Allow binary output on a terminal
    #[arg(short)]
    force: bool,
    /// One more input, whose definitions replace those of the others; may be repeated
    #[arg(long = "override", value_name = "FILE")]
    overrides: Vec<PathBuf>,
    /// Of all inputs but the first, take only the definitions that are needed
    #[arg(long)]
    only_needed: bool,
    /// Give internal linkage to the definitions of all inputs but the first
    #[arg(long)]
    internalize: bool,
    /// Show no warnings
    #[arg(long)]
    suppress_warnings: bool,
    #[command(flatten)]
    threads: Threads,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let format = if arguments.text { Format::Text } else { Format::Bitcode };
    if !arguments.force {
        output::refuse_terminal(&arguments.output, format)?;
    }
    arguments.threads.start()?;
    let (mut files, mut roles) = (Vec::new(), Vec::new());
    let mut first_count = 0;
    for (index, path) in arguments.inputs.iter().chain(&arguments.overrides).enumerate() {
        files.extend(open(path)?);
        let role = match index {
            _ if index >= arguments.inputs.len() => LinkRole::Override,
            1.. if arguments.only_needed => LinkRole::OnlyNeeded,
            _ => LinkRole::Whole,
        };
        roles.resize(files.len(), role);
        if index == 0 {
            first_count = files.len();
        }
    }
    for file in &mut files {
        file.options.keep_empty_layout = true;
    }
    let mut inputs = Vec::new();
    for ((file, module), role) in files.iter().zip(input::read_all(&files)).zip(roles) {
        inputs.push(LinkInput { role, ..LinkInput::new(&file.name, module?) });
    }
    let linked = link_modules(inputs).map_err(Error::new)?;
    if !arguments.suppress_warnings {
        linked.warnings.iter().for_each(|warning| tell(&format!("sloyd: warning: {warning}\n")));
    }
    let mut module = linked.module;
    if arguments.internalize {
        internalize(&mut module, |_, id| linked.origins[id.index()] < first_count);
    }
    // Modules that are each valid may not be together, as when a call without a location gets a callee that needs one.
    if let Err(error) = sloyd_ir::verify(&module) {
        return Err(Error::new(format!("the linked module is not valid: {}", input::describe(&module, &error))));
    }
    module.identifier = b"llvm-link".into();
    module.source_filename = b"llvm-link".into();
    output::write_module(&arguments.output, &module, format)?;
    // The process is about to end, and freeing a large module takes as long as printing it.
    std::mem::forget(module);
    Ok(ExitCode::SUCCESS)
}

/// A file, or each member of an archive.
fn open(path: &Path) -> Result<Vec<Input>, Error> {
    let (name, bytes) = input::read(path)?;
    if !archive::is_archive(&bytes) {
        return Ok(vec![Input::of(name, bytes)?]);
    }
    let members = archive::extract(path, &bytes, |_| true).map_err(Error::new)?;
    let input =
        |member: archive::Extracted| Input::of(format!("{}({})", name.display(), member.name).as_ref(), member.bytes);
    members.into_iter().map(input).collect()
}
