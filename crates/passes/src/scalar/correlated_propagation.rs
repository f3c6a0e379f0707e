//! `correlated-propagation`: what the branches that lead to an instruction say of its operands' ranges.

use sloyd_analysis::{Facts, Inspect, Range};
use sloyd_ir::{Block, Const, Detail, Editor, Flags, Inst, OpClass, Opcode, Predicate, Type, Value};
use sloyd_transform::{SwitchCases, fold_terminator};

use crate::{Analyses, FunctionPass, Report};

/// How many instructions back a range is followed, and how many ways into a phi.
const MAX_DEPTH: u32 = 3;
const MAX_INCOMING: usize = 6;

#[derive(Default)]
pub struct CorrelatedPropagation;

impl FunctionPass for CorrelatedPropagation {
    fn run(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses, report: &mut Report) {
        if editor.next_block(editor.entry()).is_none() {
            return;
        }
        let (mut switches, mut changed) = (Vec::new(), 0);
        for &block in analyses.dominators(editor).reverse_postorder() {
            let mut next = editor.first_inst(block);
            while let Some(inst) = next {
                next = editor.next(inst);
                let facts = Facts::new(editor.function(), analyses).at(inst);
                if editor[inst].opcode == Opcode::Switch {
                    switches.extend(possible_cases(facts, block).map(|switch| (block, switch)));
                } else if let Some(change) = improve(facts, inst) {
                    change.apply(editor, inst);
                    changed += 1;
                }
            }
        }
        report.count("correlated-propagation", "instructions improved", changed + switches.len());
        for (block, mut switch) in switches {
            switch.value = editor.operand(sloyd_analysis::cfg::terminator_of(editor, block), 0);
            switch.write(editor, block, block);
            fold_terminator(editor, block);
        }
    }
}

/// The range of an integer at the place of `facts`.
fn range(facts: Facts<'_>, value: Value, depth: u32) -> Range {
    let (function, own) = (facts.function, facts.range(value));
    let of = |operand: Value| range(facts, operand, depth + 1);
    let defined = value.as_inst().filter(|_| depth < MAX_DEPTH).and_then(|inst| {
        match (function[inst].opcode, function.operands(inst)) {
            (opcode, &[a, b]) if opcode.class() == OpClass::IntBinary => {
                Some(of(a).binary(opcode, function[inst].flags, &of(b)))
            }
            (opcode @ (Opcode::ZExt | Opcode::SExt | Opcode::Trunc), &[a]) => {
                Some(of(a).resize(own.width(), opcode == Opcode::SExt))
            }
            (Opcode::Phi, incoming) if incoming.len() <= MAX_INCOMING => {
                let mut ways = function
                    .incoming(inst)
                    .map(|(value, from)| range_on_edge(facts, value, from, function.block_of(inst), depth + 2));
                ways.next().and_then(|first| {
                    ways.try_fold(first, |all, way| Some(all.union(&way)).filter(|all| !all.is_full()))
                })
            }
            _ => None,
        }
    });
    defined.into_iter().chain(facts.settled_range(value)).fold(own, |all, fact| all.refined(&fact))
}

fn range_on_edge(facts: Facts<'_>, value: Value, from: Block, to: Block, depth: u32) -> Range {
    // Around a loop, what holds at the place of `facts` is of the next time round.
    let facts = facts.at(sloyd_analysis::cfg::terminator_of(&facts.function, from));
    let before = range(facts, value, depth);
    let tested = facts.edge_condition(from, to).and_then(|(test, holds)| {
        let (predicate, _, bound) = facts.as_icmp(test).filter(|&(_, subject, _)| subject == value)?;
        let bound = facts.range(bound);
        Range::allowed_by(if holds { predicate } else { predicate.inverse() }, &bound)
    });
    tested.map_or(before.clone(), |tested| before.refined(&tested))
}

fn possible_cases(facts: Facts<'_>, block: Block) -> Option<SwitchCases> {
    let mut switch = SwitchCases::of(facts.function, block)?;
    let possible = range(facts, switch.value, 0);
    switch
        .retain(|case| facts.int(case.constant.into()).is_none_or(|number| possible.contains(&number)))
        .then_some(switch)
}

enum Change {
    Replace(Value),
    /// Operands of a phi, by their positions.
    Incoming(Vec<(usize, Const)>),
    /// The same operands under another operation, with these flags.
    Operation(Opcode, Flags, Detail),
    /// An unsigned division, in so many bits.
    Narrow(u32),
}

fn improve(facts: Facts<'_>, inst: Inst) -> Option<Change> {
    use Opcode::*;
    let (function, data) = (facts.function, &facts.function[inst]);
    if data.opcode == Phi {
        return constant_incoming(facts, inst);
    }
    let (&first, width) = function
        .operands(inst)
        .first()
        .filter(|_| data.ty.is_int())
        .and_then(|first| Some((first, function.type_of(*first).int_width()?)))?;
    let of = |index: usize| range(facts, function.operand(inst, index), 0);
    // Each use of undef may be another number, so its range says nothing that a flag could promise.
    let is_non_negative =
        |index: usize| !of(index).bounds(true).0.is_negative() && facts.is_not_undef(function.operand(inst, index));
    let as_unsigned = |opcode| Change::Operation(opcode, data.flags, Detail::None);
    match data.opcode {
        ICmp => {
            let (predicate, left) = (function.predicate(inst)?, Some(of(0)).filter(|left| !left.is_full())?);
            let right = of(1);
            let is_same_unsigned =
                || predicate.is_signed() && [&left, &right].iter().all(|range| !range.bounds(true).0.is_negative());
            let unsigned = || {
                is_same_unsigned()
                    .then(|| Change::Operation(ICmp, data.flags, Detail::Compare(predicate.to_unsigned())))
            };
            left.compare(predicate, &right)
                .map(|outcome| Change::Replace(Const::bool(outcome).into()))
                .or_else(unsigned)
        }
        SExt => is_non_negative(0).then_some(Change::Operation(ZExt, Flags::NNEG, Detail::None)),
        AShr => is_non_negative(0).then(|| as_unsigned(LShr)),
        SDiv | SRem => (is_non_negative(0) && is_non_negative(1))
            .then(|| as_unsigned(if data.opcode == SDiv { UDiv } else { URem })),
        UDiv | URem => {
            let (dividend, divisor) = (of(0), of(1));
            if dividend.compare(Predicate::Ult, &divisor) == Some(true) && facts.is_not_undef(first) {
                return Some(Change::Replace(if data.opcode == URem {
                    first
                } else {
                    function.cx.zero(data.ty).into()
                }));
            }
            let needed =
                dividend.bounds(false).1.umax(&divisor.bounds(false).1).active_bits().next_power_of_two().max(8);
            (needed < width && function.operands(inst).iter().all(|&operand| facts.is_not_undef(operand)))
                .then_some(Change::Narrow(needed))
        }
        _ => None,
    }
}

/// An incoming value that the branch on its edge has just found equal to a constant is that constant.
fn constant_incoming(facts: Facts<'_>, phi: Inst) -> Option<Change> {
    let (function, block) = (facts.function, facts.function.block_of(phi));
    let known = |(index, (value, from)): (usize, (Value, Block))| {
        let (test, holds) = facts.edge_condition(from, block).filter(|_| !value.is_const())?;
        if test == value {
            return Some((index, Const::bool(holds)));
        }
        let (predicate, subject, bound) = function.as_icmp(test)?;
        let is_equal = subject == value && predicate == if holds { Predicate::Eq } else { Predicate::Ne };
        bound.as_const().filter(|_| is_equal && function.as_int(bound).is_some()).map(|constant| (index, constant))
    };
    let constants: Vec<_> = function.incoming(phi).enumerate().filter_map(known).collect();
    (!constants.is_empty()).then_some(Change::Incoming(constants))
}

impl Change {
    fn apply(self, editor: &mut Editor<'_>, inst: Inst) {
        let (ty, operands): (_, smallvec::SmallVec<[Value; 2]>) = (editor[inst].ty, editor.operands(inst).into());
        editor.build_before(inst);
        let built = match self {
            Self::Replace(value) => return editor.replace(inst, value),
            Self::Incoming(constants) => {
                return constants.into_iter().for_each(|(index, constant)| editor.set_operand(inst, index, constant));
            }
            Self::Operation(opcode, _, detail) if opcode == editor[inst].opcode => {
                return editor.set_detail(inst, detail);
            }
            Self::Operation(opcode, flags, detail) => editor.emit(opcode, ty, &operands, flags, detail),
            Self::Narrow(width) => {
                let [a, b] = [0, 1].map(|index| editor.cast(Opcode::Trunc, operands[index], Type::int(width)));
                let narrow = editor.binary(editor[inst].opcode, editor[inst].flags, a, b);
                editor.cast(Opcode::ZExt, narrow, ty)
            }
        };
        editor.take_name(built, inst);
        editor.replace(inst, built);
    }
}
