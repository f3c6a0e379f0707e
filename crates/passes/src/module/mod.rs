//! Passes on a whole module, and what they know of who refers to whom.

mod dead;
mod library;
mod uses;
mod variables;

pub(crate) use dead::{drop_borrowed_bodies, remove_dead_globals, remove_unused};
pub(crate) use library::describe_library;
pub(crate) use uses::GlobalUses;
pub(crate) use variables::simplify_variables;
