//! Unwind tables and exception tables, in and out.

mod encoding;
mod exceptions;
mod read;
mod write;

pub use encoding::{push_sleb, push_uleb};
pub use exceptions::{CallSite, ExceptionTable};
pub use read::{Fde, Row, read_fdes};
pub use write::{encode_fde, index, relocated};
