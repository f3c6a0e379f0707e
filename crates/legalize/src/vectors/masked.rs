//! Masked loads and stores, gathers and scatters. Where the processor has none, each lane's access stands behind a branch.

use sloyd_ir::{Attr, Flags, Intrinsic, Predicate, Type};
use smallvec::smallvec;

use crate::driver::Legalizer;
use crate::memory::Place;
use crate::value::{HighBits, Val, Vals};

impl Legalizer<'_, '_> {
    /// `operands` are the address, the mask, and the value of the inactive lanes.
    pub fn masked_read(&self, intrinsic: Intrinsic, operands: &[Val]) -> Result<Val, String> {
        let (mask, inactive, ty) = (operands[1], operands[2], operands[2].ty);
        let place = Place::new(operands[0], self.stated_align(0), Flags::empty());
        self.check_lanes(intrinsic, ty)?;
        if intrinsic == Intrinsic::MaskedLoad {
            if self.is_set(mask) {
                return Ok(self.load(ty, place));
            }
            if let Some(result) = self.native_masked(intrinsic, inactive, place, mask) {
                return Ok(result);
            }
        }
        // Only the register that a lane is in goes through the phis after its branch.
        let (element, count) = (self.cx.scalar_type(ty), self.lane_count(ty));
        let each = self.register_lanes(self.bits(ty).next_power_of_two().clamp(8, 128), count);
        let (bits, mut cursor, mut pieces) = (self.activity(mask), self.zero(Type::I64), Vals::new());
        for start in (0..count).step_by(each as usize) {
            let mut piece = self.subvector(inactive, start, each);
            for lane in start..count.min(start + each) {
                let is_active = self.is_active(bits, lane);
                piece = self.when(is_active, &[piece], || {
                    let scalar = self.load(element, self.lane_access(intrinsic, place, ty, lane, cursor));
                    smallvec![self.insert(piece, scalar, lane - start)]
                })[0];
                cursor = self.add(cursor, self.zext(is_active, Type::I64));
            }
            pieces.push(piece);
        }
        Ok(self.concatenate(&pieces, count))
    }

    /// `operands` are the value, the address and the mask.
    pub fn masked_write(&self, intrinsic: Intrinsic, operands: &[Val]) -> Result<(), String> {
        let (value, mask, ty) = (operands[0], operands[2], operands[0].ty);
        let place = Place::new(operands[1], self.stated_align(1), Flags::empty());
        self.check_lanes(intrinsic, ty)?;
        if intrinsic == Intrinsic::MaskedStore {
            if self.is_set(mask) {
                self.store(value, place);
                return Ok(());
            }
            if self.native_masked(intrinsic, value, place, mask).is_some() {
                return Ok(());
            }
        }
        let (bits, mut cursor) = (self.activity(mask), self.zero(Type::I64));
        for lane in 0..self.lane_count(ty) {
            let is_active = self.is_active(bits, lane);
            self.when(is_active, &[], || {
                self.store(self.extract(value, lane), self.lane_access(intrinsic, place, ty, lane, cursor));
                Vals::new()
            });
            cursor = self.add(cursor, self.zext(is_active, Type::I64));
        }
        Ok(())
    }

    fn check_lanes(&self, intrinsic: Intrinsic, ty: Type) -> Result<(), String> {
        if !matches!(intrinsic, Intrinsic::MaskedGather | Intrinsic::MaskedScatter) && !self.bits(ty).is_multiple_of(8)
        {
            return Err(format!("{intrinsic} of {}, whose lanes share bytes", self.type_name(ty)));
        }
        Ok(())
    }

    /// A mask as an integer that is cheap to test.
    fn activity(&self, mask: Val) -> Val {
        let count = self.lane_count(mask.ty);
        self.zext(self.bitcast(mask, Type::int(count)), Type::int(count.next_multiple_of(32)))
    }

    fn is_active(&self, bits: Val, lane: u32) -> Val {
        self.compare(Predicate::Ne, self.and(self.bit_field(bits, lane / 32 * 32, 32), 1_u32 << (lane % 32)), 0)
    }

    /// Where a lane is in memory. `cursor` counts the active lanes before it.
    fn lane_access(&self, intrinsic: Intrinsic, place: Place, ty: Type, lane: u32, cursor: Val) -> Place {
        match intrinsic {
            Intrinsic::MaskedLoad | Intrinsic::MaskedStore => self.lane_place(place, ty, lane),
            Intrinsic::MaskedGather | Intrinsic::MaskedScatter => {
                Place::new(self.extract(place.pointer, lane), place.align(), Flags::empty())
            }
            _ => self.indexed(place, cursor, u64::from(self.bits(ty) / 8)),
        }
    }

    /// A masked load or store for each register, if the processor has them. The result is what the loads give.
    fn native_masked(&self, intrinsic: Intrinsic, value: Val, place: Place, mask: Val) -> Option<Val> {
        let ty = value.ty;
        if self.is_held_as_bits(ty) {
            let result = self.native_masked(intrinsic, self.promoted(value, HighBits::Any), place, mask)?;
            return Some(self.hold(ty, result, HighBits::Any));
        }
        if !self.is_in_registers(ty) || !self.legality.has_intrinsic(intrinsic, self.register_type(ty)) {
            return None;
        }
        let (count, each) = (self.lane_count(ty), self.lane_count(self.register_type(ty)));
        let lanes = self.mask_lanes(mask, self.bits(ty));
        let mut registers = self.registers(value);
        for (start, register) in (0..).step_by(each as usize).zip(&mut registers) {
            // Padding is inactive.
            let order: Vec<u32> = (start..start + each).map(|lane| lane.min(count)).collect();
            let active = self.condition(self.shuffle(&[lanes, self.zero(lanes.ty)], &order));
            let place = self.lane_place(place, ty, start);
            let (call, pointer) = if intrinsic == Intrinsic::MaskedLoad {
                *register = self.emit_intrinsic(intrinsic, register.ty, &[self.address(place), active, *register]);
                (*register, 0)
            } else {
                (self.emit_intrinsic(intrinsic, Type::VOID, &[*register, self.address(place), active]), 1)
            };
            let (call, align) = (self.whole(call).as_inst()?, self.cx.attr_set([Attr::align(place.align())]));
            self.editor().update_call(call, |info| info.attrs.set_param(pointer, align));
        }
        Some(self.join_registers(ty, &registers))
    }
}
