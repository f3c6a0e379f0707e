//! `sloyd extract`: some definitions of a module, or all but those.

use std::path::PathBuf;
use std::process::ExitCode;

use regex_lite::Regex;
use rustc_hash::FxHashSet;
use sloyd_ir::{Const, ConstKind, Global, GlobalId, GlobalKind, Module};

use super::diagnostic::Error;
use super::input::{self, Input};
use super::output::{self, Format};
use super::threads::Threads;

/// Keep only the named definitions of a module, as `llvm-extract` does
///
/// The others become declarations. Local names become hidden ones, so that the parts can be linked again.
#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Arguments {
    /// The module to read; - is standard input
    #[arg(default_value = "-")]
    input: PathBuf,
    /// Where to write; - is standard output. A file is replaced whole or not at all
    #[arg(short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// Write textual IR, not bitcode
    #[arg(short = 'S')]
    text: bool,
    /// Allow binary output on a terminal
    #[arg(short)]
    force: bool,
    /// A function; this and the next five may be repeated
    #[arg(long, value_name = "NAME")]
    func: Vec<String>,
    /// The functions whose names match
    #[arg(long, value_name = "REGEX")]
    rfunc: Vec<Regex>,
    /// A variable
    #[arg(long, value_name = "NAME")]
    glob: Vec<String>,
    /// The variables whose names match
    #[arg(long, value_name = "REGEX")]
    rglob: Vec<Regex>,
    /// An alias or an ifunc
    #[arg(long, value_name = "NAME")]
    alias: Vec<String>,
    /// The aliases and ifuncs whose names match
    #[arg(long, value_name = "REGEX")]
    ralias: Vec<Regex>,
    /// Also all that the named functions call, at any depth
    #[arg(long)]
    recursive: bool,
    /// Keep all but the named definitions
    #[arg(long)]
    delete: bool,
    /// Keep the initializers of the constants that are used
    #[arg(long)]
    keep_const_init: bool,
    #[command(flatten)]
    threads: Threads,
}

fn kind_of(global: &Global) -> &'static str {
    match global.kind {
        GlobalKind::Function(_) => "function",
        GlobalKind::Variable(_) => "variable",
        GlobalKind::Alias(_) | GlobalKind::IFunc(_) => "alias",
    }
}

impl Arguments {
    fn named(&self, module: &Module) -> Result<FxHashSet<GlobalId>, String> {
        let (cx, mut pending) = (&module.cx, Vec::new());
        for (kind, names, patterns) in [
            ("function", &self.func, &self.rfunc),
            ("variable", &self.glob, &self.rglob),
            ("alias", &self.alias, &self.ralias),
        ] {
            let is_of_kind = |id: &GlobalId| kind_of(cx.global(*id)) == kind;
            for name in names {
                pending.push(
                    cx.find_global(name).filter(is_of_kind).ok_or_else(|| format!("no {kind} is called '{name}'"))?,
                );
            }
            for pattern in patterns {
                let before = pending.len();
                let matches = |id: &GlobalId| pattern.is_match(&String::from_utf8_lossy(cx.global_name(*id)));
                pending.extend(cx.globals().iter().copied().filter(is_of_kind).filter(matches));
                if pending.len() == before {
                    return Err(format!("no {kind} matches '{pattern}'"));
                }
            }
        }
        let mut named = FxHashSet::default();
        while let Some(id) = pending.pop() {
            if named.insert(id)
                && let Some(function) = module.function(id).filter(|_| self.recursive)
            {
                pending.extend(function.all_insts().filter_map(|inst| function.call(inst)?.direct_callee()));
            }
        }
        Ok(named)
    }
}

/// A function that has lost its body, though the address of one of its blocks is still used.
fn owner_of_lost_block(module: &Module) -> Option<GlobalId> {
    let (cx, mut seen) = (&module.cx, FxHashSet::default());
    let mut pending: Vec<Const> = cx.globals().iter().flat_map(|&id| cx.global(id).operands()).collect();
    for function in module.functions() {
        let operands = function.all_insts().flat_map(|inst| function.operands(inst));
        pending.extend(operands.filter_map(|operand| operand.as_const()));
    }
    while let Some(constant) = pending.pop() {
        match cx.const_kind(constant) {
            ConstKind::BlockAddress(owner, _) if module.body(owner).is_none() => return Some(owner),
            _ => pending.extend(cx.const_operands(constant).iter().filter(|&&part| seen.insert(part))),
        }
    }
    None
}

pub fn run(arguments: &Arguments) -> Result<ExitCode, Error> {
    let format = if arguments.text { Format::Text } else { Format::Bitcode };
    if !arguments.force {
        output::refuse_terminal(&arguments.output, format)?;
    }
    let input = Input::open(&arguments.input)?;
    input.start_threads(arguments.threads.count)?;
    let mut module = input.parse()?;
    input.verify(&mut module)?;
    let refusal = |cause: String| Error::new(format!("{}: {cause}", input.name));
    let named = arguments.named(&module).map_err(refusal)?;
    let cx = &module.cx;
    let mut stays: FxHashSet<GlobalId> =
        cx.globals().iter().copied().filter(|id| named.contains(id) != arguments.delete).collect();
    if arguments.keep_const_init {
        let references = sloyd_ir::References::of_globals(&module);
        let mut pending: Vec<GlobalId> = stays.iter().copied().collect();
        while let Some(id) = pending.pop() {
            let constants = references
                .named_by(id)
                .iter()
                .filter(|&&id| cx.global(id).as_variable().is_some_and(|variable| variable.constant));
            pending.extend(constants.filter(|&&id| stays.insert(id)));
        }
    }
    if !arguments.delete {
        module.inline_asm = Default::default();
    }
    sloyd_transform::extract_definitions(&mut module, |id| stays.contains(&id));
    if let Some(owner) = owner_of_lost_block(&module) {
        let name = String::from_utf8_lossy(module.cx.global_name(owner));
        return Err(refusal(format!("this part cannot stand alone: it has the address of a block of '@{name}'")));
    }
    if let Err(error) = sloyd_ir::verify(&module) {
        return Err(refusal(format!("this part cannot stand alone: {}", input::describe(&module, &error))));
    }
    output::write_module(&arguments.output, &module, format).map(|()| ExitCode::SUCCESS)
}
