//! The language in which rewrites are written, so that the rule that runs is the rule that is proved.
//!
//! ```
//! let text = "mul_pow2: x * C if pow2(C) => x <<[nuw & it, nsw & it if C != SMIN] log2(C)";
//! let rules = sloyd_rules::parse("my.rules", text).unwrap();
//! assert_eq!(rules[0].cases.len(), 1);
//! ```
//!
//! [`parse`] gives each [`Rule`] as typed [`Case`]s, whose documentation says what a proof must show.
//! [`Table::new`] packs cases and their decision tree for the matcher. `docs/rules.md` describes the language.

mod condition;
mod error;
mod family;
mod file;
mod infer;
mod lex;
mod lower;
mod meaning;
mod op;
mod overlap;
mod parse;
mod rule;
mod table;
mod tree;

pub use condition::{Measure, Primitive, Property};
pub use error::{Error, Place};
pub use file::parse;
pub use lower::{MAX_NODES, MAX_TYPES};
pub use op::Op;
pub use overlap::{Overlap, overlaps};
pub use rule::{Case, Literal, Node, NodeId, NodeKind, Operands, Relation, Rule, Shape, TypeClass, TypeId, TypeVar};
pub use sloyd_semantics::Builtin;
pub use table::{PackedCase, Table};
pub use tree::{Candidate, Edge, Goal, MAX_POSITIONS, TreeNode};
