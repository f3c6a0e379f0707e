//! Building the instructions that compute a formula, outside as many loops as possible.

use sloyd_analysis::evolution::{Extreme, Formula, Node};
use sloyd_analysis::{Facts, Inspect};
use sloyd_ir::{Flags, Inst, Int, Intrinsic, Opcode, Type, Value};

use super::Rewriter;

/// So many new instructions are worth a simpler loop.
pub const CHEAP: u32 = 4;
const DIVISION_COST: u32 = 4;

impl Rewriter<'_, '_> {
    /// About how many instructions it takes to have a formula just before `at`; none if it cannot safely be had.
    pub(super) fn cost(&mut self, formula: Formula, at: Inst) -> Option<u32> {
        if self.existing(formula, at).is_some() {
            return Some(0);
        }
        let operands = self.evolution.operands(formula);
        let own = match self.evolution.node(formula).clone() {
            Node::Constant(_) => 0,
            Node::Opaque(value) | Node::Address(value) => self.is_available(value, at).then_some(0)?,
            Node::Cast(opcode, _) => u32::from(opcode != Opcode::Trunc),
            Node::Product(_) if self.view().scale_of(formula).0.is_all_ones() => operands.len() as u32 - 2,
            Node::Sum(_) | Node::Product(_) => operands.len() as u32 - 1,
            Node::Extreme(..) => 2 * (operands.len() as u32 - 1),
            Node::Quotient(_, divisor) => {
                let divisor = self.evolution.as_constant(divisor).filter(|divisor| !divisor.is_zero())?;
                if divisor.is_power_of_two() { 1 } else { DIVISION_COST }
            }
            Node::Recurrence(_) => {
                return self.offset_from_variable(formula, at).and_then(|(_, offset)| Some(self.cost(offset, at)? + 1));
            }
        };
        operands
            .into_iter()
            .try_fold(own, |total, operand| Some(total + self.cost(operand, at)?).filter(|&total| total < 16 * CHEAP))
    }

    pub(super) fn is_cheap(&mut self, formula: Formula, at: Inst) -> bool {
        self.cost(formula, at).is_some_and(|cost| cost <= CHEAP)
    }

    /// Whether a value may be used just before `at`, with no loop left open.
    fn is_available(&self, value: Value, at: Inst) -> bool {
        let home = value.as_inst().and_then(|inst| self.loops.innermost(self.editor.block_of(inst)));
        self.analyses.dominators(self.editor).value_dominates(self.editor, value, at)
            && home.is_none_or(|home| self.loops.contains(home, self.editor.block_of(at)))
    }

    /// A value with this formula, and the instructions whose flags must go for it to be poison no more often.
    fn existing(&mut self, formula: Formula, at: Inst) -> Option<(Value, Vec<Inst>)> {
        let facts = Facts::new(self.editor.function(), self.analyses);
        let is_leaf = |value: Value| {
            value.is_const()
                || facts.is_not_poison(value)
                || self.evolution.any_part(
                    formula,
                    |node| matches!(*node, Node::Opaque(leaf) | Node::Address(leaf) if leaf == value),
                )
        };
        let flagged_parts = |value: Value| {
            const MAX_PARTS: usize = 16;
            let (mut pending, mut parts) = (vec![value], Vec::new());
            while let Some(part) = pending.pop() {
                if !is_leaf(part) {
                    let inst = part.as_inst().filter(|&inst| {
                        facts.is_computation(inst) && !facts.can_make_poison(inst) && parts.len() < MAX_PARTS
                    })?;
                    // A disjoint `or` is a sum only by its flag.
                    let rests_on_promise = matches!(facts.function[inst].opcode, Opcode::Phi | Opcode::Or)
                        || facts.function.call(inst).is_some() && facts.has_poison_annotations(inst);
                    parts.push(Some(inst).filter(|_| !rests_on_promise)?);
                    pending.extend(facts.function.operands(inst));
                }
            }
            Some(parts)
        };
        let mut available = self
            .evolution
            .values_of(formula)
            .iter()
            .filter(|&&value| self.is_available(value, at) && !value.is_const());
        available.find_map(|&value| Some((value, flagged_parts(value)?)))
    }

    /// For a recurrence of a loop around `at`: a variable there that takes the same steps and is never poison, and what
    /// must be added to it.
    fn offset_from_variable(&mut self, formula: Formula, at: Inst) -> Option<(Inst, Formula)> {
        let wanted = self
            .evolution
            .as_recurrence(formula)
            .filter(|wanted| self.loops.contains(wanted.of, self.editor.block_of(at)))?;
        let (header, latch) = (self.loops.header(wanted.of), self.loops.latch(self.editor, wanted.of)?);
        let ty = Type::int(self.evolution.width(formula));
        let variables: Vec<Inst> = self.editor.phis(header).filter(|&phi| self.editor[phi].ty == ty).collect();
        variables.into_iter().find_map(|phi| {
            let mut view = self.view();
            let own = view.of(phi.into())?;
            let (facts, function, recurrence) = (view.facts, view.facts.function, view.as_recurrence(own)?);
            let next = function.incoming_from(phi, latch)?.as_inst()?;
            let starts_sound =
                function.operands(phi).iter().all(|&value| value == next || facts.is_well_defined(value));
            let is_sound = facts.is_undefined_if_poison(phi)
                || starts_sound
                    && (facts.flags(next.into()).is_empty() && view.as_constant(recurrence.step).is_some()
                        || facts.is_undefined_if_poison(next));
            (recurrence.step == wanted.step && recurrence.of == wanted.of && is_sound)
                .then(|| (phi, view.difference(formula, own)))
        })
    }

    /// The formula must have a [cost](Self::cost).
    pub(super) fn expand(&mut self, formula: Formula, mut at: Inst) -> Value {
        while let Some(around) = self.loops.innermost(self.editor.block_of(at))
            && self.view().is_invariant(formula, around)
            && let Some(before) = self.loops.preheader(self.editor, around).map(|preheader| self.terminator(preheader))
            && self.cost(formula, before).is_some()
        {
            at = before;
        }
        if let Some((value, parts)) = self.existing(formula, at) {
            for part in parts {
                self.editor.set_flags(part, self.editor[part].flags - Flags::POISON);
            }
            return value;
        }
        let value = self.build(formula, at);
        self.evolution.record(formula, value);
        value
    }

    fn build(&mut self, formula: Formula, at: Inst) -> Value {
        let (cx, ty) = (self.editor.cx, Type::int(self.evolution.width(formula)));
        match self.evolution.node(formula).clone() {
            Node::Constant(int) => cx.int(int).into(),
            Node::Opaque(value) => value,
            Node::Address(pointer) => self.cast(Opcode::PtrToInt, pointer, ty, at),
            Node::Cast(opcode, inner) => {
                let is_non_negative =
                    opcode == Opcode::ZExt && self.view().bounds(inner).is_non_negative() && !self.varies(inner);
                let inner = self.expand(inner, at);
                let cast = self.cast(opcode, inner, ty, at);
                cast.as_inst()
                    .filter(|_| is_non_negative)
                    .into_iter()
                    .for_each(|cast| self.editor.set_flags(cast, Flags::NNEG));
                cast
            }
            Node::Sum(terms) => self.build_sum(&terms, at),
            Node::Product(factors) => {
                let (scale, rest) = self.view().scale_of(formula);
                if scale.is_one() {
                    let values: Vec<_> = factors.iter().rev().map(|&factor| self.expand(factor, at)).collect();
                    return values
                        .into_iter()
                        .reduce(|a, b| self.binary(Opcode::Mul, a, b, at))
                        .expect("it has factors");
                }
                let (rest, number) = (self.expand(rest, at), |int| Value::from(cx.int(int)));
                match scale.exact_log2() {
                    _ if scale.is_all_ones() => self.binary(Opcode::Sub, cx.zero(ty).into(), rest, at),
                    Some(shift) => self.binary(Opcode::Shl, rest, number(Int::new(scale.width(), shift.into())), at),
                    None => self.binary(Opcode::Mul, rest, number(scale), at),
                }
            }
            Node::Quotient(dividend, divisor) => {
                let (dividend, divisor) =
                    (self.expand(dividend, at), self.evolution.as_constant(divisor).expect("it has a cost"));
                match divisor.exact_log2() {
                    Some(shift) => self.binary(Opcode::LShr, dividend, cx.int_of(ty, shift.into()).into(), at),
                    None => self.binary(Opcode::UDiv, dividend, cx.int(divisor).into(), at),
                }
            }
            Node::Extreme(kind, operands) => self.build_extreme(kind, &operands, at),
            Node::Recurrence(_) => {
                let (variable, offset) = self.offset_from_variable(formula, at).expect("it has a cost");
                if self.view().is_zero(offset) {
                    return variable.into();
                }
                let offset = self.expand(offset, at);
                self.add(variable.into(), offset, at)
            }
        }
    }

    /// Whether its range may rest on the flags of an induction variable, which say nothing of new instructions.
    fn varies(&self, formula: Formula) -> bool {
        self.evolution.any_part(formula, |node| matches!(node, Node::Recurrence(_)))
    }

    fn is_pointer(&self, formula: Formula) -> bool {
        match *self.evolution.node(formula) {
            Node::Opaque(value) => self.editor.type_of(value).is_ptr(),
            Node::Recurrence(recurrence) => self.is_pointer(recurrence.start),
            Node::Sum(ref terms) => terms.iter().any(|&term| self.is_pointer(term)),
            _ => false,
        }
    }

    /// What is added comes first, then a constant, and then what is subtracted.
    fn build_sum(&mut self, terms: &[Formula], at: Inst) -> Value {
        if let Some(&base) = terms.iter().find(|&&term| self.is_pointer(term)) {
            let others: Vec<_> = terms.iter().copied().filter(|&term| term != base).collect();
            let offset = self.view().sum(&others);
            let (base, offset) = (self.expand(base, at), self.expand(offset, at));
            return self.add(base, offset, at);
        }
        let (subtracted, added): (Vec<_>, Vec<_>) =
            terms.iter().rev().partition(|&&term| self.view().scale_of(term).0.is_negative());
        let mut total: Option<(Value, Formula)> = None;
        for (term, is_subtracted) in
            added.into_iter().map(|term| (term, false)).chain(subtracted.into_iter().map(|term| (term, true)))
        {
            let Some((so_far, partial)) = total else {
                total = Some((self.expand(term, at), term));
                continue;
            };
            let (opcode, operand) =
                if is_subtracted { (Opcode::Sub, self.view().negated(term)) } else { (Opcode::Add, term) };
            let value = self.expand(operand, at);
            let sum = if so_far.is_const() && !is_subtracted {
                self.binary(opcode, value, so_far, at)
            } else {
                self.binary(opcode, so_far, value, at)
            };
            if let Some(inst) = sum
                .as_inst()
                .filter(|_| terms.len() == 2 && !is_subtracted && value.is_const() && !self.varies(partial))
            {
                let (a, b) = (self.view().bounds(partial), self.view().bounds(operand));
                let kept = [(false, Flags::NUW), (true, Flags::NSW)]
                    .into_iter()
                    .filter(|&(signed, _)| a.fits(Opcode::Add, signed, &b));
                self.editor.set_flags(inst, kept.map(|(_, flag)| flag).collect());
            }
            total = Some((sum, self.view().sum(&[partial, term])));
        }
        total.expect("a sum has terms").0
    }

    fn build_extreme(&mut self, kind: Extreme, operands: &[Formula], at: Inst) -> Value {
        let (intrinsic, name) = match kind {
            Extreme::UMax => (Intrinsic::Umax, "umax"),
            Extreme::SMax => (Intrinsic::Smax, "smax"),
            Extreme::UMin | Extreme::FirstUMin => (Intrinsic::Umin, "umin"),
            Extreme::SMin => (Intrinsic::Smin, "smin"),
        };
        let mut result = None;
        for (index, &operand) in operands.iter().enumerate().rev() {
            let mut value = self.expand(operand, at);
            self.editor.build_before(at);
            if kind == Extreme::FirstUMin && index > 0 && !value.is_const() {
                value = self.editor.unary(Opcode::Freeze, Flags::empty(), value).into();
            }
            if let Some(so_far) = result {
                value = self.editor.call_intrinsic(intrinsic, self.editor.type_of(value), &[so_far, value]).into();
                self.editor.set_name(value, name);
            }
            result = Some(value);
        }
        result.expect("it has operands")
    }

    /// A sum of integers, or a step from a pointer.
    fn add(&mut self, a: Value, b: Value, at: Inst) -> Value {
        let (base, offset) = if self.editor.type_of(b).is_ptr() { (b, a) } else { (a, b) };
        if !self.editor.type_of(base).is_ptr() {
            return self.binary(Opcode::Add, a, b, at);
        }
        self.editor.build_before(at);
        let step = self.editor.gep(Type::I8, Flags::empty(), &[base, offset]);
        self.editor.set_name(step, "scevgep");
        self.folded(step)
    }

    fn binary(&mut self, opcode: Opcode, a: Value, b: Value, at: Inst) -> Value {
        self.editor.build_before(at);
        let inst = self.editor.binary(opcode, Flags::empty(), a, b);
        self.folded(inst)
    }

    pub(super) fn cast(&mut self, opcode: Opcode, value: Value, to: Type, at: Inst) -> Value {
        self.editor.build_before(at);
        let inst = self.editor.cast(opcode, value, to);
        self.folded(inst)
    }

    /// A new instruction, or the constant that it comes to.
    pub(super) fn folded(&mut self, inst: Inst) -> Value {
        let is_constant = self.editor.operands(inst).iter().all(|operand| operand.is_const());
        let constant = is_constant
            .then(|| sloyd_combine::simplified(self.editor.function(), self.analyses, &self.settings.combine, inst));
        self.replaced.push(inst.into());
        constant.flatten().unwrap_or(inst.into())
    }
}
