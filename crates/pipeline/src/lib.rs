//! The registry that names the passes, the syntax of `-passes=`, the levels, and the scheduler.

mod bottom_up;
mod crash_context;
mod levels;
mod pipeline;
mod registry;
mod schedule;
mod syntax;
mod worker;

pub use crash_context::crash_context;
pub use levels::LEVELS;
pub use pipeline::Pipeline;
pub use registry::{PASSES, PassInfo};
pub use schedule::{AfterPass, Failure, Gate, Observer, Outcome, RunOptions};
pub use sloyd_passes::coroutines::find_unsupported;
pub use sloyd_passes::{
    Analyses, FunctionPass, InterproceduralObserver, NameFilter, Remark, RemarkKind, Report, Settings, Tuning,
};
pub use syntax::PipelineError;
