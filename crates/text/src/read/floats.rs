//! Float literals, in the spellings of LLVM 22 and of LLVM 23.

use sloyd_ir::{Float, FloatFormat};

fn hex(digits: &[u8]) -> Option<u128> {
    if digits.is_empty() { Some(0) } else { u128::from_str_radix(str::from_utf8(digits).ok()?, 16).ok() }
}

/// A literal of LLVM 23: all the bits, an infinity, a NaN, or a number that is rounded to `format`.
pub(super) fn newer_float(format: FloatFormat, text: &[u8]) -> Option<Float> {
    if let Some(digits) = text.strip_prefix(b"f0x") {
        return (4 * digits.len() == format.bits() as usize).then_some(Float::from_bits(format, hex(digits)?));
    }
    let magnitude = match text {
        [b'+' | b'-', b'i', b'n', b'f'] => Float::infinity(format),
        [b'+' | b'-', b'q', b'n', b'a', b'n'] => Float::nan(format),
        [b'+' | b'-', b'n', b'a', b'n', b'(', b'0', b'x', digits @ .., b')'] => {
            Float::nan_with_payload(format, true, hex(digits)?)?
        }
        [b'+' | b'-', b's', b'n', b'a', b'n', b'(', b'0', b'x', digits @ .., b')'] => {
            Float::nan_with_payload(format, false, hex(digits)?)?
        }
        _ if text.contains(&b'.') => return Float::parse(format, str::from_utf8(text).ok()?),
        _ => return None,
    };
    Some(magnitude.with_sign(text[0] == b'-'))
}

/// A literal of LLVM 22, which must be exact in `format`. Decimal and plain hexadecimal literals are doubles.
pub(super) fn float(format: FloatFormat, text: &[u8]) -> Option<Float> {
    let double = match (text, format) {
        ([b'0', b'x', b'H', digits @ ..], FloatFormat::Half)
        | ([b'0', b'x', b'R', digits @ ..], FloatFormat::BFloat) => {
            return Some(Float::from_bits(format, hex(digits)? & 0xffff));
        }
        ([b'0', b'x', b'K', digits @ ..], FloatFormat::X87) if digits.len() <= 20 => {
            let (exponent, significand) = digits.split_at(digits.len().min(4));
            return Some(Float::from_bits(format, hex(exponent)? << 64 | hex(significand)?));
        }
        ([b'0', b'x', b'L', digits @ ..], FloatFormat::Quad)
        | ([b'0', b'x', b'M', digits @ ..], FloatFormat::PpcDoubleDouble)
            if digits.len() <= 32 =>
        {
            let (low, high) = digits.split_at(if digits.len() >= 16 { 16 } else { 0 });
            return Some(Float::from_bits(format, hex(high)? << 64 | hex(low)?));
        }
        _ if format.bits() > 64 => return None,
        ([b'0', b'x', digits @ ..], _) => u64::try_from(hex(digits)?).ok()?,
        _ if text.contains(&b'.') => str::from_utf8(text).ok()?.parse::<f64>().ok()?.to_bits(),
        _ => return None,
    };
    let value = Float::from_bits(FloatFormat::Double, double.into());
    let fraction_bits = match format {
        FloatFormat::Double => return Some(value),
        _ if !value.is_nan() => {
            return Some(value.convert(format)).filter(|&(_, exact)| exact).map(|(narrow, _)| narrow);
        }
        FloatFormat::Single => 23,
        FloatFormat::Half => 10,
        _ => 7,
    };
    // A conversion would make a signalling NaN quiet, so its bits are moved by hand.
    let (dropped, sign) = (52 - fraction_bits, format.bits() - 1);
    let narrow =
        (double >> 63) << sign | (double >> dropped) & ((1 << sign) - 1) | ((1 << sign) - (1 << fraction_bits));
    (double.trailing_zeros() >= dropped).then(|| Float::from_bits(format, narrow.into()))
}
