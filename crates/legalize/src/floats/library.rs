//! Float operations as calls of the C library's math functions and of libgcc's soft-float routines.

use sloyd_ir::{FloatFormat, Int, Intrinsic, Opcode, Predicate, Type};

use crate::build::Op;
use crate::driver::Legalizer;
use crate::value::{Val, Vals};

/// The C library's name for an operation on `double`.
#[rustfmt::skip]
pub fn math_function(op: Op) -> Option<&'static str> {
    use Intrinsic::*;
    match op {
        Op::Inst(Opcode::FRem) => Some("fmod"),
        Op::Intrinsic(
            intrinsic @ (Sqrt | Fma | Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven
                | Lrint | Llrint | Lround | Llround | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 | Sinh | Cosh | Tanh
                | Exp | Exp2 | Exp10 | Log | Log2 | Log10 | Pow | Ldexp | Frexp | Modf | Sincos),
        ) => intrinsic.name().strip_prefix("llvm."),
        _ => None,
    }
}

pub fn math_suffix(ty: Type) -> &'static str {
    match ty.float_format() {
        Some(FloatFormat::Single) => "f",
        Some(FloatFormat::X87) => "l",
        Some(FloatFormat::Quad) => "f128",
        _ => "",
    }
}

/// GCC's machine mode for a type, which the names of its routines end with.
pub fn mode(ty: Type) -> &'static str {
    match (ty.float_format(), ty.int_width()) {
        (Some(FloatFormat::Half), _) => "hf",
        (Some(FloatFormat::Single), _) => "sf",
        (Some(FloatFormat::Double), _) => "df",
        (Some(FloatFormat::X87), _) => "xf",
        (Some(FloatFormat::Quad), _) => "tf",
        (_, Some(32)) => "si",
        (_, Some(64)) => "di",
        (_, Some(128)) => "ti",
        _ => unreachable!("the runtime has no routine for {ty:?}"),
    }
}

impl Legalizer<'_, '_> {
    /// An operation on scalars of `float` or wider.
    pub fn call_float_routine(&self, op: Op, ty: Type, operands: &[Val]) -> Val {
        let from = operands[0].ty;
        let Some(stem) = math_function(op) else {
            let Op::Inst(opcode) = op else { unreachable!("{op:?} is expanded") };
            return self.call_library(&format!("__{}{}3", &opcode.name()[1..], mode(from)), ty, operands);
        };
        let name = format!("{stem}{}", math_suffix(from));
        if op == Op::Intrinsic(Intrinsic::Ldexp) {
            return self.call_library(&name, ty, &[operands[0], self.clamp_to_int(operands[1])]);
        }
        if ty.is_int() {
            return self.resize(true, self.call_library(&name, Type::I64, operands), ty);
        }
        self.call_library(&name, ty, operands)
    }

    /// The C `int` that is nearest to a signed integer.
    fn clamp_to_int(&self, mut value: Val) -> Val {
        let width = self.bits(value.ty);
        if width > 32 {
            value = self.smax(self.smin(value, Int::signed_max(32).sext(width)), Int::signed_min(32).sext(width));
        }
        self.resize(true, value, Type::I32)
    }

    pub fn call_power(&self, base: Val, exponent: Val) -> Val {
        if base.ty.is_vector() {
            return self
                .pack(&self.lanes(base).into_iter().map(|lane| self.call_power(lane, exponent)).collect::<Vals>());
        }
        if self.bits(exponent.ty) > 32 {
            // The conversion may round an odd exponent to an even one.
            let magnitude =
                self.binary(Intrinsic::Pow, self.unary(Intrinsic::Fabs, base), self.sitofp(exponent, base.ty));
            return self.select(
                self.trunc(exponent, Type::I1),
                self.binary(Intrinsic::Copysign, magnitude, base),
                magnitude,
            );
        }
        self.call_library(&format!("__powi{}2", mode(base.ty)), base.ty, &[base, self.sext(exponent, Type::I32)])
    }

    /// `frexp`, `modf` or `sincos`, whose C functions give results through pointers.
    pub fn two_results(&self, intrinsic: Intrinsic, ty: Type, value: Val) -> Val {
        let types = [0, 1].map(|index| self.part_type(ty, index));
        if value.ty.is_vector() {
            let scalars = self.cx.struct_type(&types.map(|ty| self.cx.scalar_type(ty)), false);
            let pairs: Vals =
                self.lanes(value).into_iter().map(|lane| self.two_results(intrinsic, scalars, lane)).collect();
            return self
                .join_with(ty, |at| self.pack(&pairs.iter().map(|&pair| self.part(pair, at)).collect::<Vals>()));
        }
        let value = self.as_single(value);
        let name = format!("{}{}", math_function(intrinsic.into()).expect("it has one"), math_suffix(value.ty));
        let second_type = if intrinsic == Intrinsic::Frexp { Type::I32 } else { value.ty };
        let second = self.slot_for(second_type);
        let first = if intrinsic == Intrinsic::Sincos {
            let sine = self.slot_for(value.ty);
            self.call_library(&name, Type::VOID, &[value, sine.pointer, second.pointer]);
            self.load(value.ty, sine)
        } else {
            self.call_library(&name, value.ty, &[value, second.pointer])
        };
        let second = self.load(second_type, second);
        let second =
            if second_type.is_int() { self.resize(true, second, types[1]) } else { self.fptrunc(second, types[1]) };
        self.join(ty, &[self.fptrunc(first, types[0]), second])
    }

    /// Each routine gives a number that compares with zero as its operands do, and fails that test if they are unordered.
    pub fn compare_quads(&self, predicate: Predicate, a: Val, b: Val) -> Val {
        use Predicate::*;
        let (routine, test) = match predicate {
            FFalse => return self.zero(Type::I1),
            FOeq => ("__eqtf2", Eq),
            FOgt => ("__gttf2", Sgt),
            FOge => ("__getf2", Sge),
            FOlt => ("__lttf2", Slt),
            FOle => ("__letf2", Sle),
            FUno => ("__unordtf2", Ne),
            FUeq => return self.or(self.compare_quads(FUno, a, b), self.compare_quads(FOeq, a, b)),
            _ => return self.not(self.compare_quads(predicate.inverse(), a, b)),
        };
        self.compare(test, self.call_library(routine, Type::I32, &[a, b]), 0)
    }
}
