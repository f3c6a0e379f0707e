//! Linking modules, and whole builds with `-flto`.

mod builds;
#[path = "../common/mod.rs"]
mod common;
mod generated_builds;
mod generated_modules;
mod modules;
