//! The passes that optimize nothing.

use sloyd_ir::strip_debug_info;
use sloyd_passes::utility::*;

use super::*;

#[rustfmt::skip]
pub(super) const ROWS: &[PassInfo] = &[
    row("dot-cfg", Action::Function(plain::<dot_cfg::DotCfg>),
        "Write each function's control flow to .NAME.dot, for Graphviz"),
    row("strip-debug", Action::Module(|module, _, _| strip_debug_info(module)),
        "Remove debug information"),
    row("verify", Action::Function(plain::<verify::Verify>),
        "Stop with an error if the IR is not well formed"),
];
