//! Facts about IR. Nothing here changes it.

mod call_graph;
pub mod cfg;
mod constant_fold;
mod constrained_fold;
mod expression;
pub mod sccp;

mod cache;
mod demanded_bits;
mod dependence;
mod dereferenceable;
mod effects;

mod extent;
mod facts;
mod frequency;
mod heap;
mod inspect;
mod known_bits;
mod library;
mod math;
mod mem_intrinsic;
mod memory;
mod pointers;
mod probability;
mod range;
mod reachability;
pub mod scev;
mod strip;
mod test_index;
mod value_ranges;

pub use call_graph::CallGraph;
pub use constant_fold::{fold_supposing, fold_with, is_float_arithmetic, successor_for};
pub use expression::{Expression, is_free_of_environment};

pub use cache::Analyses;
pub use effects::Effects;

pub use constrained_fold::fold_constrained;
pub use demanded_bits::DemandedBits;
pub use dependence::*;
pub use dereferenceable::{Dereferenceability, Dereferenceable};
pub use extent::Extents;
pub use facts::{Facts, KnownFloat, Subnormals};
pub use frequency::Frequencies;
pub use heap::{Family, Heap};
pub use inspect::{Inspect, uniform_lane};
pub use known_bits::KnownBits;
pub use library::{Library, disables_builtin};
pub use math::{Constrained, Exceptions, MathCall, math_symbol};
pub use mem_intrinsic::MemIntrinsic;
pub use memory::*;
pub use pointers::{Displaced, Gep, Pointers, Step, fits_signed};
pub use probability::{BranchProbabilities, branch_weights};
pub use range::Range;
pub use reachability::Reachability;
pub use sloyd_ir::{Loop, Loops};
pub use strip::{Origins, Strip};
pub use value_ranges::{LazyRanges, constant_on_edge};
