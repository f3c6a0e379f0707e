//! What stands between the `<` and `>` of a pass.

use crate::FunctionPass;

/// A pass for one thread, or what is wrong with its options.
pub type Made<'a> = Result<Box<dyn FunctionPass + 'a>, String>;

/// In a stage that has this option, the editor keeps a journal, and each `instcombine` empties it.
pub const CHANGES_ONLY: &str = "changes-only";

/// For a pass that has none.
pub fn reject_options(options: &[String]) -> Result<(), String> {
    check_options(options, |_| false)
}

pub fn check_options(options: &[String], is_known: impl Fn(&str) -> bool) -> Result<(), String> {
    options.iter().find(|option| !is_known(option)).map_or(Ok(()), |option| Err(format!("unknown option '{option}'")))
}
