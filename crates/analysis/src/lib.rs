//! Facts about IR. Nothing here changes it.

mod alias;
mod effects;
mod facts;
mod inspect;
mod known_bits;
mod library;
mod pointers;
mod range;

pub use alias::{Aliases, Place};
pub use effects::Effects;
pub use facts::{Facts, KnownFloat, LazyDominators};
pub use inspect::{Inspect, uniform_lane};
pub use known_bits::KnownBits;
pub use library::{Family, Library};
pub use pointers::{Displaced, Gep, Pointers, Step};
pub use range::Range;
