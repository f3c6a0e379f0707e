//! Idioms: vectorized code widens its lanes for what processors do on narrow ones in one instruction. They are found
//! before anything is rewritten, since cutting the wide vectors into registers would scatter them.
//!
//! ```text
//! trunc (zext a + zext b + 1) >> 1   a rounded average
//! trunc (ext a * ext b) >> width     the upper half of a product
//! trunc min(max(a, least), most)     saturating packs
//! trunc usub.sat(zext a, b)          a narrow saturating difference
//! abs(zext a - zext b)               a narrow absolute difference, extended
//! ```
//!
//! Where only the sum of a vector's lanes is ever used, it does not matter which lane holds a term, and neighbours may be
//! added up at once.

use sloyd_ir::{Function, Inst, Int, Intrinsic, IntrinsicInfo, Opcode, Type, Value};
use sloyd_semantics::fold;
use smallvec::{SmallVec, smallvec};

use crate::VectorOp;
use crate::driver::Legalizer;
use crate::forms::Target;
use crate::value::{Val, Vals};

/// How many additions and phis may lie between a term and its reductions.
const MAX_SUM_INSTS: usize = 32;
/// The width of the narrowest register.
const MIN_BITS: u32 = 128;

#[derive(Clone, Copy)]
pub enum Idiom {
    /// The processor's operation, on the two operands.
    Direct(VectorOp),
    /// The same, where that gives fewer lanes, and the others are zero.
    Summed(VectorOp),
    Saturation {
        is_signed: bool,
    },
    AbsoluteDifference,
    /// Of a narrow vector and a wide one.
    SaturatedDifference,
    /// A product of which only the low bits are kept.
    NarrowProduct,
}

impl Target<'_> {
    /// The idiom that ends with an instruction, and its operands.
    #[inline]
    pub fn idiom(&self, function: Function<'_>, inst: Inst) -> Option<(Idiom, [Value; 2])> {
        if function[inst].ty.is_vector() { self.vector_idiom(function, inst) } else { None }
    }

    fn vector_idiom(&self, function: Function<'_>, inst: Inst) -> Option<(Idiom, [Value; 2])> {
        let (ty, first) = (function[inst].ty, *function.operands(inst).first()?);
        let is_abs = function.intrinsic(inst) == Some(Intrinsic::Abs);
        let is_root = is_abs || matches!(function[inst].opcode, Opcode::Trunc | Opcode::ZExt | Opcode::Mul);
        if !is_root || !self.is_in_registers(ty) {
            return None;
        }
        let is_summed = |op: VectorOp, bits: u32, group: u32| {
            self.lane_count(ty).is_multiple_of(group) && self.has_op(op, bits) && is_only_summed(function, inst)
        };
        match function[inst].opcode {
            Opcode::Trunc => self.truncation_idiom(function, first, ty),
            Opcode::ZExt if self.bits(function.type_of(first)) == 8 && is_summed(VectorOp::SumOfDifferences, 8, 16) => {
                Some((Idiom::Summed(VectorOp::SumOfDifferences), [first, self.cx.zero(function.type_of(first)).into()]))
            }
            Opcode::Mul if self.bits(ty) == 32 => {
                let factors = self.narrow_operands(function, inst, Opcode::SExt, 16)?;
                is_summed(VectorOp::SumOfProducts, 16, 4).then_some((Idiom::Summed(VectorOp::SumOfProducts), factors))
            }
            Opcode::Call => {
                let difference = function.as_op(first, Opcode::Sub)?;
                let bits = [8, 16].into_iter().filter(|&bits| bits < self.bits(ty));
                let operands =
                    bits.filter_map(|bits| self.narrow_operands(function, difference, Opcode::ZExt, bits)).next()?;
                if self.bits(function.type_of(operands[0])) == 8 && is_summed(VectorOp::SumOfDifferences, 8, 4) {
                    return Some((Idiom::Summed(VectorOp::SumOfDifferences), operands));
                }
                function.has_one_use(difference).then_some((Idiom::AbsoluteDifference, operands))
            }
            _ => None,
        }
    }

    fn truncation_idiom(&self, function: Function<'_>, wide: Value, to: Type) -> Option<(Idiom, [Value; 2])> {
        let (inst, bits) = (wide.as_inst().filter(|&inst| function.has_one_use(inst))?, self.bits(to));
        let wide_bits = self.bits(function[inst].ty);
        match (function[inst].opcode, function.operands(inst)) {
            (Opcode::Mul, &[a, b]) if wide_bits == 64 => Some((Idiom::NarrowProduct, [a, b])),
            (Opcode::LShr | Opcode::AShr, &[shifted, amount]) => {
                let amount = self.cx.as_splat_int(amount.as_const()?)?.to_u64()?;
                if amount == 1 && self.has_op(VectorOp::RoundedAverage, bits) {
                    return Some((Idiom::Direct(VectorOp::RoundedAverage), self.averaged(function, shifted, bits)?));
                }
                let product =
                    function.as_op(shifted, Opcode::Mul).filter(|_| amount == bits.into() && wide_bits >= 2 * bits)?;
                [(Opcode::SExt, true), (Opcode::ZExt, false)].into_iter().find_map(|(extension, is_signed)| {
                    let (op, factors) = (
                        VectorOp::HighProduct { is_signed },
                        self.narrow_operands(function, product, extension, bits)?,
                    );
                    self.has_op(op, bits).then_some((Idiom::Direct(op), factors))
                })
            }
            (Opcode::Call, &[a, b, _]) if function.intrinsic(inst) == Some(Intrinsic::UsubSat) && bits <= 16 => {
                Some((Idiom::SaturatedDifference, [self.narrow_source(function, a, Opcode::ZExt, bits)?, b]))
            }
            (Opcode::Call, _) if wide_bits == 16 || wide_bits == 32 => {
                let (value, least, most) = self.clamped(function, inst)?;
                let is_signed =
                    least == Int::signed_min(bits).sext(wide_bits) && most == Int::signed_max(bits).zext(wide_bits);
                let is_full = is_signed || least.is_zero() && most == Int::low_mask(wide_bits, bits);
                let has_packs = self.has_op(VectorOp::Pack { is_signed }, 2 * bits)
                    && self.has_op(VectorOp::Pack { is_signed: true }, wide_bits);
                (is_full && has_packs).then_some((Idiom::Saturation { is_signed }, [value; 2]))
            }
            _ => None,
        }
    }

    /// The vector with lanes of so many bits that a value is the extension of.
    fn narrow_source(&self, function: Function<'_>, value: Value, extension: Opcode, bits: u32) -> Option<Value> {
        let (wide, narrow) = (function.type_of(value), self.with_bits(function.type_of(value), bits));
        if let Some(constant) = value.as_const() {
            let cut = fold::cast(self.cx, Opcode::Trunc, constant, narrow)?;
            return (fold::cast(self.cx, extension, cut, wide)? == constant).then_some(cut.into());
        }
        Some(function.operand(function.as_op(value, extension)?, 0))
            .filter(|&source| function.type_of(source) == narrow)
    }

    fn narrow_operands(&self, function: Function<'_>, inst: Inst, extension: Opcode, bits: u32) -> Option<[Value; 2]> {
        let narrow = |index: usize| self.narrow_source(function, function.operand(inst, index), extension, bits);
        Some([narrow(0)?, narrow(1)?])
    }

    /// The two narrow terms of `zext a + zext b + 1`, in any order.
    fn averaged(&self, function: Function<'_>, sum: Value, bits: u32) -> Option<[Value; 2]> {
        let outer = function.operands(function.as_op(sum, Opcode::Add)?);
        let side = outer.iter().position(|&term| function.as_op(term, Opcode::Add).is_some())?;
        let mut terms: SmallVec<[Value; 3]> = function.operands(outer[side].as_inst()?).into();
        terms.push(outer[1 - side]);
        let one = self.cx.int_of(function.type_of(sum), 1);
        terms.remove(terms.iter().position(|&term| term == one)?);
        let narrow = |term: Value| self.narrow_source(function, term, Opcode::ZExt, bits);
        Some([narrow(terms[0])?, narrow(terms[1])?])
    }

    /// The value that a minimum and a maximum keep between two signed bounds, and those.
    fn clamped(&self, function: Function<'_>, outer: Inst) -> Option<(Value, Int, Int)> {
        use Intrinsic::{Smax, Smin, Umin};
        let split = |inst: Inst| {
            let &[value, bound, _] = function.operands(inst) else { return None };
            Some((function.intrinsic(inst)?, value, self.cx.as_splat_int(bound.as_const()?)?))
        };
        let (last, inner, last_bound) = split(outer)?;
        let (first, value, first_bound) = split(inner.as_inst()?)?;
        match (first, last) {
            (Smax, Smin) => Some((value, first_bound, last_bound)),
            (Smax, Umin) if first_bound.is_zero() => Some((value, first_bound, last_bound)),
            (Smin, Smax) => Some((value, last_bound, first_bound)),
            _ => None,
        }
    }

    /// Whether the processor has the operation on lanes of so many bits.
    pub fn has_op(&self, op: VectorOp, bits: u32) -> bool {
        bits <= 32 && self.legality.vector_intrinsic(op, self.vector(Type::int(bits), MIN_BITS / bits)).is_some()
    }
}

/// Whether a vector only flows, through additions and phis, into sums of all lanes.
fn is_only_summed(function: Function<'_>, term: Inst) -> bool {
    let (mut seen, mut next): (SmallVec<[Inst; 8]>, usize) = (smallvec![term], 0);
    while let Some(&inst) = seen.get(next) {
        next += 1;
        for (count, user) in function.users(inst).enumerate() {
            if count.max(seen.len()) > MAX_SUM_INSTS {
                return false;
            }
            if function.intrinsic(user) == Some(Intrinsic::VectorReduceAdd) || seen.contains(&user) {
                continue;
            }
            if !matches!(function[user].opcode, Opcode::Add | Opcode::Phi) {
                return false;
            }
            seen.push(user);
        }
    }
    true
}

impl Legalizer<'_, '_> {
    pub fn build_idiom(&self, idiom: Idiom, ty: Type, a: Val, b: Val) -> Val {
        let count = self.lane_count(ty);
        match idiom {
            Idiom::Direct(op) => self.by_processor(op, a, b),
            Idiom::Summed(op) => {
                // The last group of terms is filled up with zeros.
                let whole = count.next_multiple_of(if op == VectorOp::SumOfDifferences { 8 } else { 2 });
                let [a, b] = [a, b].map(|terms| self.concatenate(&[terms, self.zero(terms.ty)], whole));
                let sums = self.by_processor(op, a, b);
                let lanes = self.total_bits(sums.ty) / self.bits(ty);
                let sums = self.bitcast(sums, self.with_lanes(ty, lanes));
                let padded: Vec<u32> = (0..count).map(|lane| if lane < lanes { lane } else { count + lane }).collect();
                self.shuffle(&[self.subvector(sums, 0, count), self.zero(ty)], &padded)
            }
            Idiom::Saturation { is_signed } if self.bits(a.ty) > 2 * self.bits(ty) => {
                self.pack_saturating(is_signed, self.pack_saturating(true, a))
            }
            Idiom::Saturation { is_signed } => self.pack_saturating(is_signed, a),
            Idiom::AbsoluteDifference => {
                self.zext(self.or(self.binary(Intrinsic::UsubSat, a, b), self.binary(Intrinsic::UsubSat, b, a)), ty)
            }
            Idiom::SaturatedDifference => {
                let most = self.int(b.ty, (1 << self.bits(ty)) - 1);
                self.binary(Intrinsic::UsubSat, a, self.trunc(self.binary(Intrinsic::Umin, b, most), ty))
            }
            Idiom::NarrowProduct => {
                let narrow = self.trunc(a, ty);
                self.mul(narrow, if a == b { narrow } else { self.trunc(b, ty) })
            }
        }
    }

    /// An operation that the processor [has](Target::has_op), on vectors of any length. The result is just as long, in
    /// bits, and has the operands' type.
    pub fn by_processor(&self, op: VectorOp, a: Val, b: Val) -> Val {
        let (count, fewest) = (self.lane_count(a.ty), MIN_BITS / self.bits(a.ty));
        let mut lanes = self.register_lanes(self.bits(a.ty), count).max(fewest);
        if self.legality.vector_intrinsic(op, self.with_lanes(a.ty, lanes)).is_none() {
            lanes = fewest;
        }
        let piece = |start: u32| {
            let [a, b] = [a, b].map(|operand| self.subvector(operand, start, lanes));
            self.bitcast(self.call_processor(op, a, b), a.ty)
        };
        self.concatenate(&(0..count).step_by(lanes as usize).map(piece).collect::<Vals>(), count)
    }

    fn pack_saturating(&self, is_signed: bool, value: Val) -> Val {
        let (count, lanes) = (self.lane_count(value.ty), MIN_BITS / self.bits(value.ty));
        let piece = |start: u32| {
            let low = self.subvector(value, start, lanes);
            let high = if start + lanes < count { self.subvector(value, start + lanes, lanes) } else { low };
            self.call_processor(VectorOp::Pack { is_signed }, low, high)
        };
        self.concatenate(&(0..count).step_by(2 * lanes as usize).map(piece).collect::<Vals>(), count)
    }

    fn call_processor(&self, op: VectorOp, a: Val, b: Val) -> Val {
        let bits = match op {
            VectorOp::HighProduct { .. } | VectorOp::RoundedAverage => self.bits(a.ty),
            VectorOp::Pack { .. } => self.bits(a.ty) / 2,
            VectorOp::SumOfProducts => 2 * self.bits(a.ty),
            VectorOp::SumOfDifferences => 64,
        };
        let ty = self.vector(Type::int(bits), self.total_bits(a.ty) / bits);
        let name = self.legality.vector_intrinsic(op, a.ty).expect("the processor has it");
        let signature = self.cx.function_type(ty, &[a.ty; 2], false);
        let declaration = IntrinsicInfo::lookup(name.as_bytes()).and_then(|info| info.declaration(self.cx, signature));
        let operands = [self.whole(a), self.whole(b)];
        let mut editor = self.editor();
        let callee = editor.add_global(declaration.unwrap_or_else(|| panic!("{name} has no such signature")));
        Val::new(ty, editor.call(callee, &operands))
    }
}
