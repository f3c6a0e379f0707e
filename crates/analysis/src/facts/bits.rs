//! Known bits of integers and pointers: a bounded walk up the operands, joined with what dominating conditions say.
//!
//! In `(x << 4) | 3` the low four bits are `0011`.

use sloyd_ir::{
    Const, ConstKind, Detail, Flags, Float, FloatClass, Inst, Int, Intrinsic, OpClass, Opcode, POISON_LANE, Predicate,
    Type, TypeKind, Value,
};

use super::Facts;
use crate::{Inspect, KnownBits, Pointers, Range};

impl Facts<'_> {
    /// `value` must be an integer, a pointer, or a vector of either.
    pub fn known_bits(self, value: Value) -> KnownBits {
        if let Some(constant) = value.as_const() {
            let small = constant.as_small_int().map(|(width, value)| Int::from_i64(width, value));
            return small.map_or_else(|| self.constant_bits(constant), KnownBits::constant);
        }
        let width = self.width(value);
        if let Some(known) = value.as_inst().and_then(|inst| self.recent_bits(inst, width)) {
            return known;
        }
        let defined = value.as_inst().zip(self.deeper()).and_then(|(inst, facts)| facts.instruction_bits(inst, width));
        let mut known = defined.unwrap_or_else(|| KnownBits::unknown(width));
        if matches!(self.opcode(value), None | Some(Opcode::Load | Opcode::Call | Opcode::Invoke)) {
            known = self.with_declared_bits(value, known);
        }
        let known = self.with_settled_bits(value, known);
        if let Some(inst) = value.as_inst() {
            self.keep_bits(inst, &known);
        }
        known
    }

    /// Adds what dominating branches and assumptions say of `value`.
    #[inline]
    pub fn with_settled_bits(self, value: Value, mut known: KnownBits) -> KnownBits {
        self.for_each_condition(value, |test, outcome| self.learn_bits(value, test, outcome, &mut known));
        if known.is_contradictory() { KnownBits::unknown(known.width()) } else { known }
    }

    pub fn is_non_negative(self, value: Value) -> bool {
        self.known_bits(value).is_non_negative()
    }

    fn constant_bits(self, constant: Const) -> KnownBits {
        let cx = self.function.cx;
        let unknown = || KnownBits::unknown(self.width(constant.into()));
        match cx.const_kind(constant) {
            ConstKind::Int(value) => KnownBits::constant(value),
            ConstKind::Zero => KnownBits::constant(Int::zero(self.width(constant.into()))),
            ConstKind::Splat(lane) => self.constant_bits(lane),
            ConstKind::Aggregate(lanes) => {
                let defined = lanes.iter().filter(|&&lane| !cx.is_poison(lane));
                defined.map(|&lane| self.constant_bits(lane)).reduce(|a, b| a.either(&b)).unwrap_or_else(unknown)
            }
            ConstKind::Global(_) => unknown().with_low_zeros(self.function.stated_align(constant.into()).log2()),
            ConstKind::Expr(expr) if expr.source.is_some() && cx.const_type(constant).is_ptr() => {
                unknown().with_low_zeros(self.function.known_align(constant.into()).log2())
            }
            ConstKind::Expr(expr) if expr.opcode == Opcode::PtrToInt => {
                self.constant_bits(expr.operands[0]).zext(self.width(constant.into()))
            }
            _ => unknown(),
        }
    }

    /// Adds what attributes and metadata promise.
    fn with_declared_bits(self, value: Value, known: KnownBits) -> KnownBits {
        if self.int_width(value).is_some() {
            return if let Some(range) = self.declared_range(value) { known.both(&range.known_bits()) } else { known };
        }
        let mut zeros = self.function.stated_align(value).log2();
        self.for_each_assumed(value, "align", |inputs| {
            if let &[_, align] = inputs {
                zeros = zeros.max(self.int(align).and_then(|align| align.exact_log2()).unwrap_or(0));
            }
        });
        known.with_low_zeros(zeros)
    }

    fn instruction_bits(self, inst: Inst, width: u32) -> Option<KnownBits> {
        let data = &self.function[inst];
        let operands = self.function.body.operands(inst);
        let of = |index: usize| self.known_bits(operands[index]);
        Some(match data.opcode {
            Opcode::BitCast => self.bitcast_bits(operands[0], width)?,
            Opcode::Select => {
                self.arm_bits(operands[0], true, operands[1]).either(&self.arm_bits(operands[0], false, operands[2]))
            }
            Opcode::Phi => self.phi_bits(inst, width)?,
            Opcode::Freeze if self.is_not_poison(operands[0]) => of(0),
            Opcode::Alloca => match data.detail {
                Detail::Alloca(_, align) => KnownBits::unknown(width).with_low_zeros(align.log2()),
                _ => return None,
            },
            Opcode::GetElementPtr => self.address_bits(inst, width)?,
            Opcode::ExtractElement => self.lane_bits(operands[0], self.function.as_u64(operands[1])),
            Opcode::InsertElement if self.is_poison(operands[0]) => of(1),
            Opcode::InsertElement => of(1).either(&of(0)),
            Opcode::ShuffleVector => self.shuffle_bits(inst)?,
            Opcode::ExtractValue if self.function.indices(inst) == [0] => {
                let (opcode, _, left, right) = self.checked_arithmetic(operands[0])?;
                self.known_bits(left).binary(opcode, Flags::empty(), &self.known_bits(right))
            }
            Opcode::Call => self.lane_wise_bits(inst, width, of).or_else(|| self.reduction_bits(inst))?,
            _ => self.lane_wise_bits(inst, width, of)?,
        })
    }

    /// For arithmetic that treats each lane on its own. `of` gives the bits of the operand at an index.
    #[inline]
    fn lane_wise_bits(self, inst: Inst, width: u32, of: impl Fn(usize) -> KnownBits) -> Option<KnownBits> {
        let data = &self.function[inst];
        Some(match data.opcode {
            opcode if opcode.class() == OpClass::IntBinary => self.binary_bits(inst, &of(0), &of(1)),
            Opcode::ZExt if data.flags.contains(Flags::NNEG) => of(0).with_sign(false).zext(width),
            Opcode::ZExt | Opcode::Trunc | Opcode::PtrToInt | Opcode::IntToPtr => of(0).zext(width),
            Opcode::SExt => of(0).sext(width),
            Opcode::Call => self.intrinsic_bits(inst.into(), width, &of)?,
            _ => return None,
        })
    }

    fn reduction_bits(self, call: Inst) -> Option<KnownBits> {
        use Intrinsic::*;
        let (intrinsic, &[vector]) = self.as_intrinsic(call.into())? else { return None };
        match intrinsic {
            VectorReduceAnd | VectorReduceOr | VectorReduceUmin | VectorReduceUmax | VectorReduceSmin
            | VectorReduceSmax | VectorReverse => Some(self.known_bits(vector)),
            VectorReduceXor => {
                let (lanes, known) = (self.function.cx.lanes(self.function.type_of(vector))?, self.known_bits(vector));
                let none = Int::zero(known.width());
                Some(match lanes.count.is_multiple_of(2) {
                    true => KnownBits { zeros: known.mask(), ones: none },
                    false if lanes.scalable => KnownBits { ones: none, ..known },
                    false => known,
                })
            }
            _ => None,
        }
    }

    /// The bits of `value` where `condition` has this outcome, with an undef value taken to be the same in both.
    pub fn bits_supposing(self, value: Value, condition: Value, outcome: bool) -> KnownBits {
        let derived = value.as_inst().zip(self.deeper().and_then(Self::deeper)).and_then(|(inst, facts)| {
            let of = |index| facts.bits_supposing(self.function.operand(inst, index), condition, outcome);
            facts.lane_wise_bits(inst, self.width(value), of)
        });
        let mut known = derived.unwrap_or_else(|| self.known_bits(value));
        if !value.is_const() {
            self.learn_bits(value, condition, outcome, &mut known);
        }
        if known.is_contradictory() { KnownBits::unknown(known.width()) } else { known }
    }

    /// For a call of `*.with.overflow`: the operation, whether it is signed, and the operands.
    pub fn checked_arithmetic(self, value: Value) -> Option<(Opcode, bool, Value, Value)> {
        let (intrinsic, arguments) = self.as_intrinsic(value)?;
        let (opcode, signed) = crate::value_ranges::checked_operation(intrinsic)?;
        Some((opcode, signed, arguments[0], arguments[1]))
    }

    /// The known bits of a binary instruction, given those of its operands.
    pub fn binary_bits(self, inst: Inst, left: &KnownBits, right: &KnownBits) -> KnownBits {
        let data = &self.function[inst];
        let a = self.function.operand(inst, 0);
        let b = self.function.operand(inst, 1);
        let known = left.binary(data.opcode, data.flags, right);
        let is_odd_step = |sum: Value, base: Value| {
            self.with_constant(sum, Opcode::Add).is_some_and(|(from, step)| from == base && step.bit(0))
                && self.is_stable(base)
        };
        let is_in_order =
            || self.deeper().and_then(|facts| facts.settled_comparison(Predicate::Sge, a, b)) == Some(true);
        match data.opcode {
            Opcode::Mul if a == b && known.width() > 1 && self.is_stable(a) => {
                let known = KnownBits { zeros: known.zeros.with_bit(1, true), ..known };
                if data.flags.contains(Flags::NSW) { known.with_sign(false) } else { known }
            }
            // A negative number is too large to double.
            Opcode::Mul
                if data.flags.contains(Flags::NO_WRAP) && right.smin().is_positive() && !right.smin().is_one() =>
            {
                known.with_sign(false)
            }
            Opcode::Sub if data.flags.contains(Flags::NSW) && !known.mask().is_negative() && is_in_order() => {
                known.with_sign(false)
            }
            Opcode::And if is_odd_step(a, b) || is_odd_step(b, a) => known.with_low_zeros(1),
            Opcode::Or | Opcode::Xor if is_odd_step(a, b) || is_odd_step(b, a) => {
                KnownBits { ones: known.ones.with_bit(0, true), ..known }
            }
            _ => known,
        }
    }

    fn bitcast_bits(self, source: Value, width: u32) -> Option<KnownBits> {
        match self.function.cx.type_kind(self.function.cx.scalar_type(self.function.type_of(source))) {
            TypeKind::Int(same) if same == width => Some(self.known_bits(source)),
            TypeKind::Float(format) if format.is_ieee() && format.bits() == width => {
                let known = self.known_float(source);
                let magnitudes =
                    [(FloatClass::ZERO, Float::zero(format)), (FloatClass::INFINITY, Float::infinity(format))];
                let only = magnitudes.into_iter().find(|&(classes, _)| known.never(!classes));
                let bits = only.map_or(KnownBits::unknown(width), |(_, only)| {
                    KnownBits::constant(only.to_int_bits()).map(|bits| bits.with_bit(width - 1, false))
                });
                Some(known.sign.map_or(bits.clone(), |sign| bits.with_sign(sign)))
            }
            _ => None,
        }
    }

    /// The bits of a select's arm, where the condition has chosen it.
    pub fn arm_bits(self, condition: Value, outcome: bool, arm: Value) -> KnownBits {
        self.with_arm_condition(condition, outcome, arm, self.known_bits(arm))
    }

    pub fn with_arm_condition(self, condition: Value, outcome: bool, arm: Value, known: KnownBits) -> KnownBits {
        let mut refined = known.clone();
        if !arm.is_const() {
            self.learn_bits(arm, condition, outcome, &mut refined);
        }
        if refined != known && !refined.is_contradictory() && self.is_not_undef(arm) { refined } else { known }
    }

    fn phi_bits(self, phi: Inst, width: u32) -> Option<KnownBits> {
        if let Some(known) = self.recurrence_bits(phi, width).filter(|known| !known.is_unknown()) {
            return Some(known);
        }
        let mut common: Option<KnownBits> = None;
        for (value, from) in self.function.incoming(phi).filter(|&(value, _)| value != phi) {
            if self.depth >= super::MAX_DEPTH {
                return None;
            }
            let facts = self.leaving(from);
            let mut known = facts.known_bits(value);
            if let Some((condition, outcome)) = self.edge_condition(from, self.function.block_of(phi)) {
                facts.learn_bits(value, condition, outcome, &mut known);
            }
            common =
                Some(common.map_or(known.clone(), |common| common.either(&known))).filter(|known| !known.is_unknown());
            common.as_ref()?;
        }
        common
    }

    /// What every step of a recurrence preserves.
    fn recurrence_bits(self, phi: Inst, width: u32) -> Option<KnownBits> {
        let (start, from, step, amount) = self.recurrence(phi)?;
        let opcode = self.function[step].opcode;
        let unknown = KnownBits::unknown(width);
        let start = self.leaving(from).known_bits(start);
        Some(match opcode {
            _ if start.is_unknown() => return None,
            Opcode::Shl => unknown.with_low_zeros(start.trailing_zeros()),
            Opcode::LShr | Opcode::UDiv | Opcode::URem => unknown.with_high_zeros(start.leading_zeros()),
            Opcode::AShr => start.map(|bits| Int::high_mask(width, bits.leading_ones())),
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::And | Opcode::Or => {
                let amount = self.leaving(self.function.block_of(step)).at(step).known_bits(amount);
                let known = unknown.with_low_zeros(start.trailing_zeros().min(amount.trailing_zeros()));
                let (rises, falls) = match opcode {
                    _ if !self.function[step].flags.contains(Flags::NSW) => (false, false),
                    Opcode::Add => (amount.is_non_negative(), amount.is_negative()),
                    Opcode::Sub => (amount.is_negative(), amount.is_non_negative()),
                    _ => (amount.is_non_negative(), false),
                };
                let keeps_sign = rises && start.is_non_negative() || falls && start.is_negative();
                if keeps_sign { known.with_sign(start.is_negative()) } else { known }
            }
            _ => return None,
        })
    }

    /// Only the low bits, which no difference between the widths of pointers and indices can upset.
    fn address_bits(self, gep: Inst, width: u32) -> Option<KnownBits> {
        let cx = self.function.cx;
        let operands = self.function.body.operands(gep);
        let Detail::Gep(source) = self.function[gep].detail else { return None };
        let mut known = self.known_bits(operands[0]);
        let mut outer = None::<Type>;
        for &index in &operands[1..] {
            if known.is_unknown() {
                return None;
            }
            let inner = outer.map_or(Some(source), |outer| cx.step_into(outer, index))?;
            let offset = match outer.filter(|outer| outer.is_struct()) {
                Some(outer) => {
                    KnownBits::constant(Int::new(width, cx.struct_layout(outer)?.offsets[cx.field_number(index)?]))
                }
                None => {
                    let stride = KnownBits::constant(Int::new(width, cx.element_stride(outer, inner)?.fixed()?));
                    self.known_bits(index).sext(width).binary(Opcode::Mul, Flags::empty(), &stride)
                }
            };
            (known, outer) = (known.binary(Opcode::Add, Flags::empty(), &offset), Some(inner));
        }
        let low = Int::low_mask(width, cx.scalar_width(cx.index_type(self.function[gep].ty)?)?.min(width));
        Some(known.map(|bits| bits.and(&low)))
    }

    /// The bits of one lane of a vector, or of all if the lane is not known.
    fn lane_bits(self, vector: Value, lane: Option<u64>) -> KnownBits {
        let found = lane.and_then(|lane| match self.operands_of(vector, Opcode::InsertElement) {
            Some([rest, element, index]) => {
                let facts = self.deeper()?;
                let is_inserted = self.function.as_u64(index)? == lane;
                Some(if is_inserted { facts.known_bits(element) } else { facts.lane_bits(rest, Some(lane)) })
            }
            None if vector.is_const() => Some(self.constant_bits(self.function.cx.element(vector.as_const()?, lane)?)),
            None => {
                let (inst, facts) = (vector.as_inst()?, self.deeper()?);
                let of = |index| facts.lane_bits(self.function.operand(inst, index), Some(lane));
                facts.lane_wise_bits(inst, self.width(vector), of)
            }
        });
        found.unwrap_or_else(|| self.known_bits(vector))
    }

    fn shuffle_bits(self, shuffle: Inst) -> Option<KnownBits> {
        let mask = self.function.indices(shuffle);
        let left = self.function.operand(shuffle, 0);
        let count = self.function.cx.lanes(self.function.type_of(left))?.count;
        let side = |index: u32| {
            let mut lanes = mask.iter().filter(|&&lane| lane != POISON_LANE && lane / count == index);
            let only =
                lanes.next().map(|&first| lanes.all(|&lane| lane == first).then_some(u64::from(first % count)))?;
            Some(self.lane_bits(self.function.operand(shuffle, index as usize), only))
        };
        [side(0), side(1)].into_iter().flatten().reduce(|a, b| a.either(&b))
    }

    fn intrinsic_bits(self, call: Value, width: u32, of: &dyn Fn(usize) -> KnownBits) -> Option<KnownBits> {
        use Intrinsic::*;
        let (intrinsic, arguments) = self.as_intrinsic(call)?;
        Some(match intrinsic {
            Abs => of(0).abs(self.is_all_ones(arguments[1])),
            Bswap => of(0).map(Int::swap_bytes),
            Bitreverse => of(0).map(Int::reverse_bits),
            Ctpop | Ctlz | Cttz => KnownBits::at_most(self.count_range(call)?.last()),
            Umin | Umax | Smin | Smax => {
                of(0).min_or_max(&of(1), matches!(intrinsic, Smin | Smax), matches!(intrinsic, Umax | Smax))
            }
            Fshl | Fshr => {
                let amount = self.int(arguments[2])?.urem(&Int::new(width, width.into())).clamp_to(width);
                let high = of(0);
                let low = of(1);
                let skipped = if intrinsic == Fshl { width - amount } else { amount };
                let window = |high: &Int, low: &Int| high.concat(low).extract(skipped, width);
                KnownBits { zeros: window(&high.zeros, &low.zeros), ones: window(&high.ones, &low.ones) }
            }
            UaddSat | UsubSat | SaddSat | SsubSat => {
                let signed = matches!(intrinsic, SaddSat | SsubSat);
                let range = |index| Range::from_known_bits(&of(index), signed);
                range(0).corners(&range(1), signed, crate::value_ranges::monotonic(intrinsic)?).known_bits()
            }
            // Bits above the width of an index are kept.
            Ptrmask => of(0).binary(Opcode::And, Flags::empty(), &of(1).not().zext(width).not()),
            Vscale => self.vscale_range(width)?.known_bits(),
            _ => return None,
        })
    }

    /// Adds to `known` what follows for `value` where `condition` has this outcome.
    pub fn learn_bits(self, value: Value, condition: Value, outcome: bool, known: &mut KnownBits) {
        if let Some((predicate, left, right)) = self.as_icmp(condition) {
            let predicate = if outcome { predicate } else { predicate.inverse() };
            let learned = match self.int(right) {
                Some(constant) => self.bits_from_comparison(value, predicate, left, constant),
                None => self.bits_from_bound(value, predicate, left, right),
            };
            if let Some(learned) = learned {
                *known = known.both(&learned);
            }
        } else if self.operands_of(condition, Opcode::Trunc) == Some([value]) {
            let bit = KnownBits::constant(Int::from_bool(outcome));
            let exact = self.flags(condition).contains(Flags::NUW);
            *known = known.both(&if exact { bit.zext(known.width()) } else { bit.map(|bit| bit.zext(known.width())) });
        } else if let Some(facts) = self.deeper() {
            if let Some(inner) = self.as_not(condition) {
                facts.learn_bits(value, inner, !outcome, known);
            } else if let Some((opcode, left, right)) = self.as_logical(condition)
                && outcome == (opcode == Opcode::And)
            {
                facts.learn_bits(value, left, outcome, known);
                facts.learn_bits(value, right, outcome, known);
            }
        }
    }

    /// From a comparison of `value` with another value, of which only the plainest facts are sought.
    fn bits_from_bound(self, value: Value, predicate: Predicate, left: Value, right: Value) -> Option<KnownBits> {
        let (predicate, bound) = if left == value { (predicate, right) } else { (predicate.swapped(), left) };
        let is_null_test = predicate == Predicate::Eq && (left == value || right == value) && self.is_zero(bound);
        if !is_null_test {
            return None;
        }
        Some(KnownBits::constant(Int::zero(self.width(value))))
    }

    /// From `subject predicate constant`.
    fn bits_from_comparison(
        self,
        value: Value,
        predicate: Predicate,
        subject: Value,
        constant: Int,
    ) -> Option<KnownBits> {
        let range = Range::satisfying(predicate, &constant)?;
        if subject == value {
            return Some(range.known_bits());
        }
        let opcode = self.opcode(subject)?;
        let zero = Int::zero(constant.width());
        if self.operands_of(subject, Opcode::Trunc) == Some([value]) {
            let low = range.known_bits();
            let width = self.width(value);
            return Some(match self.flags(subject) {
                flags if flags.contains(Flags::NUW) => low.zext(width),
                flags if flags.contains(Flags::NSW) => low.sext(width),
                _ => low.map(|bits| bits.zext(width)),
            });
        }
        let operand = self.int(self.other_operand(subject, opcode, value)?);
        let result = range.known_bits();
        Some(match (opcode, operand) {
            (Opcode::And, Some(mask)) if predicate == Predicate::Ne && constant.is_zero() && mask.is_power_of_two() => {
                KnownBits { zeros: zero, ones: mask }
            }
            (Opcode::And, mask) => KnownBits { zeros: result.zeros.and(&mask.unwrap_or(zero)), ..result },
            (Opcode::Or, mask) => KnownBits { ones: mask.map_or(zero, |mask| result.ones.and_not(&mask)), ..result },
            (Opcode::Xor, Some(mask)) => result.binary(Opcode::Xor, Flags::empty(), &KnownBits::constant(mask)),
            (Opcode::Sub, _) if self.flags(subject).contains(Flags::NUW) => {
                KnownBits::between(&range.bounds(false).0, &Int::all_ones(zero.width()))
            }
            (Opcode::Add, Some(offset)) => range.offset(&offset.neg()).known_bits(),
            (Opcode::Add, None) if self.flags(subject).contains(Flags::NUW) => {
                KnownBits::at_most(&range.bounds(false).1)
            }
            (Opcode::Shl, Some(amount)) => result.map(|bits| bits.lshr(amount.clamp_to(bits.width()))),
            (Opcode::LShr | Opcode::AShr, Some(amount)) => result.map(|bits| bits.shl(amount.clamp_to(bits.width()))),
            _ => return None,
        })
    }

    /// Whether no bit is set in both, by how they are made. Known bits may show it where this does not.
    pub fn are_complementary(self, a: Value, b: Value) -> bool {
        let factors = |value: Value| self.operands_of(value, Opcode::And).unwrap_or([value; 2]);
        let excludes = |a: Value, b: Value| {
            factors(a).into_iter().filter_map(|factor| self.as_not(factor)).any(|inverted| {
                let terms = self.operands_of(inverted, Opcode::Or).unwrap_or([inverted; 2]);
                let shared = factors(b).into_iter().find(|factor| *factor == inverted || terms.contains(factor));
                shared.is_some_and(|shared| self.is_stable(shared))
            })
        };
        let is_sum_without_carry = |a: Value, b: Value| {
            let pairs = self.operands_of(a, Opcode::And).zip(self.operands_of(b, Opcode::Xor));
            pairs.is_some_and(|([x, y], other)| {
                (other == [x, y] || other == [y, x]) && self.is_stable(x) && self.is_stable(y)
            })
        };
        excludes(a, b) || excludes(b, a) || is_sum_without_carry(a, b) || is_sum_without_carry(b, a)
    }
}
