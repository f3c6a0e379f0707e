//! `bitcast` between any two types of one size. Vectors are bit-packed, with their first lane lowest.

use sloyd_ir::{Detail, Flags, Opcode, Type};
use sloyd_semantics::fold;

use crate::driver::Legalizer;
use crate::forms::Form;
use crate::value::{HighBits, Val, Vals};

impl Legalizer<'_, '_> {
    pub fn bitcast(&self, value: Val, to: Type) -> Val {
        let from = value.ty;
        if from == to {
            return value;
        }
        if self.cx.scalar_type(from).is_ptr() {
            // Only a pointer and a vector of one differ.
            return if to.is_vector() { self.pack(&[value]) } else { self.extract(value, 0) };
        }
        if let Some(folded) = value.as_const().and_then(|constant| fold::cast(self.cx, Opcode::BitCast, constant, to))
            && self.is_legal_operand(folded.into())
        {
            return self.operand(folded.into());
        }
        if self.is_legal_bitcast(from, to) {
            return match self.source_of(value, Opcode::BitCast) {
                Some(source) if source.ty == to => source,
                Some(source) if source.ty.is_vector() && self.is_legal(source.ty) => {
                    self.emit(Opcode::BitCast, to, &[source], Flags::empty(), Detail::None)
                }
                _ => self.emit(Opcode::BitCast, to, &[value], Flags::empty(), Detail::None),
            };
        }
        if self.is_held_as_bits(from) {
            return self.bitcast(self.promoted(value, HighBits::Any), to);
        }
        if self.is_held_as_bits(to) {
            return self.hold(to, self.bitcast(value, self.with_bits(to, self.bits(to))), HighBits::Any);
        }
        if self.is_in_registers(from) && self.is_in_registers(to) {
            let register = self.register_type(to);
            let registers: Vals = self.registers(value).into_iter().map(|part| self.bitcast(part, register)).collect();
            return self.join_registers(to, &registers);
        }
        match (from.is_int(), to.is_int()) {
            (true, _) => self.integer_as(value, to),
            (_, true) => self.as_integer(value, to),
            _ => self.bitcast(self.bitcast(value, Type::int(self.total_bits(to))), to),
        }
    }

    pub fn total_bits(&self, ty: Type) -> u32 {
        self.bits(ty) * self.lane_count(ty)
    }

    /// Whether it is a vector of pointers or short floats, held in one of integers that are just as wide.
    pub fn is_held_as_bits(&self, ty: Type) -> bool {
        matches!(self.form(ty), Form::Promoted(lane) if self.bits(lane) == self.bits(ty))
    }

    fn as_integer(&self, value: Val, to: Type) -> Val {
        let (from, width) = (value.ty, self.bits(to));
        if !from.is_vector() {
            return self.load(to, self.spill(value));
        }
        if self.form(from) == Form::Mask {
            return self.mask_to_integer(value);
        }
        if !self.is_in_registers(from) {
            let lanes: Vals = self.lanes(value).into_iter().map(|lane| self.float_bits(lane)).collect();
            return self.concatenate_bits(&lanes);
        }
        let (registers, size) = (self.registers(value), self.total_bits(self.register_type(from)));
        if width <= 128 {
            return self.trunc(self.bitcast(registers[0], Type::int(size)), to);
        }
        let words = self.vector(Type::I64, size / 64);
        let mut limbs: Vals = registers.into_iter().flat_map(|part| self.lanes(self.bitcast(part, words))).collect();
        limbs.truncate(width.div_ceil(64) as usize);
        self.trunc(self.join_limbs(&limbs), to)
    }

    fn integer_as(&self, value: Val, to: Type) -> Val {
        let width = self.bits(value.ty);
        if !to.is_vector() {
            let slot = self.slot_for(to);
            self.store(value, slot);
            return self.load(to, slot);
        }
        if self.form(to) == Form::Mask {
            return self.mask_from_integer(value, to);
        }
        if !self.is_in_registers(to) {
            let mut lanes = Vals::new();
            self.split_bits(value, self.cx.scalar_type(to), &mut lanes);
            return self.pack(&lanes);
        }
        let register = self.register_type(to);
        let size = self.total_bits(register);
        if width <= 128 {
            return self
                .join_registers(to, &[self.bitcast(self.extend(value, HighBits::Any, Type::int(size)), register)]);
        }
        let mut limbs = self.limbs(self.extend(value, HighBits::Any, Type::int(width.next_multiple_of(64))));
        limbs.resize(width.next_multiple_of(size) as usize / 64, self.poison(Type::I64));
        let registers: Vals =
            limbs.chunks(size as usize / 64).map(|words| self.bitcast(self.pack(words), register)).collect();
        self.join_registers(to, &registers)
    }

    /// The integer made of these, the first lowest. Joining halves keeps the work near linear.
    pub fn concatenate_bits(&self, pieces: &[Val]) -> Val {
        if let [only] = *pieces {
            return only;
        }
        let (low, high) = pieces.split_at(pieces.len().next_power_of_two() / 2);
        let (low, high) = (self.concatenate_bits(low), self.concatenate_bits(high));
        let ty = Type::int(self.bits(low.ty) + self.bits(high.ty));
        let holder = if let Form::Promoted(holder) = self.form(ty) { holder } else { ty };
        let bits = self.or(self.shl(self.zext(high, holder), self.bits(low.ty)), self.zext(low, holder));
        self.narrow(bits, HighBits::Zero, ty)
    }

    /// Appends the scalars of one type that an integer is made of.
    fn split_bits(&self, value: Val, element: Type, lanes: &mut Vals) {
        let (width, each) = (self.bits(value.ty), self.bits(element));
        if width == each {
            return lanes.push(self.bitcast(value, element));
        }
        let low = (width / each).next_power_of_two() / 2 * each;
        self.split_bits(self.bit_field(value, 0, low), element, lanes);
        self.split_bits(self.bit_field(value, low, width - low), element, lanes);
    }

    /// So many bits of an integer, from `start` on.
    pub fn bit_field(&self, value: Val, start: u32, width: u32) -> Val {
        let holder =
            if matches!(self.form(value.ty), Form::Promoted(_)) { self.promoted(value, HighBits::Any) } else { value };
        self.trunc(self.lshr(holder, start), Type::int(width))
    }
}
