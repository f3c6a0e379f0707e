//! Reading, writing and gathering single lanes, of vectors in any form.

use sloyd_ir::{Detail, Flags, Opcode, Predicate, Type};

use crate::driver::Legalizer;
use crate::forms::Form;
use crate::value::{HighBits, Val, Vals};

impl Legalizer<'_, '_> {
    /// The vector of integers that holds a promoted vector or a mask.
    pub fn lane_holder(&self, vector: Val) -> Val {
        if self.form(vector.ty) == Form::Mask {
            return self.mask_lanes(vector, self.common_mask_bits(&[vector]));
        }
        self.promoted(vector, HighBits::Any)
    }

    /// A scalar as a lane of type `lane` holds it.
    fn as_lane(&self, scalar: Val, lane: Type) -> Val {
        match scalar.ty {
            // Poison may be any byte, but a lane must be 0 or -1, since `freeze` may make it a value.
            Type::I1 if scalar.as_const().is_none() => self.sext(self.freeze(scalar), lane),
            Type::I1 => self.sext(scalar, lane),
            ty if ty.is_ptr() => self.cast(Opcode::PtrToInt, scalar, lane),
            ty if ty.is_float() => self.bitcast(scalar, lane),
            _ => self.extend(scalar, HighBits::Any, lane),
        }
    }

    fn lane_as(&self, lane: Val, element: Type) -> Val {
        match element {
            ty if ty.is_ptr() => self.cast(Opcode::IntToPtr, lane, ty),
            ty if ty.is_float() => self.bitcast(lane, ty),
            ty => self.trunc(lane, ty),
        }
    }

    pub fn extract(&self, vector: Val, lane: u32) -> Val {
        let element = self.cx.scalar_type(vector.ty);
        if let Some(constant) = vector.as_const() {
            return Val::new(element, self.cx.element(constant, lane.into()).expect("a lane within the vector"));
        }
        match self.form(vector.ty) {
            Form::Legal => self.inserted_scalar(vector, lane).unwrap_or_else(|| {
                let operands = [vector, self.int(Type::I64, lane.into())];
                self.emit(Opcode::ExtractElement, element, &operands, Flags::empty(), Detail::None)
            }),
            Form::Registers(lanes) => self.extract(self.part(vector, lane / lanes), lane % lanes),
            Form::Scalars => self.part(vector, lane),
            _ => self.lane_as(self.extract(self.lane_holder(vector), lane), element),
        }
    }

    /// The scalar that was put in a lane of a legal vector, so that unrolled operations in a row stay scalar.
    fn inserted_scalar(&self, vector: Val, lane: u32) -> Option<Val> {
        let editor = self.editor();
        let (function, mut value) = (editor.function(), vector.as_whole()?);
        for _ in 0..self.lane_count(vector.ty) {
            let insertion = function.as_op(value, Opcode::InsertElement)?;
            let &[older, scalar, index] = function.operands(insertion) else { return None };
            if function.as_u64(index)? == u64::from(lane) {
                return self.is_legal_operand(scalar).then(|| Val::new(function.type_of(scalar), scalar));
            }
            value = older;
        }
        None
    }

    pub fn lanes(&self, vector: Val) -> Vals {
        (0..self.lane_count(vector.ty)).map(|lane| self.extract(vector, lane)).collect()
    }

    pub fn insert(&self, vector: Val, scalar: Val, lane: u32) -> Val {
        let ty = vector.ty;
        let (index, part) = match self.form(ty) {
            Form::Legal => {
                let operands = [vector, scalar, self.int(Type::I64, lane.into())];
                return self.emit(Opcode::InsertElement, ty, &operands, Flags::empty(), Detail::None);
            }
            Form::Registers(lanes) => {
                (lane / lanes, self.insert(self.part(vector, lane / lanes), scalar, lane % lanes))
            }
            Form::Scalars => (lane, scalar),
            _ => {
                let holder = self.lane_holder(vector);
                let scalar = self.as_lane(scalar, self.cx.scalar_type(holder.ty));
                return self.hold(ty, self.insert(holder, scalar, lane), HighBits::Any);
            }
        };
        self.with_part(vector, index, part)
    }

    /// The vector of these scalars.
    pub fn pack(&self, scalars: &[Val]) -> Val {
        let ty = self.vector(scalars[0].ty, scalars.len() as u32);
        let lane = match self.form(ty) {
            Form::Legal => return self.pack_register(ty, scalars),
            Form::Registers(lanes) => {
                let register = |scalars: &[Val]| self.pack_register(self.with_lanes(ty, lanes), scalars);
                return self.join(ty, &scalars.chunks(lanes as usize).map(register).collect::<Vals>());
            }
            Form::Promoted(lane) => lane,
            Form::Mask => Type::int(self.preferred_mask_bits(ty)),
            _ => return self.join(ty, scalars),
        };
        let lanes: Vals = scalars.iter().map(|&scalar| self.as_lane(scalar, lane)).collect();
        self.hold(ty, self.pack(&lanes), HighBits::Any)
    }

    /// Inserts those of the scalars that are not constants into a vector of those that are.
    fn pack_register(&self, ty: Type, scalars: &[Val]) -> Val {
        let padding = self.cx.poison(self.cx.scalar_type(ty));
        let constant = |lane: usize| scalars.get(lane).and_then(|scalar| scalar.as_const()).unwrap_or(padding);
        let mut register = self.constant_vector((0..self.lane_count(ty) as usize).map(constant).collect());
        for (lane, &scalar) in (0..).zip(scalars) {
            if scalar.as_const().is_none() {
                register = self.insert(register, scalar, lane);
            }
        }
        register
    }

    pub fn splat(&self, scalar: Val, lanes: u32) -> Val {
        let ty = self.vector(scalar.ty, lanes);
        match scalar.as_const() {
            Some(constant) if !scalar.ty.is_ptr() => Val::new(ty, self.cx.splat(ty, constant)),
            _ => self.shuffle(&[self.insert(self.poison(ty), scalar, 0)], &vec![0; lanes as usize]),
        }
    }

    /// `extractelement`. A variable index goes through memory, kept within the slot.
    pub fn extract_at(&self, vector: Val, index: Val) -> Val {
        let (element, count) = (self.cx.scalar_type(vector.ty), self.lane_count(vector.ty));
        if let Some(lane) = self.constant_lane(vector, index) {
            return if lane < count { self.extract(vector, lane) } else { self.poison(element) };
        }
        let index = self.resize(false, index, Type::I64);
        match self.form(vector.ty) {
            Form::Promoted(_) | Form::Mask => self.lane_as(self.extract_at(self.lane_holder(vector), index), element),
            Form::Scalars => (1..count).fold(self.extract(vector, 0), |chosen, lane| {
                self.select(self.compare(Predicate::Eq, index, lane), self.extract(vector, lane), chosen)
            }),
            _ => self
                .load(element, self.indexed(self.spill(vector), self.within(index, count), self.alloc_bytes(element))),
        }
    }

    /// `insertelement`. A variable index is compared with each lane's, or for several registers goes through memory.
    pub fn insert_at(&self, vector: Val, scalar: Val, index: Val) -> Val {
        let (ty, count) = (vector.ty, self.lane_count(vector.ty));
        if let Some(lane) = self.constant_lane(vector, index) {
            return if lane < count { self.insert(vector, scalar, lane) } else { vector };
        }
        let index = self.resize(false, index, Type::I64);
        match self.form(ty) {
            Form::Promoted(_) | Form::Mask => {
                let holder = self.lane_holder(vector);
                let scalar = self.as_lane(scalar, self.cx.scalar_type(holder.ty));
                self.hold(ty, self.insert_at(holder, scalar, index), HighBits::Any)
            }
            Form::Scalars => self.join_with(ty, |lane| {
                self.select(self.compare(Predicate::Eq, index, lane), scalar, self.extract(vector, lane))
            }),
            Form::Legal => {
                let indices = self.splat(self.trunc(index, Type::int(self.bits(ty))), count);
                let is_chosen = self.compare(Predicate::Eq, indices, self.int_vector(indices.ty, i64::from));
                self.select(is_chosen, self.splat(scalar, count), vector)
            }
            _ => {
                let slot = self.spill(vector);
                self.store(scalar, self.indexed(slot, self.within(index, count), self.alloc_bytes(scalar.ty)));
                self.load(ty, slot)
            }
        }
    }

    /// The lane that a constant index names, or the number of lanes if it is beyond them.
    fn constant_lane(&self, vector: Val, index: Val) -> Option<u32> {
        if self.is_undefined(index) { Some(0) } else { Some(self.as_int(index)?.clamp_to(self.lane_count(vector.ty))) }
    }

    fn within(&self, index: Val, count: u32) -> Val {
        if count.is_power_of_two() { self.and(index, count - 1) } else { self.umin(index, count - 1) }
    }
}
