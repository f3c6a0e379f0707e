//! `sloyd frames`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use sloyd_frames::{Optimized, Outcome};

use super::diagnostic::{Error, tell};
use super::threads::Threads;
use super::{output, text_file};

/// Shrink-wrap and trim the stack frames of a linked x86-64 program
///
/// Gives a function's likely paths a copy that saves only the registers that they need. The input is never changed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sloyd frames ./server -o ./server.fast
  sloyd frames ./server -o ./server.fast --profile server.fdata --report")]
pub struct Arguments {
    /// An ELF executable or shared library; - is standard input
    program: PathBuf,
    /// Where to write the result
    #[arg(short, value_name = "FILE", required_unless_present = "report")]
    output: Option<PathBuf>,
    /// Counts of branches, in BOLT's .fdata format [default: a static estimate]
    #[arg(long, value_name = "FILE")]
    profile: Option<PathBuf>,
    /// Print each function's frame, and what was done to it
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "table")]
    report: Option<Form>,
    #[command(flatten)]
    threads: Threads,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    Table,
    Json,
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let Arguments { program, output, profile, report: form, threads } = arguments;
    if let Some(output) = output {
        if [Some(program), profile.as_ref()].into_iter().flatten().any(|input| is_same_file(input, output)) {
            return Err(Error::new(format!("{} is an input: choose another name for the output", output.display())));
        }
        if output == Path::new("-") && form.is_some() {
            return Err(Error::new("the program and the report cannot both go to standard output"));
        }
    }
    threads.start()?;
    const EXPECTED: &str = "a profile";
    let (name, bytes) = (text_file::name_of(program), text_file::read_bytes(program)?);
    let counts = profile.as_ref().map(|path| text_file::read(path, EXPECTED)).transpose()?;
    let explain = |error| match error {
        sloyd_frames::Error::Program(cause) => Error::new(format!("cannot rewrite {name}: {cause}")),
        sloyd_frames::Error::Profile(line, cause) => {
            let name = text_file::name_of(profile.as_ref().unwrap_or(program));
            let line = line.map_or(String::new(), |line| format!(":{line}"));
            let error = Error::finished(format!("{name}{line}: error: {cause}"));
            text_file::with_guess(error, &name, counts.as_deref().unwrap_or_default(), EXPECTED)
        }
    };
    let Optimized { image, report, warnings } =
        sloyd_frames::optimize(&bytes, counts.as_ref().map(String::as_bytes)).map_err(explain)?;

    let warn = |warning: &str| tell(&format!("{name}: warning: {warning}\n"));
    for function in &report.functions {
        if let Outcome::Rejected(obstacle) = function.outcome {
            warn(&format!("{} stays as it was, since the checker refused its copy: {obstacle}", function.name));
        }
    }
    if let Some(path) = output {
        output::write(path, |out| out.write_all(&image))?;
        copy_permissions(program, path)
            .map_err(|cause| Error::new(format!("cannot make {} executable: {cause}", path.display())))?;
        warnings.iter().for_each(|warning| warn(warning));
    }
    if let Some(form) = form {
        let text = match form {
            Form::Table => report.table(),
            Form::Json => report.json(),
        };
        super::print(text)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn is_same_file(left: &Path, right: &Path) -> bool {
    fs::canonicalize(left).is_ok_and(|left| fs::canonicalize(right).is_ok_and(|right| left == right))
}

/// Without set-user-id and its like, since the new file may have another owner. A pipe has no permissions to give, so
/// then whoever may read the result may run it.
fn copy_permissions(from: &Path, to: &Path) -> std::io::Result<()> {
    let mode = |path: &Path| {
        let about = fs::metadata(path).ok().filter(|about| about.is_file() && path != Path::new("-"));
        about.map(|about| about.permissions().mode() & 0o777)
    };
    let Some(own) = mode(to) else { return Ok(()) };
    fs::set_permissions(to, fs::Permissions::from_mode(mode(from).unwrap_or(own | (own & 0o444) >> 2)))
}
