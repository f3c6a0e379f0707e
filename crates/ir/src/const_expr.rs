//! Constant expressions, and the folding that they get on creation.
//!
//! This folding needs no data layout and decides what a module *is*: a file that says
//! `getelementptr (i8, ptr @g, i64 0)` holds `@g`. Folding as an optimization is in the `semantics` crate.

use smallvec::SmallVec;

use crate::constant::ConstData;
use crate::{Const, ConstKind, Context, Flags, Float, Int, Lanes, Opcode, POISON_LANE, Type, TypeKind};

/// An operation on constants whose result is not known before linking.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ConstExpr {
    pub opcode: Opcode,
    pub flags: Flags,
    pub operands: SmallVec<[Const; 4]>,
    /// The type that a `getelementptr` steps over.
    pub source: Option<Type>,
    /// A `getelementptr`'s `inrange(start, end)`.
    pub in_range: Option<(Int, Int)>,
    /// A `shufflevector`'s mask.
    pub mask: Box<[u32]>,
}

impl ConstExpr {
    fn new(opcode: Opcode, flags: Flags, operands: &[Const]) -> Self {
        Self { opcode, flags, operands: operands.into(), source: None, in_range: None, mask: Box::default() }
    }
}

impl Opcode {
    /// Whether a constant expression can have this opcode.
    pub const fn has_const_expr(self) -> bool {
        use Opcode::*;
        matches!(self, Add | Sub | Xor | GetElementPtr | ExtractElement | InsertElement | ShuffleVector)
            || matches!(self, Trunc | PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast)
    }
}

impl Context {
    fn expr(&self, ty: Type, expr: ConstExpr) -> Const {
        self.intern_const(ty, ConstData::Expr(Box::new(expr)))
    }

    /// The operation of `like`, whose result has the type `ty`, on other operands.
    pub fn const_expr(&self, ty: Type, like: &ConstExpr, operands: &[Const]) -> Const {
        match (like.opcode, like.source) {
            (_, Some(source)) => self.const_gep(source, like.flags, operands, like.in_range.clone()),
            (Opcode::ShuffleVector, _) => self.const_shuffle(operands[0], operands[1], &like.mask),
            (Opcode::ExtractElement, _) => self.const_extract_element(operands[0], operands[1]),
            (Opcode::InsertElement, _) => self.const_insert_element(operands[0], operands[1], operands[2]),
            (opcode, _) if opcode.is_cast() => self.const_cast(opcode, operands[0], ty),
            (opcode, _) => self.const_binary(opcode, like.flags, operands[0], operands[1]),
        }
    }

    /// Applies `fold` lane by lane, where the lanes of every operand are known.
    fn lane_wise<const N: usize>(
        &self,
        ty: Type,
        operands: [Const; N],
        fold: impl Fn([Const; N]) -> Const,
    ) -> Option<Const> {
        let lanes = self.lanes(ty)?;
        let splats = operands.map(|operand| self.splat_value(operand));
        if !splats.contains(&None) {
            return Some(self.splat(ty, fold(splats.map(Option::unwrap))));
        }
        let lane = |index: u32| {
            let elements = operands.map(|operand| self.element(operand, index.into()));
            (!lanes.scalable && !elements.contains(&None)).then(|| fold(elements.map(Option::unwrap)))
        };
        Some(self.aggregate(ty, &(0..lanes.count).map(lane).collect::<Option<Vec<_>>>()?))
    }

    /// `add`, `sub` or `xor`.
    pub fn const_binary(&self, opcode: Opcode, flags: Flags, left: Const, right: Const) -> Const {
        debug_assert!(opcode.is_binary() && opcode.has_const_expr());
        let ty = self.const_type(left);
        if self.is_zero(right) {
            return left;
        }
        if self.is_zero(left) && opcode.is_commutative() {
            return right;
        }
        if self.is_poison(left) || self.is_poison(right) {
            return self.poison(ty);
        }
        match (self.const_kind(left), self.const_kind(right)) {
            (ConstKind::Undef, ConstKind::Undef) if opcode == Opcode::Xor => self.zero(ty),
            (ConstKind::Undef, _) | (_, ConstKind::Undef) => self.undef(ty),
            (ConstKind::Int(a), ConstKind::Int(b)) => self.int(match opcode {
                Opcode::Add => a.add(&b),
                Opcode::Sub => a.sub(&b),
                _ => a.xor(&b),
            }),
            (ConstKind::Int(_), _) if opcode.is_commutative() => self.const_binary(opcode, Flags::empty(), right, left),
            (ConstKind::Expr(inner), ConstKind::Int(_))
                if inner.opcode == opcode && opcode.is_commutative() && self.as_int(inner.operands[1]).is_some() =>
            {
                let merged = self.const_binary(opcode, Flags::empty(), inner.operands[1], right);
                self.const_binary(opcode, Flags::empty(), inner.operands[0], merged)
            }
            _ => self
                .lane_wise(ty, [left, right], |[a, b]| self.const_binary(opcode, Flags::empty(), a, b))
                .unwrap_or_else(|| self.expr(ty, ConstExpr::new(opcode, flags, &[left, right]))),
        }
    }

    /// A valid cast whose opcode [has a constant expression](Opcode::has_const_expr).
    pub fn const_cast(&self, opcode: Opcode, value: Const, to: Type) -> Const {
        debug_assert!(opcode.is_cast() && opcode.has_const_expr());
        let from = self.const_type(value);
        if opcode == Opcode::BitCast && from == to {
            return value;
        }
        if self.is_zero(value) && opcode != Opcode::AddrSpaceCast && to != Type::X86_AMX {
            return self.zero(to);
        }
        let folded = match (opcode, self.const_kind(value), self.type_kind(to)) {
            (_, ConstKind::Poison, _) => Some(self.poison(to)),
            (_, ConstKind::Undef, _) => Some(self.undef(to)),
            // A number under a cast is how a constant of a byte type is held.
            (Opcode::BitCast, ..) if self.scalar_type(to).is_byte() || self.scalar_type(from).is_byte() => None,
            (_, ConstKind::Expr(inner), _) if inner.opcode.is_cast() => self.merge_casts(inner, opcode, to),
            (Opcode::Trunc, ConstKind::Int(value), TypeKind::Int(width)) => Some(self.int(value.trunc(width))),
            _ if self.lanes(from).is_some() && self.lanes(from) == self.lanes(to) => {
                self.lane_wise(to, [value], |[lane]| self.const_cast(opcode, lane, self.scalar_type(to)))
            }
            (Opcode::BitCast, ..) => self.fold_bit_cast(value, to),
            _ => None,
        };
        folded.unwrap_or_else(|| self.expr(to, ConstExpr::new(opcode, Flags::empty(), &[value])))
    }

    /// The scalar of a byte type that has these bits.
    pub fn byte(&self, bits: Int) -> Const {
        let ty = self.byte_type(bits.width());
        self.const_cast(Opcode::BitCast, self.int(bits), ty)
    }

    /// The bits of a scalar of a byte type, if it is a plain number.
    pub fn as_byte(&self, constant: Const) -> Option<Int> {
        let width = self.const_type(constant).byte_width()?;
        match self.const_kind(constant) {
            ConstKind::Zero => Some(Int::zero(width)),
            ConstKind::Expr(cast) if cast.opcode == Opcode::BitCast => self.as_int(cast.operands[0]),
            _ => None,
        }
    }

    /// An array of `i8` or of `b8`, as `ty` has it, with these bytes.
    pub fn string_of_type(&self, ty: Type, bytes: &[u8]) -> Const {
        let Some(element) = self.element_type(ty, 0).filter(|element| element.byte_width() == Some(8)) else {
            return self.byte_array(bytes);
        };
        let elements: Vec<Const> = bytes.iter().map(|&byte| self.byte(Int::new(8, byte.into()))).collect();
        self.aggregate(self.array_type(element, bytes.len() as u64), &elements)
    }

    fn merge_casts(&self, inner: &ConstExpr, outer: Opcode, to: Type) -> Option<Const> {
        let source = inner.operands[0];
        let merged = match (inner.opcode, outer) {
            _ if self.scalar_type(self.const_type(source)).is_byte() => return None,
            (Opcode::Trunc, Opcode::Trunc) | (Opcode::BitCast, Opcode::BitCast) => outer,
            (Opcode::PtrToInt, Opcode::Trunc) => Opcode::PtrToInt,
            (Opcode::AddrSpaceCast, Opcode::AddrSpaceCast) if self.const_type(source) == to => Opcode::BitCast,
            (Opcode::AddrSpaceCast, Opcode::AddrSpaceCast) => outer,
            _ => return None,
        };
        Some(self.const_cast(merged, source, to))
    }

    /// Bit casts whose result does not depend on the byte order.
    fn fold_bit_cast(&self, value: Const, to: Type) -> Option<Const> {
        let bits = match self.const_kind(self.splat_value(value)?) {
            ConstKind::Int(bits) => bits,
            ConstKind::Float(float) => float_bits(float),
            _ => return None,
        };
        let scalar = self.scalar_type(to);
        let from = self.const_type(value);
        let bits = if bits.is_all_ones() {
            Int::all_ones(self.primitive_bits(scalar)?.0 as u32)
        } else if from.is_vector() {
            return None;
        } else if to.is_vector() {
            let wrapped = self.splat(self.vector_type(from, Lanes::fixed(1)), value);
            return Some(self.const_cast(Opcode::BitCast, wrapped, to));
        } else if [from, to].contains(&Type::float(crate::FloatFormat::PpcDoubleDouble)) {
            return None;
        } else {
            bits
        };
        let element = match scalar.float_format() {
            Some(format) => {
                let word = |index: usize| u128::from(bits.words().get(index).copied().unwrap_or(0));
                self.float(Float::from_bits(format, word(1) << 64 | word(0)))
            }
            None => self.int(bits),
        };
        Some(self.splat(to, element))
    }

    /// Whether a constant expression can step over `source`. One whose size depends on `vscale` is no constant.
    pub fn has_const_gep(&self, source: Type) -> bool {
        self.alloc_size(source).is_none_or(|size| !size.scalable)
    }

    /// `operands` are the base and the indices, which must be valid for a `source` that [allows this](Self::has_const_gep).
    pub fn const_gep(&self, source: Type, flags: Flags, operands: &[Const], in_range: Option<(Int, Int)>) -> Const {
        let (base, indices) = (operands[0], &operands[1..]);
        let ty = self.gep_result_type(operands.iter().map(|&operand| self.const_type(operand)));
        if self.is_poison(base) {
            return self.poison(ty);
        }
        if self.is_undef_or_poison(base) {
            return self.undef(ty);
        }
        let stays = |&index: &Const| self.is_zero(index) || self.is_undef_or_poison(index);
        if indices.is_empty() || in_range.is_none() && indices.iter().all(stays) {
            return if self.const_type(base) == ty { base } else { self.splat(ty, base) };
        }
        // Clang writes the bounds of a virtual table in 32 bits, whatever the width of an index.
        let width = || self.layout().pointer(self.scalar_type(ty).address_space().expect("a pointer")).index_bits;
        let in_range = in_range.map(|(start, end)| (start.sext(width()), end.sext(width())));
        let mut expr =
            ConstExpr { source: Some(source), in_range, ..ConstExpr::new(Opcode::GetElementPtr, flags, operands) };
        if ty.is_vector() {
            // Field numbers are scalars, and all other indices vectors.
            let mut within = None;
            for index in &mut expr.operands[1..] {
                let scalar = self.splat_value(*index);
                *index = match scalar {
                    Some(scalar) if within.is_some_and(Type::is_struct) => scalar,
                    Some(scalar) => self.splat(self.with_scalar(ty, self.const_type(scalar)), scalar),
                    None => *index,
                };
                within = within.map_or(Some(source), |outer| self.step_into(outer, (*index).into()));
            }
        }
        self.expr(ty, expr)
    }

    pub fn const_extract_element(&self, vector: Const, index: Const) -> Const {
        let (ty, lanes) = self.as_vector(self.const_type(vector)).expect("a vector");
        if self.is_poison(vector) || self.is_undef_or_poison(index) {
            return self.poison(ty);
        }
        let folded = match self.as_int(index).map(|index| index.to_u64().unwrap_or(u64::MAX)) {
            _ if self.is_undef_or_poison(vector) => Some(self.undef(ty)),
            Some(lane) if lane >= lanes.count.into() && !lanes.scalable => Some(self.poison(ty)),
            Some(lane) => self.element(vector, lane),
            None => None,
        };
        folded
            .unwrap_or_else(|| self.expr(ty, ConstExpr::new(Opcode::ExtractElement, Flags::empty(), &[vector, index])))
    }

    pub fn const_insert_element(&self, vector: Const, element: Const, index: Const) -> Const {
        let ty = self.const_type(vector);
        if self.is_undef_or_poison(index) {
            return self.poison(ty);
        }
        if self.is_zero(vector) && self.is_zero(element) {
            return vector;
        }
        if let (Some(index), Some(count)) = (self.as_int(index), self.element_count(ty)) {
            let Some(index) = index.to_u64().filter(|&index| index < count) else { return self.poison(ty) };
            let kept = |lane| self.const_extract_element(vector, self.int_of(Type::I32, lane as i64));
            let lanes: Vec<_> = (0..count).map(|lane| if lane == index { element } else { kept(lane) }).collect();
            return self.aggregate(ty, &lanes);
        }
        self.expr(ty, ConstExpr::new(Opcode::InsertElement, Flags::empty(), &[vector, element, index]))
    }

    pub fn const_shuffle(&self, left: Const, right: Const, mask: &[u32]) -> Const {
        let (element, lanes) = self.as_vector(self.const_type(left)).expect("a vector");
        let ty = self.vector_type(element, Lanes { count: mask.len() as u32, ..lanes });
        if mask.iter().all(|&lane| lane == POISON_LANE) {
            return self.poison(ty);
        }
        if lanes.scalable {
            // The mask is all zeros: this is the long way to write a splat.
            let inserted =
                self.as_expr(left).filter(|e| e.opcode == Opcode::InsertElement && self.is_zero(e.operands[2]));
            if let Some(first) = inserted.map(|insert| insert.operands[1]).or_else(|| self.element(left, 0)) {
                return self.splat(ty, first);
            }
            let shuffle = ConstExpr::new(Opcode::ShuffleVector, Flags::empty(), &[left, right]);
            return self.expr(ty, ConstExpr { mask: mask.into(), ..shuffle });
        }
        let pick = |&lane: &u32| {
            if lane == POISON_LANE {
                return self.undef(element);
            }
            let (vector, lane) = if lane < lanes.count { (left, lane) } else { (right, lane - lanes.count) };
            self.const_extract_element(vector, self.int_of(Type::I32, lane.into()))
        };
        self.aggregate(ty, &mask.iter().map(pick).collect::<Vec<_>>())
    }
}

fn float_bits(float: Float) -> Int {
    Int::from_words(float.format().bits(), &[float.bits() as u64, (float.bits() >> 64) as u64])
}
