//! The process that optimizes modules and generates their code.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use sloyd_codegen::{FileType, Options};
use sloyd_ir::{Global, GlobalKind, Linkage, Module, ReadOptions, Variable};
use sloyd_pipeline::{Pipeline, RunOptions, Settings};
use sloyd_transform::{LinkInput, internalize, link_modules};
use sloyd_x86::X86;

use super::invocation::{Invocation, Lto};
use super::lto;
use super::unit::Unit;
use crate::cli::diagnostic::Error;
use crate::cli::input::{self, Bytes};
use crate::cli::{assembler, cleanup, output, threads};

/// Less bitcode than this is done sooner than another thread starts.
const SMALL_INPUT: u64 = 32 << 10;
const WORTH_A_HUGE_PAGE: u64 = 128 << 10;

/// The arguments are the folder for the objects, and the names of modules in the unit's folder.
pub fn run(folder: &Path, arguments: &[OsString]) -> Result<ExitCode, Error> {
    // SAFETY: this takes the descriptors that cargo names in the environment. Nothing has been opened yet, so if they
    // are open, they are cargo's.
    #[allow(unsafe_code)]
    let jobserver = unsafe { jobserver::Client::from_env_ext(true) }.client.ok();
    let unit = Unit::open(folder).map_err(Error::new)?;
    let (objects, names) = arguments.split_first().ok_or_else(|| Error::new("the worker has no arguments"))?;
    let bitcode = |name: &OsString| folder.join(name).with_extension("bc");
    let size: u64 = names.iter().filter_map(|name| bitcode(name).metadata().ok()).map(|about| about.len()).sum();
    if size > WORTH_A_HUGE_PAGE {
        crate::allocator::prefer_huge_pages();
    }
    match jobserver {
        Some(jobserver) if size > SMALL_INPUT => threads::use_job_slots(jobserver)?,
        _ => threads::use_threads(1)?,
    }
    let outcome = if unit.invocation.lto() == Lto::Now {
        compile_together(&unit, &names.iter().map(bitcode).collect::<Vec<_>>())
    } else {
        // One that is refused does not stop the others.
        let compile =
            |name| compile_one(&unit.invocation, &bitcode(name), &Path::new(objects).join(name).with_extension("o"));
        names.par_iter().map(compile).collect::<Vec<_>>().into_iter().collect()
    };
    cleanup::before_exit();
    outcome.map(|()| ExitCode::SUCCESS)
}

fn read(path: &Path) -> Result<Bytes, Error> {
    input::contents(path).map_err(|cause| Error::new(format!("cannot read {}: {cause}", path.display())))
}

fn parse(bitcode: &[u8]) -> Result<Module, Error> {
    sloyd_bitcode::read(bitcode, &ReadOptions::default()).map_err(Error::new)
}

fn compile_one(invocation: &Invocation, bitcode: &Path, object: &Path) -> Result<(), Error> {
    let bitcode = read(bitcode)?;
    let mut module = parse(&bitcode)?;
    optimize(invocation, &mut module, "default")?;
    if invocation.lto() == Lto::Either {
        embed(&mut module, &bitcode);
    }
    generate(invocation, module, object)
}

fn compile_together(unit: &Unit<'_>, files: &[PathBuf]) -> Result<(), Error> {
    let read_one = |path: &PathBuf| {
        let mut module = parse(&read(path)?)?;
        // The standard library always has some.
        if unit.invocation.is_stripped() {
            sloyd_ir::strip_debug_info(&mut module);
        }
        assembler::restore_state(&mut module);
        Ok(LinkInput::new(String::from_utf8_lossy(&module.source_filename).into_owned(), module))
    };
    let inputs = files.par_iter().map(read_one).collect::<Result<Vec<_>, Error>>()?;
    let mut module = link_modules(inputs).map_err(Error::new)?.module;
    module.source_filename = unit.invocation.stem().into();
    let wanted = read(&unit.folder.join(lto::WANTED))?;
    let wanted: FxHashSet<&[u8]> = wanted.split(|&byte| byte == 0).collect();
    internalize(&mut module, |cx, id| !lto::is_mangled(cx.global_name(id)) || wanted.contains(cx.global_name(id)));
    optimize(&unit.invocation, &mut module, "lto")?;
    generate(&unit.invocation, module, &unit.folder.join(lto::OBJECT))
}

/// Runs the pipeline of that name at the crate's level.
fn optimize(invocation: &Invocation, module: &mut Module, name: &str) -> Result<(), Error> {
    let settings = Settings { tuning: invocation.tuning(), ..crate::cli::own_rules::settings()? };
    let pipeline = Pipeline::parse(&format!("{name}<O{}>", invocation.level()), &settings);
    let pipeline = pipeline.expect("rustc has taken the level");
    let outcome = pipeline.run(module, &settings, RunOptions { verify: true, ..RunOptions::default() });
    match &outcome.failure {
        Some(failure) => Err(crate::cli::opt::describe(module, failure)),
        None => Ok(()),
    }
}

/// Puts the bitcode where rustc's own LTO looks for it. Nothing refers to the section, so other links drop it.
fn embed(module: &mut Module, bitcode: &[u8]) {
    let cx = &module.cx;
    let bytes = cx.byte_array(bitcode);
    let variable = Variable { initializer: Some(bytes), constant: true, ..Variable::default() };
    let mut global =
        Global::new(Some(cx.symbol("embedded.module")), cx.const_type(bytes), GlobalKind::Variable(variable));
    global.set_linkage(Linkage::Private);
    global.section = Some(cx.symbol(lto::BITCODE_SECTION));
    module.add_global(global);
}

fn generate(invocation: &Invocation, mut module: Module, object: &Path) -> Result<(), Error> {
    let options = Options { assembler: Some(assembler::assemble), ..invocation.codegen_options() };
    let mut code = sloyd_codegen::compile_module(&mut module, &X86, &options, FileType::Object).map_err(Error::new)?;
    assembler::make_object(&mut code).map_err(Error::new)?;
    // The assembly was written for LLVM's assembler, so one that warns may have understood something else.
    if let Some(warning) = code.warnings.first() {
        return Err(Error::new(warning));
    }
    output::write(object, |out| out.write_all(&code.bytes))?;
    // Freeing a large module takes long. Only small ones come in numbers.
    if invocation.object_cache().is_none() {
        std::mem::forget((module, code));
    }
    Ok(())
}
