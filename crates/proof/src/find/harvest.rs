//! Counting the small integer expressions of a program: each instruction, with each few of those that it is made from.

use rustc_hash::FxHashMap;
use sloyd_ir::{Function, Inst, OpClass, Opcode, Value};
use sloyd_semantics::{Builtin, Operation};

use super::expr::{Class, Expr, Form, Pattern};
use crate::term::Digest;

pub const MOST_OPERATIONS: usize = 4;
const MOST_INPUTS: usize = 3;

#[rustfmt::skip]
const BUILTINS: [Builtin; 9] = {
    use Builtin::*;
    [UMin, UMax, SMin, SMax, UAddSat, USubSat, CtPop, Fshl, BSwap]
};

#[derive(Default)]
pub struct Census {
    /// How often each occurs, and the smaller expressions within it.
    counts: FxHashMap<Pattern, (u64, Vec<Pattern>)>,
}

/// What an instruction does and its operands, if they are all integers of at most 64 bits.
fn operation_of<'a>(function: Function<'a>, inst: Inst) -> Option<(Operation, &'a [Value])> {
    let (opcode, mut operands) = (function[inst].opcode, function.body.operands(inst));
    let operation = match opcode {
        Opcode::ICmp => Operation::Compare(function.predicate(inst)?),
        Opcode::Select | Opcode::ZExt | Opcode::SExt | Opcode::Trunc => Operation::Opcode(opcode),
        Opcode::Call => {
            let builtin = Builtin::from_name(function.intrinsic(inst)?.name().strip_prefix("llvm.")?)?;
            operands = function.call(inst).filter(|_| BUILTINS.contains(&builtin))?.args;
            Operation::Builtin(builtin)
        }
        _ if opcode.class() == OpClass::IntBinary => Operation::Opcode(opcode),
        _ => return None,
    };
    let is_usable = |value: Value| {
        function.type_of(value).int_width().is_some_and(|width| width <= 64)
            && (!value.is_const() || function.as_int(value).is_some())
    };
    (is_usable(inst.into()) && operands.iter().copied().all(is_usable)).then_some((operation, operands))
}

/// The connected sets of instructions that have the root at their top. Each has the root first and the rest sorted.
fn cuts(function: Function<'_>, root: Inst) -> Vec<Vec<Inst>> {
    let (mut cuts, mut next) = (vec![vec![root]], 0);
    while let Some(cut) = cuts.get(next).filter(|cut| cut.len() < MOST_OPERATIONS).cloned() {
        next += 1;
        let operands = cut.iter().flat_map(|&inst| function.operands(inst)).filter_map(|operand| operand.as_inst());
        for inner in operands.filter(|inner| !cut.contains(inner) && operation_of(function, *inner).is_some()) {
            let mut larger = [&cut[..], &[inner]].concat();
            larger[1..].sort_by_key(|inst| inst.index());
            if !cuts.contains(&larger) {
                cuts.push(larger);
            }
        }
    }
    cuts
}

struct Cutter<'a> {
    function: Function<'a>,
    cut: &'a [Inst],
    pattern: Pattern,
    /// The value of each input and constant so far.
    leaves: Vec<(Value, Expr)>,
}

impl Cutter<'_> {
    fn class(&mut self, value: Value) -> Class {
        let (width, widths) =
            (self.function.type_of(value).int_width().expect("it is usable"), &mut self.pattern.widths);
        if !widths.contains(&width) {
            widths.push(width);
        }
        widths.iter().position(|&known| known == width).expect("it is there")
    }

    fn expr(&mut self, value: Value) -> Expr {
        let (function, class) = (self.function, self.class(value));
        if let Some(inst) = value.as_inst().filter(|inst| self.cut.contains(inst)) {
            let (operation, operands) = operation_of(function, inst).expect("a cut has only such");
            let operands = operands.iter().map(|&operand| self.expr(operand)).collect();
            let expr = Expr { class, form: Form::Apply(operation, function[inst].flags, operands) };
            let is_shared = inst != self.cut[0] && function.users(inst).any(|user| !self.cut.contains(&user));
            if is_shared && !self.pattern.shared.contains(&expr) {
                self.pattern.shared.push(expr.clone());
            }
            return expr;
        }
        if let Some((_, leaf)) = self.leaves.iter().find(|(known, _)| *known == value) {
            return leaf.clone();
        }
        let form = match function.as_int(value) {
            Some(number) if matches!(number.to_i64(), Some(-1..=1)) => {
                Form::Literal(number.sext(64).low_u64().cast_signed())
            }
            Some(number) => {
                self.pattern.constants.push((class, number));
                Form::Constant(self.pattern.constants.len() - 1)
            }
            None => {
                self.pattern.inputs.push(class);
                Form::Input(self.pattern.inputs.len() - 1)
            }
        };
        self.leaves.push((value, Expr { class, form: form.clone() }));
        Expr { class, form }
    }
}

fn pattern_of(function: Function<'_>, cut: &[Inst]) -> Pattern {
    let (inputs, constants, shared) = Default::default();
    let pattern = Pattern { root: Expr { class: 0, form: Form::Width }, widths: vec![1], inputs, constants, shared };
    let mut cutter = Cutter { function, cut, pattern, leaves: Vec::new() };
    let root = cutter.expr(cut[0].into());
    Pattern { root, ..cutter.pattern }
}

impl Census {
    pub(super) fn with_function(mut self, function: Function<'_>) -> Self {
        for root in function.all_insts().filter(|&inst| operation_of(function, inst).is_some()) {
            // Unreachable code may use its own result.
            let is_cyclic = |cut: &Vec<Inst>| cut.iter().any(|&inst| function.operands(inst).contains(&root.into()));
            for cut in cuts(function, root).into_iter().filter(|cut| cut.len() > 1 && !is_cyclic(cut)) {
                let pattern = pattern_of(function, &cut);
                if (1..=MOST_INPUTS).contains(&pattern.inputs.len()) {
                    let parts = || {
                        let smaller = cut.iter().flat_map(|&top| cuts(function, top));
                        let smaller = smaller.filter(|part| {
                            part.len() > 1 && part.len() < cut.len() && part.iter().all(|inst| cut.contains(inst))
                        });
                        (0, smaller.map(|part| pattern_of(function, &part)).collect())
                    };
                    self.counts.entry(pattern).or_insert_with(parts).0 += 1;
                }
            }
        }
        self
    }

    pub fn merged(mut self, other: Self) -> Self {
        for (pattern, (count, parts)) in other.counts {
            self.counts.entry(pattern).or_insert((0, parts)).0 += count;
        }
        self
    }

    pub fn len(&self) -> usize {
        self.counts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    pub(super) fn commonest(&self, most: usize) -> Vec<&Pattern> {
        let mut patterns: Vec<_> = self.counts.keys().collect();
        patterns.sort_by_cached_key(|&pattern| {
            (std::cmp::Reverse(self.counts[pattern].0), pattern.operations(), Digest::of(pattern))
        });
        patterns.truncate(most);
        patterns
    }

    pub(super) fn parts_of(&self, pattern: &Pattern) -> &[Pattern] {
        &self.counts[pattern].1
    }
}
