//! Simplifies the users of an induction variable, by what SCEV knows of its range and of its loop's conditions.
//!
//! A worklist follows the uses from the phi, through each user that is itself an AddRec. Comparisons are decided or made
//! invariant, divisions become unsigned or go, overflow checks go, and arithmetic gains no-wrap flags.

use std::cmp::Ordering;

use rustc_hash::FxHashSet;
use sloyd_analysis::scev::{Bounds, Point, Scev};
use sloyd_analysis::{Effects, Inspect};
use sloyd_ir::{Const, Detail, Flags, Inst, Int, Intrinsic, Opcode, Predicate, Value};
use sloyd_transform::no_wrap_flags;

use super::Rewriter;
use super::widen::Extension;

impl Rewriter<'_, '_> {
    /// Gives the widest extension of the variable that the target has registers for, if there is one.
    pub(super) fn simplify_users(&mut self, phi: Inst) -> Option<Extension> {
        self.scev().of(phi.into())?;
        let mut pending = Vec::new();
        let mut seen = FxHashSet::from_iter([phi]);
        let mut widest: Option<Extension> = None;
        let mut follow = |rewriter: &Self, pending: &mut Vec<(Inst, Inst)>, variable: Inst| {
            let users = rewriter.editor.users(variable).filter(|&user| rewriter.contains(user) && seen.insert(user));
            pending.extend(users.map(|user| (user, variable)));
        };
        follow(self, &mut pending, phi);
        while let Some((user, variable)) = pending.pop() {
            let newest_user = self.editor.users(variable).next();
            if self.editor.is_unused(user) && self.editor.function().is_removable(user) {
                self.maybe_dead.push(user.into());
            } else if self.replace_by_invariant(user) || self.simplify_user(user, variable) {
                // New uses come first. To look only then keeps a variable with many comparisons linear.
                if self.editor.users(variable).next() != newest_user {
                    follow(self, &mut pending, variable);
                }
            } else if let Some(extension) = Extension::of(self.editor.function(), user, phi) {
                widest = Some(widest.map_or(extension, |widest| widest.join(extension)));
            } else {
                self.strengthen_flags(user);
                if self.affine_of(user.into()).is_some() {
                    follow(self, &mut pending, user);
                }
            }
        }
        widest
    }

    fn operand_scevs(&mut self, inst: Inst) -> Option<[Scev; 2]> {
        let [a, b] = [0, 1].map(|index| self.editor.operand(inst, index));
        Some([self.scev().of(a)?, self.scev().of(b)?])
    }

    fn replace_by_invariant(&mut self, inst: Inst) -> bool {
        let of = self.of;
        let Some(expr) = self.scev().of(inst.into()) else { return false };
        if !self.scev().is_invariant(expr, of) || !self.is_cheap(expr) {
            return false;
        }
        let value = self.expand(expr);
        self.replace(inst, value);
        true
    }

    /// Says whether the user is dealt with.
    fn simplify_user(&mut self, user: Inst, variable: Inst) -> bool {
        let is_done = match self.editor[user].opcode {
            Opcode::ICmp => {
                self.simplify_comparison(user);
                true
            }
            Opcode::SDiv | Opcode::SRem | Opcode::URem => self.simplify_division(user, variable),
            Opcode::Call => self.drop_overflow_check(user),
            Opcode::Trunc => self.compare_before_truncating(user),
            Opcode::SiToFp | Opcode::UiToFp => self.skip_round_trip(user),
            _ => false,
        };
        is_done || self.replace_identity(user, variable)
    }

    fn replace_identity(&mut self, user: Inst, variable: Inst) -> bool {
        if self.editor[user].ty != self.editor[variable].ty || self.editor[user].opcode == Opcode::Phi {
            return false;
        }
        let mut scev = self.scev();
        let (Some(own), Some(other)) = (scev.of(user.into()), scev.of(variable.into())) else { return false };
        if !scev.are_equal(own, other) || !scev.facts.poison_implies(variable.into(), user.into()) {
            return false;
        }
        self.replace(user, variable);
        true
    }

    fn simplify_comparison(&mut self, compare: Inst) {
        let (Some(predicate), Some([a, b])) = (self.editor.predicate(compare), self.operand_scevs(compare)) else {
            return;
        };
        let point = self.point_of_uses(compare);
        if !self.is_only_counted_test(compare)
            && let Some(outcome) = self.scev().compare(predicate, a, b, point)
        {
            self.replace(compare, Const::bool(outcome));
            return;
        }
        if predicate.is_equality() || self.make_comparison_invariant(compare, predicate, a, b) {
            return;
        }
        let (a, b) = (self.scev().bounds(a), self.scev().bounds(b));
        if a.is_non_negative() && b.is_non_negative() || a.is_negative() && b.is_negative() {
            self.editor.set_detail(compare, Detail::Compare(predicate.to_unsigned()));
            self.editor.set_flags(compare, Flags::SAMESIGN);
        }
    }

    /// Whether it only ends the loop, which nothing else does, after a count that is not always zero. It then has both
    /// outcomes, and is the commonest comparison by far.
    fn is_only_counted_test(&mut self, compare: Inst) -> bool {
        let Some(branch) = self.editor.single_use(compare).map(|slot| self.editor.user(slot)) else { return false };
        let (of, block) = (self.of, self.editor.block_of(branch));
        if self.editor[branch].opcode != Opcode::Br || *self.scev().exiting_blocks(of) != [block] {
            return false;
        }
        self.scev().exit_count(of, block).is_some_and(|count| count.exact.is_some() && !count.constant_max.is_zero())
    }

    /// A test that stays true once it is, in a loop that goes on only if it is, has its first outcome throughout.
    fn make_comparison_invariant(&mut self, compare: Inst, predicate: Predicate, a: Scev, b: Scev) -> bool {
        let of = self.of;
        let mut scev = self.scev();
        let (predicate, a, b) = scev.varying_first(of, predicate, a, b);
        let Some(counter) = scev.as_affine_in(a, of) else { return false };
        let Some(rises) = scev.direction(a, predicate.is_signed()) else { return false };
        let becomes_true = rises == matches!(predicate.to_unsigned(), Predicate::Ugt | Predicate::Uge);
        let lasting = if becomes_true { predicate } else { predicate.inverse() };
        if !scev.is_invariant(b, of)
            || !scev.is_known(lasting, a, b, Point::Backedge(of))
            || !self.is_cheap(counter.start)
            || !self.is_cheap(b)
        {
            return false;
        }
        let operands = [counter.start, b].map(|expr| self.expand(expr));
        self.editor.set_operands(compare, &operands);
        self.editor.set_detail(compare, Detail::Compare(predicate));
        self.editor.set_flags(compare, Flags::empty());
        true
    }

    fn simplify_division(&mut self, inst: Inst, variable: Inst) -> bool {
        let Some([a, b]) = self.operand_scevs(inst) else { return false };
        let opcode = self.editor[inst].opcode;
        let [dividend, divisor] = [0, 1].map(|index| self.editor.operand(inst, index));
        let is_signed = opcode != Opcode::URem;
        if is_signed && !self.scev().bounds(a).is_non_negative() {
            return false;
        }
        let point = self.point_of(inst);
        let less = if is_signed { Predicate::Slt } else { Predicate::Ult };
        let previous = self.scev().plus(a, -1);
        let is_remainder = opcode != Opcode::SDiv && dividend == variable;
        self.editor.build_before(inst);
        let result: Value = if is_remainder && self.scev().is_known(less, a, b, point) {
            dividend
        } else if is_remainder && self.scev().is_known(less, previous, b, point) {
            let is_whole = self.editor.compare(Predicate::Eq, dividend, divisor);
            self.editor.select(is_whole, self.editor.cx.zero(self.editor[inst].ty), dividend).into()
        } else if is_signed && self.scev().bounds(b).is_non_negative() {
            let unsigned = if opcode == Opcode::SDiv { Opcode::UDiv } else { Opcode::URem };
            self.editor.binary(unsigned, self.editor[inst].flags, dividend, divisor).into()
        } else {
            return false;
        };
        if result != dividend {
            self.editor.take_name(result, inst);
        }
        self.replace(inst, result);
        true
    }

    /// Whether arithmetic on two SCEVs cannot wrap at an instruction.
    fn fits(&mut self, opcode: Opcode, signed: bool, [a, b]: [Scev; 2], inst: Inst) -> bool {
        let point = self.point_of(inst);
        let mut scev = self.scev();
        if scev.bounds_at(a, point).fits(opcode, signed, &scev.bounds(b)) {
            return true;
        }
        // Or the result is an AddRec that, extended, is what the extended operands give.
        let narrow = scev.arithmetic(opcode, a, b);
        if scev.no_wrap(narrow, signed).is_none() {
            return false;
        }
        let width = 2 * scev.width(a);
        let [narrow, a, b] = [narrow, a, b].map(|expr| scev.resize(expr, width, signed));
        let wide = scev.arithmetic(opcode, a, b);
        scev.are_equal(narrow, wide)
    }

    fn shift_fits(&mut self, signed: bool, [value, amount]: [Scev; 2]) -> bool {
        let mut scev = self.scev();
        let width = scev.width(value);
        let most = scev.bounds(amount).greatest(false).clamp_to(width);
        most + 1 < width
            && scev.bounds(value).fits(Opcode::Mul, signed, &Bounds::of_constant(Int::one_bit(width, most)))
    }

    fn strengthen_flags(&mut self, inst: Inst) {
        let opcode = self.editor[inst].opcode;
        let flags = self.editor[inst].flags;
        if !matches!(opcode, Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Shl) || flags.contains(Flags::NO_WRAP) {
            return;
        }
        let Some(operands) = self.operand_scevs(inst) else { return };
        let found = no_wrap_flags(|signed| {
            if flags.contains(if signed { Flags::NSW } else { Flags::NUW }) {
                true
            } else if opcode == Opcode::Shl {
                self.shift_fits(signed, operands)
            } else {
                self.fits(opcode, signed, operands, inst)
            }
        });
        self.editor.set_flags(inst, flags | found);
    }

    /// Saturating or checked arithmetic that never overflows is plain.
    fn drop_overflow_check(&mut self, call: Inst) -> bool {
        let checked = self.facts().checked_arithmetic(call.into());
        let (opcode, signed) = match (self.editor.function().intrinsic(call), checked) {
            (_, Some((opcode, signed, ..))) => (opcode, signed),
            (Some(Intrinsic::UaddSat), _) => (Opcode::Add, false),
            (Some(Intrinsic::SaddSat), _) => (Opcode::Add, true),
            (Some(Intrinsic::UsubSat), _) => (Opcode::Sub, false),
            (Some(Intrinsic::SsubSat), _) => (Opcode::Sub, true),
            _ => return false,
        };
        let Some(operands) = self.operand_scevs(call) else { return false };
        if !self.fits(opcode, signed, operands, call) {
            return false;
        }
        let flags = no_wrap_flags(|signed| self.fits(opcode, signed, operands, call));
        self.editor.build_before(call);
        let plain = self.editor.binary(opcode, flags, self.editor.operand(call, 0), self.editor.operand(call, 1));
        self.maybe_dead.push(plain.into());
        if checked.is_none() {
            self.editor.take_name(plain, call);
            self.replace(call, plain);
            return true;
        }
        for half in self.editor.users(call).collect::<Vec<_>>() {
            if self.editor[half].opcode == Opcode::ExtractValue {
                let is_result = self.editor.function().indices(half) == [0];
                self.replace(half, if is_result { Value::from(plain) } else { Const::FALSE.into() });
            }
        }
        true
    }

    /// Where a truncation loses nothing and is only compared with invariants, those are extended instead.
    fn compare_before_truncating(&mut self, trunc: Inst) -> bool {
        let wide = self.editor.operand(trunc, 0);
        let ty = self.editor.type_of(wide);
        let mut scev = self.scev();
        let (Some(whole), Some(cut)) = (scev.of(wide), scev.of(trunc.into())) else { return false };
        let [zext_restores, sext_restores] = [false, true].map(|signed| {
            let restored = scev.resize(cut, scev.width(whole), signed);
            scev.are_equal(restored, whole)
        });
        let mut tests = Vec::new();
        for test in self.editor.users(trunc) {
            let Some((predicate, a, b)) = self.editor.function().as_icmp(test.into()) else { return false };
            let (predicate, bound) = if a == trunc { (predicate, b) } else { (predicate.swapped(), a) };
            let signed = if predicate.is_equality() { !zext_restores } else { predicate.is_signed() };
            let is_restored = if signed { sext_restores } else { zext_restores };
            if !is_restored || !self.contains(test) || !self.is_invariant(bound) {
                return false;
            }
            tests.push((test, predicate, bound, signed));
        }
        for (test, predicate, bound, signed) in tests {
            let bound = self.extended_operand(bound, Extension { ty, signed }, test);
            self.editor.build_before(test);
            let wider = self.editor.compare(predicate, wide, bound);
            self.replace(test, wider);
        }
        true
    }

    /// A small integer is the same after a trip through a float.
    fn skip_round_trip(&mut self, cast: Inst) -> bool {
        let source = self.editor.operand(cast, 0);
        let signed = self.editor[cast].opcode == Opcode::SiToFp;
        let (Some(expr), Some(format)) = (self.scev().of(source), self.editor[cast].ty.float_format()) else {
            return false;
        };
        let bounds = self.scev().bounds(expr);
        let bits = |end: &Int| if signed { end.significant_bits() } else { end.active_bits() };
        if bits(&bounds.least(signed)).max(bits(&bounds.greatest(signed))) > format.precision() {
            return false;
        }
        for back in self.editor.users(cast).collect::<Vec<Inst>>() {
            let opcode = self.editor[back].opcode;
            let ty = self.editor[back].ty;
            let (Opcode::FpToSi | Opcode::FpToUi, Some(width)) = (opcode, ty.int_width()) else { continue };
            let extension = if signed && opcode == Opcode::FpToSi { Opcode::SExt } else { Opcode::ZExt };
            let same = match width.cmp(&self.cache.width(expr)) {
                Ordering::Less => self.expander().cast(Opcode::Trunc, source, ty, cast),
                Ordering::Equal => source,
                Ordering::Greater => self.expander().cast(extension, source, ty, cast),
            };
            self.replace(back, same);
        }
        true
    }
}
