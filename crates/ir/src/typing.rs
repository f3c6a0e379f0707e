//! Rules about types that instructions and constant expressions share.

use crate::{Context, Opcode, Type, TypeKind, Value};

impl Context {
    /// The size in bits, and whether it scales with `vscale`, of a type whose size needs no data layout.
    pub fn primitive_bits(&self, ty: Type) -> Option<(u64, bool)> {
        match self.type_kind(ty) {
            TypeKind::Int(width) | TypeKind::Byte(width) => Some((width.into(), false)),
            TypeKind::Float(format) => Some((format.bits().into(), false)),
            TypeKind::X86Amx => Some((8192, false)),
            TypeKind::Vector(element, lanes) => {
                Some((self.primitive_bits(element)?.0 * u64::from(lanes.count), lanes.scalable))
            }
            _ => None,
        }
    }

    /// Whether the cast `opcode` can turn a `from` into a `to`.
    pub fn is_valid_cast(&self, opcode: Opcode, from: Type, to: Type) -> bool {
        let (source, target) = (self.scalar_type(from), self.scalar_type(to));
        let (source_lanes, target_lanes) = (self.lanes(from), self.lanes(to));
        if opcode == Opcode::BitCast {
            if source.is_ptr() && target.is_byte() || source.is_byte() && target.is_ptr() {
                let (pointers, bytes) = if source.is_ptr() { (source_lanes, to) } else { (target_lanes, from) };
                let pointers = pointers.unwrap_or(crate::Lanes::fixed(1));
                let fits = |(bits, scalable): (u64, bool)| {
                    let each = bits / u64::from(pointers.count);
                    scalable == pointers.scalable
                        && bits % u64::from(pointers.count) == 0
                        && each <= Type::MAX_INT_WIDTH.into()
                };
                return self.primitive_bits(bytes).is_some_and(fits);
            }
            if source.is_ptr() || target.is_ptr() {
                let single = crate::Lanes::fixed(1);
                return source == target && source_lanes.unwrap_or(single) == target_lanes.unwrap_or(single);
            }
            return match self.primitive_bits(from) {
                None => from == to && from.is_first_class() && !from.is_aggregate(),
                size => size == self.primitive_bits(to),
            };
        }
        let order = || self.primitive_bits(source).cmp(&self.primitive_bits(target));
        source_lanes == target_lanes
            && match opcode {
                Opcode::Trunc => source.is_int() && target.is_int() && order().is_gt(),
                Opcode::ZExt | Opcode::SExt => source.is_int() && target.is_int() && order().is_lt(),
                Opcode::FpTrunc => source.is_float() && target.is_float() && order().is_gt(),
                Opcode::FpExt => source.is_float() && target.is_float() && order().is_lt(),
                Opcode::FpToUi | Opcode::FpToSi => source.is_float() && target.is_int(),
                Opcode::UiToFp | Opcode::SiToFp => source.is_int() && target.is_float(),
                Opcode::PtrToInt | Opcode::PtrToAddr => source.is_ptr() && target.is_int(),
                Opcode::IntToPtr => source.is_int() && target.is_ptr(),
                Opcode::AddrSpaceCast => source.is_ptr() && target.is_ptr() && source != target,
                _ => false,
            }
    }

    /// The type of a `getelementptr`, given the types of its base and indices: a vector if any of them is.
    #[inline]
    pub fn gep_result_type(&self, mut operands: impl Iterator<Item = Type>) -> Type {
        let base = operands.next().expect("a base");
        match operands.find(|ty| ty.is_vector()) {
            Some(shape) if !base.is_vector() => self.with_scalar(shape, base),
            _ => base,
        }
    }

    /// The field that a `getelementptr` index names in a struct: an `i32` constant, or a splat of one.
    #[inline]
    pub fn field_number(&self, index: Value) -> Option<usize> {
        let constant = index.as_const().filter(|&constant| !self.const_type(constant).is_scalable_vector())?;
        match self.splat_value(constant)?.as_small_int()? {
            (32, field) => usize::try_from(field).ok(),
            _ => None,
        }
    }

    /// The type that a `getelementptr` index, other than the first, selects within `outer`.
    #[inline]
    pub fn step_into(&self, outer: Type, index: Value) -> Option<Type> {
        match self.type_kind(outer) {
            TypeKind::Array(element, _) | TypeKind::Vector(element, _) => Some(element),
            TypeKind::Struct(structure) => structure.fields.get(self.field_number(index)?).copied(),
            _ => None,
        }
    }

    /// The type that a `getelementptr` over `source` with these indices points at, if they are valid.
    #[inline]
    pub fn gep_indexed_type(&self, source: Type, indices: impl Iterator<Item = Value>) -> Option<Type> {
        indices.skip(1).try_fold(source, |outer, index| self.step_into(outer, index))
    }

    /// Checks the base and the indices of a `getelementptr` over `source`.
    #[inline]
    pub fn check_gep(
        &self,
        source: Type,
        operands: &[Value],
        type_of: impl Fn(Value) -> Type,
    ) -> Result<(), &'static str> {
        let Some((_, indices)) = operands.split_first().filter(|&(&base, _)| self.scalar_type(type_of(base)).is_ptr())
        else {
            return Err("the base of a 'getelementptr' must be a pointer");
        };
        let mut lanes = operands.iter().filter_map(|&operand| self.lanes(type_of(operand)));
        if lanes.next().is_some_and(|first| lanes.any(|other| other != first)) {
            return Err("the vectors in a 'getelementptr' must have equally many lanes");
        }
        if !indices.iter().all(|&index| self.scalar_type(type_of(index)).is_int()) {
            return Err("the indices of a 'getelementptr' must be integers");
        }
        let has_size =
            || self.struct_layout(source).map_or_else(|| self.is_sized(source), |layout| !layout.size.scalable);
        if !indices.is_empty() && !has_size() {
            return Err("a 'getelementptr' needs a type of known size");
        }
        self.gep_indexed_type(source, indices.iter().copied()).map(drop).ok_or("these indices do not fit the type")
    }

    /// Whether a value of this type must be seen to come from its definition, and so can pass no phi or `select`.
    #[inline]
    pub fn is_token_like(&self, ty: Type) -> bool {
        match self.type_kind(ty) {
            TypeKind::Target(target) => self.bytes(target.name).starts_with(b"dx."),
            _ => ty == Type::TOKEN,
        }
    }

    /// Whether `zeroinitializer` can have this type. Of the target extension types, only some allow it.
    pub fn has_zero(&self, ty: Type) -> bool {
        let TypeKind::Target(target) = self.type_kind(ty) else { return true };
        match self.bytes(target.name) {
            b"spirv.Image" | b"spirv.SignedImage" => false,
            name => name.starts_with(b"spirv.") || name == b"aarch64.svcount" || name == b"riscv.vector.tuple",
        }
    }
}
