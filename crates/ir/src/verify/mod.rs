//! The verifier: whether a module obeys the rules of the language, which every pass takes for granted.
//!
//! Rules that only one processor's code generator has are not checked.

mod attachments;
mod attributes;
mod calls;
mod debug_info;
mod debug_nodes;
mod debug_variables;
mod exceptions;
mod function;
mod globals;
mod instructions;
mod intrinsics;
mod named_metadata;

use crate::{Function, GlobalId, Inst, Md, Module, share_jobs};

/// The part of a module that a message is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Global(GlobalId),
    Inst(GlobalId, Inst),
    Node(Md),
}

impl Site {
    /// The global that it is or lies in.
    pub fn global(self) -> Option<GlobalId> {
        if let Self::Global(id) | Self::Inst(id, _) = self { Some(id) } else { None }
    }
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub site: Site,
    pub message: String,
    /// Whether the fault lies in the debug information, so that dropping that may cure it.
    pub in_debug_info: bool,
}

impl std::fmt::Display for VerifyError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for VerifyError {}

/// What a check found wrong; its caller knows where.
type Checked = Result<(), Box<str>>;

/// Returns from a check with a message unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return super::broken(format_args!($($message)*));
        }
    };
}

use require;

#[cold]
#[inline(never)]
fn broken(message: std::fmt::Arguments<'_>) -> Checked {
    Err(message.to_string().into())
}

#[inline]
fn at(site: Site, checked: Checked) -> Result<(), VerifyError> {
    checked.map_err(|message| VerifyError { site, message: message.into(), in_debug_info: false })
}

#[inline]
fn in_debug_info(site: Site, checked: Checked) -> Result<(), VerifyError> {
    at(site, checked).map_err(|error| VerifyError { in_debug_info: true, ..error })
}

/// Checks a whole module, and gives its first error.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    /// Fewer instructions and nodes than this are checked sooner than threads start.
    const SMALL_MODULE: usize = 4000;
    let cx = &module.cx;
    let parallel = module.functions().map(|f| f.inst_slots()).sum::<usize>() + cx.node_count() > SMALL_MODULE;
    let runs: Vec<_> = cx.globals().chunks(16).collect();
    // Runs are taken in order, so the earliest error that any thread stops at is the module's first.
    let errors = share_jobs(runs.len(), parallel, |mut jobs| {
        let (mut verifier, mut sound_aliases) = (FunctionVerifier::default(), globals::SoundAliases::default());
        let mut check = |id: GlobalId| {
            at(Site::Global(id), globals::check(cx, id, &mut sound_aliases))?;
            in_debug_info(Site::Global(id), debug_info::check_global(cx, id))?;
            module.function(id).map_or(Ok(()), |function| {
                function.prefetch();
                verifier.verify(function)
            })
        };
        jobs.find_map(|index| Some((index, runs[index].iter().find_map(|&id| check(id).err())?)))
    });
    let first = errors.into_iter().flatten().min_by_key(|&(index, _)| index).map(|(_, error)| error);
    first.map_or(Ok(()), Err)?;
    named_metadata::verify(cx)?;
    debug_info::verify_module(module, parallel)
}

/// Checks function bodies of one module, remembering what they share so as to check it once.
#[derive(Default)]
pub struct FunctionVerifier(function::Seen);

impl FunctionVerifier {
    pub fn verify(&mut self, function: Function<'_>) -> Result<(), VerifyError> {
        // What failed may already be marked as seen.
        function::verify(function, &mut self.0).inspect_err(|_| *self = Self::default())
    }
}

/// Checks one function's body.
pub fn verify_function(function: Function<'_>) -> Result<(), VerifyError> {
    FunctionVerifier::default().verify(function)
}

/// Checks what does not depend on an instruction's place: its types, its flags and, for a call, its arguments.
pub fn verify_instruction(function: Function<'_>, inst: Inst) -> Result<(), VerifyError> {
    let checked =
        instructions::check(function, inst).and_then(|()| calls::check(function, inst, &mut Default::default()));
    at(Site::Inst(function.id, inst), checked)
}
