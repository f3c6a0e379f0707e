//! Which vector unit a function has, by its triple, `"target-cpu"` and `"target-features"`.

use sloyd_ir::{Arch, AttrKind, Function};

use super::{Isa, VectorUnit};
use crate::x86_features;

/// Each includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    None,
    Sse2,
    Sse42,
    Avx,
    Avx2,
    Avx512,
}

/// These run 512-bit instructions without lowering their clock.
const PREFER_512_BITS: [&str; 2] = ["znver4", "znver5"];

/// A feature, the level that it brings, and the level that is left without it.
#[rustfmt::skip]
const FEATURES: &[(&str, Level, Level)] = &[
    ("sse",      Level::None,   Level::None),
    ("sse2",     Level::Sse2,   Level::None),
    ("sse3",     Level::Sse2,   Level::Sse2),
    ("ssse3",    Level::Sse2,   Level::Sse2),
    ("sse4.1",   Level::Sse42,  Level::Sse2),
    ("sse4.2",   Level::Sse42,  Level::Sse42),
    ("avx",      Level::Avx,    Level::Sse42),
    ("avx2",     Level::Avx2,   Level::Avx),
    ("avx512f",  Level::Avx2,   Level::Avx2),
    ("avx512vl", Level::Avx512, Level::Avx2),
];

impl VectorUnit {
    /// None if the processor has no table here, or the function must not use vector registers unasked.
    pub fn of(function: Function<'_>) -> Option<Self> {
        let cx = function.cx;
        let text = |key: &str| {
            let bytes = cx.string_attr(function.header().attrs.function, key).unwrap_or_default();
            std::str::from_utf8(bytes).unwrap_or_default()
        };
        let features = text("target-features");
        if function.has_attr(AttrKind::NoImplicitFloat)
            || text("use-soft-float") == "true"
            || is_enabled(features, "soft-float") == Some(true)
        {
            return None;
        }
        let pointer_bits = cx.layout().pointer(0).bits;
        let baseline = match cx.triple.arch() {
            Arch::X86_64 => Level::Sse2,
            Arch::X86 => Level::None,
            Arch::AArch64 if ["neon", "fp-armv8"].iter().all(|name| is_enabled(features, name) != Some(false)) => {
                let (isa, has_fma) = (Isa::Neon, true);
                return Some(Self { isa, integer_bits: 128, float_bits: 128, pointer_bits, has_fma, registers: 32 });
            }
            _ => return None,
        };
        let processor = text("target-cpu");
        let level = x86_level(baseline, processor, features);
        let usual_bits = if PREFER_512_BITS.contains(&processor) { 512 } else { 256 };
        let preferred_bits = text("prefer-vector-width").parse().unwrap_or(usual_bits).max(128u32).next_power_of_two();
        let (isa, integer_bits, float_bits) = match level {
            Level::None => return None,
            Level::Sse2 => (Isa::Sse2, 128, 128),
            Level::Sse42 => (Isa::Sse42, 128, 128),
            Level::Avx => (Isa::Sse42, 128, 256),
            Level::Avx2 => (Isa::Avx2, 256, 256),
            Level::Avx512 => (Isa::Avx512, 512, 512),
        };
        Some(Self {
            isa,
            integer_bits: preferred_bits.min(integer_bits),
            float_bits: preferred_bits.min(float_bits),
            pointer_bits,
            has_fma: is_enabled(features, "fma").unwrap_or(level >= Level::Avx2),
            registers: match (cx.triple.arch(), isa) {
                (Arch::X86, _) => 8,
                (_, Isa::Avx512) => 32,
                _ => 16,
            },
        })
    }
}

/// What the last mention of a feature says.
fn is_enabled(features: &str, name: &str) -> Option<bool> {
    let mention = features.rsplit(',').find(|feature| feature.get(1..) == Some(name))?;
    Some(mention.starts_with('+'))
}

fn x86_level(baseline: Level, processor: &str, features: &str) -> Level {
    let mut level = baseline;
    let mut note = |feature: &str| {
        if let Some(&(_, with, without)) = FEATURES.iter().find(|row| feature.get(1..) == Some(row.0)) {
            level = if feature.starts_with('+') { level.max(with) } else { level.min(without) };
        }
    };
    x86_features(processor).into_iter().flatten().for_each(&mut note);
    features.split(',').for_each(note);
    level
}
