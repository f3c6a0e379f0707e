//! A terminator as a choice among constants, and the weights of its edges.

use sloyd_analysis::cfg::{conditional_branch, terminator_of};
use sloyd_analysis::{Inspect, branch_weights, successor_for};
use sloyd_ir::{Block, Const, Editor, Function, Inst, Md, MdKind, Opcode, Predicate, Type, Value};

use crate::{set_branch, set_terminator};

/// Gives a branch, a switch or a select these weights, scaled down if they do not fit.
pub fn set_weights(editor: &mut Editor<'_>, inst: Inst, weights: &[u64]) {
    if weights.iter().all(|&weight| weight == 0) {
        return editor.set_attachment(inst, MdKind::PROF, Md::NULL);
    }
    let cx = editor.cx;
    let shift = weights.iter().max().map_or(0, |most| 32_u32.saturating_sub(most.leading_zeros()));
    let numbers = weights.iter().map(|weight| cx.int_of(Type::I32, (weight >> shift) as i64).into());
    let fields: Vec<Md> = [Md::string(cx.symbol("branch_weights"))].into_iter().chain(numbers).collect();
    editor.set_attachment(inst, MdKind::PROF, cx.tuple(&fields));
}

#[derive(Clone, Copy)]
pub struct Case {
    pub constant: Const,
    pub target: Block,
    pub weight: u64,
}

/// A `switch`, or a branch on whether a value equals a constant. Weights are all zero where there are none.
#[derive(Clone)]
pub struct SwitchCases {
    pub value: Value,
    pub default: Block,
    pub default_weight: u64,
    pub cases: Vec<Case>,
}

impl SwitchCases {
    /// The integer that a block's terminator chooses by.
    pub fn subject(function: Function<'_>, block: Block) -> Option<Value> {
        let end = terminator_of(&function, block);
        if function[end].opcode == Opcode::Switch {
            return Some(function.operand(end, 0));
        }
        let (test, _) = conditional_branch(&function, block).filter(|&(test, _)| function.has_one_use(test))?;
        let (predicate, value, constant) = function.as_icmp(test)?;
        if predicate.is_equality() && function.as_int(constant).is_some() { Some(value) } else { None }
    }

    pub fn of(function: Function<'_>, block: Block) -> Option<Self> {
        let value = Self::subject(function, block)?;
        let end = terminator_of(&function, block);
        let weights = branch_weights(function, end).unwrap_or_default();
        let weight = |edge: usize| weights.get(edge).copied().unwrap_or(0);
        if let Some((test, targets)) = conditional_branch(&function, block) {
            let (predicate, _, constant) = function.as_icmp(test)?;
            let equal = usize::from(predicate == Predicate::Ne);
            let cases = vec![Case { constant: constant.as_const()?, target: targets[equal], weight: weight(equal) }];
            return Some(Self { value, default: targets[1 - equal], default_weight: weight(1 - equal), cases });
        }
        let case = |(pair, edge): (&[Value], usize)| {
            Some(Case { constant: pair[0].as_const()?, target: pair[1].as_block()?, weight: weight(edge) })
        };
        let cases = function.operands(end)[2..].chunks(2).zip(1..).map(case).collect::<Option<_>>()?;
        Some(Self { value, default: function.operand(end, 1).as_block()?, default_weight: weight(0), cases })
    }

    pub fn target(&self, constant: Const) -> Block {
        self.cases.iter().find(|case| case.constant == constant).map_or(self.default, |case| case.target)
    }

    /// Removes the cases that `keep` refuses, each by putting the last in its place, and says whether there were any.
    pub fn retain(&mut self, mut keep: impl FnMut(&Case) -> bool) -> bool {
        let count = self.cases.len();
        let mut index = 0;
        while let Some(case) = self.cases.get(index) {
            if keep(case) { index += 1 } else { _ = self.cases.swap_remove(index) }
        }
        self.cases.len() < count
    }

    /// Ends `block` with a switch of these cases. See [`set_terminator`] for `model`.
    pub fn write(&self, editor: &mut Editor<'_>, block: Block, model: Block) {
        let pairs = self.cases.iter().flat_map(|case| [case.constant.into(), case.target.into()]);
        let operands: Vec<Value> = [self.value, self.default.into()].into_iter().chain(pairs).collect();
        let switch = set_terminator(editor, block, Opcode::Switch, &operands, model);
        let weights: Vec<u64> =
            [self.default_weight].into_iter().chain(self.cases.iter().map(|case| case.weight)).collect();
        set_weights(editor, switch, &weights);
    }
}

/// Makes a block that can only go one way branch there, and says whether it did.
pub fn fold_terminator(editor: &mut Editor<'_>, block: Block) -> bool {
    let function = editor.function();
    let end = terminator_of(editor, block);
    let (Opcode::Br | Opcode::Switch, [condition, first, rest @ ..]) = (function[end].opcode, function.operands(end))
    else {
        return false;
    };
    let mut target = condition.as_const().and_then(|condition| successor_for(function, end, condition));
    if target.is_none() && rest.iter().all(|other| other.is_const() || other == first) {
        target = first.as_block();
    }
    let Some(target) = target else { return false };
    set_branch(editor, block, target);
    true
}
