//! What is known of memory: alias analysis, captures, and MemorySSA on top of them.

mod address;
mod alias;
mod captures;
mod location;
mod memory_ssa;
mod mod_ref;
mod scopes;
mod tbaa;

pub(crate) use alias::AliasCache;
pub use alias::{AliasAnalysis, AliasResult, is_identified_object, points_to_constant_memory};
pub use captures::{PointerUse, visit_pointer_uses};
pub use location::{Extent, MemoryLocation};
pub use memory_ssa::{MemoryAccess, MemorySsa, MemoryUsers};
pub use scopes::{declared_scopes, without_domains};
pub use tbaa::{common_access_tag, keeps_type};
