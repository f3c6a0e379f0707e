//! `simple-loop-unswitch`: a choice that is the same in every iteration is made once, before the loop.
//!
//! ```text
//! trivial       loop { if (c) break; f(); }         =>   if (!c) loop { f(); }
//! nontrivial    loop { if (c) f(); else g(); }      =>   if (c) loop { f(); } else loop { g(); }
//! ```
//!
//! A [trivial] one copies nothing. A [nontrivial] one copies the loop, and is made only with the option `nontrivial`.

mod nontrivial;
mod trivial;

use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Block, Const, Editor, Flags, Function, Inst, Loop, Loops, Opcode, Value};
use sloyd_transform::{Simplify, canonicalize_loops};
use smallvec::SmallVec;

use crate::options::{Made, check_options};
use crate::{Analyses, FunctionPass, Report, Settings};

const NAME: &str = "simple-loop-unswitch";
/// A round takes a test out of one more loop of a nest, or doubles a loop once.
const MAX_ROUNDS: usize = 6;
/// How many parts of a condition are looked at.
const MAX_PARTS: usize = 16;

struct Unswitch<'a> {
    settings: &'a Settings,
    trivial: bool,
    nontrivial: bool,
}

pub fn make<'a>(options: &[String], settings: &'a Settings) -> Made<'a> {
    check_options(options, |option| matches!(option, "trivial" | "no-trivial" | "nontrivial" | "no-nontrivial"))?;
    let last = |name: &str| {
        let mut mentions = options.iter().rev().filter(|option| option.trim_start_matches("no-") == name);
        mentions.next().map(|option| option == name)
    };
    Ok(Box::new(Unswitch {
        settings,
        trivial: last("trivial").unwrap_or(true),
        nontrivial: last("nontrivial").unwrap_or(false),
    }))
}

impl FunctionPass for Unswitch<'_> {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        let mut budget = nontrivial::Budget::new(editor);
        for _ in 0..MAX_ROUNDS {
            if !canonicalize_loops(editor, analyses, self.settings) {
                return;
            }
            let hoisted = if self.trivial { trivial::unswitch(editor, analyses, self.settings) } else { 0 };
            report.count(NAME, "exits taken out of loops", hoisted);
            if hoisted == 0 {
                let copied = if self.nontrivial {
                    nontrivial::unswitch(editor, analyses, self.settings, &mut budget)
                } else {
                    0
                };
                report.count(NAME, "loops copied", copied);
                if copied == 0 {
                    return;
                }
            }
            analyses.start_pass(editor);
        }
    }
}

/// The invariant parts of a condition, each of which gives it this outcome by having that itself.
fn deciding_invariants(
    function: Function<'_>,
    loops: &Loops,
    of: Loop,
    condition: Value,
    outcome: bool,
) -> SmallVec<[Value; 2]> {
    let mut found = SmallVec::new();
    let mut pending: SmallVec<[Value; 4]> = smallvec::smallvec![condition];
    for _ in 0..MAX_PARTS {
        let Some(part) = pending.pop() else { break };
        if loops.is_invariant(&function, of, part) {
            if !part.is_const() && !found.contains(&part) {
                found.push(part);
            }
        } else if let Some((join, a, b)) = function.as_logical(part)
            && (join == Opcode::Or) == outcome
        {
            pending.extend([b, a]);
        }
    }
    found
}

/// The value in a form that is safe to branch on, built before `at`.
fn frozen(editor: &mut Editor<'_>, value: Value, at: Inst) -> Value {
    if Facts::new(editor.function(), &Analyses::without_flow()).is_well_defined(value) {
        return value;
    }
    editor.build_before(at);
    let frozen = editor.unary(Opcode::Freeze, Flags::empty(), value);
    editor.set_name_after(frozen, value, ".fr");
    frozen.into()
}

/// Puts constants for these values in a loop's blocks, and simplifies what uses them. What falls out of use is
/// added to `maybe_dead`, since erasing it could take along what the plan for another loop names.
fn specialize(
    editor: &mut Editor<'_>,
    simplify: &dyn Simplify,
    blocks: &[Block],
    known: &[(Value, Const)],
    maybe_dead: &mut Vec<Value>,
) {
    let mut changed = Vec::new();
    for inst in blocks.iter().flat_map(|&block| editor.insts(block)).collect::<Vec<Inst>>() {
        for index in 0..editor.operands(inst).len() {
            if let Some(&(_, constant)) = known.iter().find(|&&(value, _)| value == editor.operand(inst, index)) {
                editor.set_one_use(editor.operand_use(inst, index), constant.into());
                changed.push(inst);
            }
        }
    }

    while let Some(inst) = changed.pop() {
        // A phi may be what closes a loop.
        if editor[inst].opcode != Opcode::Phi
            && !editor.is_unused(inst)
            && let Some(value) = simplify.simplified_locally(editor.function(), inst)
        {
            changed.extend(editor.users(inst));
            editor.replace_uses(inst, value);
            maybe_dead.push(inst.into());
        }
    }
}
