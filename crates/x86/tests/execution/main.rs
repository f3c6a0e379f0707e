//! Compiled functions are run on this processor, at each level of features that it has, and must give what the
//! interpreter does. Where that has no model, they must give what `llc`'s code does.
//!
//! `SLOYD_FUZZ=FIRST..LAST` sets the seeds of the random functions, and `CASES=TEXT` picks the cases whose text has it.

mod case;
mod floats;
mod integers;
mod memory;
mod oracle;
mod program;
mod random;
mod signatures;
mod types;
mod vectors;
