//! Recognizing calls of the math library and of the intrinsics that mirror it, constrained ones included.

use sloyd_ir::{
    Arch, AttrKind, CallingConv, Float, FloatFormat, Function, Inst, Intrinsic, Opcode, Round, TailKind, Type, Value,
};
use sloyd_semantics::{Evaluated, Math, fold};
use sloyd_target::{has_c_library, int_type};
use smallvec::SmallVec;

use crate::{Inspect, disables_builtin};

/// A call of a math function, in the default floating-point environment.
#[derive(Clone, Debug)]
pub struct MathCall {
    pub inst: Inst,
    pub math: Math,
    pub arguments: SmallVec<[Value; 3]>,
    /// Whether it calls the library, and not an intrinsic.
    pub is_library: bool,
}

impl MathCall {
    pub fn of(function: Function<'_>, value: Value) -> Option<Self> {
        let inst = function.as_op(value, Opcode::Call)?;
        let call = function.call(inst)?;
        let intrinsic = function.intrinsic(inst);
        let math = match intrinsic {
            Some(intrinsic) => Math::of_intrinsic(intrinsic)?,
            None => library_function(function, inst)?,
        };
        let is_ordinary = call.info.tail != TailKind::MustTail && call.info.bundles.is_empty();
        if !is_ordinary || call.has_attr(AttrKind::StrictFP) {
            return None;
        }
        Some(Self { inst, math, arguments: call.args.into(), is_library: intrinsic.is_none() })
    }

    /// Its value, if its arguments are numbers.
    pub fn evaluate(&self, function: Function<'_>) -> Option<Evaluated> {
        let numbers = self.arguments.iter().map(|&argument| function.cx.as_float(argument.as_const()?));
        self.math.evaluate(&numbers.collect::<Option<SmallVec<[Float; 2]>>>()?)
    }

    /// Whether it surely leaves `errno` alone, though nothing declares that. Like LLVM, this says so of few functions.
    pub fn is_idle(&self, function: Function<'_>) -> bool {
        use Math::*;
        let is_known = matches!(self.math, Acos | Asin | Atan | Atan2 | Cos | Cosh | Sin | Sinh | Tan)
            || matches!(self.math, Exp | Exp2 | Log | Log2 | Log10 | Pow | Sqrt | Fmod | Remainder);
        is_known && self.evaluate(function).is_some_and(|result| !result.is_error)
    }
}

fn library_function(function: Function<'_>, inst: Inst) -> Option<Math> {
    let cx = function.cx;
    let call = function.call(inst)?;
    let signature = cx.signature(call.info.function_type);
    let ty = [signature.result, *signature.params.first()?].into_iter().find(|ty| ty.is_float())?;
    let callee = call.direct_callee()?;
    let name = str::from_utf8(cx.global_name(callee)).ok()?;
    let math = Math::from_name(name.strip_suffix(suffix(ty)?)?)?;
    let expected = math.prototype().bytes().map(|letter| match letter {
        b'f' => ty,
        b'i' => int_type(function.cx),
        _ => Type::PTR,
    });
    let fits = expected.eq([signature.result].into_iter().chain(signature.params.iter().copied()))
        || math == Math::Cabs && signature.params[..] == [cx.array_type(ty, 2)];
    let is_builtin = call.may_be_builtin();
    let is_plain =
        call.info.convention == CallingConv::C && !signature.variadic && !cx.global(callee).linkage.is_local();
    if fits && is_builtin && is_plain && is_available(function, math, ty, name) { Some(math) } else { None }
}

fn suffix(ty: Type) -> Option<&'static str> {
    match ty.float_format()? {
        FloatFormat::Half | FloatFormat::BFloat => None,
        FloatFormat::Single => Some("f"),
        FloatFormat::Double => Some(""),
        _ => Some("l"),
    }
}

/// Whether the target's library has the function, and the caller has not forsworn it.
fn is_available(function: Function<'_>, math: Math, ty: Type, name: &str) -> bool {
    use Math::*;
    let triple = &function.cx.triple;
    let is_c89 = matches!(math, Acos | Asin | Atan | Atan2 | Cos | Cosh | Sin | Sinh | Tan | Tanh | Exp | Log | Log10)
        || matches!(math, Ceil | Floor | Fabs | Fmod | Ldexp | Pow | Sqrt);
    // Microsoft's has many functions only as macros, and nothing of C99 before version 19.
    let microsoft_lacks = || {
        let version =
            triple.environment().trim_start_matches("msvc").split('.').next().and_then(|major| major.parse().ok());
        let is_macro = matches!(math, Fabs | Ldexp) || is_c89 && triple.arch() == Arch::X86;
        version.is_some_and(|major: u32| major < 19) && !is_c89 || ty != Type::DOUBLE && (ty != Type::FLOAT || is_macro)
    };
    has_c_library(triple)
        && !disables_builtin(function.cx, function.header().attrs.function, name)
        && !(triple.is_msvc() && microsoft_lacks())
}

/// The name and the type of a library function for floats of type `ty`, if `function` may be made to call it.
pub fn math_symbol(function: Function<'_>, math: Math, ty: Type) -> Option<(String, Type)> {
    let cx = function.cx;
    let name = format!("{}{}", math.name(), suffix(ty)?);
    let long_double = match cx.triple.arch() {
        Arch::X86 | Arch::X86_64 => FloatFormat::X87,
        Arch::PowerPc => FloatFormat::PpcDoubleDouble,
        Arch::Unknown => ty.float_format()?,
        _ => FloatFormat::Quad,
    };
    let params: Vec<Type> = math
        .prototype()
        .bytes()
        .skip(1)
        .map(|letter| if letter == b'f' { ty } else { int_type(function.cx) })
        .collect();
    let signature = cx.function_type(ty, &params, false);
    // A library may itself define one of these by another, which must not then be made to call itself.
    let is_free = cx.find_global(&name).map(|id| cx.global(id)).is_none_or(|global| {
        global.value_type == signature && !global.linkage.is_local() && global.name != function.global().name
    });
    let has_type = suffix(ty)? != "l" || ty.float_format()? == long_double;
    // What is newer than C99 is called only where the program shows that it exists.
    let is_new = matches!(math, Math::Exp10 | Math::RoundEven | Math::FmaximumNum | Math::FminimumNum);
    let exists = !is_new
        || cx.triple.as_str().is_empty()
        || cx.find_global(&name).is_some()
        || math == Math::Exp10 && cx.triple.environment().starts_with("gnu") && cx.triple.is_linux();
    if !is_free || !exists || !has_type || !is_available(function, math, ty, &name) {
        return None;
    }
    Some((name, signature))
}

/// What a constrained operation promises about floating-point exceptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exceptions {
    Ignore,
    /// None may be raised anew, but one may be lost.
    MayTrap,
    Strict,
}

/// A call of `llvm.experimental.constrained.*`.
#[derive(Clone, Copy, Debug)]
pub struct Constrained<'a> {
    /// The last part of the intrinsic's name.
    pub operation: &'static str,
    /// Those that are not metadata.
    pub arguments: &'a [Value],
    /// None if it is not known before the program runs, or does not matter to the operation.
    pub rounding: Option<Round>,
    pub exceptions: Exceptions,
    /// The first of its metadata strings, which for a comparison is the predicate.
    pub first_option: &'a [u8],
}

impl<'a> Constrained<'a> {
    pub fn of(function: Function<'a>, inst: Inst) -> Option<Self> {
        let (intrinsic, operands) = function.as_intrinsic(inst.into())?;
        let text = |&operand: &Value| function.cx.md_string(function.operand_md(operand)?);
        let exceptions = match text(operands.last()?)? {
            b"fpexcept.ignore" => Exceptions::Ignore,
            b"fpexcept.maytrap" => Exceptions::MayTrap,
            _ => Exceptions::Strict,
        };
        let operation = intrinsic.name().strip_prefix("llvm.experimental.constrained.")?;
        let (arguments, options) = operands.split_at(operands.iter().position(|operand| text(operand).is_some())?);
        let first_option = text(&options[0])?;
        let rounding = match first_option {
            b"round.tonearest" => Some(Round::NearestTiesToEven),
            b"round.tonearestaway" => Some(Round::NearestTiesToAway),
            b"round.downward" => Some(Round::TowardNegative),
            b"round.upward" => Some(Round::TowardPositive),
            b"round.towardzero" => Some(Round::TowardZero),
            _ => None,
        };
        Some(Self { operation, arguments, rounding, exceptions, first_option })
    }
}

/// Whether a call that is declared to have effects has none that must be kept, as a math function may.
pub(crate) fn is_idle_math(function: Function<'_>, inst: Inst) -> bool {
    // WebAssembly's conversions trap only where they have no value.
    if function.intrinsic(inst) == Some(Intrinsic::Target) {
        let value = || {
            let call = function.call(inst)?;
            let cx = function.cx;
            let name = str::from_utf8(cx.global_name(call.direct_callee()?)).ok()?.strip_prefix("llvm.")?;
            if !name.starts_with("wasm.trunc.") {
                return None;
            }
            fold::intrinsic(cx, name, function[inst].ty, &[call.const_arg(0)?])
        };
        return function.operands(inst).len() == 2 && value().is_some();
    }
    if function.intrinsic(inst).is_some() {
        return function[inst].ty != Type::VOID
            && Constrained::of(function, inst).is_some_and(|call| call.exceptions != Exceptions::Strict);
    }
    function[inst].ty.is_float() && MathCall::of(function, inst.into()).is_some_and(|call| call.is_idle(function))
}
