//! Simplifies what is computed from an induction variable, by what its range and its loop's conditions say.

use rustc_hash::FxHashSet;
use sloyd_analysis::evolution::{Bounds, Formula, Point};
use sloyd_analysis::{Effects, Inspect, Range};
use sloyd_ir::{Const, Detail, Flags, Inst, Int, Intrinsic, Opcode, Predicate, Type, Value};

use super::Rewriter;
use super::widen::Extension;

impl Rewriter<'_, '_> {
    /// Gives the widest extension of the variable that the target has registers for, if there is one.
    pub(super) fn simplify_uses(&mut self, phi: Inst) -> Option<Extension> {
        self.view().of(phi.into())?;
        let (mut pending, mut seen, mut widest) = (Vec::new(), FxHashSet::from_iter([phi]), None::<Extension>);
        let mut follow = |rewriter: &Self, pending: &mut Vec<(Inst, Inst)>, variable: Inst| {
            let users = rewriter.editor.users(variable).filter(|&user| rewriter.contains(user) && seen.insert(user));
            pending.extend(users.map(|user| (user, variable)));
        };
        follow(self, &mut pending, phi);
        while let Some((user, variable)) = pending.pop() {
            if self.editor.is_unused(user) && self.editor.function().is_removable(user) {
                self.replaced.push(user.into());
            } else if self.replace_by_invariant(user).is_some() || self.simplify_use(user, variable).is_some() {
                follow(self, &mut pending, variable);
            } else if let Some(extension) = Extension::of(self.editor.function(), user, phi) {
                widest = Some(widest.map_or(extension, |widest| widest.join(extension)));
            } else {
                self.add_flags(user);
                if self.recurrence_of(user.into()).is_some() {
                    follow(self, &mut pending, user);
                }
            }
        }
        widest
    }

    fn point(&self, inst: Inst) -> Point {
        Point::In(self.editor.block_of(inst))
    }

    fn operand_formulas(&mut self, inst: Inst) -> Option<[Formula; 2]> {
        let [a, b] = [0, 1].map(|index| self.editor.operand(inst, index));
        Some([self.view().of(a)?, self.view().of(b)?])
    }

    fn replace_by_invariant(&mut self, inst: Inst) -> Option<()> {
        let (of, before) = (self.of, self.terminator(self.preheader));
        let formula = self.view().of(inst.into())?;
        (self.view().is_invariant(formula, of) && self.is_cheap(formula, before)).then(|| {
            let value = self.expand(formula, before);
            self.replace(inst, value);
        })
    }

    fn simplify_use(&mut self, user: Inst, variable: Inst) -> Option<()> {
        match self.editor[user].opcode {
            Opcode::ICmp => {
                self.simplify_comparison(user);
                Some(())
            }
            Opcode::SDiv | Opcode::SRem | Opcode::URem => self.simplify_division(user, variable),
            Opcode::Call => self.drop_overflow_check(user),
            Opcode::Trunc => self.compare_before_truncating(user),
            Opcode::SiToFp | Opcode::UiToFp => self.skip_round_trip(user),
            _ => None,
        }
        .or_else(|| {
            let (own, other) = (self.view().of(user.into())?, self.view().of(variable.into())?);
            let is_same = self.editor[user].ty == self.editor[variable].ty && self.view().are_equal(own, other);
            (is_same
                && self.editor[user].opcode != Opcode::Phi
                && self.view().facts.poison_implies(variable.into(), user.into()))
            .then(|| self.replace(user, variable))
        })
    }

    fn simplify_comparison(&mut self, compare: Inst) -> Option<()> {
        let (predicate, [a, b]) = (self.editor.predicate(compare)?, self.operand_formulas(compare)?);
        let dominators = self.analyses.dominators(self.editor);
        let using = self
            .editor
            .uses(compare)
            .map(|slot| self.editor.use_block(slot))
            .filter(|&block| dominators.is_reachable(block));
        // It need only be right where it is used.
        let point =
            using.reduce(|a, b| dominators.common_dominator(a, b)).filter(|&block| self.loops.contains(self.of, block));
        let point = point.map_or(self.point(compare), Point::In);
        if let Some(outcome) = self.view().compare(predicate, a, b, point) {
            self.replace(compare, Const::bool(outcome));
        } else if self.compare_first_values(compare, predicate, a, b).is_none() && !predicate.is_equality() {
            let (a, b) = (self.view().bounds(a), self.view().bounds(b));
            if a.is_non_negative() && b.is_non_negative() || a.is_negative() && b.is_negative() {
                self.editor.set_detail(compare, Detail::Compare(predicate.to_unsigned()));
                self.editor.set_flags(compare, Flags::SAMESIGN);
            }
        }
        Some(())
    }

    /// A test that stays true once it is, in a loop that goes on only if it is, has its first outcome throughout.
    fn compare_first_values(&mut self, compare: Inst, predicate: Predicate, a: Formula, b: Formula) -> Option<()> {
        use Predicate::*;
        let (of, before) = (self.of, self.terminator(self.preheader));
        let mut view = self.view();
        let (predicate, a, b) = if view.is_invariant(a, of) { (predicate.swapped(), b, a) } else { (predicate, a, b) };
        let start = view
            .as_recurrence(a)
            .filter(|variable| variable.of == of && view.is_invariant(b, of) && !predicate.is_equality())?
            .start;
        let becomes_true = view.direction(a, predicate.is_signed())? == matches!(predicate, Ugt | Uge | Sgt | Sge);
        if !view.holds(if becomes_true { predicate } else { predicate.inverse() }, a, b, Point::Repeat(of))
            || !self.is_cheap(start, before)
            || !self.is_cheap(b, before)
        {
            return None;
        }
        let operands = [start, b].map(|formula| self.expand(formula, before));
        self.editor.set_operands(compare, &operands);
        self.editor.set_detail(compare, Detail::Compare(predicate));
        self.editor.set_flags(compare, Flags::empty());
        Some(())
    }

    fn simplify_division(&mut self, inst: Inst, variable: Inst) -> Option<()> {
        let (opcode, [a, b], point) = (self.editor[inst].opcode, self.operand_formulas(inst)?, self.point(inst));
        let [dividend, divisor] = [0, 1].map(|index| self.editor.operand(inst, index));
        let is_signed = opcode != Opcode::URem;
        if is_signed && !self.view().bounds(a).is_non_negative() {
            return None;
        }
        let (less, previous) = (if is_signed { Predicate::Slt } else { Predicate::Ult }, self.view().plus(a, -1));
        let is_remainder = opcode != Opcode::SDiv && dividend == variable;
        self.editor.build_before(inst);
        let result: Value = if is_remainder && self.view().holds(less, a, b, point) {
            dividend
        } else if is_remainder && self.view().holds(less, previous, b, point) {
            let (is_whole, zero) =
                (self.editor.compare(Predicate::Eq, dividend, divisor), self.editor.cx.zero(self.editor[inst].ty));
            self.editor.select(is_whole, zero, dividend).into()
        } else if is_signed && self.view().bounds(b).is_non_negative() {
            let unsigned = if opcode == Opcode::SDiv { Opcode::UDiv } else { Opcode::URem };
            self.editor.binary(unsigned, self.editor[inst].flags, dividend, divisor).into()
        } else {
            return None;
        };
        if result != dividend {
            self.editor.take_name(result, inst);
        }
        self.replace(inst, result);
        Some(())
    }

    /// Whether arithmetic on two formulas cannot wrap at an instruction.
    fn fits(&mut self, opcode: Opcode, signed: bool, [a, b]: [Formula; 2], inst: Inst) -> bool {
        let (point, mut view) = (self.point(inst), self.view());
        let (left, right) = (view.bounds_at(a, point), view.bounds(b));
        if left.fits(opcode, signed, &right) {
            return true;
        }
        // Or the result, extended, is what the extended operands give.
        let apply = |view: &mut sloyd_analysis::evolution::View<'_>, a, b| match opcode {
            Opcode::Add => view.sum(&[a, b]),
            Opcode::Sub => view.difference(a, b),
            _ => view.product(&[a, b]),
        };
        let (narrow, width) = (apply(&mut view, a, b), 2 * view.width(a));
        let [narrow, a, b] = [narrow, a, b].map(|formula| view.resize(formula, width, signed));
        let wide = apply(&mut view, a, b);
        view.are_equal(narrow, wide)
    }

    fn add_flags(&mut self, inst: Inst) -> Option<()> {
        let (opcode, flags) = (self.editor[inst].opcode, self.editor[inst].flags);
        if !matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl) || flags.contains(Flags::NO_WRAP) {
            return None;
        }
        let operands = self.operand_formulas(inst)?;
        let fits = |&(signed, flag): &(bool, Flags)| {
            if flags.contains(flag) {
                return true;
            }
            if opcode != Opcode::Shl {
                return self.fits(opcode, signed, operands, inst);
            }
            let width = self.evolution.width(operands[0]);
            let most = self.view().bounds(operands[1]).greatest(false).clamp_to(width);
            most + 1 < width
                && self.view().bounds(operands[0]).fits(
                    Opcode::Mul,
                    signed,
                    &Bounds::from(Range::single(Int::one_bit(width, most))),
                )
        };
        let found: Flags =
            [(false, Flags::NUW), (true, Flags::NSW)].into_iter().filter(fits).map(|(_, flag)| flag).collect();
        self.editor.set_flags(inst, flags | found);
        Some(())
    }

    /// Saturating or checked arithmetic that never overflows is plain.
    fn drop_overflow_check(&mut self, call: Inst) -> Option<()> {
        let checked = self.view().facts.checked_arithmetic(call.into()).map(|(opcode, signed, ..)| (opcode, signed));
        let (opcode, signed) = match self.editor.function().intrinsic(call)? {
            Intrinsic::UaddSat => (Opcode::Add, false),
            Intrinsic::SaddSat => (Opcode::Add, true),
            Intrinsic::UsubSat => (Opcode::Sub, false),
            Intrinsic::SsubSat => (Opcode::Sub, true),
            _ => checked?,
        };
        let operands = self.operand_formulas(call).filter(|&operands| self.fits(opcode, signed, operands, call))?;
        self.editor.build_before(call);
        let flags = [(false, Flags::NUW), (true, Flags::NSW)]
            .into_iter()
            .filter(|&(side, _)| self.fits(opcode, side, operands, call));
        let flags = flags.map(|(_, flag)| flag).collect();
        let plain = self.editor.binary(opcode, flags, self.editor.operand(call, 0), self.editor.operand(call, 1));
        self.replaced.push(plain.into());
        if checked.is_none() {
            self.editor.take_name(plain, call);
            self.replace(call, plain);
            return Some(());
        }
        for half in self.editor.users(call).collect::<Vec<_>>() {
            if self.editor[half].opcode == Opcode::ExtractValue {
                let is_result = self.editor.function().indices(half) == [0];
                self.replace(half, if is_result { Value::from(plain) } else { Const::FALSE.into() });
            }
        }
        Some(())
    }

    /// Where a truncation loses nothing and is only compared with invariants, those are extended instead.
    fn compare_before_truncating(&mut self, trunc: Inst) -> Option<()> {
        let wide = self.editor.operand(trunc, 0);
        let (whole, cut, ty) = (self.view().of(wide)?, self.view().of(trunc.into())?, self.editor.type_of(wide));
        let restores = [false, true].map(|signed| {
            let mut view = self.view();
            let restored = view.resize(cut, view.width(whole), signed);
            view.are_equal(restored, whole)
        });
        let plan = |test: Inst| {
            let (predicate, a, b) = self.editor.function().as_icmp(test.into()).filter(|_| self.contains(test))?;
            let (predicate, bound) = if a == trunc { (predicate, b) } else { (predicate.swapped(), a) };
            let signed = if predicate.is_equality() { !restores[0] } else { predicate.is_signed() };
            (self.is_invariant(bound) && restores[usize::from(signed)]).then_some((test, predicate, bound, signed))
        };
        for (test, predicate, bound, signed) in self.editor.users(trunc).map(plan).collect::<Option<Vec<_>>>()? {
            let bound = self.extended_operand(bound, Extension { ty, signed }, test);
            self.editor.build_before(test);
            let wider = self.editor.compare(predicate, wide, bound);
            self.replace(test, wider);
        }
        Some(())
    }

    /// A small integer is the same after a trip through a float.
    fn skip_round_trip(&mut self, cast: Inst) -> Option<()> {
        let (source, signed) = (self.editor.operand(cast, 0), self.editor[cast].opcode == Opcode::SiToFp);
        let (formula, precision) = (self.view().of(source)?, self.editor[cast].ty.float_format()?.precision());
        let bounds = self.view().bounds(formula);
        let bits = |end: &Int| if signed { end.significant_bits() } else { end.active_bits() };
        if bits(&bounds.least(signed)).max(bits(&bounds.greatest(signed))) > precision {
            return None;
        }
        let returns: Vec<Inst> = self
            .editor
            .users(cast)
            .filter(|&user| matches!(self.editor[user].opcode, Opcode::FpToSi | Opcode::FpToUi))
            .collect();
        for back in returns {
            let ty: Type = self.editor[back].ty;
            let opcode = match ty.int_width()?.cmp(&self.evolution.width(formula)) {
                std::cmp::Ordering::Less => Some(Opcode::Trunc),
                std::cmp::Ordering::Equal => None,
                _ => {
                    Some(if signed && self.editor[back].opcode == Opcode::FpToSi { Opcode::SExt } else { Opcode::ZExt })
                }
            };
            let same = opcode.map_or(source, |opcode| self.cast(opcode, source, ty, cast));
            self.replace(back, same);
        }
        Some(())
    }
}
