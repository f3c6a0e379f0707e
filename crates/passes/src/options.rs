//! What stands between the `<` and `>` of a pass.

use crate::{CallGraphPass, FunctionPass};

/// A pass for one thread, or what is wrong with its options.
pub type Made<'a> = Result<Box<dyn FunctionPass + 'a>, String>;

pub type MadeForCallGraph<'a> = Result<Box<dyn CallGraphPass + 'a>, String>;

/// With this option a pass starts from the editor's journal, which each `instcombine` empties.
pub const CHANGES_ONLY: &str = "changes-only";

/// For a pass that has none.
pub fn reject_options(options: &[String]) -> Result<(), String> {
    check_options(options, |_| false)
}

pub fn check_options(options: &[String], is_known: impl Fn(&str) -> bool) -> Result<(), String> {
    options.iter().find(|option| !is_known(option)).map_or(Ok(()), |option| Err(format!("unknown option '{option}'")))
}
