//! `sloyd cc` and `sloyd c++`: clang's front end, Sloyd's optimizer, and Sloyd's code generator or LLVM's.
//!
//! Clang's driver reads the arguments and says what it would run. Each compilation in that list is cut in three, and
//! everything else runs as it stands, but for a link of bitcode. So only the few flags on which the driver acts itself
//! need to be known here.

mod arguments;
mod codegen;
mod lto;
mod middle_end;
mod plan;
mod remarks;
mod shortcut;

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use sloyd_codegen::FileType;
use sloyd_pipeline::Settings;
use sloyd_x86::X86;

use super::assembler;
use super::cleanup::{self, JobSlots, Unfinished};
use super::diagnostic::{Error, tell};
use super::output::{self, Format};
use super::scratch::Scratch;
use super::status::exit_code;
use arguments::Arguments;
use codegen::{Generator, Request};
use middle_end::MiddleEnd;
use plan::{Job, Plan};
use remarks::Remarks;

#[derive(Clone, Copy)]
pub enum Language {
    C,
    Cxx,
}

/// The front end's output, in the scratch folder.
const BITCODE: &str = "module.bc";
const NO_ROOM: &str = "a lack of room for temporary files";
const STRICT_PRAGMA: &str = "a loop's pragma under -Werror";

pub fn run(language: Language, given: &[OsString]) -> Result<ExitCode, Error> {
    // SAFETY: this takes the descriptors that make names in the environment. Nothing has been opened yet, so if they
    // are open, they are make's.
    #[allow(unsafe_code)]
    let cores = unsafe { jobserver::Client::from_env() };
    let generator = Generator::from_environment()?;
    let program = std::env::var_os("SLOYD_CLANG").unwrap_or_else(installed_clang);
    let driver = Driver { program, language };
    let Ok(scratch) = Scratch::new() else {
        tell(&format!("sloyd: note: clang does all the work itself, because of {NO_ROOM}\n"));
        return Err(driver.replace_this_process(given));
    };
    let mut arguments = Arguments::read(given, &scratch)
        .map_err(|cause| Error::new(format!("cannot copy a response file: {cause}")))?;
    let (plan, front_end_said) = match shortcut::run_front_end(&driver, &arguments, &scratch, generator) {
        Some((plan, said)) => (Some(plan), Some(said)),
        None => (driver.plan(&mut arguments, &scratch, generator)?, None),
    };
    let Some(mut plan) = plan else {
        if arguments.has_copies {
            let (status, _) = driver.run(&mut driver.command(&[], &arguments.repeatable))?;
            return Ok(exit_code(status).into());
        }
        drop(scratch);
        return Err(driver.replace_this_process(given));
    };
    if arguments.wants_colour() {
        plan.jobs.iter_mut().for_each(Job::add_colour);
    }
    // The driver moves there, and so the linker starts there.
    if arguments.moves_driver()
        && let Some(folder) = plan.jobs.iter().find_map(|job| job.value_of("-working-directory"))
    {
        std::env::set_current_dir(folder)
            .map_err(|cause| Error::new(format!("cannot work in {}: {cause}", folder.display())))?;
    }
    let is_verbose = arguments.has("-v") || arguments.has("--verbose");
    _ = io::stderr().write_all(&[if is_verbose { &plan.banner[..] } else { &[] }, &plan.diagnostics].concat());
    Build { scratch: &scratch, clang: &driver.program, cores, generator, is_verbose, front_end_said }.all(&plan.jobs)
}

/// The first of the clangs that Sloyd can read that is in `PATH`.
fn installed_clang() -> OsString {
    const NAMES: [&str; 2] = ["clang-22", "clang-23"];
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_installed = |name: &&str| std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    NAMES.into_iter().find(is_installed).unwrap_or(NAMES[0]).into()
}

/// Clang's driver.
struct Driver {
    program: OsString,
    language: Language,
}

impl Driver {
    fn command(&self, flags: &[&str], arguments: &[OsString]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(flags);
        if matches!(self.language, Language::Cxx) {
            command.arg("--driver-mode=g++");
        }
        command.args(arguments);
        command
    }

    /// None if the driver is to do it all: it has an error to tell or work of its own, or none is left for Sloyd.
    fn plan(&self, arguments: &mut Arguments, scratch: &Scratch, generator: Generator) -> Result<Option<Plan>, Error> {
        let mut asking = self.command(&["-###"], &arguments.repeatable);
        let (status, answer) =
            self.run(asking.env("TMPDIR", scratch.path()).stdout(Stdio::null()).stderr(Stdio::piped()))?;
        let plan = Plan::parse(&answer);
        plan.configurations().for_each(|path| arguments.add_configuration(path));
        let optimizing: Vec<&Job> =
            plan.jobs.iter().filter(|job| generator.level_of(job).is_some() || lto::may_have_bitcode(job)).collect();
        if !status.success() || optimizing.is_empty() || arguments.has("-###") || arguments.has("-fdriver-only") {
            return Ok(None);
        }
        let Some(reason) = arguments.needs_driver().or(plan.needs_driver()) else { return Ok(Some(plan)) };
        optimizing.into_iter().for_each(|job| give_notice(job, reason));
        Ok(None)
    }

    fn run(&self, command: &mut Command) -> Result<(ExitStatus, Vec<u8>), Error> {
        cleanup::run_child(command).map_err(|cause| self.cannot_start(&cause))
    }

    /// Returns only if it fails.
    fn replace_this_process(&self, arguments: &[OsString]) -> Error {
        self.cannot_start(&self.command(&[], arguments).exec())
    }

    fn cannot_start(&self, cause: &io::Error) -> Error {
        let clang = self.program.display();
        match cause.kind() {
            ErrorKind::NotFound => {
                Error::new(format!("cannot find {clang}: install clang 22 or 23, or name it in SLOYD_CLANG"))
            }
            _ => Error::new(format!("cannot run {clang}: {cause}")),
        }
    }
}

fn give_notice(job: &Job, reason: &str) {
    if !job.is_compiler() {
        return lto::give_notice(job, reason);
    }
    let work = if job.level() == Some("O0") { "compiles" } else { "optimizes" };
    tell(&format!("sloyd: note: clang {work} {} itself, because of {reason}\n", source_name(job).display()));
}

fn source_name(job: &Job) -> &OsStr {
    job.value_of("-main-file-name").unwrap_or(OsStr::new("the input"))
}

struct Build<'a> {
    scratch: &'a Scratch,
    clang: &'a OsStr,
    /// Make's jobserver.
    cores: Option<jobserver::Client>,
    generator: Generator,
    is_verbose: bool,
    /// The messages of the only job's front end, if that has run already.
    front_end_said: Option<Vec<u8>>,
}

/// How a compilation in three steps has ended.
enum Attempt {
    Finished(ExitStatus),
    /// Clang is to do it again by itself, for this reason.
    Abandoned(&'static str),
}

/// What Sloyd's code generator has made of a file.
enum Generated {
    Ended(Attempt),
    /// LLVM's is to do it, for this reason.
    Refused(String),
    HasCoroutines,
}

impl Generated {
    fn refused(message: &str) -> Self {
        Self::Refused(format!("this: {}", message.lines().next().unwrap_or_default()))
    }
}

/// Writes the bitcode that `-flto` has for an object. None if the module needs lowering that only LLVM has.
fn write_for_link(middle: &MiddleEnd<'_>, messages: &mut Vec<u8>) -> Result<Option<Attempt>, Error> {
    let Some(optimized) = middle.optimize()? else { return Ok(None) };
    // Only with clang's summary does LLVM keep the module apart from the others, so that no name of it changes.
    let is_thin = middle.job.flags().any(|word| word == "-flto=thin");
    if is_thin && !lto::assembly::pinned_locals(&optimized.module).is_empty() && middle.job.is_repeatable() {
        return Ok(Some(Attempt::Abandoned("assembly that names its static symbols")));
    }
    messages.extend(optimized.remarks);
    let path = middle.job.value_of("-o").expect("it has a level");
    output::write_module(Path::new(path), &optimized.module, Format::Bitcode)?;
    Ok(Some(Attempt::Finished(ExitStatus::default())))
}

impl Build<'_> {
    fn all(&self, jobs: &[Job]) -> Result<ExitCode, Error> {
        let mut failure = None;
        let mut missing: Vec<&Path> = Vec::new();
        for job in jobs {
            // Like clang, this goes on after a failure with the jobs that do not need its output.
            if job.0.iter().any(|word| missing.contains(&Path::new(word))) {
                missing.extend(job.output());
                continue;
            }
            let outcome = self.job(job);
            if outcome.as_ref().is_ok_and(ExitStatus::success) {
                continue;
            }
            missing.extend(job.output());
            // What an earlier build left there must not pass for this one's result.
            if let Some(output) = job.output()
                && output.is_file()
                && output::require_writable(output).is_ok()
            {
                _ = std::fs::remove_file(output);
            }
            let status = outcome?;
            let code = exit_code(status);
            if !job.is_compiler() || status.signal().is_some() {
                tell(&format!("sloyd: error: {} failed with exit code {code}\n", job.0[0].display()));
            }
            failure.get_or_insert(code);
        }
        Ok(failure.map_or(ExitCode::SUCCESS, ExitCode::from))
    }

    fn job(&self, job: &Job) -> Result<ExitStatus, Error> {
        let Some(level) = self.generator.level_of(job) else { return lto::run(self, job) };
        if let Some(reason) = job.needs_llvm() {
            give_notice(job, reason);
            return self.execute(job);
        }
        let mut messages = Vec::new();
        let status = match self.in_three_steps(job, level, &mut messages) {
            Ok(Attempt::Abandoned(reason)) => {
                give_notice(job, reason);
                return self.execute(job);
            }
            Ok(Attempt::Finished(status)) => Ok(status),
            Err(error) => Err(error),
        };
        _ = io::stderr().write_all(&messages);
        status
    }

    fn in_three_steps(&self, job: &Job, level: &str, messages: &mut Vec<u8>) -> Result<Attempt, Error> {
        let Some(remarks) = Remarks::of(job) else { return Ok(Attempt::Abandoned("the pattern of an -Rpass")) };
        let settings =
            Settings { tuning: job.tuning(), wants_remarks: remarks.are_wanted(), ..super::own_rules::settings()? };
        let bitcode = self.scratch.path().join(BITCODE);
        let (status, said) = match &self.front_end_said {
            Some(said) => (ExitStatus::default(), said.clone()),
            None => self.run(&job.front_end(bitcode.as_os_str()), Stdio::piped)?,
        };
        messages.extend(&said);
        if !status.success() {
            let has_said = |words: &[u8]| job.is_repeatable() && memchr::memmem::find(&said, words).is_some();
            return Ok(if has_said(b"IO failure on output stream") {
                Attempt::Abandoned(NO_ROOM)
            } else if has_said(b"<inline asm>:") {
                // To list the symbols of bitcode, clang assembles the file's `asm` without the job's include paths, and
                // with its own assembler even if told not to.
                Attempt::Abandoned("its assembly")
            } else {
                Attempt::Finished(status)
            });
        }
        let middle = MiddleEnd { job, bitcode: &bitcode, level, settings, remarks };
        if self.generator.is_sloyd_for(job)
            && let Some(file_type) = job.file_type()
        {
            match self.with_own_generator(&middle, file_type, messages)? {
                Generated::Ended(attempt) => return Ok(attempt),
                Generated::HasCoroutines => {}
                Generated::Refused(reason) => {
                    let file = source_name(job).display();
                    messages.extend(
                        format!("sloyd: note: LLVM generates the code of {file}, because of {reason}\n").bytes(),
                    );
                }
            }
        }
        if job.is_for_lto()
            && job.writes_bitcode()
            && let Some(attempt) = self.on_spare_cores(|| write_for_link(&middle, messages))?
        {
            return Ok(attempt);
        }
        self.with_llvm(&middle, &said, messages)
    }

    /// The last two steps in this process. The bitcode stays as it is, so that LLVM can still take over.
    fn with_own_generator(
        &self,
        middle: &MiddleEnd<'_>,
        file_type: FileType,
        messages: &mut Vec<u8>,
    ) -> Result<Generated, Error> {
        let request = match Request::of(middle.job, middle.level, file_type) {
            Ok(request) => request,
            Err(reason) => return Ok(Generated::Refused(reason)),
        };
        let compiled = self.on_spare_cores(|| {
            let Some(mut optimized) = middle.optimize()? else { return Ok(None) };
            request.give_features(&mut optimized.module);
            let code = sloyd_codegen::compile_module(&mut optimized.module, &X86, &request.options, request.file_type);
            Ok(Some((optimized, code)))
        })?;
        let Some((optimized, mut code)) = compiled else { return Ok(Generated::HasCoroutines) };
        if optimized.would_fail {
            return Ok(Generated::Ended(Attempt::Abandoned(STRICT_PRAGMA)));
        }
        if file_type == FileType::Object {
            code = code.and_then(|mut code| assembler::make_object(&mut code).map(|()| code));
        }
        // Only clang can show where in the source a warning is from, and knows whether it is wanted.
        let code = match code {
            Ok(code) if code.warnings.is_empty() => code,
            Ok(code) => return Ok(Generated::refused(&code.warnings[0])),
            Err(cause) => return Ok(Generated::refused(&cause)),
        };
        messages.extend(optimized.remarks);
        let path = middle.job.value_of("-o").expect("it has a level");
        output::write(Path::new(path), |out| out.write_all(&code.bytes))?;
        Ok(Generated::Ended(Attempt::Finished(ExitStatus::default())))
    }

    /// The last two steps, with clang for the last. `said` has the front end's messages.
    fn with_llvm(&self, middle: &MiddleEnd<'_>, said: &[u8], messages: &mut Vec<u8>) -> Result<Attempt, Error> {
        let MiddleEnd { job, bitcode, .. } = *middle;
        let mut would_fail = false;
        // Whether the bitcode is optimized now. An error of the inner result is one of writing it.
        let replaced = self.on_spare_cores(|| {
            let Some(optimized) = middle.optimize()? else { return Ok(Ok(None)) };
            would_fail = optimized.would_fail;
            messages.extend(optimized.remarks);
            Ok(output::write_module(bitcode, &optimized.module, Format::Bitcode).map(Some))
        })?;
        if would_fail {
            return Ok(Attempt::Abandoned(STRICT_PRAGMA));
        }
        let is_optimized = match replaced {
            Err(_) if job.is_repeatable() => return Ok(Attempt::Abandoned(NO_ROOM)),
            replaced => replaced?.is_some(),
        };
        if !is_optimized {
            give_notice(job, "its coroutines");
        }
        let (status, said_last) = self.run(&job.back_end(bitcode.as_os_str(), is_optimized), Stdio::piped)?;
        // What is about the flags comes from both ends.
        let said: Vec<&[u8]> = said.split_inclusive(|&byte| byte == b'\n').collect();
        let news: Vec<&[u8]> =
            said_last.split_inclusive(|&byte| byte == b'\n').filter(|line| !said.contains(line)).collect();
        let warns = news.iter().any(|line| memchr::memmem::find(line, b"warning: ").is_some());
        // The code generator cannot say where in the source, as it has only bitcode, and the cause may be a call or an
        // `asm` that LLVM's optimizer would have removed.
        if status.code().is_some_and(|code| code != 0 || warns) && job.is_repeatable() {
            return Ok(Attempt::Abandoned("a message from the code generator"));
        }
        messages.extend(news.concat());
        Ok(Attempt::Finished(status))
    }

    fn execute(&self, job: &Job) -> Result<ExitStatus, Error> {
        self.execute_with(job, Stdio::inherit).map(|(status, _)| status)
    }

    fn execute_with(&self, job: &Job, messages: fn() -> Stdio) -> Result<(ExitStatus, Vec<u8>), Error> {
        // Clang removes what it has half written when it is interrupted. A linker or an assembler does not.
        let _unfinished = match job.output() {
            Some(output) if !job.is_compiler() => Unfinished::make(|| Ok(output), |output| output).ok(),
            _ => None,
        };
        self.run(job, messages)
    }

    fn run(&self, job: &Job, messages: fn() -> Stdio) -> Result<(ExitStatus, Vec<u8>), Error> {
        if self.is_verbose {
            // Build systems read the linker's line, and expect it as clang writes it.
            let rest: String = job.0[1..].iter().map(|word| format!(" {}", word.display())).collect();
            tell(&format!(" \"{}\"{rest}\n", job.0[0].display()));
        }
        self.start(job, |command| _ = command.stderr(messages()))
    }

    fn start(&self, Job(words): &Job, prepare: impl Fn(&mut Command)) -> Result<(ExitStatus, Vec<u8>), Error> {
        let (program, arguments) = (&words[0], &words[1..]);
        let start = |arguments: &[OsString]| {
            let mut command = Command::new(program);
            prepare(command.args(arguments));
            cleanup::run_child(&mut command)
        };
        let outcome = match start(arguments) {
            Err(cause) if cause.kind() == ErrorKind::ArgumentListTooLong => {
                arguments::shortened(arguments, self.scratch).and_then(|arguments| start(&arguments))
            }
            outcome => outcome,
        };
        outcome.map_err(|cause| Error::new(format!("cannot run {}: {cause}", program.display())))
    }

    /// Under make, there is one thread for this process and one for each job slot that is free.
    fn on_spare_cores<T: Send>(&self, work: impl FnOnce() -> Result<T, Error> + Send) -> Result<T, Error> {
        let all = std::thread::available_parallelism().map_or(1, usize::from);
        let slots = self.cores.as_ref().map(|make| JobSlots::take(make, all - 1));
        super::threads::pool(slots.as_ref().map_or(all, |slots| slots.count + 1))?.install(work)
    }
}
