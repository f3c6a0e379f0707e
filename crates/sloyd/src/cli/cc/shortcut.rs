//! The commonest command, which compiles one source to one object, needs clang to start only once.
//!
//! Starting it takes as long as compiling a small file. So its driver is not asked for its plan first: it runs the front
//! end at once, with bitcode for output, and logs what it has run. That line, less Sloyd's changes, is the plan. If it is
//! not as expected, or the front end has failed, the usual way is still open: only temporary files have been written,
//! and a file of dependencies that will be written again.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use super::arguments::Arguments;
use super::codegen::Generator;
use super::plan::{self, Job, Plan};
use super::{BITCODE, Driver};
use crate::cli::scratch::Scratch;

const SOURCES: [&str; 6] = ["c", "cc", "cpp", "cxx", "c++", "C"];

/// The flags whose value is the next word.
const WITH_A_VALUE: [&str; 12] =
    ["-o", "-D", "-U", "-I", "-isystem", "-iquote", "-idirafter", "-include", "-MF", "-MT", "-MQ", "-target"];

const PLAIN_FLAGS: [&str; 8] = ["-c", "-w", "-MD", "-MMD", "-MP", "-pthread", "-pipe", "-ansi"];

/// The starts of the other flags that may be given.
const PLAIN_STARTS: [&str; 13] =
    ["-D", "-U", "-I", "-O", "-W", "-f", "-g", "-m", "-std=", "-stdlib=", "-pedantic", "--target=", "--sysroot="];

/// But not of these, which change the jobs, print, or name files after the output.
#[rustfmt::skip]
const ODD_STARTS: &[&str] = &[
    "-Wp,", "-Wa,", "-fplugin", "-fsyntax-only", "-fdriver-only", "-fmodule", "-fno-integrated", "-fsave-", "-fstack-usage",
    "-frecord-", "-grecord-", "-gsplit-dwarf", "-gcodeview", "-gen-", "-mcpu=help", "-mtune=help", "-fcrash-",
];

const ADDED: [&str; 2] = ["-emit-llvm-bc", "-disable-llvm-passes"];

/// A command of that kind.
struct Simple {
    output: PathBuf,
    /// Without `-o`.
    arguments: Vec<OsString>,
}

impl Simple {
    fn of(given: &[OsString], generator: Generator) -> Option<Self> {
        let (mut source, mut output, mut arguments) = (None, None, Vec::new());
        let mut flags = Vec::new();
        let mut words = given.iter();
        while let Some(word) = words.next() {
            if word == "-o" {
                output = Some(PathBuf::from(words.next()?));
                continue;
            }
            arguments.push(word.clone());
            if !word.as_bytes().starts_with(b"-") {
                if source.replace(Path::new(word)).is_some() {
                    return None;
                }
                continue;
            }
            let flag = word.to_str()?;
            let starts = |starts: &[&str]| starts.iter().any(|start| flag.starts_with(start));
            if WITH_A_VALUE.contains(&flag) {
                arguments.push(words.next()?.clone());
            } else if !PLAIN_FLAGS.contains(&flag)
                && (!starts(&PLAIN_STARTS) || starts(ODD_STARTS) || plan::is_for_llvm(flag))
            {
                return None;
            }
            flags.push(flag);
        }
        let source = source?;
        let is_source = source.extension().is_some_and(|extension| SOURCES.iter().any(|known| extension == *known));
        let is_optimized = flags.iter().rfind(|flag| flag.starts_with("-O")).is_some_and(|&level| level != "-O0");
        let is_compiled = generator != Generator::Llvm && !flags.iter().any(|flag| flag.starts_with("-flto"));
        if !flags.contains(&"-c") || !is_source || !source.is_file() || !is_optimized && !is_compiled {
            return None;
        }
        let output = output.or_else(|| Some(Path::new(source.file_name()?).with_extension("o")))?;
        // Nothing must be read that cannot be read again.
        if output == Path::new("-") || given.iter().any(|word| plan::names_pipe(word)) {
            return None;
        }
        // After an error the front end runs again, and would print its dependencies twice.
        if given.windows(2).any(|pair| pair[0] == "-MF" && pair[1] == "-") {
            return None;
        }
        // By default the driver takes both from the output.
        if flags.contains(&"-MD") || flags.contains(&"-MMD") {
            if !flags.contains(&"-MF") {
                arguments.extend(["-MF".into(), output.with_extension("d").into()]);
            }
            if !flags.contains(&"-MT") && !flags.contains(&"-MQ") {
                arguments.extend(["-MQ".into(), output.clone().into()]);
            }
        }
        Some(Self { output, arguments })
    }
}

/// The plan, and the messages of its front end, whose bitcode is in the scratch folder.
pub fn run_front_end(
    driver: &Driver,
    arguments: &Arguments,
    scratch: &Scratch,
    generator: Generator,
) -> Option<(Plan, Vec<u8>)> {
    if arguments.needs_driver().is_some() || std::env::var_os("CCC_OVERRIDE_OPTIONS").is_some() {
        return None;
    }
    let simple = Simple::of(&arguments.repeatable, generator)?;
    let (bitcode, log) = (scratch.path().join(BITCODE), scratch.path().join("jobs"));
    let mut command = driver.command(&[], &simple.arguments);
    let colour = arguments.wants_colour().then_some("-fcolor-diagnostics");
    command.args(colour.into_iter().chain(ADDED).flat_map(|flag| ["-Xclang", flag])).arg("-o").arg(&bitcode);
    command.env("CC_PRINT_OPTIONS", "1").env("CC_PRINT_OPTIONS_FILE", &log).env("TMPDIR", scratch.path());
    let (status, said) = driver.run(command.stderr(Stdio::piped())).ok()?;
    if !status.success() {
        return None;
    }
    let [Job(mut words)] = Plan::parse(&std::fs::read(log).ok()?).jobs.try_into().ok()?;
    let added = words.windows(2).rposition(|pair| pair == ADDED)?;
    words.drain(added - usize::from(colour.is_some())..added + 2);
    *words.iter_mut().rfind(|word| **word == bitcode)? = simple.output.into();
    let names_scratch =
        |word: &OsStr| memchr::memmem::find(word.as_bytes(), scratch.path().as_os_str().as_bytes()).is_some();
    let job = Job(words);
    if job.0.iter().any(|word| names_scratch(word)) || generator.level_of(&job).is_none() {
        return None;
    }
    // The driver's own warnings come first, and have its name where the compiler's have a place.
    let is_drivers = |line: &&[u8]| {
        line.starts_with(b"clang")
            && line.splitn(2, |&byte| byte == b':').nth(1).is_some_and(|rest| rest.starts_with(b" warning: "))
    };
    let length = said.split_inclusive(|&byte| byte == b'\n').take_while(is_drivers).map(<[u8]>::len).sum();
    let (diagnostics, said) = said.split_at(length);
    Some((Plan { banner: Vec::new(), diagnostics: diagnostics.into(), jobs: vec![job] }, said.into()))
}
