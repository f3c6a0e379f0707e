//! Facts about IR. Nothing here changes it.

mod effects;
mod facts;
mod inspect;
mod known_bits;
mod range;

pub use effects::Effects;
pub use facts::{Facts, KnownFloat, LazyDominators};
pub use inspect::{Inspect, uniform_lane};
pub use known_bits::KnownBits;
pub use range::Range;
