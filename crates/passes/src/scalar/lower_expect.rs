//! `lower-expect` makes branch weights of `llvm.expect`.

use sloyd_analysis::Inspect;
use sloyd_analysis::cfg::Insts;
use sloyd_ir::{Const, Editor, Intrinsic, Md, MdKind, Opcode, Type, Value};

use crate::{Analyses, FunctionPass, Report};

/// How much more often the expected edge is taken than each other.
const LIKELY: f64 = 2000.0;

#[derive(Default)]
pub struct LowerExpect;

impl FunctionPass for LowerExpect {
    fn run(&mut self, editor: &mut Editor<'_>, _: &mut Analyses, report: &mut Report) {
        for call in sloyd_analysis::cfg::intrinsic_calls(
            editor.function(),
            [Intrinsic::Expect, Intrinsic::ExpectWithProbability],
        ) {
            let function = editor.function();
            let value = editor.operand(call, 0);
            let chance =
                function.call(call).and_then(|call| call.args.get(2)).and_then(|&chance| function.float(chance));
            let chance = chance.map(|chance| f64::from_bits(chance.bits() as u64));
            if let Some(expected) = function.operand(call, 1).as_const() {
                weigh_users(editor, call.into(), expected, chance, 2);
            }
            editor.replace(call, value);
            report.count("lower-expect", "expectations lowered", 1);
        }
    }
}

/// Weighs what chooses by `value`, or by a test of it that is at most `depth` instructions away.
fn weigh_users(editor: &mut Editor<'_>, value: Value, expected: Const, chance: Option<f64>, depth: u32) {
    for user in editor.users(value).collect::<Insts>() {
        let function = editor.function();
        let cx = editor.cx;
        let is_subject = function.operand(user, 0) == value;
        let (edge, count) = match function[user].opcode {
            Opcode::Br | Opcode::Select if is_subject => (usize::from(expected != Const::TRUE), 2),
            Opcode::Switch if is_subject => {
                let cases = function.operands(user)[2..].chunks(2);
                (cases.clone().position(|case| case[0] == expected).map_or(0, |index| index + 1), cases.len() + 1)
            }
            Opcode::ICmp | Opcode::Trunc | Opcode::Xor if depth > 0 => {
                let known = |operand: Value| if operand == value { Some(expected) } else { operand.as_const() };
                if let Some(outcome) = sloyd_analysis::fold_with(function, user, known) {
                    weigh_users(editor, user.into(), outcome, chance, depth - 1);
                }
                continue;
            }
            _ => continue,
        };
        let scaled = |share: f64| (share.clamp(0.0, 1.0) * f64::from(i32::MAX - 1)).ceil() + 1.0;
        let (likely, unlikely) =
            chance.map_or((LIKELY, 1.0), |chance| (scaled(chance), scaled((1.0 - chance) / (count - 1).max(1) as f64)));
        let weights =
            (0..count).map(|index| cx.int_of(Type::I32, if index == edge { likely } else { unlikely } as i64).into());
        let fields: Vec<Md> =
            ["branch_weights", "expected"].map(|word| Md::string(cx.symbol(word))).into_iter().chain(weights).collect();
        editor.set_attachment(user, MdKind::PROF, cx.tuple(&fields));
    }
}
