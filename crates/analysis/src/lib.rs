//! Facts about IR. Nothing here changes it.

mod addressing;

mod cache;
mod effects;

pub mod evolution;
mod extent;
mod facts;
mod frequency;
mod heap;
mod inspect;
mod known_bits;
mod library;
mod loops;
mod math;
mod memory;
mod pointers;
mod range;
mod reachability;
mod strip;
mod test_index;
mod transfer;

pub use addressing::offset_is_free;

pub use cache::Analyses;
pub use effects::Effects;

pub use extent::Extents;
pub use facts::{Facts, KnownFloat, Subnormals};
pub use frequency::{Frequencies, branch_weights};
pub use heap::{Family, Heap};
pub use inspect::{Inspect, uniform_lane};
pub use known_bits::KnownBits;
pub use library::{Library, disables_builtin, int_type, library_name, size_type};
pub use loops::{Loop, Loops};
pub use math::{Constrained, Exceptions, MathCall, math_symbol};
pub use memory::*;
pub use pointers::{Displaced, Gep, Pointers, Step, fits_signed};
pub use range::Range;
pub use reachability::Reachability;
pub use strip::{Dereferenceable, Origins, Strip};
pub use transfer::Transfer;
