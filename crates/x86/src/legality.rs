//! What the features add to the operations that are always legal.

use sloyd_codegen::select::{I128, Part, parts_of};
use sloyd_ir::{Context, FloatFormat, Intrinsic, Opcode, Type};
use sloyd_legalize::{Legality, VectorOp};

use crate::abi::{X87, result_locations};
use crate::features::Features;

pub const HALF: Type = Type::float(FloatFormat::Half);

pub struct Processor<'a> {
    pub cx: &'a Context,
    pub features: Features,
}

impl Legality for Processor<'_> {
    fn vector_bits(&self) -> u32 {
        if self.features.contains(Features::AVX) { 256 } else { 128 }
    }

    fn has_instruction(&self, opcode: Opcode, from: Type, to: Type) -> bool {
        let has = |feature| self.features.contains(feature);
        let lane = self.cx.scalar_width(from);
        match opcode {
            Opcode::Shl | Opcode::LShr => has(Features::AVX2) && matches!(lane, Some(32 | 64)),
            Opcode::AShr => has(Features::AVX2) && lane == Some(32),
            Opcode::FpExt => has(Features::F16C) && (from, to) == (HALF, Type::FLOAT),
            Opcode::FpTrunc => has(Features::F16C) && (from, to) == (Type::FLOAT, HALF),
            Opcode::Load => has(Features::AVX) && from == I128,
            Opcode::CmpXchg => has(Features::CX16) && from == I128,
            _ => false,
        }
    }

    fn has_intrinsic(&self, intrinsic: Intrinsic, ty: Type) -> bool {
        use Intrinsic::*;
        let has = |feature| self.features.contains(feature);
        let element = self.cx.scalar_type(ty);
        let is_sse_float = element == Type::FLOAT || element == Type::DOUBLE;
        let lane = self.cx.scalar_width(ty).filter(|_| ty.is_vector());
        match intrinsic {
            Ctpop => has(Features::POPCNT) && (ty == Type::I32 || ty == Type::I64),
            Pdep | Pext => has(Features::BMI2) && (ty == Type::I32 || ty == Type::I64),
            Fma => has(Features::FMA) && is_sse_float,
            Floor | Ceil | Trunc | Nearbyint | Roundeven => has(Features::SSE41) && is_sse_float,
            Rint => has(Features::SSE41) && is_sse_float || ty == X87,
            Smin | Smax => lane == Some(16) || has(Features::SSE41) && matches!(lane, Some(8 | 32)),
            Umin | Umax => matches!(lane, Some(8 | 16)) || has(Features::SSE41) && lane == Some(32),
            Abs => matches!(lane, Some(8 | 16 | 32)),
            SaddSat | UaddSat | SsubSat | UsubSat => matches!(lane, Some(8 | 16)),
            MaskedLoad | MaskedStore => {
                has(Features::AVX)
                    && self.cx.bit_size(ty).is_some_and(|size| size.min >= 128)
                    && (is_sse_float || matches!(lane, Some(32 | 64)))
            }
            _ => false,
        }
    }

    fn vector_intrinsic(&self, op: VectorOp, ty: Type) -> Option<&'static str> {
        use VectorOp::*;
        let lane = self.cx.scalar_width(ty)?;
        let [narrow, wide] = match (op, lane) {
            (HighProduct { is_signed: true }, 16) => ["llvm.x86.sse2.pmulh.w", "llvm.x86.avx2.pmulh.w"],
            (HighProduct { is_signed: false }, 16) => ["llvm.x86.sse2.pmulhu.w", "llvm.x86.avx2.pmulhu.w"],
            (RoundedAverage, 8) => ["llvm.x86.sse2.pavg.b", "llvm.x86.avx2.pavg.b"],
            (RoundedAverage, 16) => ["llvm.x86.sse2.pavg.w", "llvm.x86.avx2.pavg.w"],
            (SumOfProducts, 16) => ["llvm.x86.sse2.pmadd.wd", "llvm.x86.avx2.pmadd.wd"],
            (SumOfDifferences, 8) => ["llvm.x86.sse2.psad.bw", "llvm.x86.avx2.psad.bw"],
            // The wide packs work on each half by itself.
            (Pack { is_signed: true }, 16) => ["llvm.x86.sse2.packsswb.128", ""],
            (Pack { is_signed: true }, 32) => ["llvm.x86.sse2.packssdw.128", ""],
            (Pack { is_signed: false }, 16) => ["llvm.x86.sse2.packuswb.128", ""],
            (Pack { is_signed: false }, 32) if self.features.contains(Features::SSE41) => {
                ["llvm.x86.sse41.packusdw", ""]
            }
            _ => return None,
        };
        match lane * self.cx.lanes(ty)?.count {
            128 => Some(narrow),
            _ => (self.features.contains(Features::AVX2) && !wide.is_empty()).then_some(wide),
        }
    }

    fn returns_in_registers(&self, parts: &[Type]) -> bool {
        let parts = parts.iter().flat_map(|&ty| parts_of(self.cx, ty));
        result_locations(parts.collect::<Vec<Part>>()).is_some()
    }
}
