//! Recognizes a `switch` that only picks constants for the phis of one block.

use sloyd_analysis::cfg::Insts;
use sloyd_ir::{Arch, Block, Const, ConstKind, Context, Flags, Function, Inst, Int, Opcode, Value};
use sloyd_transform::{SwitchCases, set_terminator};
use smallvec::SmallVec;

use super::Cfg;
use super::switch_cases::forwarding_target;
use super::unreachable::is_unreachable;

/// A constant for each phi.
type Row = SmallVec<[Const; 2]>;

pub struct SwitchResults {
    join: Block,
    pub phis: Insts,
    pub cases: Vec<(Int, Row)>,
    /// None where the default does more than pick constants.
    pub default: Option<Row>,
    /// False if the default is unreachable.
    pub has_default: bool,
}

impl SwitchResults {
    pub fn of(function: Function<'_>, block: Block, switch: &SwitchCases) -> Option<Self> {
        // The block that holds the phis, and the one from which it is entered.
        let edge_for =
            |target: Block| forwarding_target(&function, target).map_or((target, block), |join| (join, target));
        let (join, _) = edge_for(switch.cases.first()?.target);
        let phis: Insts = function.phis(join).collect();
        if phis.is_empty() || join == block {
            return None;
        }
        let row_for = |target: Block, number: Option<Const>| -> Option<Row> {
            let (to, from) = edge_for(target);
            if to != join {
                return None;
            }
            let result = |&phi: &Inst| match function.incoming_from(phi, from)? {
                value if value == switch.value => number,
                value => value.as_const().filter(|&constant| fits_table(function.cx, constant)),
            };
            phis.iter().map(result).collect()
        };
        let mut cases = Vec::new();
        for case in &switch.cases {
            cases.push((function.cx.as_int(case.constant)?, row_for(case.target, Some(case.constant))?));
        }
        let default = row_for(switch.default, None);
        Some(Self { join, phis, cases, default, has_default: !is_unreachable(function, switch.default) })
    }

    /// Ends `block` with a branch to the join, whose phis then take these values.
    pub fn branch_to_join(&self, cfg: &mut Cfg<'_, '_>, block: Block, values: &[Value]) {
        let model = cfg.incoming_block(self.phis[0], 0);
        set_terminator(cfg, block, Opcode::Br, &[self.join.into()], model);
        for (&phi, &value) in self.phis.iter().zip(values) {
            let index = cfg.entry_for(phi, block).expect("an entry for each edge");
            cfg.set_operand(phi, index, value);
        }
    }
}

/// Whether a constant can be written in an initializer.
fn fits_table(cx: &Context, constant: Const) -> bool {
    match cx.const_kind(constant) {
        // Arm's code and data may be position independent with no loader to fix addresses up, which IR does not show.
        ConstKind::Global(_) if cx.triple.arch() == Arch::Arm => false,
        ConstKind::Global(id) => cx.global(id).thread_local.is_none() && cx.global(id).dll_storage.is_none(),
        ConstKind::Expr(expr) => {
            expr.flags.contains(Flags::INBOUNDS) && expr.operands.iter().all(|&operand| fits_table(cx, operand))
        }
        ConstKind::Int(_) | ConstKind::Float(_) | ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => {
            cx.const_type(constant).is_primitive()
        }
        _ => false,
    }
}
