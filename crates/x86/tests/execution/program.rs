//! Many cases in one executable. A thunk for each signature loads the arguments from a block of bytes, calls a function,
//! and stores its results in another.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use sloyd_codegen::{FileType, Options, compile_module};
use sloyd_ir::Module;
use sloyd_x86::X86;

use crate::case::Case;
use crate::oracle::Trial;

const TRIPLE: &str = "target triple = \"x86_64-unknown-linux-gnu\"\n";

#[derive(Debug)]
pub struct Level {
    cpu: &'static str,
    features: &'static str,
}

pub const LEVELS: [Level; 4] = [
    Level { cpu: "x86-64", features: "" },
    Level { cpu: "x86-64-v2", features: "" },
    Level { cpu: "x86-64-v2", features: "+avx" },
    Level { cpu: "x86-64-v3", features: "" },
];

impl Level {
    pub fn is_available(&self) -> bool {
        match (self.cpu, self.features) {
            ("x86-64-v3", _) => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2"),
            (_, "+avx") => is_x86_feature_detected!("avx"),
            ("x86-64-v2", _) => is_x86_feature_detected!("sse4.2"),
            _ => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    /// At this level of optimization.
    Sloyd(u8),
    Llc,
}

/// For each trial of each case, its bytes or the signal that stopped it.
pub type Outputs = Vec<Vec<Result<Vec<u8>, u8>>>;

pub fn parse(text: &str) -> Module {
    let text = format!("{TRIPLE}{text}");
    let module = sloyd_text::parse(&text).unwrap_or_else(|error| panic!("{error:?}\n{}", saved(&text).display()));
    sloyd_ir::verify(&module).unwrap_or_else(|error| panic!("{error:?}\n{}", saved(&text).display()));
    module
}

/// Keeps a module for whoever looks into a failure.
fn saved(text: &str) -> PathBuf {
    let file = tempfile::Builder::new().suffix(".ll").tempfile_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    std::fs::write(&file, text).unwrap();
    file.keep().unwrap().1
}

fn execute(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}; tools/test installs it"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn compile(text: &str, level: &Level, compiler: Compiler, object: &Path) {
    let Compiler::Sloyd(optimization) = compiler else {
        let source = object.with_extension("ll");
        std::fs::write(&source, format!("{TRIPLE}{text}")).unwrap();
        let target = [format!("-mcpu={}", level.cpu), format!("-mattr={}", level.features)];
        execute(Command::new("llc-22").args(["-O1", "-filetype=obj"]).args(target).arg(source).arg("-o").arg(object));
        return;
    };
    let (cpu, features) = (level.cpu.into(), level.features.into());
    let options = Options { level: optimization, cpu, features, checks_allocation: true, ..Options::default() };
    match compile_module(&mut parse(text), &X86, &options, FileType::Object) {
        Ok(output) if output.file_type == FileType::Assembly => {
            let source = object.with_extension("s");
            std::fs::write(&source, output.bytes).unwrap();
            execute(Command::new("as").arg(source).arg("-o").arg(object));
        }
        Ok(output) => std::fs::write(object, output.bytes).unwrap(),
        Err(message) => panic!("{message}, for {level:?} by {compiler:?}, in {}", saved(text).display()),
    }
}

fn runner() -> &'static [u8] {
    static OBJECT: OnceLock<Vec<u8>> = OnceLock::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/execution/runner.c");
    OBJECT.get_or_init(|| execute(Command::new("clang-22").args(["-O1", "-c", source, "-o", "-"])))
}

/// It stores the last result first, so that a store that is too wide spoils the one after it.
fn thunk(number: usize, case: &Case) -> String {
    let mut text = format!("define void @thunk{number}(ptr %function, ptr %input, ptr %output) {{\n");
    let (mut offset, mut arguments) = (0, Vec::new());
    for (index, ty) in case.params.iter().enumerate() {
        writeln!(text, "%from{index} = getelementptr i8, ptr %input, i64 {offset}").unwrap();
        writeln!(text, "%argument{index} = load {ty}, ptr %from{index}, align 1").unwrap();
        arguments.push(format!("{ty} %argument{index}"));
        offset += ty.bytes();
    }
    let (result, mut offset) = (case.result_type(), output_size(case));
    writeln!(text, "%result = call {result} %function({})", arguments.join(", ")).unwrap();
    for (index, ty) in case.results.iter().enumerate().rev() {
        offset -= ty.bytes();
        let value = if case.results.len() == 1 { "%result".into() } else { format!("%field{index}") };
        if case.results.len() > 1 {
            writeln!(text, "{value} = extractvalue {result} %result, {index}").unwrap();
        }
        writeln!(text, "%to{index} = getelementptr i8, ptr %output, i64 {offset}").unwrap();
        writeln!(text, "store {ty} {value}, ptr %to{index}, align 1").unwrap();
    }
    text + "ret void\n}\n"
}

fn output_size(case: &Case) -> usize {
    case.results.iter().map(|ty| ty.bytes()).sum()
}

/// The module of the cases, and that of their thunks and the table.
fn modules(cases: &[Case]) -> [String; 2] {
    let support: BTreeSet<&str> = cases.iter().flat_map(|case| &case.support).map(String::as_str).collect();
    let mut functions: String = support.into_iter().collect();
    let (mut callers, mut rows, mut thunks) = (String::new(), Vec::new(), FxHashMap::default());
    for (index, case) in cases.iter().enumerate() {
        functions += &case.definition(&format!("f{index}"), &case.body);
        let number = *thunks.entry((&case.params, &case.results)).or_insert_with(|| {
            callers += &thunk(index, case);
            index
        });
        writeln!(callers, "declare void @f{index}()").unwrap();
        rows.push(format!("ptr @thunk{number}, ptr @f{index}"));
    }
    writeln!(callers, "@table = constant [{} x ptr] [{}]", 2 * rows.len(), rows.join(", ")).unwrap();
    [functions, callers]
}

/// `compilers` are those of the cases and of their callers.
pub fn run(cases: &[Case], trials: &[Vec<Trial>], level: &Level, compilers: [Compiler; 2]) -> Outputs {
    if cases.is_empty() {
        return Outputs::new();
    }
    let folder = tempfile::tempdir().unwrap();
    let objects = ["functions.o", "callers.o", "runner.o"].map(|name| folder.path().join(name));
    for ((text, compiler), object) in modules(cases).iter().zip(compilers).zip(&objects) {
        compile(text, level, compiler, object);
    }
    std::fs::write(&objects[2], runner()).unwrap();
    let [program, requests] = ["program", "requests"].map(|name| folder.path().join(name));
    let libraries = ["-no-pie", "-fuse-ld=lld", "-lm", "-latomic", "-o"];
    execute(Command::new("clang-22").args(&objects).args(libraries).arg(&program));

    let mut bytes = Vec::new();
    for (index, (case, trials)) in cases.iter().zip(trials).enumerate() {
        for trial in trials {
            let header = [index, case.params.iter().map(|ty| ty.bytes()).sum(), output_size(case)];
            bytes.extend(header.into_iter().flat_map(|number| (number as u32).to_le_bytes()));
            case.params.iter().zip(&trial.arguments).for_each(|(ty, lanes)| ty.encode(lanes, &mut bytes));
        }
    }
    std::fs::write(&requests, bytes).unwrap();
    let answers = execute(Command::new(program).stdin(File::open(requests).unwrap()));
    let mut rest = &answers[..];
    let mut answer = |case: &Case| {
        let answer = rest.split_off(..1 + output_size(case)).expect("an answer to each request");
        if answer[0] == 0 { Ok(answer[1..].to_vec()) } else { Err(answer[0]) }
    };
    cases.iter().zip(trials).map(|(case, trials)| trials.iter().map(|_| answer(case)).collect()).collect()
}
