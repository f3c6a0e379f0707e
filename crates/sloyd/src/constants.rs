//! Making constants.

use rustc_hash::FxHashSet;
use sloyd_ir as ir;

use crate::{Context, Error, Flags, Opcode, Result, Type, Value};

impl Context<'_> {
    /// `true` or `false`.
    pub fn bool(self, value: bool) -> Value {
        self.constant(ir::Const::bool(value)).id()
    }

    /// An `i32`.
    pub fn i32(self, value: i32) -> Value {
        self.constant(self.raw.int_of(ir::Type::I32, value.into())).id()
    }

    /// An `i64`.
    pub fn i64(self, value: i64) -> Value {
        self.constant(self.raw.int_of(ir::Type::I64, value)).id()
    }

    /// An integer, cut or sign-extended to the type's width; for a vector, in every lane.
    pub fn int(self, ty: Type, value: i128) -> Result<Value> {
        let ty = self.raw_type(ty)?;
        let width = self.raw.scalar_width(ty).ok_or(Error::WrongKind("an integer type"))?;
        let value = ir::Int::from_u128(128, value as u128);
        let value = if width < 128 { value.trunc(width) } else { value.sext(width) };
        Ok(self.constant(self.raw.splat(ty, self.raw.int(value))).id())
    }

    /// The nearest number of a floating-point type; for a vector, in every lane.
    pub fn float(self, ty: Type, value: f64) -> Result<Value> {
        let ty = self.raw_type(ty)?;
        let format = self.raw.scalar_type(ty).float_format().ok_or(Error::WrongKind("a floating-point type"))?;
        let (value, _) = ir::Float::from_bits(ir::FloatFormat::Double, value.to_bits().into()).convert(format);
        Ok(self.constant(self.raw.splat(ty, self.raw.float(value))).id())
    }

    /// Zero, `null` or `zeroinitializer`.
    pub fn zero(self, ty: Type) -> Result<Value> {
        let ty = Some(self.constant_type(ty)?).filter(|&ty| self.raw.has_zero(ty));
        Ok(self.constant(self.raw.zero(ty.ok_or(Error::WrongKind("a type that has a zero"))?)).id())
    }

    /// `poison`
    pub fn poison(self, ty: Type) -> Result<Value> {
        Ok(self.constant(self.raw.poison(self.constant_type(ty)?)).id())
    }

    /// `undef`. Where `poison` will do, passes can make more of that.
    pub fn undef(self, ty: Type) -> Result<Value> {
        Ok(self.constant(self.raw.undef(self.constant_type(ty)?)).id())
    }

    /// An array of `i8`. No terminator is added.
    pub fn bytes(self, bytes: impl AsRef<[u8]>) -> Value {
        self.constant(self.raw.byte_array(bytes.as_ref())).id()
    }

    /// A struct, an array or a vector of constants.
    pub fn aggregate(self, ty: Type, elements: &[Value]) -> Result<Value> {
        let ty = self.raw_type(ty)?;
        if self.raw.element_count(ty) != Some(elements.len() as u64) {
            return Err(Error::WrongKind("a struct, an array or a vector of this many elements"));
        }
        let element = |(index, &element): (u64, &Value)| {
            let element = self.raw_constant(element)?;
            self.same_type(
                "an element of a constant",
                self.raw.element_type(ty, index).expect("the count fits"),
                self.raw.const_type(element),
            )
            .map(|()| element)
        };
        let elements = (0..).zip(elements).map(element).collect::<Result<Vec<_>>>()?;
        Ok(self.constant(self.raw.aggregate(ty, &elements)).id())
    }

    /// The constant expression `add`, `sub` or `xor`. This and the next two fold what they can, as the reader does.
    ///
    /// ```
    /// use sloyd::{Flags, Opcode, Type};
    /// let module = sloyd::Module::parse("@g = global i8 0")?;
    /// let cx = module.context();
    /// let address = cx.const_cast(Opcode::PtrToInt, module.find("g").unwrap(), Type::I64)?;
    /// let tagged = cx.const_binary(Opcode::Add, Flags::empty(), address, cx.i64(1))?;
    /// assert_eq!(module.value(tagged).to_string(), "i64 add (i64 ptrtoint (ptr @g to i64), i64 1)");
    /// # Ok::<(), sloyd::Error>(())
    /// ```
    pub fn const_binary(
        self,
        opcode: Opcode,
        flags: Flags,
        left: impl Into<Value>,
        right: impl Into<Value>,
    ) -> Result<Value> {
        let operands = [self.raw_constant(left.into())?, self.raw_constant(right.into())?];
        self.same_type(opcode.name(), self.raw.const_type(operands[0]), self.raw.const_type(operands[1]))?;
        let flags = permitted(opcode, flags)?;
        let made = opcode.is_binary().then(|| self.raw.checked_const_expr(opcode.raw(), flags, &operands)).flatten();
        self.expression(made.ok_or(Error::WrongKind("'add', 'sub' or 'xor' of integers"))?)
    }

    /// The constant expression `trunc`, `ptrtoint`, `ptrtoaddr`, `inttoptr`, `bitcast` or `addrspacecast`.
    pub fn const_cast(self, opcode: Opcode, value: impl Into<Value>, to: Type) -> Result<Value> {
        let (raw, value, to) = (opcode.raw(), self.raw_constant(value.into())?, self.constant_type(to)?);
        if !raw.is_cast() || !raw.has_const_expr() {
            return Err(Error::WrongKind("a cast that a constant can be"));
        }
        let from = self.raw.const_type(value);
        if !self.raw.is_valid_cast(raw, from, to)
            || opcode == Opcode::PtrToAddr && self.raw.index_type(from) != Some(to)
        {
            return Err(Error::invalid(format!("these types do not fit '{opcode}'")));
        }
        self.expression(self.raw.const_cast(raw, value, to))
    }

    /// The constant expression `getelementptr`.
    pub fn const_gep(self, source: Type, flags: Flags, base: impl Into<Value>, indices: &[Value]) -> Result<Value> {
        let source = Some(self.constant_type(source)?).filter(|&source| self.raw.has_const_gep(source));
        let source = source.ok_or(Error::WrongKind("a type of constant size"))?;
        let operands = [base.into()].into_iter().chain(indices.iter().copied()).map(|value| self.raw_constant(value));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let values: Vec<_> = operands.iter().copied().map(ir::Value::from).collect();
        let type_of = |value: ir::Value| self.raw.const_type(value.as_const().expect("a constant"));
        self.raw.check_gep(source, &values, type_of).map_err(Error::invalid)?;
        self.expression(self.raw.const_gep(source, permitted(Opcode::GetElementPtr, flags)?, &operands, None))
    }

    /// Refuses what is nested too deeply to be read again.
    fn expression(self, constant: ir::Const) -> Result<Value> {
        let mut level = FxHashSet::from_iter([constant]);
        for _ in 0..ir::MAX_NESTING {
            level = level.iter().flat_map(|&outer| self.raw.const_operands(outer)).copied().collect();
            if level.is_empty() {
                return Ok(self.constant(constant).id());
            }
        }
        Err(Error::invalid("this constant is nested too deeply"))
    }
}

fn permitted(opcode: Opcode, flags: Flags) -> Result<ir::Flags> {
    match opcode.permitted_flags().contains(flags) {
        true => Ok(flags.raw()),
        false => Err(Error::invalid(format!("'{opcode}' cannot have these flags"))),
    }
}
