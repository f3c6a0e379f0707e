//! Intrinsics of particular processors. Where their operands allow it they become plain instructions, which every other
//! fold and pass understands.
//!
//! ```text
//! llvm.x86.sse2.pslli.d(x, 3)   =>   shl x, splat 3
//! ```

mod aarch64;
mod x86_bits;
mod x86_lanes;
mod x86_numbers;

use sloyd_ir::{Function, Inst, Int, Value};
use smallvec::SmallVec;

use crate::combiner::{Combiner, Rewrite};

/// A call of such an intrinsic.
struct Site<'s, 'e, 'a> {
    combiner: &'s mut Combiner<'e, 'a>,
    inst: Inst,
    args: SmallVec<[Value; 4]>,
}

pub fn call(combiner: &mut Combiner<'_, '_>, inst: Inst) -> Option<Rewrite> {
    let cx = combiner.cx;
    let call = combiner.function().call(inst).filter(|call| call.info.bundles.is_empty())?;
    let name = std::str::from_utf8(cx.global_name(call.direct_callee()?)).ok()?;
    let args = call.args.into();
    let mut site = Site { combiner, inst, args };
    if let Some(name) = name.strip_prefix("llvm.aarch64.") {
        return aarch64::fold(&mut site, name);
    }
    // The first word is the extension that brought the instruction, except in the name of `addcarry`.
    let (extension, name) = name.strip_prefix("llvm.x86.")?.split_once('.')?;
    let (operation, suffix) = name.split_once('.').unwrap_or((name, ""));
    match extension {
        "bmi" => x86_bits::of_bmi(&mut site, operation).map(Rewrite::Replace),
        "addcarry" => x86_bits::add_without_carry(&mut site).map(Rewrite::Replace),
        // SSSE3 has the same operations on MMX registers, whose type says nothing of their lanes.
        "ssse3" if !suffix.ends_with("128") => None,
        "sse" | "sse2" | "ssse3" | "sse41" | "avx" | "avx2" | "avx512" => {
            let value = x86_numbers::fold(&mut site, operation, suffix);
            let value = value.or_else(|| x86_lanes::fold(&mut site, operation, suffix));
            value.map(Rewrite::Replace).or_else(|| x86_lanes::unread_lanes(&mut site, operation, suffix))
        }
        _ => None,
    }
}

/// The lanes of a vector of constant numbers, as bits. An undef or poison lane counts as zero.
fn constant_lanes(function: Function<'_>, vector: Value) -> Option<Vec<Int>> {
    let cx = function.cx;
    let width = super::lane_bits(cx, function.type_of(vector))?;
    let bits = |lane| match cx.is_undef_or_poison(lane) {
        true => Some(Int::zero(width)),
        false => cx.as_int(lane).or_else(|| Some(cx.as_float(lane)?.to_int_bits())),
    };
    cx.elements(vector.as_const()?)?.iter().copied().map(bits).collect()
}
