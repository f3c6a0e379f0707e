//! Constants that hold an operation which older releases allowed in them. In a function, instructions compute them.

use sloyd_ir::{Detail, MAX_NESTING, OpClass, Opcode, Predicate, Type, Value};

use super::Result;
use super::function::BodyParser;

/// Whether LLVM 15 had a constant expression that LLVM 22 does not.
pub(super) fn is_retired(opcode: Opcode) -> bool {
    let was_constant =
        opcode.is_cast() || opcode.is_compare() || opcode.class() == OpClass::IntBinary && !opcode.is_int_division();
    (was_constant || matches!(opcode, Opcode::Select | Opcode::FNeg)) && !opcode.has_const_expr()
}

impl BodyParser<'_, '_> {
    /// A constant, or the instruction that computes it.
    #[inline]
    pub(super) fn constant_value(&mut self, ty: Type) -> Result<Value> {
        let start = self.at;
        match self.constant(ty) {
            Err(_) if self.met_retired => self.compute(ty, start),
            constant => constant.map(Value::from),
        }
    }

    /// Reads the constant at `start` again, as instructions.
    #[cold]
    fn compute(&mut self, ty: Type, start: usize) -> Result<Value> {
        (self.at, self.met_retired) = (start, false);
        // The first reading stopped at the retired operation, and so has not limited the depth of what lies in that.
        if self.depth >= MAX_NESTING {
            return self.fail_at(start, format!("nested more than {MAX_NESTING} deep"));
        }
        self.depth += 1;
        let value = if matches!(self.peek(), b'[' | b'{' | b'<') {
            self.compute_aggregate(ty)
        } else {
            self.compute_operation()
        };
        self.depth -= 1;
        match value? {
            value if self.editor.type_of(value) == ty => Ok(value),
            _ => self.fail_at(start, format!("this constant does not have type '{}'", self.show(ty))),
        }
    }

    fn constant_values(&mut self, close: u8) -> Result<Vec<Value>> {
        let mut values = Vec::new();
        self.list(close, |parser| {
            parser.ty().and_then(|ty| parser.constant_value(ty)).map(|value| values.push(value))
        })?;
        Ok(values)
    }

    fn compute_aggregate(&mut self, ty: Type) -> Result<Value> {
        let (start, is_packed) = (self.at, self.at_struct() && self.eat(b'<'));
        let close = match self.peek() {
            b'[' => b']',
            b'{' => b'}',
            _ => b'>',
        };
        self.advance(1);
        let elements = self.constant_values(close)?;
        if is_packed {
            self.expect(b'>')?;
        }
        self.expansion.aggregate(&mut self.editor, ty, &elements).or_else(|cause| self.fail_at(start, cause))
    }

    fn compute_operation(&mut self) -> Result<Value> {
        let (cx, start) = (self.cx, self.at);
        let known = |word| Opcode::from_name(word).filter(|&opcode| opcode.has_const_expr() || is_retired(opcode));
        let opcode = self.expect_keyword("an operation that instructions can compute", known)?;
        let (flags, mut detail) = (self.flags(opcode), Detail::None);
        if opcode.is_compare() {
            detail = Detail::Compare(self.expect_keyword("a predicate", |word| Predicate::from_name(opcode, word))?);
        }
        self.expect(b'(')?;
        if opcode == Opcode::GetElementPtr {
            detail = Detail::Gep(self.ty()?);
            self.expect(b',')?;
        }
        let (ty, operands) = if opcode.is_cast() {
            let from = self.ty()?;
            let (operand, to) = (self.constant_value(from)?, self.cast_target(opcode, from, start)?);
            self.expect(b')').map(|()| (to, vec![operand]))?
        } else {
            let mut operands = self.constant_values(b')')?;
            let types: Vec<_> = operands.iter().map(|&operand| self.editor.type_of(operand)).collect();
            let ty = match (opcode, &types[..]) {
                (Opcode::ICmp | Opcode::FCmp, &[ty, _]) => cx.with_scalar(ty, Type::I1),
                (Opcode::Select, &[_, ty, _]) => ty,
                (Opcode::ExtractElement, &[ty, _]) => cx.scalar_type(ty),
                (Opcode::GetElementPtr, &[base, ..]) if cx.scalar_type(base).is_ptr() => {
                    cx.gep_result_type(types.into_iter())
                }
                (Opcode::ShuffleVector, &[ty, _, _]) => {
                    let mask = operands.pop().and_then(Value::as_const).unwrap_or(sloyd_ir::Const::FALSE);
                    let (ty, lanes) = self.shuffle_mask(ty, mask, start)?;
                    detail = Detail::Indices(cx.index_list(&lanes));
                    ty
                }
                (Opcode::FNeg, &[ty]) | (Opcode::InsertElement, &[ty, _, _]) => ty,
                (_, &[ty, _]) if opcode.is_binary() => ty,
                _ => return self.fail_at(start, format!("these operands do not fit '{opcode}'")),
            };
            (ty, operands)
        };
        self.expansion
            .operation(&mut self.editor, opcode, ty, &operands, flags, detail)
            .or_else(|cause| self.fail_at(start, cause))
    }
}
