//! What depends on the processor or the system that a module is for. Nothing here changes IR.

mod addressing;
mod cost;
mod library;
mod unrolling;
mod vector;
mod x86_processors;

pub use addressing::offset_is_free;
pub use cost::{DIVISION_COST, call_size, code_size, cost, duplication_cost, is_marker};
pub use library::{LibFunc, has_c_library, int_type, size_type};
pub use unrolling::{Unrolling, unrolled_size};
pub use vector::{Operation, SecondOperand, Shuffle, VectorUnit};
pub use x86_processors::{is_x86_feature, x86_features, x86_host};
