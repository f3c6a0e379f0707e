//! The passes, the table that names them, and the scheduler that runs a pipeline of them on all cores.

mod addresses;
mod combine;
mod cse;
mod dce;
mod edit;
mod loops;
mod mem2reg;
mod pass;
mod pipeline;
mod schedule;
mod sink;
mod syntax;
mod table;

pub use pass::{FunctionPass, Remark, Report, Settings};
pub use pipeline::Pipeline;
pub use schedule::{Failure, Observer, Outcome, RunOptions};
pub use sloyd_analysis::Analyses;
pub use syntax::PipelineError;
pub use table::{PASSES, PassInfo};
