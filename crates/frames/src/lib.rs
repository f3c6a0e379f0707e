//! Shrink-wraps and trims the stack frames of linked x86-64 programs.
//!
//! ```text
//! ELF ──decode──▶ functions ──frame analysis──▶ lean copies ──independent check──▶ ELF
//! ```
//!
//! No function moves or is taken apart. One that gains gets a [lean copy](copy) in a new segment, and a jump to it
//! over its first instructions.

mod analysis;
mod check;
mod copy;
mod debug_info;
mod elf;
mod error;
mod link;
mod plan;
mod profile;
mod report;
mod unwind;
mod weights;
pub mod x86;

use rayon::prelude::*;

pub use error::{Error, Obstacle};
pub use report::{FrameSummary, FunctionReport, Outcome, Report};

pub struct Optimized {
    pub image: Vec<u8>,
    pub report: Report,
    pub warnings: Vec<String>,
}

/// Rewrites an executable or a shared library. `profile` is in BOLT's `.fdata` format.
pub fn optimize(bytes: &[u8], profile: Option<&[u8]>) -> Result<Optimized, Error> {
    let binary = elf::Binary::parse(bytes)?;
    let layout = elf::Layout::new(&binary)?;
    let program = analysis::Program::analyze(&binary)?;
    let profile = profile.map(|text| profile::Profile::parse(text, &program.code)).transpose()?;
    let planner = plan::Planner::new(&program, profile.as_ref());
    let mut plans: Vec<_> = (0..program.functions.len()).into_par_iter().map(|index| planner.plan(index)).collect();
    let linked = link::link(&program, &layout, &mut plans)?;
    let report = Report::new(&program, &planner, &plans);
    let Some(link::Linked { mut additions, copies }) = linked else {
        return Ok(Optimized { image: bytes.to_vec(), report, warnings: Vec::new() });
    };
    let plans: Vec<_> = plans.iter().flatten().collect();
    let warnings = debug_info::update(&program, &plans, &copies, &mut additions);
    let image = elf::write(&binary, &layout, &additions)?;
    check::check_wiring(&program, &plans, &copies, &image)
        .map_err(|fault| Error::program(format!("the checker refused the result, which is a bug in Sloyd: {fault}")))?;
    Ok(Optimized { image, report, warnings })
}
