//! Passes that show or check IR, and do not optimize it.

pub mod dot_cfg;
pub mod verify;
