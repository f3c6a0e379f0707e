//! From a module to an object or to text for an assembler.
//!
//! Functions are compiled on all threads, and each body is freed as soon as it has become code. One thread then joins
//! the results in module order, so the output does not depend on which thread came first.

use std::cell::RefCell;
use std::sync::Mutex;

use sloyd_ir::{Body, Context, DataLayout, Editor, GlobalId, Linkage, Module, Triple, map_batches};

use crate::dwarf::FunctionDebug;
use crate::emit::{self, Definition, Object};
use crate::{Backend, Options, unsupported};

/// How many instructions go to a thread at once.
const BATCH_SIZE: usize = 1000;

thread_local! {
    /// The name of the function that this thread is compiling.
    static AT_HAND: RefCell<Option<Vec<u8>>> = const { RefCell::new(None) };
}

/// What this thread is compiling, for the message of an internal error.
pub fn crash_context() -> Option<String> {
    AT_HAND.with_borrow(|name| Some(format!("the code generator on @{}", String::from_utf8_lossy(name.as_ref()?))))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileType {
    Object,
    Assembly,
}

pub struct Output {
    /// A module with inline assembly gives text even if an object was asked for.
    pub file_type: FileType,
    pub bytes: Vec<u8>,
    pub warnings: Vec<String>,
}

/// Gives a module that names no target the backend's, and refuses any that the backend is not for.
pub fn settle_target(cx: &mut Context, backend: &dyn Backend) -> Result<(), String> {
    let machine = backend.machine();
    if cx.triple.as_str().is_empty() {
        cx.triple = Triple::new(machine.default_triple);
    }
    let layout = match cx.triple.default_layout() {
        Some(layout) if (machine.supports)(&cx.triple) => layout,
        _ => return Err(format!("the target '{}' is not supported", cx.triple.as_str())),
    };
    // The target's layout holds whatever the module says, as in `llc`.
    if cx.layout().as_str() != layout {
        cx.set_layout(DataLayout::parse(&layout)?);
    }
    Ok(())
}

/// Compiles a verified module, which is of no use afterwards. An error names the first global that cannot be compiled.
pub fn compile_module(
    module: &mut Module,
    backend: &dyn Backend,
    options: &Options,
    file_type: FileType,
) -> Result<Output, String> {
    settle_target(&mut module.cx, backend)?;
    unsupported::check_module(&module.cx)?;
    let warnings = unsupported::check_calls(module)?;
    let bodies = take_bodies(module);
    let cx = &module.cx;
    let definitions = compile_functions(cx, bodies, backend, options)?;
    let has_assembly = !module.inline_asm.is_empty()
        || definitions.iter().any(|definition| !definition.compiled.inline_assembly.is_empty());
    let file_type = if has_assembly { FileType::Assembly } else { file_type };
    let mut object = Object::new(module, backend.machine(), options, &definitions, file_type);
    object.add_module()?;
    let bytes = match file_type {
        FileType::Object => emit::write_elf(&object)?,
        FileType::Assembly => emit::write_text(&object, backend)?,
    };
    Ok(Output { file_type, bytes, warnings })
}

/// The bodies to compile, in order. Their functions still count as defined.
fn take_bodies(module: &mut Module) -> Vec<(GlobalId, Box<Body>)> {
    let mut bodies = Vec::new();
    for id in module.cx.globals().to_vec() {
        if module.body(id).is_none() || module.cx.global(id).linkage == Linkage::AvailableExternally {
            continue;
        }
        bodies.extend(module.set_body(id, None).map(|body| (id, body)));
        module.cx.global_mut(id).as_function_mut().expect("it had a body").defined = true;
    }
    bodies
}

fn compile_functions(
    cx: &Context,
    bodies: Vec<(GlobalId, Box<Body>)>,
    backend: &dyn Backend,
    options: &Options,
) -> Result<Vec<Definition>, String> {
    let weights: Vec<usize> = bodies.iter().map(|(_, body)| body.inst_slots()).collect();
    let bodies: Vec<_> = bodies.into_iter().map(|body| Mutex::new(Some(body))).collect();
    let compile = |index: usize| {
        let (id, body) = bodies[index].lock().expect("no thread panics").take().expect("each is compiled once");
        AT_HAND.set(Some(cx.global_name(id).to_vec()));
        let definition = compile_function(cx, id, body, backend, options);
        AT_HAND.set(None);
        definition.map_err(|cause| format!("in function {}: {cause}", emit::describe(cx, id)))
    };
    let batches = map_batches(&weights, BATCH_SIZE, true, || (), |(), batch| batch.map(compile).collect::<Vec<_>>());
    batches.into_iter().flatten().collect()
}

fn compile_function(
    cx: &Context,
    id: GlobalId,
    mut body: Box<Body>,
    backend: &dyn Backend,
    options: &Options,
) -> Result<Definition, String> {
    body.prefetch();
    let mut editor = Editor::new(cx, id, &mut body);
    unsupported::check_function(editor.function())?;
    let mut compiled = backend.compile(&mut editor, options).map_err(|what| format!("cannot compile {what}"))?;
    drop(body);
    let debug = FunctionDebug::new(cx, id, &mut compiled);
    Ok(Definition { id, compiled, debug })
}
