//! Every pass, by name, in a table for each folder of `sloyd_passes`.

use std::sync::LazyLock;

use sloyd_passes::options::{Made, MadeForCallGraph, reject_options};
use sloyd_passes::{FunctionPass, ModulePass, SccPass, Settings};

/// What a pass runs on, and how to make or run it.
pub(crate) enum Action {
    Function(for<'a> fn(&[String], &'a Settings) -> Made<'a>),
    CallGraph(for<'a> fn(&[String], &'a Settings) -> MadeForCallGraph<'a>),
    Scc(SccPass),
    Module(ModulePass),
}

/// A row of [`PASSES`].
pub struct PassInfo {
    pub name: &'static str,
    pub summary: &'static str,
    pub(crate) action: Action,
    /// Whether it is a pass on the module that no code can be generated without. No bisection skips it.
    pub(crate) is_lowering: bool,
}

/// Makes a pass that takes no options, and holds the settings.
macro_rules! configured {
    ($pass:path) => {
        |options, settings| reject_options(options).map(|()| Box::new($pass(settings)) as _)
    };
}

const fn row(name: &'static str, action: Action, summary: &'static str) -> PassInfo {
    PassInfo { name, summary, action, is_lowering: false }
}

const fn lowering(name: &'static str, pass: ModulePass, summary: &'static str) -> PassInfo {
    PassInfo { name, summary, action: Action::Module(pass), is_lowering: true }
}

mod coroutines;
mod ipo;
mod loops;
mod scalar;
mod utility;
mod vectorize;

/// In the order of their names.
pub static PASSES: LazyLock<Vec<&PassInfo>> = LazyLock::new(|| {
    let mut passes: Vec<&PassInfo> =
        [coroutines::ROWS, ipo::ROWS, loops::ROWS, scalar::ROWS, utility::ROWS, vectorize::ROWS]
            .into_iter()
            .flatten()
            .collect();
    passes.sort_by_key(|pass| pass.name);
    passes
});

/// Makes a pass that takes no options.
fn plain<'a, P: FunctionPass + Default + 'static>(options: &[String], _: &'a Settings) -> Made<'a> {
    reject_options(options).map(|()| Box::new(P::default()) as _)
}
