//! Links with bitcode among their inputs.
//!
//! Only the system's linker knows which members of archives it would load, whose definitions would prevail, and what its
//! scripts and options export. So it is asked, in a [trial] link in which a [stub] stands for each module. The modules
//! that it has loaded become one [program], and the real link gets that program's object in their place.
//!
//! Until that link has succeeded, nothing is written but temporary files. So at any step LLVM can still take over.

pub mod assembly;
mod command;
mod inputs;
pub mod marks;
mod natives;
mod program;
mod stand_ins;
mod stub;
mod trial;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use rustc_hash::FxHashSet;
use sloyd_codegen::FileType;
use sloyd_ir::{Module, map_tasks};
use sloyd_x86::X86;

use super::codegen::Request;
use super::plan::Job;
use super::{Build, NO_ROOM};
use crate::cli::diagnostic::{Error, tell};
use crate::cli::output::{self, Format};
use crate::cli::{assembler, input};
use command::LinkCommand;
use inputs::Inputs;
use program::Program;
use stand_ins::StandIns;
use stub::{Definition, Entry};
use trial::Trial;

/// By their numbers in the module flag.
const CODE_MODELS: [&str; 5] = ["tiny", "small", "kernel", "medium", "large"];

/// Whether the job is a link that has bitcode, or is told that it will.
pub fn may_have_bitcode(job: &Job) -> bool {
    command::takes_bitcode(job)
        && (job.flags().any(|word| word.starts_with("-plugin-opt"))
            || !Inputs::find(&LinkCommand::parse(job)).units.is_empty())
}

pub fn give_notice(job: &Job, reason: &str) {
    let output = job.output().unwrap_or(Path::new("the output")).display();
    tell(&format!("sloyd: note: LLVM optimizes {output} at link time, because of {reason}\n"));
}

/// Runs the job, which may be any, with Sloyd as the optimizer of whatever bitcode it links.
pub(super) fn run(build: &Build<'_>, job: &Job) -> Result<ExitStatus, Error> {
    if !command::takes_bitcode(job) {
        return build.execute(job);
    }
    let mut command = LinkCommand::parse(job);
    let inputs = Inputs::find(&command);
    if inputs.units.is_empty() {
        return build.execute(job);
    }
    loop {
        let link = Link { build, command: &command, inputs: &inputs };
        let reason = match build.on_spare_cores(|| Ok(link.run()))? {
            Ok((status, messages)) => {
                _ = io::stderr().write_all(&messages);
                return Ok(status);
            }
            Err(Stop::NeedsLlvm(reason)) => reason,
            Err(Stop::LateReferences(names)) if command.require(&names) => continue,
            Err(Stop::LateReferences(names)) => format!("a late reference to '{}'", names[0].display()),
        };
        give_notice(job, &reason);
        return build.execute(job);
    }
}

/// Why an attempt at the link has been given up.
enum Stop {
    /// For this reason.
    NeedsLlvm(String),
    /// The optimizer or the code generator has made calls of functions that are only in modules that were not loaded,
    /// or that have been made local.
    LateReferences(Vec<OsString>),
}

impl<T: Into<String>> From<T> for Stop {
    fn from(reason: T) -> Self {
        Self::NeedsLlvm(reason.into())
    }
}

type Attempt<T> = Result<T, Stop>;

fn no_room(_: io::Error) -> String {
    NO_ROOM.into()
}

fn this(error: Error) -> String {
    format!("this: {}", error.first_line())
}

struct Link<'a> {
    build: &'a Build<'a>,
    command: &'a LinkCommand,
    inputs: &'a Inputs,
}

impl Link<'_> {
    fn file(&self, name: &str) -> PathBuf {
        self.build.scratch.path().join(name)
    }

    /// Gives the linker's status, and what there is to say.
    fn run(&self) -> Attempt<(ExitStatus, Vec<u8>)> {
        if let Some(obstacle) = &self.command.obstacle {
            return Err(obstacle.into());
        }
        if self.command.value_of(&["m"]).is_none_or(|emulation| emulation != "elf_x86_64") {
            return Err("its target".into());
        }
        let modules: Vec<Module> =
            input::read_all(&self.inputs.units).into_iter().collect::<Result<_, _>>().map_err(this)?;
        let tables = map_tasks(modules.iter().zip(&self.inputs.units).collect(), |(module, unit)| {
            let table = program::obstacle(module).map_or_else(|| stub::symbol_table(module), Err);
            table.map_err(|what| format!("{what} in {}", unit.name))
        });
        let tables: Vec<Vec<Entry>> = tables.into_iter().collect::<Result<_, _>>()?;
        let stubs =
            map_tasks(tables.iter().enumerate().collect(), |(unit, table)| stub::write_object(Some(unit), table));
        let stand_ins =
            StandIns::write(self.command, self.inputs, self.build.scratch.path(), &stubs).map_err(no_room)?;

        let [image, trace, dependencies] = ["trial", "trial.txt", "trial.d"].map(|name| self.file(name));
        let (status, said) = self.try_link(&stand_ins.trial_job(&image, &dependencies), &trace)?;
        if !status.success() {
            let said = stand_ins.with_own_names(&said, stand_ins::plainly);
            let has = |part: &str| memchr::memmem::find(&said, part.as_bytes()).is_some();
            if has("multiple definition of") || has("duplicate symbol") {
                return Ok((status, said));
            }
            return Err(failure_of_linker(&said).into());
        }
        let image_bytes = input::contents(&image).map_err(|_| "a linker that writes nothing")?;
        let trial = Trial::read(&image_bytes, &std::fs::read(trace).map_err(no_room)?, &said, &tables)?;

        let mut messages = Vec::new();
        let objects = self.make_objects(modules, &tables, &trial, &mut messages)?;
        let job = stand_ins.final_job(&objects, &trial)?;
        let (status, said) = self.build.execute_with(&job, Stdio::piped).map_err(this)?;
        // LLVM may do better, or else name the user's file in the message.
        if status.code().is_some_and(|code| code != 0) {
            return Err(failure_of_linker(&said).into());
        }
        if let Some(path) = self.command.value_of(&["dependency-file"]) {
            // The real link has read only temporary files in place of the user's.
            let text = std::fs::read(dependencies).map_err(no_room)?;
            let spell = if command::is_lld(&self.command.program) { stand_ins::for_make } else { stand_ins::plainly };
            let text = stand_ins::replace(&text, &spell(&image), &spell(self.command.output().as_ref()));
            let text = stand_ins.with_own_names(&text, spell);
            output::write(path.as_ref(), |out| out.write_all(&text)).map_err(this)?;
        }
        messages.extend(said);
        Ok((status, messages))
    }

    fn try_link(&self, job: &Job, trace: &Path) -> Attempt<(ExitStatus, Vec<u8>)> {
        let trace = File::create(trace).map_err(no_room)?;
        // Its messages are read here, so they must not be translated.
        let prepare = |command: &mut Command| {
            command
                .env("LC_ALL", "C")
                .stdout(trace.try_clone().map_or(Stdio::null(), Stdio::from))
                .stderr(Stdio::piped());
        };
        Ok(self.build.start(job, prepare).map_err(this)?)
    }

    /// The objects that stand for all the modules that are loaded.
    fn make_objects(
        &self,
        modules: Vec<Module>,
        tables: &[Vec<Entry>],
        trial: &Trial<'_>,
        messages: &mut Vec<u8>,
    ) -> Attempt<Vec<PathBuf>> {
        let mut modules: Vec<Option<Module>> = modules.into_iter().map(Some).collect();
        let loaded: Vec<_> =
            trial.loaded.iter().filter_map(|&unit| Some((unit, modules.get_mut(unit)?.take()?))).collect();
        if loaded.is_empty() {
            return Ok(Vec::new());
        }
        let (mut known, mut left_out) = (FxHashSet::<&[u8]>::default(), FxHashSet::<&[u8]>::default());
        let mut references = Vec::new();
        for (table, module) in tables.iter().zip(&modules) {
            for entry in table {
                let is_reference = entry.definition == Definition::None;
                if module.is_some() {
                    left_out.extend((!is_reference).then_some(&entry.name[..]));
                    continue;
                }
                known.insert(&entry.name);
                if is_reference && !entry.is_weak && trial.is_defined_natively(&entry.name) {
                    references.push(Entry { kind: entry.kind, ..Entry::reference(&entry.name) });
                }
            }
        }
        let Program { module, level, internalized, warnings } =
            program::build(self.command, self.inputs, trial, loaded)?;
        messages.extend(warnings.iter().flat_map(|warning| format!("sloyd: warning: {warning}\n").into_bytes()));
        let object = self.file("lto.o");
        self.generate(module, &level, &object, messages)?;

        let mut still_wanted = FxHashSet::default();
        let mut late = Vec::new();
        for entry in stub::symbols_of_object(&input::contents(&object).map_err(no_room)?)? {
            let name = &entry.name[..];
            if entry.definition != Definition::None {
                continue;
            }
            if internalized.contains(name) || left_out.contains(name) && !known.contains(name) {
                late.push(OsString::from_vec(entry.name.clone()));
            }
            still_wanted.insert(entry.name);
        }
        if !late.is_empty() {
            return Err(Stop::LateReferences(late));
        }
        // A member of an archive may have constructors, so it stays in the link even if its last use has gone.
        references.retain(|entry| still_wanted.insert(entry.name.clone()));
        if references.is_empty() {
            return Ok(vec![object]);
        }
        let holder = self.file("references.o");
        std::fs::write(&holder, stub::write_object(None, &references)).map_err(no_room)?;
        Ok(vec![object, holder])
    }

    /// The compilation that the link's options stand for.
    fn back_end(&self, module: &Module, level: &str, bitcode: &Path, object: &Path) -> Job {
        let command = self.command;
        // Clang's code generator takes these from its flags alone.
        let number = |key| module.cx.module_flag(key).and_then(|flag| module.cx.md_int(flag)?.to_u64());
        let code_model = number("Code Model").and_then(|model| CODE_MODELS.get(model as usize).copied());
        let threshold = number("Large Data Threshold");
        let model = if command.is_position_independent() && code_model != Some("kernel") { "pic" } else { "static" };
        let mut words: Vec<OsString> = vec![self.build.clang.into()];
        let level = format!("-{level}");
        let triple = module.cx.triple.as_str();
        words.extend(["-cc1", "-triple", triple, "-emit-obj", "-disable-llvm-passes", &level].map(OsString::from));
        words.extend(["-mrelocation-model", model].map(OsString::from));
        words.extend(code_model.map(|model| format!("-mcmodel={model}").into()));
        words.extend(threshold.map(|bytes| format!("-mlarge-data-threshold={bytes}").into()));
        if !command.cpu.is_empty() {
            words.extend(["-target-cpu", &command.cpu].map(OsString::from));
        }
        let is_collected =
            command.has(&["gc-sections", "icf", "symbol-ordering-file"]) || command.has(command::SCRIPTS);
        words.extend((command.function_sections || is_collected).then(|| "-ffunction-sections".into()));
        words.extend((command.data_sections || is_collected).then(|| "-fdata-sections".into()));
        words.extend(["-o".into(), object.into(), "-x".into(), "ir".into(), bitcode.into()]);
        Job(words)
    }

    fn generate(&self, mut module: Module, level: &str, object: &Path, messages: &mut Vec<u8>) -> Attempt<()> {
        let bitcode = self.file("lto.bc");
        let job = self.back_end(&module, level, &bitcode, object);
        // Sloyd's generator uses the module up, so LLVM's must have its copy first.
        output::write_module(&bitcode, &module, Format::Bitcode).map_err(|_| NO_ROOM)?;
        if self.build.generator.is_sloyd_for(&job) {
            let outcome = compile(&mut module, &job, level);
            // The process is about to end, and freeing a large module takes as long as writing it.
            std::mem::forget(module);
            match outcome {
                Ok(bytes) => return Ok(std::fs::write(object, bytes).map_err(no_room)?),
                Err(reason) => {
                    let file = self.command.output().display();
                    messages.extend(
                        format!("sloyd: note: LLVM generates the code of {file}, because of {reason}\n").bytes(),
                    );
                }
            }
        }
        let (status, said) = self.build.run(&job, Stdio::piped).map_err(this)?;
        if !status.success() {
            return Err("a message from the code generator".into());
        }
        messages.extend(said);
        Ok(())
    }
}

/// An error is the reason for LLVM to generate the code.
fn compile(module: &mut Module, job: &Job, level: &str) -> Result<Vec<u8>, String> {
    // The features that the compilations had are flags as much as the link's are.
    let mut job = job.clone();
    let features = module
        .functions()
        .filter_map(|function| module.cx.string_attr(function.header().attrs.function, "target-features"));
    let mut lists: Vec<&[u8]> = features.collect::<FxHashSet<_>>().into_iter().collect();
    lists.sort_unstable();
    for list in lists {
        job.0.extend(String::from_utf8_lossy(list).split(',').map(OsString::from));
    }
    let request = Request::of(&job, level, FileType::Object)?;
    let refused = |cause: String| format!("this: {}", cause.lines().next().unwrap_or_default());
    let mut code = sloyd_codegen::compile_module(module, &X86, &request.options, request.file_type).map_err(refused)?;
    assembler::make_object(&mut code).map_err(refused)?;
    match code.warnings.into_iter().next() {
        Some(warning) => Err(refused(warning)),
        None => Ok(code.bytes),
    }
}

fn failure_of_linker(said: &[u8]) -> String {
    let said = String::from_utf8_lossy(said);
    let is_cause = |line: &&str| !line.contains("warning:") && !line.ends_with(':');
    let cause = said.lines().find(is_cause).and_then(|line| line.rsplit(": ").next());
    format!("an error from the linker: {}", cause.unwrap_or("none is given"))
}
