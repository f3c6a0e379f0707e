//! The intrinsics `llvm.x86.*`, as a table of instructions and of the few ways in which they take their arguments.

use iced_x86::Code::{self, *};
use sloyd_codegen::mir::{Constraint, Operand, RegClass, RegSet, VReg};
use sloyd_ir::{Inst, Type, Value};
use smallvec::SmallVec;

use super::X86Selector;
use super::emit::{Arg, reads, writes};
use super::integer::Alu;
use crate::facts::{Form, Kind};
use crate::features::Features;
use crate::inst::{self, Address, Base, Cond, Op, Size, Slot};
use crate::registers::{RAX, RCX, RDI, RDX, XMMS, xmm};

/// How an intrinsic is made of an instruction. An SSE form stands for its VEX forms too.
#[derive(Clone, Copy)]
enum Way {
    /// It overwrites its first argument.
    Binary(Code),
    /// It computes a result from its arguments.
    Unary(Code),
    /// The same with VEX forms alone, for 128 and 256 bits.
    Vex(Code, Code),
    /// It works on the lowest lane, and keeps the others.
    InLowestLane(Code),
    /// Its 32-bit form stands for the size of the result.
    Integer(Code),
    Crc(Code),
    /// By an immediate, or else by a vector's low quadword.
    Shift(Code, Code),
    Blend(Code),
    /// Its result is a test of the flags, with the arguments swapped or not.
    Flag(Code, Cond, bool),
    VexFlag(Code, Code, Cond),
    /// It reads and overwrites its first argument, under VEX too.
    Fused(Code, Code),
    Gather(Code, Code),
    /// A string comparison that gives a flag, or else its index or its mask.
    Strings(Code, Option<Cond>),
    /// It has no result in a register.
    Effect(Code, Code),
    Carry(Alu),
    Random(Code),
    /// It takes an area of memory, and a mask in `edx` and `eax`.
    State(Code),
    Special,
}

/// By the name without its family, its dots and its width.
#[rustfmt::skip]
fn way(name: &str) -> Option<Way> {
    use Cond::*;
    use Way::*;
    let effect = |code: Code| Effect(code, code);
    Some(match name {
        "addsubpd" => Binary(Addsubpd_xmm_xmmm128),
        "addsubps" => Binary(Addsubps_xmm_xmmm128),
        "aesdec" => Binary(Aesdec_xmm_xmmm128),
        "aesdeclast" => Binary(Aesdeclast_xmm_xmmm128),
        "aesenc" => Binary(Aesenc_xmm_xmmm128),
        "aesenclast" => Binary(Aesenclast_xmm_xmmm128),
        "cmppd" => Binary(Cmppd_xmm_xmmm128_imm8),
        "cmpps" => Binary(Cmpps_xmm_xmmm128_imm8),
        "cmpsd" => Binary(Cmpsd_xmm_xmmm64_imm8),
        "cmpss" => Binary(Cmpss_xmm_xmmm32_imm8),
        "cvtsd2ss" => Binary(Cvtsd2ss_xmm_xmmm64),
        "dppd" => Binary(Dppd_xmm_xmmm128_imm8),
        "dpps" => Binary(Dpps_xmm_xmmm128_imm8),
        "haddpd" => Binary(Haddpd_xmm_xmmm128),
        "haddps" => Binary(Haddps_xmm_xmmm128),
        "hsubpd" => Binary(Hsubpd_xmm_xmmm128),
        "hsubps" => Binary(Hsubps_xmm_xmmm128),
        "insertps" => Binary(Insertps_xmm_xmmm32_imm8),
        "maxpd" => Binary(Maxpd_xmm_xmmm128),
        "maxps" => Binary(Maxps_xmm_xmmm128),
        "maxsd" => Binary(Maxsd_xmm_xmmm64),
        "maxss" => Binary(Maxss_xmm_xmmm32),
        "minpd" => Binary(Minpd_xmm_xmmm128),
        "minps" => Binary(Minps_xmm_xmmm128),
        "minsd" => Binary(Minsd_xmm_xmmm64),
        "minss" => Binary(Minss_xmm_xmmm32),
        "mpsadbw" => Binary(Mpsadbw_xmm_xmmm128_imm8),
        "packssdw" => Binary(Packssdw_xmm_xmmm128),
        "packsswb" => Binary(Packsswb_xmm_xmmm128),
        "packusdw" => Binary(Packusdw_xmm_xmmm128),
        "packuswb" => Binary(Packuswb_xmm_xmmm128),
        "pavgb" => Binary(Pavgb_xmm_xmmm128),
        "pavgw" => Binary(Pavgw_xmm_xmmm128),
        "pclmulqdq" => Binary(Pclmulqdq_xmm_xmmm128_imm8),
        "phaddd" => Binary(Phaddd_xmm_xmmm128),
        "phaddsw" => Binary(Phaddsw_xmm_xmmm128),
        "phaddw" => Binary(Phaddw_xmm_xmmm128),
        "phsubd" => Binary(Phsubd_xmm_xmmm128),
        "phsubsw" => Binary(Phsubsw_xmm_xmmm128),
        "phsubw" => Binary(Phsubw_xmm_xmmm128),
        "pmaddubsw" => Binary(Pmaddubsw_xmm_xmmm128),
        "pmaddwd" => Binary(Pmaddwd_xmm_xmmm128),
        "pmulhrsw" => Binary(Pmulhrsw_xmm_xmmm128),
        "pmulhuw" => Binary(Pmulhuw_xmm_xmmm128),
        "pmulhw" => Binary(Pmulhw_xmm_xmmm128),
        "psadbw" => Binary(Psadbw_xmm_xmmm128),
        "pshufb" => Binary(Pshufb_xmm_xmmm128),
        "psignb" => Binary(Psignb_xmm_xmmm128),
        "psignd" => Binary(Psignd_xmm_xmmm128),
        "psignw" => Binary(Psignw_xmm_xmmm128),
        "pslld" => Binary(Pslld_xmm_xmmm128),
        "psllq" => Binary(Psllq_xmm_xmmm128),
        "psllw" => Binary(Psllw_xmm_xmmm128),
        "psrad" => Binary(Psrad_xmm_xmmm128),
        "psraw" => Binary(Psraw_xmm_xmmm128),
        "psrld" => Binary(Psrld_xmm_xmmm128),
        "psrlq" => Binary(Psrlq_xmm_xmmm128),
        "psrlw" => Binary(Psrlw_xmm_xmmm128),
        "roundsd" => Binary(Roundsd_xmm_xmmm64_imm8),
        "roundss" => Binary(Roundss_xmm_xmmm32_imm8),
        "sha1msg1" => Binary(Sha1msg1_xmm_xmmm128),
        "sha1msg2" => Binary(Sha1msg2_xmm_xmmm128),
        "sha1nexte" => Binary(Sha1nexte_xmm_xmmm128),
        "sha1rnds4" => Binary(Sha1rnds4_xmm_xmmm128_imm8),
        "sha256msg1" => Binary(Sha256msg1_xmm_xmmm128),
        "sha256msg2" => Binary(Sha256msg2_xmm_xmmm128),

        "aesimc" => Unary(Aesimc_xmm_xmmm128),
        "aeskeygenassist" => Unary(Aeskeygenassist_xmm_xmmm128_imm8),
        "cvtpd2dq" => Unary(Cvtpd2dq_xmm_xmmm128),
        "cvtpd2ps" => Unary(Cvtpd2ps_xmm_xmmm128),
        "cvtps2dq" => Unary(Cvtps2dq_xmm_xmmm128),
        "cvtsd2si" => Unary(Cvtsd2si_r32_xmmm64),
        "cvtsd2si64" => Unary(Cvtsd2si_r64_xmmm64),
        "cvtss2si" => Unary(Cvtss2si_r32_xmmm32),
        "cvtss2si64" => Unary(Cvtss2si_r64_xmmm32),
        "cvttpd2dq" => Unary(Cvttpd2dq_xmm_xmmm128),
        "cvttps2dq" => Unary(Cvttps2dq_xmm_xmmm128),
        "cvttsd2si" => Unary(Cvttsd2si_r32_xmmm64),
        "cvttsd2si64" => Unary(Cvttsd2si_r64_xmmm64),
        "cvttss2si" => Unary(Cvttss2si_r32_xmmm32),
        "cvttss2si64" => Unary(Cvttss2si_r64_xmmm32),
        "ldudq" => Unary(Lddqu_xmm_m128),
        "movmskpd" => Unary(Movmskpd_r32_xmm),
        "movmskps" => Unary(Movmskps_r32_xmm),
        "phminposuw" => Unary(Phminposuw_xmm_xmmm128),
        "pmovmskb" => Unary(Pmovmskb_r32_xmm),
        "rcpps" => Unary(Rcpps_xmm_xmmm128),
        "roundpd" => Unary(Roundpd_xmm_xmmm128_imm8),
        "roundps" => Unary(Roundps_xmm_xmmm128_imm8),
        "rsqrtps" => Unary(Rsqrtps_xmm_xmmm128),

        "psllvd" => Vex(VEX_Vpsllvd_xmm_xmm_xmmm128, VEX_Vpsllvd_ymm_ymm_ymmm256),
        "psllvq" => Vex(VEX_Vpsllvq_xmm_xmm_xmmm128, VEX_Vpsllvq_ymm_ymm_ymmm256),
        "psravd" => Vex(VEX_Vpsravd_xmm_xmm_xmmm128, VEX_Vpsravd_ymm_ymm_ymmm256),
        "psrlvd" => Vex(VEX_Vpsrlvd_xmm_xmm_xmmm128, VEX_Vpsrlvd_ymm_ymm_ymmm256),
        "psrlvq" => Vex(VEX_Vpsrlvq_xmm_xmm_xmmm128, VEX_Vpsrlvq_ymm_ymm_ymmm256),
        "vcvtps2ph" => Vex(VEX_Vcvtps2ph_xmmm64_xmm_imm8, VEX_Vcvtps2ph_xmmm128_ymm_imm8),
        "vpermilvarpd" => Vex(VEX_Vpermilpd_xmm_xmm_xmmm128, VEX_Vpermilpd_ymm_ymm_ymmm256),
        "vpermilvarps" => Vex(VEX_Vpermilps_xmm_xmm_xmmm128, VEX_Vpermilps_ymm_ymm_ymmm256),
        "maskloadd" | "maskloadps" => Vex(VEX_Vmaskmovps_xmm_xmm_m128, VEX_Vmaskmovps_ymm_ymm_m256),
        "maskloadq" | "maskloadpd" => Vex(VEX_Vmaskmovpd_xmm_xmm_m128, VEX_Vmaskmovpd_ymm_ymm_m256),
        "permd" | "permps" => Vex(INVALID, VEX_Vpermps_ymm_ymm_ymmm256),

        "rcpss" => InLowestLane(Rcpss_xmm_xmmm32),
        "rsqrtss" => InLowestLane(Rsqrtss_xmm_xmmm32),

        "bextr32" | "bextr64" => Integer(VEX_Bextr_r32_rm32_r32),
        "bzhi32" | "bzhi64" => Integer(VEX_Bzhi_r32_rm32_r32),
        "pdep32" | "pdep64" => Integer(VEX_Pdep_r32_r32_rm32),
        "pext32" | "pext64" => Integer(VEX_Pext_r32_r32_rm32),
        "rdfsbase32" | "rdfsbase64" => Integer(Rdfsbase_r32),
        "rdgsbase32" | "rdgsbase64" => Integer(Rdgsbase_r32),
        "crc32328" => Crc(Crc32_r32_rm8),
        "crc323216" => Crc(Crc32_r32_rm16),
        "crc323232" => Crc(Crc32_r32_rm32),
        "crc326464" => Crc(Crc32_r64_rm64),

        "psllid" => Shift(Pslld_xmm_imm8, Pslld_xmm_xmmm128),
        "pslliq" => Shift(Psllq_xmm_imm8, Psllq_xmm_xmmm128),
        "pslliw" => Shift(Psllw_xmm_imm8, Psllw_xmm_xmmm128),
        "psraid" => Shift(Psrad_xmm_imm8, Psrad_xmm_xmmm128),
        "psraiw" => Shift(Psraw_xmm_imm8, Psraw_xmm_xmmm128),
        "psrlid" => Shift(Psrld_xmm_imm8, Psrld_xmm_xmmm128),
        "psrliq" => Shift(Psrlq_xmm_imm8, Psrlq_xmm_xmmm128),
        "psrliw" => Shift(Psrlw_xmm_imm8, Psrlw_xmm_xmmm128),

        "blendvpd" => Blend(Blendvpd_xmm_xmmm128),
        "blendvps" => Blend(Blendvps_xmm_xmmm128),
        "pblendvb" => Blend(Pblendvb_xmm_xmmm128),

        "ptestc" => Flag(Ptest_xmm_xmmm128, B, false),
        "ptestnzc" => Flag(Ptest_xmm_xmmm128, A, false),
        "ptestz" => Flag(Ptest_xmm_xmmm128, E, false),
        "vtestcpd" => VexFlag(VEX_Vtestpd_xmm_xmmm128, VEX_Vtestpd_ymm_ymmm256, B),
        "vtestcps" => VexFlag(VEX_Vtestps_xmm_xmmm128, VEX_Vtestps_ymm_ymmm256, B),
        "vtestnzcpd" => VexFlag(VEX_Vtestpd_xmm_xmmm128, VEX_Vtestpd_ymm_ymmm256, A),
        "vtestnzcps" => VexFlag(VEX_Vtestps_xmm_xmmm128, VEX_Vtestps_ymm_ymmm256, A),
        "vtestzpd" => VexFlag(VEX_Vtestpd_xmm_xmmm128, VEX_Vtestpd_ymm_ymmm256, E),
        "vtestzps" => VexFlag(VEX_Vtestps_xmm_xmmm128, VEX_Vtestps_ymm_ymmm256, E),

        "vfmaddsubpd" => Fused(VEX_Vfmaddsub213pd_xmm_xmm_xmmm128, VEX_Vfmaddsub213pd_ymm_ymm_ymmm256),
        "vfmaddsubps" => Fused(VEX_Vfmaddsub213ps_xmm_xmm_xmmm128, VEX_Vfmaddsub213ps_ymm_ymm_ymmm256),

        "gatherdd" | "gatherdps" => Gather(VEX_Vpgatherdd_xmm_vm32x_xmm, VEX_Vpgatherdd_ymm_vm32y_ymm),
        "gatherdq" | "gatherdpd" => Gather(VEX_Vpgatherdq_xmm_vm32x_xmm, VEX_Vpgatherdq_ymm_vm32x_ymm),
        "gatherqd" | "gatherqps" => Gather(VEX_Vpgatherqd_xmm_vm64x_xmm, VEX_Vpgatherqd_xmm_vm64y_xmm),
        "gatherqq" | "gatherqpd" => Gather(VEX_Vpgatherqq_xmm_vm64x_xmm, VEX_Vpgatherqq_ymm_vm64y_ymm),

        "pcmpestri128" => Strings(Pcmpestri_xmm_xmmm128_imm8, None),
        "pcmpestria128" => Strings(Pcmpestri_xmm_xmmm128_imm8, Some(A)),
        "pcmpestric128" => Strings(Pcmpestri_xmm_xmmm128_imm8, Some(B)),
        "pcmpestrio128" => Strings(Pcmpestri_xmm_xmmm128_imm8, Some(O)),
        "pcmpestris128" => Strings(Pcmpestri_xmm_xmmm128_imm8, Some(S)),
        "pcmpestriz128" => Strings(Pcmpestri_xmm_xmmm128_imm8, Some(E)),
        "pcmpestrm128" => Strings(Pcmpestrm_xmm_xmmm128_imm8, None),
        "pcmpistri128" => Strings(Pcmpistri_xmm_xmmm128_imm8, None),
        "pcmpistria128" => Strings(Pcmpistri_xmm_xmmm128_imm8, Some(A)),
        "pcmpistric128" => Strings(Pcmpistri_xmm_xmmm128_imm8, Some(B)),
        "pcmpistrio128" => Strings(Pcmpistri_xmm_xmmm128_imm8, Some(O)),
        "pcmpistris128" => Strings(Pcmpistri_xmm_xmmm128_imm8, Some(S)),
        "pcmpistriz128" => Strings(Pcmpistri_xmm_xmmm128_imm8, Some(E)),
        "pcmpistrm128" => Strings(Pcmpistrm_xmm_xmmm128_imm8, None),

        "clflush" => effect(Clflush_m8),
        "clflushopt" => effect(Clflushopt_m8),
        "clwb" => effect(Clwb_m8),
        "emms" => effect(Emms),
        "fxrstor" => effect(Fxrstor_m512byte),
        "fxrstor64" => effect(Fxrstor64_m512byte),
        "fxsave" => effect(Fxsave_m512byte),
        "fxsave64" => effect(Fxsave64_m512byte),
        "ldmxcsr" => effect(Ldmxcsr_m32),
        "lfence" => effect(Lfence),
        "mfence" => effect(Mfence),
        "pause" => effect(Pause),
        "sfence" => effect(Sfence),
        "stmxcsr" => effect(Stmxcsr_m32),
        "maskstored" | "maskstoreps" => Effect(VEX_Vmaskmovps_m128_xmm_xmm, VEX_Vmaskmovps_m256_ymm_ymm),
        "maskstoreq" | "maskstorepd" => Effect(VEX_Vmaskmovpd_m128_xmm_xmm, VEX_Vmaskmovpd_m256_ymm_ymm),

        "addcarry32" | "addcarry64" => Carry(Alu::ADC),
        "subborrow32" | "subborrow64" => Carry(Alu::SBB),
        "rdrand16" | "rdrand32" | "rdrand64" => Random(Rdrand_r32),
        "rdseed16" | "rdseed32" | "rdseed64" => Random(Rdseed_r32),
        "xrstor" => State(Xrstor_mem),
        "xrstor64" => State(Xrstor64_mem),
        "xsave" => State(Xsave_mem),
        "xsave64" => State(Xsave64_mem),
        "xsavec" => State(Xsavec_mem),
        "xsavec64" => State(Xsavec64_mem),
        "xsaveopt" => State(Xsaveopt_mem),
        "xsaveopt64" => State(Xsaveopt64_mem),
        "maskmovdqu" | "rdpmc" | "rdtsc" | "rdtscp" | "sha256rnds2" | "vzeroall" | "vzeroupper" | "xgetbv" => Special,
        _ => return scalar_comparison(name),
    })
}

/// `comieq.ss` and its kin, which are false for a NaN but for `neq`.
fn scalar_comparison(name: &str) -> Option<Way> {
    let (start, format) = name.split_at_checked(name.len().checked_sub(2)?)?;
    let (kind, relation) = start.split_once("comi")?;
    let code = match (kind, format) {
        ("", "ss") => Comiss_xmm_xmmm32,
        ("", "sd") => Comisd_xmm_xmmm64,
        ("u", "ss") => Ucomiss_xmm_xmmm32,
        ("u", "sd") => Ucomisd_xmm_xmmm64,
        _ => return None,
    };
    let condition = match relation {
        "eq" => Cond::FloatEqual,
        "neq" => Cond::FloatUnequal,
        "gt" | "lt" => Cond::A,
        "ge" | "le" => Cond::Ae,
        _ => return None,
    };
    Some(Way::Flag(code, condition, relation.starts_with('l')))
}

/// The families that start names, with what each needs.
#[rustfmt::skip]
const FAMILIES: [(&str, Features); 13] = [
    ("sse", Features::SSE2), ("sse2", Features::SSE2), ("sse3", Features::SSE3), ("ssse3", Features::SSSE3),
    ("sse41", Features::SSE41), ("sse42", Features::SSE42), ("avx", Features::AVX), ("avx2", Features::AVX2),
    ("fma", Features::FMA), ("aesni", Features::SSE2), ("bmi", Features::SSE2), ("mmx", Features::SSE2),
    ("vcvtps2ph", Features::F16C),
];

impl X86Selector<'_> {
    pub(super) fn processor_intrinsic(&mut self, call: Inst) -> bool {
        let (function, cx) = (self.function, self.cx);
        let parts = function.call(call).expect("it is a call");
        let name = parts.direct_callee().and_then(|callee| str::from_utf8(cx.global_name(callee)).ok());
        let Some(mut name) = name.and_then(|name| name.strip_prefix("llvm.x86.")) else { return false };
        if let Some((family, rest)) = name.split_once('.')
            && let Some(&(_, needed)) = FAMILIES.iter().find(|row| row.0 == family)
        {
            if !self.has(needed) {
                return false;
            }
            name = if needed == Features::F16C { family } else { rest };
        }
        let key = name.trim_end_matches(".128").trim_end_matches(".256").replace('.', "");
        let types = parts.args.iter().map(|&arg| self.type_of(arg)).chain([function[call].ty]);
        let vectors: SmallVec<[Type; 4]> = types.filter(|ty| ty.is_vector()).collect();
        // MMX's intrinsics have the same names, and vectors of 64 bits.
        let is_legal = vectors.iter().all(|&ty| self.is_legal_vector(ty) && self.bits_of(ty) >= 128);
        let Some(way) = way(&key).filter(|_| is_legal) else { return false };
        let bits = vectors.iter().map(|&ty| self.bits_of(ty)).max().unwrap_or(128);
        let results = self.take_way(way, &key, parts.args, function[call].ty, bits);
        self.define(call.into(), &results);
        true
    }

    /// The arguments as the operands of `code`, from its operand `first` on.
    pub(super) fn operands_for(&mut self, code: Code, first: usize, arguments: &[Value]) -> SmallVec<[Arg; 4]> {
        let facts = code.facts();
        let mut operands = SmallVec::new();
        for (place, &argument) in (first..).zip(arguments) {
            let is_immediate = facts.kinds.get(place) == Some(&Kind::Imm8);
            operands.push(match self.number(argument) {
                Some(number) if is_immediate => Arg::Imm(number),
                _ if self.type_of(argument).is_ptr() => Arg::Mem(self.address(argument)),
                // `insertps` picks its lane of a register, but reads memory as a scalar.
                _ if facts.memory_operand == Some(place as u8)
                    && !matches!(code, Insertps_xmm_xmmm32_imm8 | VEX_Vinsertps_xmm_xmm_xmmm32_imm8) =>
                {
                    self.source(code, argument)
                }
                _ => Arg::Use(self.reg(argument)),
            });
        }
        operands
    }

    fn flag_as_int(&mut self, condition: Cond) -> VReg {
        let flag = self.set_if(condition);
        self.compute(Movzx_r32_rm8, &[Arg::Use(flag)])
    }

    fn take_way(&mut self, way: Way, key: &str, arguments: &[Value], ty: Type, bits: u32) -> SmallVec<[VReg; 2]> {
        let by_width = |narrow: Code, wide: Code| if bits > 128 { wide } else { narrow };
        let result = match way {
            Way::Binary(code) => {
                let (first, form) = (self.reg(arguments[0]), self.form(code, bits));
                let rest = self.operands_for(form, if form == code { 1 } else { 2 }, &arguments[1..]);
                if key.starts_with("cmp")
                    && form == code
                    && self.number(arguments[2]).is_none_or(|predicate| predicate > 7)
                {
                    self.refuse("a predicate of AVX on a processor without it");
                }
                self.sse(code, bits, first, &rest)
            }
            Way::Unary(code) => {
                let sources = self.operands_for(self.form(code, bits), 1, arguments);
                self.sse_compute(code, bits, &sources)
            }
            Way::Vex(narrow, wide) => {
                let mut arguments: SmallVec<[Value; 3]> = arguments.into();
                if key.starts_with("perm") || key.starts_with("maskload") {
                    arguments.reverse();
                }
                let sources = self.operands_for(by_width(narrow, wide), 1, &arguments);
                self.compute(by_width(narrow, wide), &sources)
            }
            Way::InLowestLane(code) => {
                let reg = self.reg(arguments[0]);
                self.sse_binary(code, 128, reg, reg)
            }
            Way::Integer(code) => {
                let code = code.sized(Size::of(ty));
                let sources = self.operands_for(code, 1, arguments);
                self.compute(code, &sources)
            }
            Way::Crc(code) => {
                let (sum, data) = (self.reg(arguments[0]), self.source(code, arguments[1]));
                self.modify(code, sum, &[data])
            }
            Way::Shift(by_immediate, by_vector) => {
                let reg = self.reg(arguments[0]);
                match self.number(arguments[1]) {
                    Some(count) => self.sse(by_immediate, bits, reg, &[Arg::Imm((count as u32).min(255).into())]),
                    None => {
                        let count = self.reg(arguments[1]);
                        let count = self.gpr_to_lane(count, 32);
                        self.sse_binary(by_vector, bits, reg, count)
                    }
                }
            }
            Way::Blend(code) => {
                let [otherwise, then, mask] = [0, 1, 2].map(|index| self.reg(arguments[index]));
                self.blend_by_signs(code, bits, mask, then, otherwise)
            }
            Way::Flag(code, condition, is_swapped) => {
                let (code, order) = (self.form(code, bits), if is_swapped { [1, 0] } else { [0, 1] });
                let operands = self.operands_for(code, 0, &order.map(|index| arguments[index]));
                self.emit(code, &operands);
                self.flag_as_int(condition)
            }
            Way::VexFlag(narrow, wide, condition) => {
                return self.take_way(Way::Flag(by_width(narrow, wide), condition, false), key, arguments, ty, bits);
            }
            Way::Fused(narrow, wide) => {
                let (first, rest) =
                    (self.reg(arguments[0]), self.operands_for(by_width(narrow, wide), 1, &arguments[1..]));
                self.modify(by_width(narrow, wide), first, &rest)
            }
            Way::Gather(narrow, wide) => self.gather(by_width(narrow, wide), arguments),
            Way::Strings(code, flag) => self.compare_strings(code, flag, arguments, ty),
            Way::Effect(narrow, wide) => {
                let code = self.form(by_width(narrow, wide), bits);
                let operands = self.operands_for(code, 0, arguments);
                self.emit(code, &operands);
                return SmallVec::new();
            }
            Way::Carry(alu) => {
                let size = Size::of(self.type_of(arguments[1]));
                let [carry, left, right] = [0, 1, 2].map(|index| self.reg(arguments[index]));
                self.alu(Alu::ADD, Size::S8, carry, Arg::Imm(-1));
                let sum = self.alu(alu, size, left, Arg::Use(right));
                return [self.set_if(Cond::B), sum].into();
            }
            Way::Random(code) => {
                let size = Size::of(self.cx.element_type(ty, 0).expect("it gives a pair"));
                return [self.compute(code.sized(size), &[]), self.flag_as_int(Cond::B)].into();
            }
            Way::State(code) => {
                let args = [
                    Arg::Mem(self.address(arguments[0])),
                    reads(self.reg(arguments[1]), RDX),
                    reads(self.reg(arguments[2]), RAX),
                ];
                self.emit(code, &args);
                return SmallVec::new();
            }
            Way::Special => return self.special(key, arguments),
        };
        SmallVec::from_elem(result, 1)
    }

    /// The result, the indices and the mask must be in three registers, and the mask is cleared.
    fn gather(&mut self, code: Code, arguments: &[Value]) -> VReg {
        let [old, base, indices, mask] = [0, 1, 2, 3].map(|index| self.reg(arguments[index]));
        let scale = self.number(arguments[4]).filter(|scale| [1, 2, 4, 8].contains(scale));
        let Some(scale) = scale else { return self.refused("a gather whose scale is not 1, 2, 4 or 8") };
        let (result, cleared) = (self.new_reg_of(RegClass::Float, 32), self.new_xmm());
        let operands = [
            Operand::written(result, Constraint::Fixed(xmm(13))),
            Operand::written(cleared, Constraint::Fixed(xmm(14))),
            Operand::read(base, Constraint::Register),
            Operand::read(indices, Constraint::Fixed(xmm(15))),
            Operand::read(old, Constraint::Fixed(xmm(13))),
            Operand::read(mask, Constraint::Fixed(xmm(14))),
        ];
        let slots = [Slot::Operand(0), Slot::Memory, Slot::Operand(1), Slot::None];
        let address = Address { index: Some(3), scale: scale as u8, ..Address::at(Base::Register(2)) };
        self.tables.needs.uses_ymm |= code.facts().kinds.contains(&Kind::Ymm);
        self.push(inst::Inst { op: Op::Plain(code), slots, address, immediate: 0 }, &operands, RegSet::EMPTY);
        result
    }

    fn compare_strings(&mut self, code: Code, flag: Option<Cond>, arguments: &[Value], ty: Type) -> VReg {
        let mode = Arg::Imm(self.number(arguments[arguments.len() - 1]).unwrap_or(0));
        let regs: SmallVec<[VReg; 4]> = arguments[..arguments.len() - 1].iter().map(|&value| self.reg(value)).collect();
        let (result, register) = if ty.is_vector() { (self.new_xmm(), xmm(0)) } else { (self.new_gpr(), RCX) };
        let mut args = vec![Arg::Use(regs[0]), Arg::Use(regs[regs.len() / 2]), mode, writes(result, register)];
        if let [_, first_length, _, second_length] = regs[..] {
            args.extend([reads(first_length, RAX), reads(second_length, RDX)]);
        }
        self.sse_emit(code, 128, &args);
        flag.map_or(result, |condition| self.flag_as_int(condition))
    }

    fn special(&mut self, key: &str, arguments: &[Value]) -> SmallVec<[VReg; 2]> {
        let regs: SmallVec<[VReg; 3]> = arguments.iter().map(|&value| self.reg(value)).collect();
        let result = match key {
            "rdtsc" => self.read_edx_eax(Rdtsc, &[]),
            "rdpmc" => self.read_edx_eax(Rdpmc, &[reads(regs[0], RCX)]),
            "xgetbv" => self.read_edx_eax(Xgetbv, &[reads(regs[0], RCX)]),
            "rdtscp" => {
                let processor = self.new_gpr();
                return [self.read_edx_eax(Rdtscp, &[writes(processor, RCX)]), processor].into();
            }
            "sha256rnds2" => {
                self.modify(Sha256rnds2_xmm_xmmm128, regs[0], &[Arg::Use(regs[1]), reads(regs[2], xmm(0))])
            }
            "maskmovdqu" => {
                self.emit_op(Op::StoreMaskedBytes, &[Arg::Use(regs[0]), Arg::Use(regs[1]), reads(regs[2], RDI)]);
                return SmallVec::new();
            }
            _ => {
                let code = if key == "vzeroall" { VEX_Vzeroall } else { VEX_Vzeroupper };
                self.emit_clobbering(Op::Plain(code), &[], XMMS);
                return SmallVec::new();
            }
        };
        SmallVec::from_elem(result, 1)
    }
}
