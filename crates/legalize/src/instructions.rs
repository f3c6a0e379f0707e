//! What each illegal instruction asks of the builder.

use sloyd_analysis::Step;
use sloyd_ir::{Detail, Flags, Inst, InstData, Int, Opcode, Predicate, Type, Value};
use smallvec::SmallVec;

use crate::driver::Legalizer;
use crate::forms::{Form, is_machine_int};
use crate::memory::Place;
use crate::value::{Val, Vals};

impl Legalizer<'_, '_> {
    pub fn rewrite(&self, inst: Inst) -> Result<(), String> {
        let InstData { opcode, ty, flags, detail, .. } = self.editor()[inst];
        self.check_type(ty)?;
        self.check_atomic(inst)?;
        let wanted = if self.form(ty) == Form::Mask { self.choose_mask_bits(inst) } else { None };
        self.wanted_mask_bits.set(wanted);
        if opcode == Opcode::Phi {
            self.rewrite_phi(inst, ty);
            return Ok(());
        }
        if opcode.is_call() {
            return self.rewrite_call(inst);
        }
        let values: SmallVec<[Value; 4]> = self.editor().operands(inst).into();
        let operands = self.operands(&values)?;
        let result = match (opcode, detail) {
            (Opcode::Load, Detail::Access(access)) if access.is_atomic() => {
                self.atomic_load(ty, operands[0], access, flags)
            }
            (Opcode::Load, Detail::Access(access)) => {
                let place = Place::new(operands[0], access.align, flags);
                let lanes = self.narrower_loads(self.editor().function(), inst);
                lanes.map_or_else(|| self.load(ty, place), |lanes| self.load_in_pieces(ty, place, lanes))
            }
            (Opcode::Store, Detail::Access(access)) => {
                if access.is_atomic() {
                    self.atomic_store(operands[0], operands[1], access, flags);
                } else {
                    self.store(operands[0], Place::new(operands[1], access.align, flags));
                }
                self.discard(inst);
                return Ok(());
            }
            (_, Detail::CmpXchg(access, failure)) => {
                let (old, has_stored) = self.compare_exchange(&operands, access, failure, flags);
                self.join(ty, &[old, has_stored])
            }
            (_, Detail::Rmw(access, operation)) => {
                let is_unused = self.editor().is_unused(inst);
                self.atomic_rmw(operation, operands[0], operands[1], access, flags, is_unused)
            }
            (Opcode::Alloca, _) => return self.set_operands(inst, &[self.resize(false, operands[0], Type::I64)]),
            (Opcode::Switch, _) => return self.rewrite_switch(inst, operands),
            (Opcode::Ret, _) => return self.rewrite_return(inst, operands[0]),
            (Opcode::VaArg | Opcode::LandingPad | Opcode::CatchPad | Opcode::CleanupPad, _) => {
                if !self.is_legal(ty) || opcode != Opcode::VaArg {
                    let cause = if self.is_legal(ty) {
                        "with these operands".into()
                    } else {
                        format!("of type {}", self.type_name(ty))
                    };
                    return Err(format!("`{opcode}` {cause}"));
                }
                return self.set_operands(inst, &operands);
            }
            (Opcode::Freeze, _) if self.idioms.contains_key(&inst) => {
                self.build_idiom(self.idioms[&inst], ty, operands[0], operands[1])
            }
            _ if opcode.is_terminator() => return self.set_operands(inst, &operands),
            _ => self.compute(opcode, flags, detail, ty, &operands, inst.into()),
        };
        self.replace(inst, result);
        Ok(())
    }

    pub fn operands(&self, values: &[Value]) -> Result<Vals, String> {
        let mut operands = Vals::new();
        for &value in values {
            self.check_operand(value)?;
            operands.push(self.operand(value));
        }
        Ok(operands)
    }

    /// Refuses a constant that has an unsupported type anywhere in it.
    pub fn check_operand(&self, value: Value) -> Result<(), String> {
        let Some(constant) = value.as_const().filter(|constant| !constant.is_inline()) else { return Ok(()) };
        self.check_type(self.cx.const_type(constant))?;
        self.cx.const_operands(constant).iter().try_for_each(|&part| self.check_operand(part.into()))
    }

    /// Changes an instruction in place, for operands that must be legal.
    pub fn set_operands(&self, inst: Inst, operands: &[Val]) -> Result<(), String> {
        if let Some(illegal) = operands.iter().find(|operand| !self.is_legal(operand.ty)) {
            let opcode = self.editor()[inst].opcode;
            return Err(format!("`{opcode}` with an operand of type {}", self.type_name(illegal.ty)));
        }
        let values: Vec<Value> = operands.iter().map(|&operand| self.whole(operand)).collect();
        self.editor().set_operands(inst, &values);
        Ok(())
    }

    /// Builds an instruction or a constant expression, `origin`, that has no effects.
    pub fn compute(
        &self,
        opcode: Opcode,
        flags: Flags,
        detail: Detail,
        ty: Type,
        operands: &[Val],
        origin: Value,
    ) -> Val {
        let first = operands[0];
        let indices = if let Detail::Indices(list) = detail { self.cx.indices(list) } else { &[] };
        match (opcode, detail) {
            (_, Detail::Compare(predicate)) => self.apply(predicate.into(), flags, ty, operands),
            (Opcode::GetElementPtr, _) if ty.is_vector() => self.vector_addresses(ty, operands, &self.steps(origin)),
            (Opcode::GetElementPtr, _) => {
                let legal = |&index: &Val| match index.ty {
                    ty if ty.is_ptr() || is_machine_int(ty) => index,
                    _ => self.resize(true, index, Type::I64),
                };
                self.emit(opcode, ty, &operands.iter().map(legal).collect::<Vals>(), flags, detail)
            }
            (Opcode::Select, _) => self.select(first, operands[1], operands[2]),
            (Opcode::Freeze, _) => self.freeze(first),
            (Opcode::BitCast, _) => self.bitcast(first, ty),
            (Opcode::ExtractValue, _) => self.extract_value(first, indices),
            (Opcode::InsertValue, _) => self.insert_value(first, operands[1], indices),
            (Opcode::ExtractElement, _) => self.extract_at(first, operands[1]),
            (Opcode::InsertElement, _) => self.insert_at(first, operands[1], operands[2]),
            (Opcode::ShuffleVector, _) => self.shuffle_vector(operands, indices),
            _ => self.apply(opcode.into(), flags, ty, operands),
        }
    }

    /// A vector `getelementptr`. What is the same in all lanes is added up as a scalar.
    fn vector_addresses(&self, ty: Type, operands: &[Val], steps: &[Step]) -> Val {
        let integers = self.with_bits(ty, 64);
        let base = self.cast(Opcode::PtrToInt, operands[0], self.with_bits(operands[0].ty, 64));
        let (mut uniform, mut varying) = (self.zero(Type::I64), self.zero(integers));
        let mut terms = vec![base];
        for (&index, &step) in operands[1..].iter().zip(steps) {
            terms.push(match step {
                Step::Field(offset) => self.int(Type::I64, offset as i64),
                Step::Stride(bytes) | Step::Scalable(bytes) => {
                    self.mul(self.resize(true, index, self.with_bits(index.ty, 64)), bytes as i64)
                }
            });
        }
        for term in terms {
            let sum = if term.ty.is_vector() { &mut varying } else { &mut uniform };
            *sum = self.add(*sum, term);
        }
        self.cast(Opcode::IntToPtr, self.add(varying, self.splat(uniform, self.lane_count(ty))), ty)
    }

    /// `operands` are the value and the default, and then each case with its target.
    fn rewrite_switch(&self, switch: Inst, mut operands: Vals) -> Result<(), String> {
        let (value, width) = (operands[0], self.bits(operands[0].ty));
        let cases: Vec<Int> = operands[2..].iter().step_by(2).filter_map(|&case| self.as_int(case)).collect();
        let ty = Type::int(width.next_power_of_two().clamp(8, 64));
        let is_signed = width > 64 && cases.iter().any(Int::is_negative);
        let fits = |case: &Int| if is_signed { case.to_i64().is_some() } else { case.to_u64().is_some() };
        let mut keys: Vec<i64> = cases.iter().map(|case| case.low_u64() as i64).collect();
        let mut key = self.resize(is_signed, value, ty);
        if !cases.iter().all(fits) {
            // The cases are numbered from 1, and found by comparing.
            key = self.zero(ty);
            for (number, case) in (1..).zip(cases) {
                key = self.select(self.compare(Predicate::Eq, value, case), number, key);
                keys[number as usize - 1] = number;
            }
        } else if width > 64 {
            let taken: rustc_hash::FxHashSet<i64> = keys.iter().copied().collect();
            let unused = (0..).find(|number| !taken.contains(number)).expect("fewer cases than numbers");
            let is_beyond = self.compare(Predicate::Ne, self.resize(is_signed, key, value.ty), value);
            key = self.select(is_beyond, unused, key);
        }
        operands[0] = key;
        for (case, number) in operands[2..].iter_mut().step_by(2).zip(keys) {
            *case = self.int(ty, number);
        }
        self.set_operands(switch, &operands)
    }
}
