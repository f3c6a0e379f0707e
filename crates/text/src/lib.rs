//! Reads and prints textual IR (`.ll`). Both directions use rayon's pool, unless the module is small.

mod digits;
mod print;
mod read;

pub use print::{
    FunctionPrinter, Numbers, Part, explain, print, print_function, print_to_string, type_to_string, value_to_string,
};
pub use read::{locate, parse, read};

/// How much text is worth a task.
const BATCH_BYTES: usize = 96 << 10;
