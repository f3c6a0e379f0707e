//! An operation on values as rules see it, whether or not an instruction performs it yet.

use sloyd_ir::{AttrKind, Const, Context, Detail, Flags, Function, Inst, Intrinsic, Opcode, Predicate, Type, Value};
use sloyd_rules::{Builtin, Op};
use sloyd_semantics::fold;

macro_rules! builtins {
    ($($builtin:ident $intrinsic:ident,)*) => {
        #[inline]
        fn builtin_of(intrinsic: Intrinsic) -> Option<Builtin> {
            match intrinsic { $(Intrinsic::$intrinsic => Some(Builtin::$builtin),)* _ => None }
        }

        pub fn intrinsic_of(builtin: Builtin) -> Intrinsic {
            match builtin { $(Builtin::$builtin => Intrinsic::$intrinsic,)* }
        }
    };
}

builtins! {
    Abs Abs, SMin Smin, SMax Smax, UMin Umin, UMax Umax, SCmp Scmp, UCmp Ucmp, CtPop Ctpop, Ctlz Ctlz, Cttz Cttz,
    BSwap Bswap, BitReverse Bitreverse, Fshl Fshl, Fshr Fshr, SAddSat SaddSat, UAddSat UaddSat, SSubSat SsubSat,
    USubSat UsubSat, SShlSat SshlSat, UShlSat UshlSat, SAddOverflow SaddWithOverflow, UAddOverflow UaddWithOverflow,
    SSubOverflow SsubWithOverflow, USubOverflow UsubWithOverflow, SMulOverflow SmulWithOverflow,
    UMulOverflow UmulWithOverflow, FAbs Fabs, CopySign Copysign, Sqrt Sqrt, Fma Fma, FMulAdd Fmuladd, Floor Floor,
    Ceil Ceil, Trunc Trunc, Rint Rint, NearbyInt Nearbyint, Round Round, RoundEven Roundeven, MinNum Minnum,
    MaxNum Maxnum, Minimum Minimum, Maximum Maximum, MinimumNum Minimumnum, MaximumNum Maximumnum,
    Canonicalize Canonicalize, IsFpClass IsFpclass, FpToSiSat FptosiSat, FpToUiSat FptouiSat,
}

/// A commutative operation has its constant second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Expr {
    pub op: Op,
    pub flags: Flags,
    pub ty: Type,
    count: u8,
    slots: [Value; 3],
}

impl Expr {
    #[inline]
    pub fn new(op: Op, ty: Type, operands: &[Value]) -> Self {
        let last = operands.len() - 1;
        let slots = [operands[0], operands[last.min(1)], operands[last]];
        let expr = Self { op, flags: Flags::empty(), ty, count: operands.len() as u8, slots };
        if slots[0].is_const() && !slots[1].is_const() { expr.commuted().unwrap_or(expr) } else { expr }
    }

    pub fn binary(function: Function<'_>, opcode: Opcode, left: Value, right: Value) -> Self {
        Self::new(Op::Inst(opcode), function.type_of(left), &[left, right])
    }

    pub fn compare(function: Function<'_>, predicate: Predicate, left: Value, right: Value) -> Self {
        Self::new(Op::Compare(predicate), function.cx.with_scalar(function.type_of(left), Type::I1), &[left, right])
    }

    /// The operation that computes `value`, if a pattern can match it.
    #[inline]
    pub fn matchable(function: Function<'_>, value: Value) -> Option<Self> {
        let (inst, data) = value.as_inst().map(|inst| (inst, &function[inst]))?;
        let op = Op::Inst(data.opcode);
        match op {
            Op::STEP if function.operands(inst).len() != 2 => None,
            _ if op == Op::STEP || op.names_lane() => {
                Some(Self::new(op, data.ty, function.operands(inst)).with_flags(data.flags))
            }
            _ => Self::of(function, value),
        }
    }

    /// The operation that computes `value`, if rules can speak of it and it works lane by lane.
    #[inline]
    pub fn of(function: Function<'_>, value: Value) -> Option<Self> {
        let inst = value.as_inst()?;
        let data = &function[inst];
        let operands = function.operands(inst);
        let (op, operands) = match (data.opcode, data.detail) {
            (_, Detail::Compare(predicate)) => (Op::Compare(predicate), operands),
            (Opcode::Call, _) => {
                if data.ty.is_struct() {
                    return None;
                }
                Self::call(function, inst)?
            }
            (Opcode::ExtractValue, _) if function.indices(inst) == [1] => Self::call(function, operands[0].as_inst()?)?,
            (Opcode::ExtractValue, _) => match Self::call(function, operands[0].as_inst()?)? {
                (Op::Call(builtin), arguments) => (Op::Wrapped(builtin), arguments),
                _ => return None,
            },
            (opcode, _) if Op::covers(opcode) => (Op::Inst(opcode), operands),
            _ => return None,
        };
        Some(Self::new(op, data.ty, operands).with_flags(data.flags))
    }

    fn call(function: Function<'_>, inst: Inst) -> Option<(Op, &[Value])> {
        let builtin = builtin_of(function.intrinsic(inst)?)?;
        let call = function.call(inst)?;
        let is_plain =
            call.info.bundles.is_empty() && !function.cx.has_attr(call.info.attrs.function, AttrKind::StrictFP);
        is_plain.then_some((Op::Call(builtin), call.args))
    }

    /// With the constant first if `inst`, which performs it, has it so.
    #[inline]
    pub fn as_written(self, function: Function<'_>, inst: Inst) -> Self {
        let is_turned = !self.slots[0].is_const() && function.operand(inst, 0).is_const();
        if is_turned { self.commuted().unwrap_or(self) } else { self }
    }

    #[inline]
    #[must_use]
    pub fn with_flags(self, flags: Flags) -> Self {
        Self { flags, ..self }
    }

    /// The same operation, with its flags, on what `replace` makes of each operand.
    #[must_use]
    pub fn map(self, replace: impl FnMut(Value) -> Value) -> Self {
        let operands: smallvec::SmallVec<[Value; 3]> = self.operands().iter().copied().map(replace).collect();
        Self::new(self.op, self.ty, &operands).with_flags(self.flags)
    }

    #[inline]
    pub fn operands(&self) -> &[Value] {
        &self.slots[..self.count as usize]
    }

    #[inline]
    pub fn commuted(self) -> Option<Self> {
        let [first, second, third] = self.slots;
        let third = if self.count == 2 { first } else { third };
        Some(Self { op: self.op.commuted()?, slots: [second, first, third], ..self })
    }

    /// Its value, if all its operands are constants that fold.
    #[inline]
    pub fn fold(&self, cx: &Context) -> Option<Const> {
        let constants = [self.slots[0].as_const()?, self.slots[1].as_const()?, self.slots[2].as_const()?];
        let constants = &constants[..self.count as usize];
        match self.op {
            Op::Inst(opcode) => fold::instruction(cx, opcode, self.flags, Detail::None, self.ty, constants),
            Op::Within => None,
            Op::Compare(predicate) => fold::compare(cx, predicate, constants[0], constants[1]),
            Op::Call(builtin) | Op::Wrapped(builtin) if builtin.wrapping_opcode().is_some() => {
                let pair = cx.struct_type(&[cx.const_type(constants[0]), cx.with_scalar(self.ty, Type::I1)], false);
                cx.element(fold::intrinsic(cx, builtin.name(), pair, constants)?, (self.op == Op::Call(builtin)).into())
            }
            Op::Call(builtin) | Op::Wrapped(builtin) => fold::intrinsic(cx, builtin.name(), self.ty, constants),
        }
    }
}
