//! Facts about IR. Nothing here changes it.

mod addressing;
mod alias;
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
mod pointers;
mod range;
mod strip;
mod test_index;

pub use addressing::offset_is_free;
pub use alias::{Aliases, Place, common_access_tag};
pub use cache::Analyses;
pub use effects::Effects;
pub use extent::Extents;
pub use facts::{Facts, KnownFloat, Subnormals};
pub use frequency::Frequencies;
pub use heap::{Family, Heap};
pub use inspect::{Inspect, uniform_lane};
pub use known_bits::KnownBits;
pub use library::{Library, int_type, size_type};
pub use loops::{Loop, Loops};
pub use math::{Constrained, Exceptions, MathCall, math_symbol};
pub use pointers::{Displaced, Gep, Pointers, Step, fits_signed};
pub use range::Range;
pub use strip::{Dereferenceable, Origins, Strip};
