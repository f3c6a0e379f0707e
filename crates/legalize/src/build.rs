//! The builder of lane-wise operations, at any type. It folds, emits what is legal, and hands the rest to an expansion.
//!
//! Expansions compute on values that the program may never use, such as padding and both arms of a choice. So an
//! undefined constant counts as zero, where folding would spread it.

use sloyd_ir::{Const, Detail, Flags, Float, FloatFormat, Int, Intrinsic, Opcode, Predicate, Type, Value};
use sloyd_semantics::fold;
use smallvec::SmallVec;

use crate::driver::Legalizer;
use crate::forms::Form;
use crate::value::{HighBits, Val, Vals};

/// An operation on scalars, or on each lane of vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Inst(Opcode),
    Compare(Predicate),
    /// Its operands leave out the immediate one of `abs`, `ctlz` and `cttz`, for which [`EDGE_IS_POISON`] stands.
    Intrinsic(Intrinsic),
}

pub const EDGE_IS_POISON: Flags = Flags::NSW;

impl From<Opcode> for Op {
    fn from(opcode: Opcode) -> Self {
        Self::Inst(opcode)
    }
}

impl From<Predicate> for Op {
    fn from(predicate: Predicate) -> Self {
        Self::Compare(predicate)
    }
}

impl From<Intrinsic> for Op {
    fn from(intrinsic: Intrinsic) -> Self {
        Self::Intrinsic(intrinsic)
    }
}

/// A value, or a number that takes the type of the operand beside it.
pub trait Operand {
    fn of_type(self, builder: &Legalizer<'_, '_>, ty: Type) -> Val;
}

impl Operand for Val {
    fn of_type(self, _: &Legalizer<'_, '_>, _: Type) -> Val {
        self
    }
}

impl Operand for i32 {
    fn of_type(self, builder: &Legalizer<'_, '_>, ty: Type) -> Val {
        builder.int(ty, self.into())
    }
}

impl Operand for u32 {
    fn of_type(self, builder: &Legalizer<'_, '_>, ty: Type) -> Val {
        builder.int(ty, self.into())
    }
}

impl Operand for i64 {
    fn of_type(self, builder: &Legalizer<'_, '_>, ty: Type) -> Val {
        builder.int(ty, self)
    }
}

impl Operand for Int {
    fn of_type(self, builder: &Legalizer<'_, '_>, ty: Type) -> Val {
        Val::new(ty, builder.cx.splat(ty, builder.cx.int(self)))
    }
}

impl Operand for Float {
    fn of_type(self, builder: &Legalizer<'_, '_>, ty: Type) -> Val {
        Val::new(ty, builder.cx.splat(ty, builder.cx.float(self)))
    }
}

impl Operand for f64 {
    fn of_type(self, builder: &Legalizer<'_, '_>, ty: Type) -> Val {
        let format = builder.float_format(ty).expect("a float");
        Float::from_bits(FloatFormat::Double, self.to_bits().into()).convert(format).0.of_type(builder, ty)
    }
}

macro_rules! binary_builders {
    ($($name:ident = $op:expr,)*) => {$(
        pub fn $name(&self, left: Val, right: impl Operand) -> Val {
            self.binary($op, left, right)
        }
    )*};
}

macro_rules! cast_builders {
    ($($name:ident = $opcode:expr,)*) => {$(
        pub fn $name(&self, value: Val, to: Type) -> Val {
            self.cast($opcode, value, to)
        }
    )*};
}

impl Legalizer<'_, '_> {
    binary_builders! {
        add = Opcode::Add, sub = Opcode::Sub, mul = Opcode::Mul,
        and = Opcode::And, or = Opcode::Or, xor = Opcode::Xor,
        shl = Opcode::Shl, lshr = Opcode::LShr, ashr = Opcode::AShr,
        umin = Intrinsic::Umin, smin = Intrinsic::Smin, smax = Intrinsic::Smax,
        fadd = Opcode::FAdd, fsub = Opcode::FSub, fmul = Opcode::FMul,
    }

    cast_builders! {
        trunc = Opcode::Trunc, zext = Opcode::ZExt, sext = Opcode::SExt,
        fpext = Opcode::FpExt, fptrunc = Opcode::FpTrunc, sitofp = Opcode::SiToFp, fptosi = Opcode::FpToSi,
    }

    pub fn unary(&self, op: impl Into<Op>, operand: Val) -> Val {
        self.apply(op.into(), Flags::empty(), operand.ty, &[operand])
    }

    pub fn binary(&self, op: impl Into<Op>, left: Val, right: impl Operand) -> Val {
        self.apply(op.into(), Flags::empty(), left.ty, &[left, right.of_type(self, left.ty)])
    }

    pub fn compare(&self, predicate: Predicate, left: Val, right: impl Operand) -> Val {
        self.apply(predicate.into(), Flags::empty(), self.with_bits(left.ty, 1), &[left, right.of_type(self, left.ty)])
    }

    pub fn cast(&self, opcode: Opcode, value: Val, to: Type) -> Val {
        self.apply(opcode.into(), Flags::empty(), to, &[value])
    }

    /// An integer in another width: truncated, or else extended.
    pub fn resize(&self, is_signed: bool, value: Val, to: Type) -> Val {
        if self.bits(to) < self.bits(value.ty) {
            self.trunc(value, to)
        } else if is_signed {
            self.sext(value, to)
        } else {
            self.zext(value, to)
        }
    }

    pub fn not(&self, value: Val) -> Val {
        self.xor(value, -1)
    }

    pub fn negate(&self, value: Val) -> Val {
        self.sub(self.zero(value.ty), value)
    }

    pub fn is_negative(&self, value: Val) -> Val {
        self.compare(Predicate::Slt, value, 0)
    }

    /// -1 where an integer is negative, and otherwise 0.
    pub fn sign_fill(&self, value: Val) -> Val {
        self.ashr(value, self.bits(value.ty) - 1)
    }

    /// `value` where `sign` is 0, and its negation where that is -1.
    pub fn with_sign(&self, value: Val, sign: Val) -> Val {
        self.sub(self.xor(value, sign), sign)
    }

    pub fn funnel(&self, intrinsic: Intrinsic, high: Val, low: Val, amount: impl Operand) -> Val {
        self.apply(intrinsic.into(), Flags::empty(), high.ty, &[high, low, amount.of_type(self, high.ty)])
    }

    /// Builds an operation whose result has the type `ty`.
    pub fn apply(&self, op: Op, flags: Flags, ty: Type, operands: &[Val]) -> Val {
        let defined = |&operand: &Val| if self.is_undefined(operand) { self.zero(operand.ty) } else { operand };
        let operands: Vals = operands.iter().map(defined).collect();
        if let Some(simpler) = self.fold(op, ty, &operands).or_else(|| self.simplify(op, ty, &operands)) {
            return simpler;
        }
        if self.is_native(op, ty, &operands) {
            return self.emit_op(op, flags, ty, &operands);
        }
        if ty.is_vector()
            && let Some(result) = self.lower_vector(op, flags, ty, &operands)
        {
            return result;
        }
        let first = operands[0];
        match op {
            Op::Inst(opcode @ (Opcode::Trunc | Opcode::ZExt | Opcode::SExt)) => self.lower_resize(opcode, first, ty),
            Op::Inst(Opcode::PtrToInt | Opcode::PtrToAddr) => self.resize(false, self.address_bits(first), ty),
            Op::Inst(Opcode::IntToPtr) if ty.is_vector() => {
                self.hold(ty, self.resize(false, first, self.with_bits(ty, self.bits(ty))), HighBits::Any)
            }
            Op::Inst(Opcode::IntToPtr) => self.cast(Opcode::IntToPtr, self.resize(false, first, Type::I64), ty),
            Op::Inst(opcode) if opcode.is_cast() => self.lower_conversion(opcode, flags, first, ty),
            _ if self.float_format(first.ty).is_some() => self.lower_float(op, flags, ty, &operands),
            Op::Compare(predicate) if self.cx.scalar_type(first.ty).is_ptr() => {
                self.compare(predicate, self.address_bits(first), self.address_bits(operands[1]))
            }
            _ => self.lower_integer(op, flags, ty, &operands),
        }
    }

    fn address_bits(&self, pointer: Val) -> Val {
        if pointer.ty.is_vector() {
            return self.promoted(pointer, HighBits::Any);
        }
        self.cast(Opcode::PtrToInt, pointer, Type::I64)
    }

    pub fn is_native(&self, op: Op, ty: Type, operands: &[Val]) -> bool {
        let values: Option<SmallVec<[Value; 4]>> = operands.iter().map(|operand| operand.as_whole()).collect();
        values.is_some_and(|values| self.has(self.editor().function(), op, operands[0].ty, ty, &values))
    }

    fn fold(&self, op: Op, ty: Type, operands: &[Val]) -> Option<Val> {
        let mut constants: SmallVec<[Const; 4]> =
            operands.iter().map(|operand| operand.as_const()).collect::<Option<_>>()?;
        let ends = [operands[0].ty, ty].map(|ty| self.cx.scalar_type(ty));
        let needs_environment = self.is_strict || self.may_flush && !matches!(op, Op::Inst(Opcode::BitCast));
        if ends.iter().any(|end| end.is_ptr() || needs_environment && end.is_float()) {
            return None;
        }
        let folded = match op {
            Op::Inst(opcode) => fold::instruction(self.cx, opcode, Flags::empty(), Detail::None, ty, &constants)?,
            Op::Compare(predicate) => fold::compare(self.cx, predicate, constants[0], constants[1])?,
            Op::Intrinsic(_) if ends[0].is_float() => return None,
            Op::Intrinsic(intrinsic) => {
                if has_edge_operand(intrinsic) {
                    constants.push(Const::FALSE);
                }
                fold::intrinsic(self.cx, &intrinsic.name()["llvm.".len()..], ty, &constants)?
            }
        };
        Some(self.operand(folded.into()))
    }

    /// The identities that make the parts of a wide operation vanish where they are known.
    fn simplify(&self, op: Op, ty: Type, operands: &[Val]) -> Option<Val> {
        use Opcode::*;
        let Op::Inst(opcode) = op else { return None };
        let &[mut left, mut right] = operands else {
            return if opcode.is_cast() { self.simplify_cast(opcode, operands[0], ty) } else { None };
        };
        if left.as_const().is_some() && opcode.is_commutative() {
            (left, right) = (right, left);
        }
        if opcode.is_shift() && self.as_int(left).is_some_and(|value| value.is_zero()) {
            return Some(left);
        }
        if opcode == Add && ty.is_vector() {
            // Counting with a mask: its true lanes are -1 already.
            for (sum, term) in [(left, right), (right, left)] {
                if let Some(lanes) = self.mask_counted_by(term) {
                    return Some(self.sub(sum, lanes));
                }
            }
        }
        let number = self.as_int(right)?;
        match opcode {
            Add | Sub | Or | Xor | Shl | LShr | AShr if number.is_zero() => Some(left),
            And | Mul if number.is_zero() => Some(right),
            And if number.is_all_ones() => Some(left),
            Or if number.is_all_ones() => Some(right),
            Shl | LShr | AShr if number.clamp_to(number.width()) == number.width() => Some(self.zero(ty)),
            Mul => Some(self.shl(left, number.exact_log2()?)),
            _ => None,
        }
    }

    fn simplify_cast(&self, opcode: Opcode, value: Val, to: Type) -> Option<Val> {
        if value.ty == to {
            return Some(value);
        }
        if opcode != Opcode::Trunc || !self.is_legal(to) {
            return None;
        }
        let source = self.source_of(value, Opcode::ZExt).or_else(|| self.source_of(value, Opcode::SExt))?;
        (source.ty == to).then_some(source)
    }

    /// The first operand of the instruction that a value is, if that has this opcode.
    pub fn source_of(&self, value: Val, opcode: Opcode) -> Option<Val> {
        let editor = self.editor();
        let source = editor.operand(editor.as_op(value.as_whole()?, opcode)?, 0);
        self.is_legal_operand(source).then(|| Val::new(editor.type_of(source), source))
    }

    pub fn select(&self, condition: Val, if_true: impl Operand, if_false: Val) -> Val {
        let ty = if_false.ty;
        let if_true = if_true.of_type(self, ty);
        if let Some(known) = self.as_int(condition) {
            return if known.is_one() { if_true } else { if_false };
        }
        if if_true == if_false || self.is_undefined(condition) {
            return if_false;
        }
        match self.form(ty) {
            Form::Promoted(_) => {
                let high =
                    if if_true.high_bits() == if_false.high_bits() { if_true.high_bits() } else { HighBits::Any };
                self.hold(ty, self.select(condition, self.promoted(if_true, high), self.promoted(if_false, high)), high)
            }
            Form::Mask => self.select_masks(condition, if_true, if_false),
            _ if condition.ty.is_vector() => self.blend(condition, if_true, if_false),
            Form::Legal => self.emit(Opcode::Select, ty, &[condition, if_true, if_false], Flags::empty(), Detail::None),
            _ => self.join_with(ty, |at| self.select(condition, self.part(if_true, at), self.part(if_false, at))),
        }
    }

    /// Emits an instruction that is legal as it stands.
    pub fn emit(&self, opcode: Opcode, ty: Type, operands: &[Val], flags: Flags, detail: Detail) -> Val {
        let values: SmallVec<[Value; 4]> = operands.iter().map(|&operand| self.whole(operand)).collect();
        Val::new(ty, self.editor().emit(opcode, ty, &values, flags & opcode.permitted_flags(), detail))
    }

    pub fn emit_op(&self, op: Op, flags: Flags, ty: Type, operands: &[Val]) -> Val {
        match op {
            Op::Inst(opcode) => match *operands {
                [left, right] if opcode.is_commutative() && left.as_const().is_some() => {
                    self.emit(opcode, ty, &[right, left], flags, Detail::None)
                }
                _ => self.emit(opcode, ty, operands, flags, Detail::None),
            },
            Op::Compare(predicate) => self.emit(predicate.opcode(), ty, operands, flags, Detail::Compare(predicate)),
            Op::Intrinsic(intrinsic) if has_edge_operand(intrinsic) => {
                let is_poison = self.constant(Const::bool(flags.contains(EDGE_IS_POISON)));
                self.emit_intrinsic(intrinsic, ty, &[operands[0], is_poison])
            }
            Op::Intrinsic(intrinsic) => self.emit_intrinsic(intrinsic, ty, operands),
        }
    }

    pub fn emit_intrinsic(&self, intrinsic: Intrinsic, ty: Type, operands: &[Val]) -> Val {
        let values: SmallVec<[Value; 4]> = operands.iter().map(|&operand| self.whole(operand)).collect();
        let types: SmallVec<[Type; 4]> = operands.iter().map(|operand| operand.ty).collect();
        let mut declarations = self.declarations.borrow_mut();
        let known = declarations.entry((intrinsic, ty, types.clone()));
        let callee = *known.or_insert_with(|| self.editor().declare_intrinsic(intrinsic, ty, &types));
        Val::new(ty, self.editor().call(callee, &values))
    }
}

pub fn has_edge_operand(intrinsic: Intrinsic) -> bool {
    matches!(intrinsic, Intrinsic::Abs | Intrinsic::Ctlz | Intrinsic::Cttz)
}
