//! `instcombine` and `instsimplify`: local rewrites that bring code to LLVM's canonical forms.
//!
//! A fold of fixed shape is a rule in `rules/`, proved by `sloyd rules prove`. A fold of no fixed shape is a Rust
//! function, listed in `folds/mod.rs`. [`combine`] visits instructions from a worklist and tries, in order: constant
//! folding, simplification to an existing value, the early Rust folds, the rules, and the late Rust folds.

mod build;
mod combiner;

mod expr;
mod fingerprint;
mod floats;
mod flow;
mod folds;
mod library;
mod matcher;
mod memory;
mod options;
mod rule_files;

mod simplify;
mod sink;
mod vectors;
mod worklist;

pub use combiner::{combine, combine_near};

pub use memory::{is_sanitized, was_accessed};
pub use options::{Options, Report, Source, Step};
pub use rule_files::RULE_FILES;

pub use simplify::{simplified, simplify};
