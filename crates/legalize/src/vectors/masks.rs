//! Vectors of `i1`, held in lanes of 0 or -1. A mask keeps the width of the comparison that made it until a user needs
//! another. Where there is a choice, as for a phi, a short walk finds the width that its sources or its users have.

use sloyd_ir::{Detail, Flags, Function, Inst, Intrinsic, Opcode, Predicate, Type};
use smallvec::{SmallVec, smallvec};

use crate::driver::Legalizer;
use crate::forms::Form;
use crate::value::{HighBits, Val, Vals};

/// How many instructions each walk may look at.
const WALK_BUDGET: usize = 16;

/// Whether it makes a mask from masks, which may have any width.
fn passes_masks_on(opcode: Opcode) -> bool {
    use Opcode::*;
    matches!(opcode, Phi | And | Or | Xor | Select | Freeze | ShuffleVector | InsertElement)
}

impl Legalizer<'_, '_> {
    /// The width of lanes in which an instruction should make its mask, if anything around it cares.
    pub fn choose_mask_bits(&self, inst: Inst) -> Option<u32> {
        let editor = self.editor();
        let function = editor.function();
        let from_sources =
            if function[inst].opcode == Opcode::Phi { self.bits_of_sources(function, inst) } else { None };
        from_sources.or_else(|| self.bits_of_users(function, inst)).map(|bits| bits.next_power_of_two().clamp(8, 64))
    }

    fn bits_of_sources(&self, function: Function<'_>, phi: Inst) -> Option<u32> {
        let (mut seen, mut next): (SmallVec<[Inst; 8]>, usize) = (smallvec![phi], 0);
        while let Some(&inst) = seen.get(next) {
            next += 1;
            let opcode = function[inst].opcode;
            if opcode.is_compare() {
                return Some(self.bits(function.type_of(function.operand(inst, 0)))).filter(|&bits| bits > 1);
            }
            for source in function.operands(inst).iter().take(WALK_BUDGET).filter_map(|operand| operand.as_inst()) {
                let is_mask = self.form(function[source].ty) == Form::Mask;
                if passes_masks_on(opcode) && is_mask && seen.len() < WALK_BUDGET && !seen.contains(&source) {
                    seen.push(source);
                }
            }
        }
        None
    }

    fn bits_of_users(&self, function: Function<'_>, mask: Inst) -> Option<u32> {
        let (mut seen, mut next): (SmallVec<[Inst; 8]>, usize) = (smallvec![mask], 0);
        while let Some(&inst) = seen.get(next) {
            next += 1;
            for user in function.users(inst).take(WALK_BUDGET) {
                let is_store = function.intrinsic(user) == Some(Intrinsic::MaskedStore);
                let ty = if is_store { function.type_of(function.operand(user, 0)) } else { function[user].ty };
                if !ty.is_vector() || function[user].opcode == Opcode::BitCast {
                    continue;
                }
                if self.bits(ty) > 1 {
                    return Some(self.bits(ty));
                }
                if passes_masks_on(function[user].opcode) && seen.len() < WALK_BUDGET && !seen.contains(&user) {
                    seen.push(user);
                }
            }
        }
        None
    }

    /// The width for a mask that has none yet: the wanted one, or else that which fills the narrowest register.
    pub fn preferred_mask_bits(&self, ty: Type) -> u32 {
        self.wanted_mask_bits.get().unwrap_or_else(|| (128 / self.lane_count(ty).next_power_of_two()).clamp(8, 64))
    }

    /// The width in which to combine masks: the wanted one if any has it, or else the narrowest.
    pub fn common_mask_bits(&self, masks: &[Val]) -> u32 {
        let widths = masks.iter().filter_map(|&mask| self.holder(mask)).map(|lanes| self.bits(lanes.ty));
        match self.wanted_mask_bits.get() {
            Some(wanted) if widths.clone().any(|bits| bits == wanted) => wanted,
            _ => widths.min().unwrap_or_else(|| self.preferred_mask_bits(masks[0].ty)),
        }
    }

    /// The mask that these lanes of 0 or -1 stand for.
    pub fn mask(&self, lanes: Val) -> Val {
        let ty = self.with_bits(lanes.ty, 1);
        if lanes.as_const().is_some() { self.trunc(lanes, ty) } else { self.hold(ty, lanes, HighBits::Any) }
    }

    /// A mask as lanes of 0 or -1 that have so many bits.
    pub fn mask_lanes(&self, mask: Val, bits: u32) -> Val {
        let ty = self.with_bits(mask.ty, bits);
        match self.holder(mask) {
            Some(lanes) if self.bits(lanes.ty) > bits => self.apply(Opcode::Trunc.into(), Flags::NSW, ty, &[lanes]),
            Some(lanes) => self.sext(lanes, ty),
            None => self.sext(mask, ty),
        }
    }

    /// The `<N x i1>` that the selector takes for one register of such lanes.
    pub fn condition(&self, lanes: Val) -> Val {
        let ty = self.with_bits(lanes.ty, 1);
        match self.source_of(lanes, Opcode::SExt) {
            Some(comparison) if comparison.ty == ty => comparison,
            _ => self.emit(Opcode::Trunc, ty, &[lanes], Flags::NSW, Detail::None),
        }
    }

    pub fn extend_mask(&self, opcode: Opcode, mask: Val, to: Type) -> Val {
        let lanes = self.mask_lanes(mask, self.bits(to).next_power_of_two().max(8));
        if opcode == Opcode::SExt {
            return self.narrow(lanes, HighBits::Sign, to);
        }
        let ones = self.and(lanes, 1);
        self.counted_masks.borrow_mut().insert(ones, lanes);
        self.narrow(ones, HighBits::Zero, to)
    }

    /// The lanes of 0 or -1 of the mask that a value is the `zext` of.
    pub fn mask_counted_by(&self, value: Val) -> Option<Val> {
        self.counted_masks.borrow().get(&value).copied().filter(|_| value.as_const().is_none())
    }

    pub fn truncate_to_mask(&self, value: Val, to: Type) -> Val {
        let lanes = if self.is_in_registers(value.ty) { value } else { self.promoted(value, HighBits::Any) };
        self.hold(to, self.negate(self.and(lanes, 1)), HighBits::Any)
    }

    pub fn combine_masks(&self, opcode: Opcode, left: Val, right: Val) -> Val {
        let bits = self.common_mask_bits(&[left, right]);
        self.mask(self.binary(opcode, self.mask_lanes(left, bits), self.mask_lanes(right, bits)))
    }

    pub fn select_masks(&self, condition: Val, if_true: Val, if_false: Val) -> Val {
        if !condition.ty.is_vector() {
            let bits = self.common_mask_bits(&[if_true, if_false]);
            return self.mask(self.select(condition, self.mask_lanes(if_true, bits), self.mask_lanes(if_false, bits)));
        }
        match (self.as_int(if_true).map(|known| known.is_one()), self.as_int(if_false).map(|known| known.is_one())) {
            (Some(true), _) => self.or(condition, if_false),
            (_, Some(true)) => self.or(self.not(condition), if_true),
            _ => self.or(self.and(condition, if_true), self.and(self.not(condition), if_false)),
        }
    }

    /// `select` by a vector, of values that are in registers or in scalars.
    pub fn blend(&self, condition: Val, if_true: Val, if_false: Val) -> Val {
        let (ty, count) = (if_true.ty, self.lane_count(if_true.ty));
        if condition.as_const().is_some() {
            let source = |lane: u32| if self.is_set(self.extract(condition, lane)) { lane } else { count + lane };
            return self.shuffle(&[if_true, if_false], &(0..count).map(source).collect::<Vec<_>>());
        }
        if !self.is_in_registers(ty) {
            let lane =
                |at: u32| self.select(self.extract(condition, at), self.part(if_true, at), self.part(if_false, at));
            return self.join_with(ty, lane);
        }
        let conditions = self.registers(self.mask_lanes(condition, self.bits(ty)));
        let arms = self.registers(if_true).into_iter().zip(self.registers(if_false));
        let choose = |(lanes, (a, b)): (Val, (Val, Val))| {
            self.emit(Opcode::Select, a.ty, &[self.condition(lanes), a, b], Flags::empty(), Detail::None)
        };
        self.join_registers(ty, &conditions.into_iter().zip(arms).map(choose).collect::<Vals>())
    }

    /// The integer with a bit for each lane.
    pub fn mask_to_integer(&self, mask: Val) -> Val {
        let (count, mut bits) = (self.lane_count(mask.ty), self.common_mask_bits(&[mask]));
        while bits > 8 && bits * count > self.vector_bits {
            bits /= 2;
        }
        let lanes = self.mask_lanes(mask, bits);
        let each = self.lane_count(self.register_type(lanes.ty));
        let word = |register: Val| {
            let packed =
                self.emit(Opcode::BitCast, Type::int(each), &[self.condition(register)], Flags::empty(), Detail::None);
            let word = if each == 32 {
                packed
            } else {
                self.emit(Opcode::ZExt, Type::I32, &[packed], Flags::empty(), Detail::None)
            };
            self.narrow(word, HighBits::Zero, Type::int(each))
        };
        let words: Vals = self.registers(lanes).into_iter().map(word).collect();
        self.trunc(self.concatenate_bits(&words), Type::int(count))
    }

    /// Each lane gets the word or the byte that has its bit, and tests that.
    pub fn mask_from_integer(&self, value: Val, to: Type) -> Val {
        let count = self.lane_count(to);
        let mut bits = self.preferred_mask_bits(to).min(32);
        let copies = if count <= bits {
            self.splat(self.extend(value, HighBits::Any, Type::int(bits)), count)
        } else {
            bits = 8;
            let size = count.next_power_of_two();
            let bytes =
                self.bitcast(self.extend(value, HighBits::Any, Type::int(size)), self.vector(Type::I8, size / 8));
            self.shuffle(&[bytes], &(0..count).map(|lane| lane / 8).collect::<Vec<_>>())
        };
        let own = self.int_vector(copies.ty, |lane| 1 << (lane % bits));
        self.compare(Predicate::Eq, self.and(copies, own), own)
    }
}
