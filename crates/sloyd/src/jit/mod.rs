//! Compiling modules into the running process.

mod calls;

use std::sync::Mutex;

use rustc_hash::FxHashMap;
use sloyd_codegen::FileType;
use sloyd_ir as ir;
use sloyd_jit::{LinkError, Linker, ObjectId};

pub use self::calls::{JitFunction, Scalar, Signature};
use crate::{CodeGenerator, Error, Module, Result};

/// Compiles modules into this process, where they call each other and the host. It needs the feature `codegen`.
///
/// ```
/// use sloyd::{Jit, Module};
/// extern "C" fn offset() -> i64 { 2 }
///
/// let mut jit = Jit::new();
/// jit.define("offset", offset as *const ())?;
/// let module = jit.add(Module::parse("
///     declare i64 @offset()
///     define i64 @add(i64 %x) {
///       %offset = call i64 @offset()
///       %sum = add i64 %x, %offset
///       ret i64 %sum
///     }")?)?;
/// let add = jit.function::<fn(i64) -> i64>("add")?;
/// // SAFETY: it only calls `offset`, which has the type that it declares.
/// assert_eq!(unsafe { add.call(40) }, 42);
/// jit.remove(module)?;
/// assert!(jit.function::<fn(i64) -> i64>("add").is_err());
/// # Ok::<(), sloyd::Error>(())
/// ```
///
/// Any number of threads may add modules and call functions at once, also from inside generated code. Dropping it removes
/// all modules, the latest first.
pub struct Jit {
    generator: CodeGenerator,
    linker: Linker,
    types: Mutex<FxHashMap<ObjectId, FunctionTypes>>,
}

/// Of each function that a module exports.
type FunctionTypes = FxHashMap<Box<[u8]>, FunctionType>;

struct FunctionType {
    /// As in IR, with whatever else makes its calls differ from plain ones of C.
    spelling: String,
    /// The parameters that it expects to be widened, and how.
    extensions: Vec<(usize, &'static str)>,
}

/// Names a module that a [`Jit`] holds.
///
/// ```
/// let mut jit = sloyd::Jit::new();
/// let module: sloyd::JitModule = jit.add(sloyd::Module::new("empty"))?;
/// jit.remove(module)?;
/// assert!(matches!(jit.remove(module), Err(sloyd::Error::Stale)));
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct JitModule(ObjectId);

impl Default for Jit {
    fn default() -> Self {
        Self::new()
    }
}

impl Jit {
    /// With [the host's](CodeGenerator::for_host) code generator.
    pub fn new() -> Self {
        Self::with_generator(CodeGenerator::for_host())
    }

    /// With another processor or level. Its code is always position-independent.
    pub fn with_generator(generator: CodeGenerator) -> Self {
        Self { generator: generator.position_independent(true), linker: Linker::default(), types: Mutex::default() }
    }

    /// Its code generator, which can [prepare](CodeGenerator::set_target_of) a module for passes.
    pub fn generator(&self) -> &CodeGenerator {
        &self.generator
    }

    /// From now on, lists the functions of new modules in `/tmp/perf-PID.map`, where `perf` finds their names. A debugger
    /// needs no such step.
    pub fn write_perf_map(&self) -> Result<()> {
        Ok(self.linker.write_perf_map()?)
    }

    /// Gives a name to a function or a variable of the host, for the modules to come. It hides a symbol of the process.
    pub fn define(&self, name: &str, address: *const ()) -> Result<()> {
        self.linker.define(name.as_bytes(), address.expose_provenance()).map_err(explain)
    }

    /// Verifies, compiles and loads a module, and runs none of it. What it declares is bound now: to a module or a
    /// [definition](Jit::define) that came before, or else to a symbol of the process, the C and C++ runtimes included. If
    /// that fails, the error is [`Error::Unresolved`], and nothing is added. So modules that need each other must first be
    /// [linked](Module::link). A weak or `linkonce` definition yields to an earlier one.
    pub fn add(&self, module: Module) -> Result<JitModule> {
        module.verify()?;
        let mut module = module.for_x86()?;
        let cx = &module.cx;
        let exported =
            cx.globals().iter().filter(|&&id| !cx.global(id).is_declaration() && !cx.global(id).linkage.is_local());
        let types = exported.map(|&id| (cx.global_name(id).into(), type_of(cx, id))).collect();
        sloyd_codegen::prepare_for_jit(&mut module);
        let object = self.generator.compile(&mut module, FileType::Object)?;
        // Another thread must not find a function before its type.
        let mut all_types = self.types.lock().expect("no holder panics");
        let id = self.linker.add(object).map_err(explain)?;
        all_types.insert(id, types);
        Ok(JitModule(id))
    }

    /// Frees a module, after running the destructors that it has registered. The error is [`Error::InUse`] if a later module
    /// refers to it. No [`JitFunction`] can outlast this, but an [address](Jit::address) can.
    pub fn remove(&mut self, module: JitModule) -> Result<()> {
        self.linker.remove(module.0).map_err(explain)?;
        self.types.get_mut().expect("no holder panics").remove(&module.0);
        Ok(())
    }

    /// A function that a module defines and does not keep to itself. `F` must be its type, such as `fn(i64, *const u8) ->
    /// f64`, and its calling convention that of C.
    pub fn function<F: Signature>(&self, name: &str) -> Result<JitFunction<'_, F>> {
        let (address, owner) = self.find(name)?;
        let types = self.types.lock().expect("no holder panics");
        let found = owner
            .and_then(|id| types.get(&id)?.get(name.as_bytes()))
            .ok_or(Error::WrongKind("a function of a module"))?;
        let expected = F::spelling();
        let operation = "looking up a function";
        if found.spelling != expected {
            return Err(Error::WrongType { operation, expected, found: found.spelling.clone() });
        }
        for &(index, wanted) in &found.extensions {
            let given = F::extensions()[index];
            if !given.is_empty() && given != wanted {
                let with = |extension: &str| format!("{expected} with {extension} on parameter {}", index + 1);
                return Err(Error::WrongType { operation, expected: with(given), found: with(wanted) });
            }
        }
        Ok(JitFunction::new(self, address))
    }

    /// The address of any function or variable, which is good until its module is removed. That of a thread-local variable
    /// is this thread's. Before using it, see to it that the constructors have [run](Jit::run_constructors).
    pub fn address(&self, name: &str) -> Result<*mut ()> {
        Ok(std::ptr::with_exposed_provenance_mut(self.find(name)?.0))
    }

    /// Runs the constructors and the ifunc resolvers that have not run yet, in the order in which their modules were added.
    /// Every [call](JitFunction) does this first.
    ///
    /// # Safety
    ///
    /// This calls generated code: see [`JitFunction`].
    #[inline]
    #[allow(unsafe_code)]
    pub unsafe fn run_constructors(&self) {
        // SAFETY: the caller vouches for the code.
        unsafe { self.linker.initialize(const { &[std::ptr::null_mut()] }) }
    }

    fn find(&self, name: &str) -> Result<(usize, Option<ObjectId>)> {
        self.linker.find(name.as_bytes()).ok_or_else(|| Error::Unresolved { symbol: name.into() })
    }
}

impl std::fmt::Debug for Jit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Jit").finish_non_exhaustive()
    }
}

/// The type of what lies at a global's address.
fn type_of(cx: &ir::Context, id: ir::GlobalId) -> FunctionType {
    let aliasee = sloyd_transform::base_object(cx, id);
    let header = cx.global(aliasee).as_function();
    let mut extensions = Vec::new();
    for (index, &set) in header.iter().flat_map(|header| header.attrs.params()).enumerate() {
        extensions.extend(cx.has_attr(set, ir::AttrKind::SExt).then_some((index, "signext")));
        extensions.extend(cx.has_attr(set, ir::AttrKind::ZExt).then_some((index, "zeroext")));
    }
    FunctionType { spelling: spelling_of(cx, if header.is_some() { aliasee } else { id }), extensions }
}

fn spelling_of(cx: &ir::Context, id: ir::GlobalId) -> String {
    use ir::AttrKind::{ByVal, InAlloca, Nest, Preallocated, SwiftAsync, SwiftError, SwiftSelf};
    let global = cx.global(id);
    let spelling = sloyd_text::type_to_string(cx, global.value_type);
    let Some(header) = global.as_function() else { return spelling };
    if header.convention != ir::CallingConv::C {
        return format!("{} {spelling}", header.convention.name().unwrap_or("another convention's"));
    }
    let kinds = [ByVal, InAlloca, Nest, Preallocated, SwiftAsync, SwiftError, SwiftSelf];
    match kinds.into_iter().find(|&kind| header.attrs.params().iter().any(|&set| cx.has_attr(set, kind))) {
        Some(kind) => format!("{spelling} with {kind}"),
        None => spelling,
    }
}

fn explain(error: LinkError) -> Error {
    match error {
        LinkError::Unresolved(symbol) => Error::Unresolved { symbol },
        LinkError::Duplicate(symbol) => Error::DefinedTwice { symbol },
        LinkError::InUse => Error::InUse,
        LinkError::NoSuchObject => Error::Stale,
        LinkError::Io(cause) => Error::Io(cause),
        LinkError::Unsupported(_) => Error::CannotCompile { message: error.to_string() },
    }
}
