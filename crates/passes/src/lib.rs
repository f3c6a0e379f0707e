//! The passes, each in a module that is named as `opt` names it. None knows of another, nor of what runs it.

pub mod coroutines;
pub mod ipo;
pub mod loops;
pub mod options;
mod pass;
pub mod scalar;
mod simplifying;
pub mod utility;
pub mod vectorize;

pub use pass::{
    CallGraphPass, Callees, Finished, FunctionPass, InterproceduralObserver, ModulePass, NameFilter, Remark,
    RemarkKind, Report, SccPass, Settings, Tuning,
};
pub use sloyd_analysis::Analyses;
