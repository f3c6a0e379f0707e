//! What becomes of each target-independent intrinsic.

use sloyd_ir::{Align, Const, Flags, Inst, InstData, Intrinsic, Opcode, Type, Value};
use smallvec::SmallVec;

use crate::build::{EDGE_IS_POISON, has_edge_operand};
use crate::driver::Legalizer;
use crate::memory::Place;
use crate::value::Val;

/// The size of the System V ABI's `va_list`.
const VA_LIST_BYTES: i64 = 24;

/// Whether it speaks of the machine, so that only the selector can judge it.
#[rustfmt::skip]
pub fn is_for_selector(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        Target | ThreadlocalAddress | ThreadPointer | VaStart | Prefetch | Trap | Debugtrap | Ubsantrap
            | Stacksave | Stackrestore | Stackaddress | Stackguard | Stackprotector | GetDynamicAreaOffset
            | Returnaddress | Addressofreturnaddress | Frameaddress | Sponentry
            | EhTypeidFor | EhDwarfCfa | EhReturnI32 | EhReturnI64 | EhUnwindInit | EhSjljSetjmp | EhSjljLongjmp
            | InitTrampoline | AdjustTrampoline | CallbrLandingpad
            | ReadRegister | ReadVolatileRegister | WriteRegister | Readcyclecounter | Readsteadycounter
            | GetRounding | SetRounding | GetFpenv | SetFpenv | ResetFpenv | GetFpmode | SetFpmode | ResetFpmode
    )
}

/// Whether it has no result, and no effect on the code.
#[rustfmt::skip]
fn is_hint(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    matches!(
        intrinsic,
        LifetimeStart | LifetimeEnd | Assume | ExperimentalNoaliasScopeDecl | InvariantEnd | VaEnd | FakeUse
            | VarAnnotation | CodeviewAnnotation | Donothing | Sideeffect | Pseudoprobe | Pcmarker | ClearCache
            | DbgValue | DbgDeclare | DbgAssign | DbgLabel
    )
}

/// How many operands it has as an [`Op`](crate::build::Op), if it is one.
#[rustfmt::skip]
pub fn lane_wise_arity(intrinsic: Intrinsic) -> Option<usize> {
    use Intrinsic::*;
    Some(match intrinsic {
        Abs | Ctlz | Cttz | Ctpop | Bswap | Bitreverse | FptosiSat | FptouiSat | Fabs | Sqrt | Canonicalize
            | Floor | Ceil | Trunc | Rint | Nearbyint | Round | Roundeven | Lrint | Llrint | Lround | Llround
            | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Exp | Exp2 | Exp10 | Log | Log2 | Log10 => 1,
        Smin | Smax | Umin | Umax | Scmp | Ucmp | SaddSat | UaddSat | SsubSat | UsubSat | SshlSat | UshlSat | Clmul
            | Pdep | Pext
            | Copysign | Minnum | Maxnum | Minimum | Maximum | Minimumnum | Maximumnum | Pow | Atan2 | Ldexp => 2,
        Fshl | Fshr | Fma | Fmuladd => 3,
        _ => return None,
    })
}

impl Legalizer<'_, '_> {
    pub fn rewrite_intrinsic(&self, inst: Inst, intrinsic: Intrinsic) -> Result<(), String> {
        let InstData { ty, flags, opcode, .. } = self.editor()[inst];
        if opcode != Opcode::Call {
            return Err(format!("`{opcode}` of {intrinsic}"));
        }
        if is_hint(intrinsic) {
            self.discard(inst);
            return Ok(());
        }
        let arguments: SmallVec<[Value; 4]> = self.editor().function().call(inst).expect("a call").args.into();
        let operands = self.operands(&arguments)?;
        if !self.has_usual_shapes(intrinsic, ty, &operands) {
            return Err(format!("{intrinsic} with these shapes of vectors"));
        }
        if ty == Type::VOID {
            self.lower_effect(intrinsic, &operands)?;
            self.discard(inst);
        } else {
            self.replace(inst, self.lower_intrinsic(intrinsic, flags, ty, &operands)?);
        }
        Ok(())
    }

    /// The verifier, like LLVM's, takes a vector wherever a signature has any integer, even for a length or an offset.
    fn has_usual_shapes(&self, intrinsic: Intrinsic, ty: Type, operands: &[Val]) -> bool {
        use Intrinsic::*;
        let cx = self.editor().cx;
        let lanes = |ty: Type| cx.as_vector(ty).map(|(_, lanes)| lanes);
        let are_scalars = |operands: &[Val]| operands.iter().all(|operand| !operand.ty.is_vector());
        let are_like_result = |operands: &[Val]| operands.iter().all(|operand| lanes(operand.ty) == lanes(ty));
        match intrinsic {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline | ExperimentalMemsetPattern => {
                are_scalars(&operands[2..])
            }
            LoadRelative | GetActiveLaneMask => are_scalars(operands),
            Powi | ExperimentalConstrainedPowi => are_scalars(&operands[1..2]),
            Objectsize | ExperimentalCttzElts => !ty.is_vector(),
            Frexp => cx.as_struct(ty).is_some_and(|pair| lanes(pair.fields[1]) == lanes(operands[0].ty)),
            ExperimentalConstrainedLdexp => are_like_result(&operands[..2]),
            _ => lane_wise_arity(intrinsic).is_none_or(|arity| are_like_result(&operands[..arity])),
        }
    }

    fn lower_effect(&self, intrinsic: Intrinsic, operands: &[Val]) -> Result<(), String> {
        use Intrinsic::*;
        match intrinsic {
            Memcpy | MemcpyInline | Memmove | Memset | MemsetInline => self.lower_mem_intrinsic(intrinsic, operands),
            ExperimentalMemsetPattern => self.fill_with_pattern(operands),
            VaCopy => {
                let [to, from] = [0, 1].map(|index| Place::new(operands[index], Align::from_log2(3), Flags::empty()));
                self.copy(to, from, self.int(Type::I64, VA_LIST_BYTES), false, true);
            }
            MaskedStore | MaskedScatter | MaskedCompressstore => self.masked_write(intrinsic, operands)?,
            _ => return Err(format!("the intrinsic {intrinsic}")),
        }
        Ok(())
    }

    pub fn lower_intrinsic(
        &self,
        intrinsic: Intrinsic,
        flags: Flags,
        ty: Type,
        operands: &[Val],
    ) -> Result<Val, String> {
        use Intrinsic::*;
        if let Some(arity) = lane_wise_arity(intrinsic) {
            let edge = if has_edge_operand(intrinsic) && self.is_set(operands[1]) { EDGE_IS_POISON } else { flags };
            return Ok(self.apply(intrinsic.into(), edge, ty, &operands[..arity]));
        }
        if intrinsic.name().starts_with("llvm.experimental.constrained.") {
            return self.lower_constrained(flags, ty, operands);
        }
        Ok(match intrinsic {
            Expect
            | ExpectWithProbability
            | Annotation
            | PtrAnnotation
            | LaunderInvariantGroup
            | StripInvariantGroup
            | SsaCopy
            | ArithmeticFence
            | PreserveStaticOffset => operands[0],
            InvariantStart => self.poison(ty),
            AllowRuntimeCheck | AllowUbsanCheck | ExperimentalWidenableCondition => self.constant(Const::TRUE),
            IsConstant => {
                let is_number = |constant: Const| !self.is_address(constant);
                self.constant(Const::bool(operands[0].as_const().is_some_and(is_number)))
            }
            Objectsize => self.int(ty, if self.is_set(operands[1]) { 0 } else { -1 }),
            Ptrmask => {
                let address = self.cast(Opcode::PtrToInt, operands[0], operands[1].ty);
                self.cast(Opcode::IntToPtr, self.and(address, operands[1]), ty)
            }
            LoadRelative => {
                let entry = Place::new(self.offset_by(operands[0], operands[1]), Align::from_log2(2), Flags::empty());
                self.offset_by(operands[0], self.load(Type::I32, entry))
            }
            SaddWithOverflow | UaddWithOverflow | SsubWithOverflow | UsubWithOverflow | SmulWithOverflow
            | UmulWithOverflow => {
                let (value, overflows) = self.overflowing(intrinsic, operands[0], operands[1]);
                self.join(ty, &[value, overflows])
            }
            SmulFix | SmulFixSat | UmulFix | UmulFixSat | SdivFix | SdivFixSat | UdivFix | UdivFixSat => {
                self.fixed_point(intrinsic, operands[0], operands[1], self.immediate(operands[2]))
            }
            IsFpclass => self.is_in_class(operands[0], self.immediate(operands[1])),
            Powi => self.integer_power(operands[0], operands[1]),
            Frexp | Modf | Sincos => self.two_results(intrinsic, ty, operands[0]),
            ConvertFromFp16 => self.fpext(self.bitcast(operands[0], crate::floats::HALF), ty),
            ConvertToFp16 => self.bitcast(self.fptrunc(operands[0], crate::floats::HALF), ty),
            MaskedLoad | MaskedGather | MaskedExpandload => self.masked_read(intrinsic, operands)?,
            _ => match self.lower_vector_intrinsic(intrinsic, flags, ty, operands) {
                Some(result) => result,
                None => return Err(format!("the intrinsic {intrinsic}")),
            },
        })
    }

    /// The value of an operand that must be a constant.
    pub fn immediate(&self, operand: Val) -> u32 {
        self.as_int(operand).map_or(0, |number| number.clamp_to(u32::MAX))
    }

    pub fn is_set(&self, flag: Val) -> bool {
        self.immediate(flag) != 0
    }

    /// The alignment that the call being rewritten promises of an argument.
    pub fn stated_align(&self, index: usize) -> Align {
        self.editor().function().call(self.current.get()).expect("a call").stated_align(index)
    }
}
