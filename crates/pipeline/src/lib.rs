//! The registry that names the passes, the syntax of `-passes=`, the levels, and the scheduler.

mod bottom_up;
mod crash_context;
mod lacking;
mod levels;
mod pipeline;
mod registry;
mod schedule;
mod syntax;
mod worker;

pub use crash_context::crash_context;
pub use lacking::explain_option;
pub use levels::LEVELS;
pub use pipeline::Pipeline;
pub use registry::{PASSES, PassInfo};
pub use schedule::{AfterPass, BeforePass, Failure, Gate, Observer, Outcome, RunOptions, Subject};
pub use sloyd_passes::coroutines::find_unsupported;
pub use sloyd_passes::{
    Analyses, FunctionPass, InterproceduralObserver, NameFilter, Remark, RemarkKind, Report, Settings, Tuning,
};
pub use syntax::PipelineError;
