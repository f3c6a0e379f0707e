//! Those intrinsics of particular processors that are plain conversions, minima and maxima.

use sloyd_ir::{Const, Context, Float, FloatClass, FloatFormat, Int, Predicate, Round, Type};

/// A call of `llvm.<name>` with a scalar result of type `ty`.
pub fn intrinsic(cx: &Context, name: &str, ty: Type, arguments: &[Const]) -> Option<Const> {
    let words: Vec<&str> = name.split('.').collect();
    let has = |word| words.contains(&word);
    let flushed = |x: Float| match has("ftz") && x.class().intersects(FloatClass::SUBNORMAL) {
        true => Float::zero(x.format()).with_sign(x.is_negative()),
        false => x,
    };
    let number = |index: usize| cx.as_float(*arguments.get(index)?).map(flushed);
    match words[..] {
        ["wasm", "trunc", sign @ ("signed" | "unsigned"), ..] => {
            Some(cx.int(number(0)?.to_int(ty.int_width()?, sign == "signed")?))
        }
        ["nvvm", kind @ ("f2i" | "f2ui" | "d2i" | "d2ui" | "f2ll" | "f2ull" | "d2ll" | "d2ull"), mode, ..] => {
            let round = match mode {
                "rm" => Round::TowardNegative,
                "rn" => Round::NearestTiesToEven,
                "rp" => Round::TowardPositive,
                "rz" => Round::TowardZero,
                _ => return None,
            };
            Some(cx.int(ptx_convert(number(0)?.round_to_integral(round), ty.int_width()?, !kind.contains('u'))))
        }
        ["nvvm", kind @ ("fmin" | "fmax"), .., "f" | "d"] => {
            // An undefined operand may as well equal the other.
            let operand =
                |index: usize| number(if cx.is_undef_or_poison(*arguments.get(index)?) { 1 - index } else { index });
            let (a, b) = (operand(0)?, operand(1)?);
            if a.is_nan() && b.is_nan() || has("nan") && (a.is_nan() || b.is_nan()) {
                let canonical = Float::from_bits(FloatFormat::Single, 0x7fff_ffff);
                return (ty == Type::FLOAT).then(|| cx.float(canonical));
            }
            let [x, y] = [a, b].map(|operand| if has("abs") { operand.abs() } else { operand });
            let is_less = x.compare(Predicate::FOlt, y) || x.compare(Predicate::FOeq, y) && x.is_negative();
            let chosen = if y.is_nan() || !x.is_nan() && is_less == (kind == "fmin") { x } else { y };
            Some(cx.float(if has("xorsign") { chosen.with_sign(a.is_negative() != b.is_negative()) } else { chosen }))
        }
        _ => None,
    }
}

/// PTX's `cvt` saturates. A NaN gives zero between 32-bit types, and otherwise only the top bit.
fn ptx_convert(x: Float, width: u32, signed: bool) -> Int {
    let highest = if signed { Int::signed_max(width) } else { Int::all_ones(width) };
    match x.to_int(width, signed) {
        Some(int) => int,
        None if x.is_nan() && width == 32 && x.format() == FloatFormat::Single => Int::zero(width),
        None if x.is_nan() => Int::signed_min(width),
        None if x.is_negative() => highest.not(),
        None => highest,
    }
}
