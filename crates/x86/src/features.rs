//! The instruction sets that a function may use, by its processor and its list of features.

use std::sync::OnceLock;

use sloyd_codegen::Options;
use sloyd_ir::Function;
use sloyd_target::{x86_features, x86_host};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Features: u32 {
        const SSE2 = 1 << 0;
        const SSE3 = 1 << 1;
        const SSSE3 = 1 << 2;
        const SSE41 = 1 << 3;
        const SSE42 = 1 << 4;
        const AVX = 1 << 5;
        const AVX2 = 1 << 6;
        /// No instruction of it is used, but it changes how the widest vectors are passed.
        const AVX512 = 1 << 7;
        const F16C = 1 << 8;
        const FMA = 1 << 9;
        const POPCNT = 1 << 10;
        const CX16 = 1 << 11;
        const BMI = 1 << 12;
        const BMI2 = 1 << 13;
        const LZCNT = 1 << 14;
        const MOVBE = 1 << 15;
        const X87 = 1 << 16;
    }
}

/// Each feature's name, and the one that it builds on.
#[rustfmt::skip]
const NAMES: &[(&str, Features, Features)] = &[
    ("sse2",    Features::SSE2,   Features::empty()),
    ("sse3",    Features::SSE3,   Features::SSE2),
    ("ssse3",   Features::SSSE3,  Features::SSE3),
    ("sse4.1",  Features::SSE41,  Features::SSSE3),
    ("sse4.2",  Features::SSE42,  Features::SSE41),
    ("avx",     Features::AVX,    Features::SSE42),
    ("avx2",    Features::AVX2,   Features::AVX),
    ("f16c",    Features::F16C,   Features::AVX),
    ("fma",     Features::FMA,    Features::AVX),
    ("avx512f", Features::AVX512, Features::AVX2.union(Features::F16C).union(Features::FMA)),
    ("popcnt",  Features::POPCNT, Features::empty()),
    ("cx16",    Features::CX16,   Features::empty()),
    ("bmi",     Features::BMI,    Features::empty()),
    ("bmi2",    Features::BMI2,   Features::empty()),
    ("lzcnt",   Features::LZCNT,  Features::empty()),
    ("movbe",   Features::MOVBE,  Features::empty()),
    ("x87",     Features::X87,    Features::empty()),
];

/// Features whose own instructions are not selected, by how their names start, and what they bring with them.
#[rustfmt::skip]
const IMPLIED: &[(&str, Features)] = &[
    ("avx512", Features::AVX512), ("avx10", Features::AVX512), ("avxvnni", Features::AVX2), ("avxifma", Features::AVX2),
    ("avxneconvert", Features::AVX2), ("vaes", Features::AVX2), ("vpclmulqdq", Features::AVX), ("fma4", Features::AVX),
    ("xop", Features::AVX), ("sse4a", Features::SSE3),
];

/// Features that ask for code of a kind that is not generated.
const REFUSED: [&str; 6] = ["soft-float", "retpoline", "lvi-", "seses", "harden-sls", "tagged-globals"];

const BASELINE: Features = Features::SSE2.union(Features::X87);

impl Features {
    pub fn of(function: Function<'_>, options: &Options) -> Result<Self, String> {
        let text = |key: &str| {
            let bytes = function.cx.string_attr(function.header().attrs.function, key).unwrap_or_default();
            str::from_utf8(bytes).unwrap_or_default()
        };
        let own_processor = text("target-cpu");
        let mut features = Self::of_processor(if own_processor.is_empty() { &options.cpu } else { own_processor })?;
        for mention in text("target-features").split(',').chain(options.features.split(',')) {
            features = features.after(mention)?;
        }
        if !features.contains(Self::SSE2) {
            return Err("a processor without SSE2".into());
        }
        Ok(features)
    }

    fn of_processor(name: &str) -> Result<Self, String> {
        match name {
            "" => Ok(BASELINE),
            "native" => {
                static HOST: OnceLock<Result<Features, String>> = OnceLock::new();
                HOST.get_or_init(|| x86_host().1.into_iter().try_fold(BASELINE, Self::after)).clone()
            }
            _ => x86_features(name).ok_or_else(|| format!("the processor '{name}'"))?.try_fold(BASELINE, Self::after),
        }
    }

    fn with_foundations(mut self) -> Self {
        for &(_, feature, foundation) in NAMES.iter().rev() {
            if self.contains(feature) {
                self |= foundation;
            }
        }
        self
    }

    /// After `+name` or `-name`.
    fn after(mut self, mention: &str) -> Result<Self, String> {
        let name = mention.trim_start_matches(['+', '-']);
        let known = NAMES.iter().find(|row| row.0 == name || row.0 == "sse2" && name == "sse").map(|row| row.1);
        if mention.starts_with('-') {
            self -= known.unwrap_or(Self::empty());
            for &(_, feature, foundation) in NAMES {
                if !self.contains(foundation) {
                    self -= feature;
                }
            }
            return Ok(self);
        }
        if known.is_none() && REFUSED.iter().any(|start| name.starts_with(start)) {
            return Err(format!("the feature '{name}'"));
        }
        let implied = || IMPLIED.iter().find(|row| name.starts_with(row.0)).map(|row| row.1);
        Ok(self.union(known.or_else(implied).unwrap_or(Self::empty())).with_foundations())
    }
}
