//! Real programs, compiled, rewritten and run; and the instruction tables against the processor.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod bad_input;
mod debugging;
mod instructions;
mod programs;
mod support;
mod unseen;
