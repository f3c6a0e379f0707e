//! Demanded bits: simplifies the operands of an instruction in the light of which of their bits it can show.
//!
//! An operand with no other use may be changed in place, in the bits that nobody wants. One with other uses may only
//! be bypassed. The walk stops at the first change, and on its way out drops the flags that rested on the old bits.

use sloyd_analysis::{Inspect, KnownBits};
use sloyd_ir::{Flags, Inst, Int, Intrinsic, Opcode, Predicate, Value};
use sloyd_rules::Builtin;

use crate::combiner::{Combiner, Rewrite};
use crate::matcher::is_min_max_pattern;

const MAX_DEPTH: u32 = 6;

/// What is known of a value, or else what was done to it.
type Outcome = Result<KnownBits, Rewrite>;

pub fn bits(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let all = Int::all_ones(combiner.function().int_width(inst.into())?);
    if combiner[inst].opcode == Opcode::Call && combiner.function().intrinsic(inst).is_none()
        || combiner.is_unused(inst)
    {
        return None;
    }
    Demand { combiner, inst, wanted: &all, depth: 0 }.instruction().err()
}

/// A test of the sign needs one bit, and one against a round number does not need the low ones.
pub fn compared_bits(combiner: &mut Combiner<'_, '_>, compare: Inst) -> Option<Rewrite> {
    let (predicate, left, right) = combiner.function().as_icmp(compare.into())?;
    let (bound, _) = combiner.function().int(right).zip(left.as_inst().filter(|&left| combiner.has_one_use(left)))?;
    let all = Int::all_ones(bound.width());
    let width = bound.width();
    let wanted = match predicate {
        Predicate::Slt if bound.is_zero() => Int::signed_min(width),
        Predicate::Sgt if bound.is_all_ones() => Int::signed_min(width),
        Predicate::Ult => all.shl(bound.trailing_zeros()),
        Predicate::Ugt => all.shl(bound.trailing_ones()),
        _ => return None,
    };
    if wanted == all || is_min_max_pattern(combiner.facts(), compare.into()) {
        return None;
    }
    Demand { combiner, inst: compare, wanted: &all, depth: 0 }.loosened(0, &wanted).err()
}

/// One instruction, of which only the `wanted` bits matter.
struct Demand<'d, 'e, 'a> {
    combiner: &'d mut Combiner<'e, 'a>,
    inst: Inst,
    wanted: &'d Int,
    depth: u32,
}

impl Demand<'_, '_, '_> {
    fn value(&self, index: usize) -> Value {
        self.combiner.operand(self.inst, index)
    }

    fn int(&self, index: usize) -> Option<Int> {
        self.combiner.function().int(self.value(index))
    }

    fn has(&self, flags: Flags) -> bool {
        self.combiner[self.inst].flags.intersects(flags)
    }

    fn known(&self, value: Value) -> KnownBits {
        if self.depth == 0 {
            self.combiner.known_bits(value)
        } else {
            self.combiner.facts().below(self.depth + 1).known_bits(value)
        }
    }

    fn operand(&mut self, index: usize, wanted: &Int) -> Outcome {
        let value = self.value(index);
        let depth = self.depth + 1;
        let outcome = match value.as_inst() {
            _ if wanted.is_zero() && !value.is_const() => {
                Err(Rewrite::Replace(self.combiner.cx.undef(self.combiner.type_of(value)).into()))
            }
            Some(inst)
                if depth < MAX_DEPTH
                    && !(wanted.is_all_ones() && self.depth == 0 && self.combiner[inst].opcode != Opcode::Select) =>
            {
                let is_shared = !self.combiner.has_one_use(inst);
                let mut demand = Demand { combiner: self.combiner, inst, wanted, depth };
                if is_shared { demand.shared() } else { demand.instruction() }
            }
            _ => Ok(self.known(value)),
        };
        outcome.map_err(|rewrite| {
            if let Rewrite::Replace(new) = rewrite {
                self.combiner.set_operand(self.inst, index, new);
            }
            Rewrite::Changed
        })
    }

    /// Like [`Self::operand`], where flags may rest on the bits that are not wanted.
    fn loosened(&mut self, index: usize, wanted: &Int) -> Outcome {
        self.operand(index, wanted).inspect_err(|_| {
            if !wanted.is_all_ones() {
                self.combiner.drop_poison_annotations(self.inst);
            }
        })
    }

    fn set_int(&mut self, index: usize, int: Int) -> Rewrite {
        let constant = self.combiner.int_like(self.value(index), int);
        self.combiner.set_operand(self.inst, index, constant);
        Rewrite::Changed
    }

    /// Clears the bits of a constant operand that are not wanted.
    fn shrink(&mut self, index: usize, wanted: &Int) -> Result<(), Rewrite> {
        match self.int(index).filter(|int| !int.is_subset_of(wanted)) {
            Some(int) => Err(self.set_int(index, int.and(wanted))),
            None => Ok(()),
        }
    }

    fn replace(&mut self, build: impl FnOnce(&mut Combiner<'_, '_>) -> Value) -> Outcome {
        self.combiner.build_before(self.inst);
        Err(Rewrite::Replace(build(self.combiner)))
    }

    fn unless_constant(&self, known: KnownBits) -> Outcome {
        if self.wanted.is_subset_of(&known.mask()) && !known.is_contradictory() {
            return Err(Rewrite::Replace(self.combiner.int_like(self.inst.into(), known.ones)));
        }
        Ok(known)
    }

    /// The operand that a binary instruction equals in the wanted bits.
    fn unless_redundant(&self, left: &KnownBits, right: &KnownBits) -> Result<(), Rewrite> {
        let opcode = self.combiner[self.inst].opcode;
        let below = || Int::low_mask(self.wanted.width(), self.wanted.active_bits());
        let leaves = |kept: &KnownBits, other: &KnownBits| match opcode {
            Opcode::And => self.wanted.is_subset_of(&kept.zeros.or(&other.ones)),
            Opcode::Or => self.wanted.is_subset_of(&kept.ones.or(&other.zeros)),
            Opcode::Xor => self.wanted.is_subset_of(&other.zeros),
            _ => below().is_subset_of(&other.zeros),
        };
        if leaves(left, right) {
            Err(Rewrite::Replace(self.value(0)))
        } else if opcode != Opcode::Sub && leaves(right, left) {
            Err(Rewrite::Replace(self.value(1)))
        } else {
            Ok(())
        }
    }

    fn combined(&self, left: &KnownBits, right: &KnownBits) -> KnownBits {
        let facts = self.combiner.facts();
        facts.with_settled_bits(self.inst.into(), facts.binary_bits(self.inst, left, right))
    }

    fn own_bits(&self) -> KnownBits {
        self.combiner.facts().below(self.depth).known_bits(self.inst.into())
    }

    fn shared(&mut self) -> Outcome {
        use Opcode::*;
        if !matches!(self.combiner[self.inst].opcode, And | Or | Xor | Add | Sub) {
            return self
                .unless_constant(self.own_bits())
                .and_then(|known| self.unless_sign_extension().map(|()| known));
        }
        let (left, right) = (self.known(self.value(0)), self.known(self.value(1)));
        let known = self.unless_constant(self.combined(&left, &right))?;
        self.unless_redundant(&left, &right).map(|()| known)
    }

    /// `(x << n) >> n` is `x` in its low bits.
    fn unless_sign_extension(&self) -> Result<(), Rewrite> {
        let function = self.combiner.function();
        let source = function.with_constant(self.inst.into(), Opcode::AShr).and_then(|(shifted, amount)| {
            let (source, _) = function.with_constant(shifted, Opcode::Shl).filter(|(_, left)| *left == amount)?;
            if self.wanted.leading_zeros() >= amount.clamp_to(amount.width()) { Some(source) } else { None }
        });
        source.map_or(Ok(()), |source| Err(Rewrite::Replace(source)))
    }

    fn instruction(&mut self) -> Outcome {
        use Opcode::*;
        let opcode = self.combiner[self.inst].opcode;
        let width = self.wanted.width();
        let constant = opcode.is_binary().then(|| self.int(1)).flatten().filter(|constant| !constant.is_zero());
        let amount = constant.as_ref().map_or(width, |amount| amount.clamp_to(width));
        let known = match opcode {
            And | Or | Xor => self.bitwise(opcode)?,
            Add | Sub | Mul => self.arithmetic(opcode)?,
            Shl if amount < width => self.shift_left(amount)?,
            LShr | AShr if amount < width => self.shift_right(opcode, amount)?,
            Shl if self.wanted.leading_zeros() > 0 => {
                self.loosened(0, &Int::low_mask(width, self.wanted.active_bits()))?;
                self.own_bits()
            }
            AShr if self.wanted.is_signed_min() => return Err(Rewrite::Replace(self.value(0))),
            Trunc | ZExt | SExt => self.cast(opcode)?,
            Select => self.select()?,
            SRem if constant.as_ref().is_some_and(|by| by.is_power_of_two() && self.wanted.ult(by)) => {
                return Err(Rewrite::Replace(self.value(0)));
            }
            UDiv => {
                self.loosened(0, &Int::all_ones(width).shl(constant.map_or(0, |divisor| divisor.trailing_zeros())))?;
                self.own_bits()
            }
            Call => self.intrinsic().map(|()| self.own_bits())?,
            _ => self.own_bits(),
        };
        self.unless_constant(known)
    }

    fn bitwise(&mut self, opcode: Opcode) -> Outcome {
        let wanted = self.wanted;
        let right = self.loosened(1, wanted)?;
        let left = self.loosened(
            0,
            &match opcode {
                Opcode::And => wanted.and_not(&right.zeros),
                Opcode::Or => wanted.and_not(&right.ones),
                _ => wanted.clone(),
            },
        )?;
        let known = self.unless_constant(self.combined(&left, &right))?;
        self.unless_redundant(&left, &right)?;
        match opcode {
            Opcode::And => self.shrink(1, &wanted.and_not(&left.zeros))?,
            Opcode::Or => self.shrink(1, wanted)?,
            _ => self.exclusive_or(&left, &right)?,
        }
        Ok(known)
    }

    fn exclusive_or(&mut self, left: &KnownBits, right: &KnownBits) -> Result<(), Rewrite> {
        let wanted = self.wanted;
        let a = self.value(0);
        let b = self.value(1);
        if wanted.is_subset_of(&left.zeros.or(&right.zeros)) {
            let flags = if wanted.is_all_ones() { Flags::DISJOINT } else { Flags::empty() };
            self.replace(|combiner| combiner.build_binary(Opcode::Or, flags, a, b))?;
        }
        if wanted.is_subset_of(&right.mask()) && right.ones.is_subset_of(&left.ones) {
            self.replace(|combiner| combiner.build_with_int(Opcode::And, a, wanted.and_not(&right.ones)))?;
        }
        match self.int(1) {
            // A `not` is canonical, so its constant grows rather than shrinks.
            Some(int) if int.is_all_ones() => Ok(()),
            Some(int) if wanted.is_subset_of(&int) => Err(self.set_int(1, Int::all_ones(int.width()))),
            _ => self.shrink(1, wanted),
        }
    }

    /// Carries only go up, so nothing above the highest wanted bit matters.
    fn arithmetic(&mut self, opcode: Opcode) -> Outcome {
        let wanted = self.wanted;
        let width = self.wanted.width();
        let below = Int::low_mask(width, wanted.active_bits());
        // Low bits that no carry leaves have no say in overflow.
        let shrunk = |index: usize, mask: &Int, demand: &mut Self| {
            demand.shrink(index, mask).and_then(|()| demand.operand(index, mask)).inspect_err(|_| {
                if !below.is_all_ones() {
                    demand.combiner.drop_poison_annotations(demand.inst);
                }
            })
        };
        let right = shrunk(1, &below, self)?;
        let passed = if opcode == Opcode::Mul { 0 } else { right.trailing_zeros().min(wanted.trailing_zeros()) };
        let left = shrunk(0, &below.and_not(&Int::low_mask(width, passed)), self)?;
        let (a, b) = (self.value(0), self.value(1));
        if opcode != Opcode::Mul {
            self.unless_redundant(&left, &right)?;
        }
        if opcode == Opcode::Sub && wanted.is_one() && left.zeros.bit(0) {
            return Err(Rewrite::Replace(b));
        }
        if let Some(constant) = self
            .int(1)
            .filter(|constant| wanted.is_power_of_two() && constant.trailing_zeros() == wanted.trailing_zeros())
        {
            match opcode {
                Opcode::Add => self.replace(|combiner| combiner.build_with_int(Opcode::Xor, a, constant))?,
                Opcode::Mul => self.replace(|combiner| {
                    combiner.build_with_int(Opcode::Shl, a, Int::new(width, wanted.trailing_zeros().into()))
                })?,
                _ => return Ok(self.combined(&left, &right)),
            };
        }
        Ok(self.combined(&left, &right))
    }

    fn shift_left(&mut self, amount: u32) -> Outcome {
        let width = self.wanted.width();
        let flags = self.combiner[self.inst].flags;
        if self.wanted.trailing_zeros() >= amount {
            // Copies of the sign take the place of other copies.
            let source = self.value(0);
            if self.combiner.facts().below(self.depth + 1).sign_bits(source)
                >= width - self.wanted.trailing_zeros() + amount
            {
                return Err(Rewrite::Replace(source));
            }
            let function = self.combiner.function();
            let inner = [Opcode::LShr, Opcode::AShr]
                .into_iter()
                .find_map(|opcode| Some((opcode, function.with_constant(self.value(0), opcode)?)));
            if let Some((opcode, (source, down))) = inner.filter(|(_, (_, down))| down.clamp_to(width) < width) {
                let down = down.clamp_to(width);
                let exact = function.flags(self.value(0));
                let (opcode, flags, by) =
                    if down <= amount { (Opcode::Shl, flags, amount - down) } else { (opcode, exact, down - amount) };
                if by == 0 {
                    return Err(Rewrite::Replace(source));
                } else if self.combiner.has_one_use(self.value(0)) {
                    let by = self.combiner.int_like(source, Int::new(width, by.into()));
                    let flags = flags - Flags::NSW;
                    return self.replace(|combiner| combiner.build_binary(opcode, flags, source, by));
                }
            }
        }
        let promised = if flags.contains(Flags::NSW) {
            amount + 1
        } else if flags.contains(Flags::NUW) {
            amount
        } else {
            0
        };
        let known = self.operand(0, &self.wanted.lshr(amount).or(&Int::high_mask(width, promised)))?;
        Ok(known.shifted_by(Opcode::Shl, flags, amount))
    }

    fn shift_right(&mut self, opcode: Opcode, amount: u32) -> Outcome {
        let wanted = self.wanted;
        let width = self.wanted.width();
        let source = self.value(0);
        let by = self.value(1);
        let shows_fill = wanted.leading_zeros() < amount;
        let is_all_signs =
            || self.combiner.facts().below(self.depth + 1).sign_bits(source) >= width - wanted.trailing_zeros();
        if (opcode == Opcode::AShr || !shows_fill) && !wanted.is_all_ones() && is_all_signs() {
            return Err(Rewrite::Replace(source));
        }
        if let Some((factor, constant)) = self.combiner.function().with_constant(source, Opcode::Mul)
            && !shows_fill
            && constant.trailing_zeros() >= amount
            && self.combiner.has_one_use(source)
        {
            return self.replace(|combiner| combiner.build_with_int(Opcode::Mul, factor, constant.lshr(amount)));
        }
        let sign = if opcode == Opcode::AShr && shows_fill { Int::signed_min(width) } else { Int::zero(width) };
        let known = self.loosened(0, &wanted.shl(amount).or(&sign))?;
        let flags = self.combiner[self.inst].flags;
        if opcode == Opcode::AShr && (known.is_non_negative() || !shows_fill) {
            return self.replace(|combiner| combiner.build_binary(Opcode::LShr, flags, source, by));
        }
        Ok(known.shifted_by(opcode, flags, amount))
    }

    fn cast(&mut self, opcode: Opcode) -> Outcome {
        let source = self.value(0);
        let width = self.wanted.width();
        let ty = self.combiner[self.inst].ty;
        let from = self.combiner.facts().width(source);
        let shows_fill = self.wanted.active_bits() > from;
        if opcode == Opcode::SExt {
            let wanted = self.wanted.trunc(from);
            let known = self.operand(0, &wanted.with_bit(from - 1, shows_fill || wanted.is_negative()))?;
            return if shows_fill {
                Ok(known.sext(width))
            } else {
                self.replace(|combiner| combiner.build_cast(Opcode::ZExt, source, ty))
            };
        }
        if let Some((shifted, amount)) = self.combiner.function().with_constant(source, Opcode::LShr)
            && opcode == Opcode::Trunc
            && self.combiner.has_one_use(source)
            && amount.clamp_to(width) <= self.wanted.leading_zeros().min(width - 1)
        {
            return self.replace(|combiner| {
                let narrow = combiner.build_cast(Opcode::Trunc, shifted, ty);
                combiner.build_with_int(Opcode::LShr, narrow, amount.trunc(width))
            });
        }
        let known = self.loosened(0, &self.wanted.zext(from))?;
        Ok(if self.has(Flags::NNEG) && !known.is_negative() { known.with_sign(false) } else { known }.zext(width))
    }

    fn select(&mut self) -> Outcome {
        let wanted = self.wanted;
        let condition = self.value(0);
        let (if_false, if_true) = (self.operand(2, wanted)?, self.operand(1, wanted)?);
        // An arm that can be the compared constant should be, since that makes a minimum or a maximum.
        let compared =
            self.combiner.function().as_icmp(condition).and_then(|(_, _, bound)| self.combiner.function().int(bound));
        for index in [1, 2] {
            match (self.int(index), compared.as_ref().filter(|bound| bound.width() == wanted.width())) {
                (Some(arm), Some(bound)) if arm == *bound => {}
                (Some(arm), Some(bound)) if !arm.xor(bound).intersects(wanted) => {
                    return Err(self.set_int(index, bound.clone()));
                }
                _ => self.shrink(index, wanted)?,
            }
        }
        let facts = self.combiner.facts();
        let arm = |outcome, index, known| facts.with_arm_condition(condition, outcome, self.value(index), known);
        Ok(arm(true, 1, if_true).either(&arm(false, 2, if_false)))
    }

    fn intrinsic(&mut self) -> Result<(), Rewrite> {
        let wanted = self.wanted;
        let width = self.wanted.width();
        let Some(intrinsic) = self.combiner.function().intrinsic(self.inst) else { return Ok(()) };
        let low = wanted.trailing_zeros();
        match intrinsic {
            Intrinsic::Abs if wanted.is_one() => Err(Rewrite::Replace(self.value(0))),
            Intrinsic::Umax if self.int(1).is_some_and(|bound| bound.active_bits() <= low) => {
                Err(Rewrite::Replace(self.value(0)))
            }
            Intrinsic::Umin if self.int(1).is_some_and(|bound| bound.not().active_bits() <= low) => {
                Err(Rewrite::Replace(self.value(0)))
            }
            Intrinsic::Ctpop if wanted.is_one() && width.is_multiple_of(2) => {
                let Some(inner) = self.combiner.function().as_not(self.value(0)) else { return Ok(()) };
                self.replace(|combiner| combiner.build_call(Builtin::CtPop, &[inner])).map(drop)
            }
            Intrinsic::Bswap if (wanted.leading_zeros() & !7) + (low & !7) + 8 == width => {
                let source = self.value(0);
                let above = wanted.leading_zeros() & !7;
                let below = low & !7;
                let opcode = if above > below { Opcode::LShr } else { Opcode::Shl };
                self.replace(|combiner| {
                    combiner.build_with_int(opcode, source, Int::new(width, above.abs_diff(below).into()))
                })
                .map(drop)
            }
            Intrinsic::Fshl if self.value(0) != self.value(1) && self.value(2).is_const() => {
                let Some(amount) =
                    self.int(2).map(|amount| amount.clamp_to(width)).filter(|amount| (1..width).contains(amount))
                else {
                    return Ok(());
                };
                self.loosened(0, &wanted.lshr(amount))?;
                self.loosened(1, &wanted.shl(width - amount)).map(drop)
            }
            Intrinsic::Fshl | Intrinsic::Fshr if width.is_power_of_two() && width > 1 && self.depth == 0 => {
                self.loosened(2, &Int::new(width, u64::from(width) - 1)).map(drop)
            }
            _ => Ok(()),
        }
    }
}
