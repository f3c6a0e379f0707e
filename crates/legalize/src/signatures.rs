//! Parameters and results of illegal types, cut up as `llc` passes them.
//!
//! | type | is passed as |
//! |---|---|
//! | an integer of up to 64 bits | the next legal one |
//! | a wider one, but an `i128` that stands alone | `i64`s, the lowest first; as a lane, a power of two of them |
//! | a vector of legal elements | registers, if its lanes are a power of two or padding makes it one whole register |
//! | a vector of odd integers, a power of two of them | one whole register of wider lanes, if there is such |
//! | any other vector | its lanes |
//! | an aggregate | its fields |
//!
//! A result for which there are too few registers is stored through a hidden first parameter.

use sloyd_ir::{Attr, AttrKind, AttrList, AttrSet, FunctionType, Type};
use smallvec::SmallVec;

use crate::driver::Legalizer;
use crate::forms::{Form, I128, Target};
use crate::value::{HighBits, Val, Vals};

/// More parts than any result has in registers.
const MAX_RESULT_PARTS: usize = 16;

pub type Types = SmallVec<[Type; 8]>;

/// One step in cutting up a value.
enum Passing {
    Whole,
    /// As this type, whose lanes are as wide or wider.
    Extended(Type),
    /// As so many `i64`s.
    Limbs(u32),
    /// As its registers or fields.
    Parts,
    Lanes,
}

/// What a value is a part of.
#[derive(Clone, Copy, PartialEq)]
pub enum Within {
    Nothing,
    Aggregate,
    Vector,
}

impl Target<'_> {
    pub fn is_legal_signature(&self, signature: &FunctionType) -> bool {
        signature.params.iter().all(|&param| self.is_legal(param)) && self.is_legal_result(signature.result)
    }

    #[inline]
    pub fn is_legal_result(&self, ty: Type) -> bool {
        self.is_legal(ty) && (!ty.is_aggregate() || self.result_parts(ty).is_some())
    }

    fn passing(&self, ty: Type, within: Within) -> Passing {
        let form = self.form(ty);
        if !ty.is_vector() {
            return match form {
                _ if ty.is_aggregate() => Passing::Parts,
                _ if ty == I128 && within == Within::Nothing => Passing::Whole,
                _ if ty.is_int() && self.bits(ty) > 64 => Passing::Limbs(match within {
                    Within::Vector => self.bits(ty).next_power_of_two() / 64,
                    _ => self.bits(ty).div_ceil(64),
                }),
                Form::Promoted(holder) => Passing::Extended(holder),
                _ => Passing::Whole,
            };
        }
        let (lanes, bits) = (self.lane_count(ty), self.bits(ty));
        let fills_register =
            |bits: u32| [128, self.vector_bits].contains(&bits.saturating_mul(lanes.next_power_of_two()));
        let is_short_halves = self.float_format(ty).is_some() && bits == 16 && lanes < 8;
        let is_in_registers = lanes.is_power_of_two() || fills_register(bits) || is_short_halves;
        match form {
            Form::Legal => Passing::Whole,
            Form::Registers(_) if is_in_registers => Passing::Parts,
            Form::Promoted(lane) if self.bits(lane) == bits && is_in_registers => {
                Passing::Extended(self.cx.with_scalar(ty, lane))
            }
            Form::Promoted(_) | Form::Mask if lanes.is_power_of_two() => {
                match [8, 16, 32, 64].into_iter().find(|&wider| wider > bits && fills_register(wider)) {
                    Some(wider) => Passing::Extended(self.with_bits(ty, wider)),
                    None => Passing::Lanes,
                }
            }
            _ => Passing::Lanes,
        }
    }

    /// Appends the types that a value is passed as, and stops once there are more than `limit`.
    fn push_passed_types(&self, ty: Type, within: Within, limit: usize, types: &mut Types) {
        match self.passing(ty, within) {
            Passing::Whole => types.push(ty),
            Passing::Extended(wider) if wider.is_vector() => {
                let lanes = self.register_lanes(self.bits(wider), self.lane_count(wider));
                let count = self.lane_count(wider).div_ceil(lanes) as usize;
                types.extend(std::iter::repeat_n(self.with_lanes(wider, lanes), count));
            }
            Passing::Extended(wider) => types.push(wider),
            Passing::Limbs(count) => types.extend((0..count).map(|_| Type::I64)),
            Passing::Parts => {
                for index in 0..self.part_count(ty) {
                    if types.len() > limit {
                        return;
                    }
                    self.push_passed_types(self.part_type(ty, index), Within::Aggregate, limit, types);
                }
            }
            Passing::Lanes => {
                for _ in 0..self.lane_count(ty) {
                    self.push_passed_types(self.cx.scalar_type(ty), Within::Vector, limit, types);
                }
            }
        }
    }

    /// The types that a result comes back as, unless it goes through memory.
    fn result_parts(&self, ty: Type) -> Option<Types> {
        let mut types = Types::new();
        self.push_passed_types(ty, Within::Nothing, MAX_RESULT_PARTS, &mut types);
        (types.len() <= MAX_RESULT_PARTS && self.legality.returns_in_registers(&types)).then_some(types)
    }

    /// The type that a function returns in place of `ty`, unless the result goes through memory.
    pub fn returned_type(&self, ty: Type) -> Option<Type> {
        if self.is_legal_result(ty) {
            return Some(ty);
        }
        Some(match *self.result_parts(ty)? {
            [only] => only,
            ref parts => self.cx.struct_type(parts, false),
        })
    }

    /// The legal parameters for these, and the attributes that go with them.
    pub fn passed_signature(&self, params: &[Type], result: Type, attrs: &AttrList) -> (Types, AttrList) {
        let cx = self.cx;
        let extension = |set: AttrSet, part: Type| {
            let is_kept = |attr: &Attr| part.is_int() && matches!(attr.kind(), Some(AttrKind::ZExt | AttrKind::SExt));
            cx.retain_attrs(set, is_kept)
        };
        let (mut types, mut passed) = (Types::new(), AttrList::default());
        passed.function = cx.without_attr(attrs.function, AttrKind::AllocSize);
        match self.returned_type(result) {
            Some(ty) if ty == result => passed.result = attrs.result,
            Some(ty) => passed.result = extension(attrs.result, ty),
            None => {
                types.push(Type::PTR);
                passed.set_param(0, cx.attr_set([Attr::Type(AttrKind::StructRet, result)]));
                passed.function = cx.without_attr(passed.function, AttrKind::Memory);
            }
        }
        for (index, &ty) in params.iter().enumerate() {
            let set = cx.without_attr(attrs.param(index), AttrKind::Returned);
            if self.is_legal(ty) {
                types.push(ty);
                passed.set_param(types.len() - 1, set);
            } else {
                self.push_passed_types(ty, Within::Nothing, usize::MAX, &mut types);
                passed.set_param(types.len() - 1, extension(set, types[types.len() - 1]));
            }
        }
        (types, passed)
    }

    pub fn extension_in(&self, set: AttrSet) -> HighBits {
        if self.cx.has_attr(set, AttrKind::SExt) {
            HighBits::Sign
        } else if self.cx.has_attr(set, AttrKind::ZExt) {
            HighBits::Zero
        } else {
            HighBits::Any
        }
    }
}

impl Legalizer<'_, '_> {
    pub fn push_passed(&self, value: Val, within: Within, high: HighBits, passed: &mut Vals) {
        match self.passing(value.ty, within) {
            Passing::Whole => passed.push(value),
            Passing::Extended(wider) if wider.is_vector() => passed.extend(self.registers(match self.form(value.ty) {
                Form::Mask => self.mask_lanes(value, self.bits(wider)),
                _ => self.zext(self.promoted(value, high), wider),
            })),
            Passing::Extended(_) => passed.push(self.promoted(value, high)),
            Passing::Limbs(count) => passed.extend(self.limbs(self.extend(value, high, Type::int(64 * count)))),
            Passing::Parts => {
                for part in self.parts(value) {
                    self.push_passed(part, Within::Aggregate, high, passed);
                }
            }
            Passing::Lanes => {
                for lane in self.lanes(value) {
                    self.push_passed(lane, Within::Vector, high, passed);
                }
            }
        }
    }

    /// The inverse of [`Self::push_passed`].
    pub fn receive(&self, ty: Type, within: Within, passed: &mut dyn Iterator<Item = Val>) -> Val {
        let mut take = |count: u32| -> Vals { (&mut *passed).take(count as usize).collect() };
        match self.passing(ty, within) {
            Passing::Whole => take(1)[0],
            Passing::Extended(wider) => {
                let holder =
                    if self.is_legal(wider) { take(1)[0] } else { self.join(wider, &take(self.part_count(wider))) };
                if self.bits(wider) == self.bits(ty) {
                    self.hold(ty, holder, HighBits::Any)
                } else {
                    self.trunc(holder, ty)
                }
            }
            Passing::Limbs(count) => self.trunc(self.join_limbs(&take(count)), ty),
            Passing::Parts => {
                self.join_with(ty, |index| self.receive(self.part_type(ty, index), Within::Aggregate, passed))
            }
            Passing::Lanes => {
                let lane = |_| self.receive(self.cx.scalar_type(ty), Within::Vector, passed);
                self.pack(&(0..self.lane_count(ty)).map(lane).collect::<Vals>())
            }
        }
    }
}
