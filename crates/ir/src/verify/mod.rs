//! The verifier: whether a module obeys the rules of the language, which every pass takes for granted.

mod function;

use rayon::prelude::*;

use crate::{Function, GlobalId, Inst, Md, Module};

/// The part of a module that a message is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Module,
    Global(GlobalId),
    Inst(GlobalId, Inst),
    Node(Md),
}

/// A broken rule.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VerifyError {
    pub site: Site,
    pub message: String,
    /// Whether dropping the debug information would cure it.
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
            return Err(format!($($message)*).into());
        }
    };
}

use require;

fn at(site: Site, checked: Checked) -> Result<(), VerifyError> {
    checked.map_err(|message| VerifyError { site, message: message.into(), in_debug_info: false })
}

/// Checks a whole module, and gives its first error.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let functions: Vec<_> = module.functions().collect();
    functions.into_par_iter().find_map_first(|function| verify_function(function).err()).map_or(Ok(()), Err)
}

/// Checks one function's body.
pub fn verify_function(function: Function<'_>) -> Result<(), VerifyError> {
    function::verify(function)
}
