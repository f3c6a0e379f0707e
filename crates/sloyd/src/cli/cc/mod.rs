//! `sloyd cc` and `sloyd c++`: clang's front end, Sloyd's optimizer, LLVM's code generator.
//!
//! Clang's driver reads the arguments and says what it would run. Each compilation in that list is cut in three, and
//! everything else runs as it stands. So no flag of the driver needs to be known here.

mod plan;
mod scratch;

use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, Command, ExitCode, ExitStatus, Output, Stdio};

use sloyd_passes::{Pipeline, RunOptions, Settings};

use super::diagnostic::{Error, tell};
use super::input::Input;
use super::output::{self, Format};
use plan::{Job, Plan};
use scratch::Scratch;

#[derive(Clone, Copy)]
pub enum Language {
    C,
    Cxx,
}

pub fn run(language: Language, arguments: &[OsString]) -> Result<ExitCode, Error> {
    // SAFETY: this takes the descriptors that make names in the environment. Nothing has been opened yet, so if they
    // are open, they are make's.
    #[allow(unsafe_code)]
    let cores = unsafe { jobserver::Client::from_env() };
    let clang = std::env::var_os("SLOYD_CLANG").unwrap_or_else(|| "clang-22".into());
    let driver = || {
        let mut command = Command::new(&clang);
        command.args(matches!(language, Language::Cxx).then_some("--driver-mode=g++")).args(arguments);
        command
    };
    let cannot_start = |cause: std::io::Error| match cause.kind() {
        ErrorKind::NotFound => {
            Error::new(format!("cannot find {}: install clang 22, or name it in SLOYD_CLANG", clang.display()))
        }
        _ => Error::new(format!("cannot run {}: {cause}", clang.display())),
    };
    let scratch = Scratch::new().map_err(|cause| Error::new(format!("cannot make a temporary directory: {cause}")))?;
    let mut asking = Command::new(&clang);
    asking.arg("-###").args(driver().get_args()).env("TMPDIR", scratch.path()).stdin(Stdio::null());
    let answer = asking.output().map_err(cannot_start)?;
    let (plan, has) = (Plan::parse(&answer.stderr), |flag: &str| arguments.iter().any(|word| word == flag));
    // For these the driver itself writes something, which it does not when it is only asked.
    let is_for_driver = has("-###") || arguments.iter().any(|word| word.as_encoded_bytes().starts_with(b"-MJ"));
    if !answer.status.success() || is_for_driver || plan.jobs.iter().all(|job| job.level().is_none()) {
        if answer.status.success() && is_for_driver && !has("-###") {
            plan.jobs.iter().filter(|job| job.level().is_some()).for_each(|job| give_notice(job, "-MJ"));
        }
        drop(scratch);
        return Err(cannot_start(driver().exec()));
    }
    let is_verbose = has("-v") || has("--verbose");
    _ = std::io::stderr().write_all(&[if is_verbose { &plan.banner[..] } else { &[] }, &plan.diagnostics].concat());
    let build = Build { scratch: &scratch, cores, is_verbose };
    let mut failure = None;
    for job in &plan.jobs {
        // Like clang, this still compiles the other sources after one has failed, but uses no temporary file again.
        let is_from_source =
            job.is_compiler() && !job.0.last().is_some_and(|input| Path::new(input).starts_with(scratch.path()));
        if failure.is_some() && !is_from_source {
            continue;
        }
        let status = build.job(job)?;
        if !status.success() {
            let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
            if !job.is_compiler() || status.signal().is_some() {
                tell(&format!("sloyd: error: {} failed with exit code {code}\n", job.0[0].display()));
            }
            // What an earlier build left there must not pass for this one's result.
            job.value_of("-o").map(Path::new).filter(|output| output.is_file()).map(std::fs::remove_file);
            failure.get_or_insert(code as u8);
        }
    }
    Ok(failure.map_or(ExitCode::SUCCESS, ExitCode::from))
}

fn give_notice(job: &Job, reason: &str) {
    let file = job.value_of("-main-file-name").unwrap_or(OsStr::new("the input"));
    tell(&format!("sloyd: note: clang optimizes {} itself, because of {reason}\n", file.display()));
}

struct Build<'a> {
    scratch: &'a Scratch,
    /// Make's jobserver.
    cores: Option<jobserver::Client>,
    is_verbose: bool,
}

impl Build<'_> {
    fn job(&self, job: &Job) -> Result<ExitStatus, Error> {
        let Some(level) = job.level() else { return self.execute(job) };
        if let Some(reason) = job.needs_llvm() {
            give_notice(job, reason);
            return self.execute(job);
        }
        let mut messages = Vec::new();
        let status = self.in_three_steps(job, level, &mut messages);
        let Some(status) = status.transpose() else {
            give_notice(job, "a message from the code generator");
            return self.execute(job);
        };
        _ = std::io::stderr().write_all(&messages);
        status
    }

    /// None if the code generator objects. It cannot say where in the source, as it has only bitcode, and the cause may
    /// be a call or an `asm` that LLVM's optimizer would have removed.
    fn in_three_steps(&self, job: &Job, level: &str, messages: &mut Vec<u8>) -> Result<Option<ExitStatus>, Error> {
        let bitcode = self.scratch.path().join("module.bc");
        let front = self.run(&job.front_end(bitcode.as_os_str()), Stdio::piped())?;
        messages.extend(&front.stderr);
        if !front.status.success() {
            return Ok(Some(front.status));
        }
        let is_optimized = self.on_spare_cores(|| optimize(&bitcode, level))?;
        if !is_optimized {
            give_notice(job, "its coroutines");
        }
        let back = self.run(&job.back_end(bitcode.as_os_str(), is_optimized), Stdio::piped())?;
        // What is about the flags comes from both ends.
        let said: Vec<&[u8]> = front.stderr.split_inclusive(|&byte| byte == b'\n').collect();
        let news: Vec<&[u8]> =
            back.stderr.split_inclusive(|&byte| byte == b'\n').filter(|line| !said.contains(line)).collect();
        let warns = news.iter().any(|line| memchr::memmem::find(line, b"warning: ").is_some());
        if back.status.code().is_some_and(|code| code != 0 || warns) && job.is_repeatable() {
            return Ok(None);
        }
        messages.extend(news.concat());
        Ok(Some(back.status))
    }

    fn execute(&self, job: &Job) -> Result<ExitStatus, Error> {
        self.run(job, Stdio::inherit()).map(|output| output.status)
    }

    fn run(&self, Job(words): &Job, messages: Stdio) -> Result<Output, Error> {
        if self.is_verbose {
            // Build systems read the linker's line, and expect it as clang writes it.
            let rest: String = words[1..].iter().map(|word| format!(" {}", word.display())).collect();
            tell(&format!(" \"{}\"{rest}\n", words[0].display()));
        }
        let child = Command::new(&words[0]).args(&words[1..]).stderr(messages).spawn();
        let output = child.and_then(Child::wait_with_output);
        self.scratch.stop_if_interrupted();
        output.map_err(|cause| Error::new(format!("cannot run {}: {cause}", words[0].display())))
    }

    /// Under make, there is one thread for this process and one for each job slot that is free.
    fn on_spare_cores<T: Send>(&self, work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
        let all = std::thread::available_parallelism().map_or(1, usize::from);
        let take = |cores: &jobserver::Client| std::iter::from_fn(|| cores.try_acquire().ok()?).take(all - 1).collect();
        let slots: Option<Vec<jobserver::Acquired>> = self.cores.as_ref().map(take);
        super::threads::pool(slots.as_ref().map_or(all, |slots| slots.len() + 1))?.install(work)
    }
}

/// Optimizes a file of bitcode in place. False, with the file unchanged, if it needs lowering that only LLVM has.
fn optimize(bitcode: &Path, level: &str) -> Result<bool, Error> {
    let (input, settings) = (Input::open(bitcode)?, Settings::default());
    let pipeline = Pipeline::parse(&format!("default<{level}>"), &settings).expect("a level of the table");
    let mut module = input.parse()?;
    if pipeline.cannot_lower(&module).is_some() {
        return Ok(false);
    }
    input.verify(&mut module)?;
    let outcome = pipeline.run(&mut module, &settings, RunOptions { verify: true, ..RunOptions::default() });
    tell(&outcome.report.messages);
    if let Some(failure) = &outcome.failure {
        return Err(super::opt::describe(&module, failure));
    }
    output::write_module(bitcode, &module, Format::Bitcode).map(|()| true)
}
