//! From a module to an object or to text for an assembler.
//!
//! Functions are compiled on all threads, and each body is freed as soon as it has become code. One thread then joins
//! the results in module order, so the output does not depend on which thread came first.

use std::cell::RefCell;
use std::sync::Mutex;

use sloyd_ir::{Body, Context, DataLayout, Editor, GlobalId, Linkage, Module, Triple, map_batches};

use crate::dwarf::FunctionDebug;
use crate::emit::{self, Definition, Object};
use crate::{Backend, Encode, Options, Statements, unsupported};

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
    /// A module with inline assembly may give text even if an object was asked for.
    pub file_type: FileType,
    pub bytes: Vec<u8>,
    pub warnings: Vec<String>,
    /// What the bytes were made from. It takes long to free, which a program that is about to end need not do.
    _remains: (Vec<Definition>, Vec<gimli::write::Dwarf>),
}

struct Function {
    definition: Definition,
    /// Kept only if it has inline assembly.
    encode: Option<Encode>,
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
    sloyd_ir::lower_newer_forms(module);
    unsupported::check_module(&module.cx)?;
    let warnings = unsupported::check_calls(module)?;
    let bodies = take_bodies(module);
    let cx = &module.cx;
    let mut functions = compile_functions(cx, bodies, backend, options)?;
    if file_type == FileType::Object && module.inline_asm.is_empty() {
        encode_statements(cx, &mut functions, backend, options)?;
    }
    let definitions: Vec<Definition> = functions.into_iter().map(|function| function.definition).collect();
    let has_assembly = !module.inline_asm.is_empty()
        || definitions.iter().any(|definition| !definition.compiled.inline_assembly.is_empty());
    let file_type = if has_assembly { FileType::Assembly } else { file_type };
    let mut object = Object::new(module, backend.machine(), options, &definitions, file_type);
    object.add_module()?;
    let bytes = match file_type {
        FileType::Object => emit::write_elf(&object)?,
        FileType::Assembly => emit::write_text(&object, backend)?,
    };
    let dwarf = object.dwarf;
    Ok(Output { file_type, bytes, warnings, _remains: (definitions, dwarf) })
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
) -> Result<Vec<Function>, String> {
    let weights: Vec<usize> = bodies.iter().map(|(_, body)| body.inst_slots()).collect();
    let bodies: Vec<_> = bodies.into_iter().map(|body| Mutex::new(Some(body))).collect();
    let compile = |index: usize| {
        let (id, body) = bodies[index].lock().expect("no thread panics").take().expect("each is compiled once");
        AT_HAND.set(Some(cx.global_name(id).to_vec()));
        let function = compile_function(cx, id, body, backend, options);
        AT_HAND.set(None);
        function.map_err(|cause| in_function(cx, id, &cause))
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
) -> Result<Function, String> {
    body.prefetch();
    let mut editor = Editor::new(cx, id, &mut body);
    unsupported::check_function(editor.function())?;
    let encode = backend.compile(&mut editor, options).map_err(|what| format!("cannot compile {what}"))?;
    drop(body);
    let definition = define(cx, id, &encode, &Statements::default())?;
    let has_assembly = !definition.compiled.inline_assembly.is_empty();
    Ok(Function { definition, encode: has_assembly.then_some(encode) })
}

fn define(cx: &Context, id: GlobalId, encode: &Encode, statements: &Statements) -> Result<Definition, String> {
    let mut compiled = encode(statements).map_err(|what| format!("cannot compile {what}"))?;
    let debug = FunctionDebug::new(cx, id, &mut compiled);
    Ok(Definition { id, compiled, debug })
}

fn in_function(cx: &Context, id: GlobalId, cause: &str) -> String {
    format!("in function {}: {cause}", emit::describe(cx, id))
}

/// Encodes the functions that have inline assembly again, if all of that can be assembled apart from them.
fn encode_statements(
    cx: &Context,
    functions: &mut [Function],
    backend: &dyn Backend,
    options: &Options,
) -> Result<(), String> {
    let all = functions.iter().flat_map(|function| &function.definition.compiled.inline_assembly);
    let Some(statements) = options.assembler.and_then(|run| Statements::assemble(all, backend.machine(), run)) else {
        return Ok(());
    };
    for Function { definition, encode } in functions {
        let (id, Some(encode)) = (definition.id, encode) else { continue };
        *definition = define(cx, id, encode, &statements).map_err(|cause| in_function(cx, id, &cause))?;
    }
    Ok(())
}
