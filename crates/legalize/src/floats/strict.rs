//! `llvm.experimental.constrained.*`: plain operations, which in a `strictfp` function are neither folded nor dropped.
//!
//! Their rounding mode only promises what the environment holds. Vectors are taken apart unless they fill their
//! registers and the processor has the operation, since padding could raise exceptions.

use sloyd_analysis::Constrained;
use sloyd_ir::{Flags, Intrinsic, Opcode, Predicate, Type};

use super::QUAD;
use crate::build::Op;
use crate::driver::Legalizer;
use crate::value::{Val, Vals};

impl Legalizer<'_, '_> {
    pub fn lower_constrained(&self, flags: Flags, ty: Type, operands: &[Val]) -> Result<Val, String> {
        let (name, count, predicate) = {
            let editor = self.editor();
            let call =
                Constrained::of(editor.function(), self.current.get()).ok_or("a malformed constrained operation")?;
            (call.operation, call.arguments.len(), Predicate::from_name(Opcode::FCmp, call.first_option))
        };
        let (arguments, options) = operands.split_at(count);
        let op = match (Intrinsic::from_name(format!("llvm.{name}")), Opcode::from_name(name), predicate) {
            (Some(Intrinsic::Powi), ..) => return Ok(self.integer_power(arguments[0], arguments[1])),
            (Some(intrinsic), ..) => Op::Intrinsic(intrinsic),
            (.., Some(predicate)) => Op::Compare(predicate),
            (_, Some(opcode), _) if opcode != Opcode::FCmp => Op::Inst(opcode),
            _ => return Err(format!("the constrained operation `{name}` with these options")),
        };
        let build = |ty: Type, arguments: &[Val]| match op {
            Op::Compare(predicate) if name == "fcmps" => self.compare_signaling(predicate, arguments, options),
            Op::Intrinsic(Intrinsic::Minnum | Intrinsic::Maxnum) => self.quiet_extremum(name, ty, arguments),
            _ => self.apply(op, flags, ty, arguments),
        };
        let fills_register = |ty: Type| self.bits(ty) * self.lane_count(ty) >= 128;
        if !ty.is_vector() || fills_register(ty) && fills_register(arguments[0].ty) && self.is_native(op, ty, arguments)
        {
            return Ok(build(ty, arguments));
        }
        let lane = |lane: u32| {
            let scalars: Vals = arguments.iter().map(|&argument| self.extract(argument, lane)).collect();
            build(self.cx.scalar_type(ty), &scalars)
        };
        Ok(self.pack(&(0..self.lane_count(ty)).map(lane).collect::<Vals>()))
    }

    /// The C library's `fmin` and `fmax` raise nothing for a quiet NaN, which the processor's instructions do.
    fn quiet_extremum(&self, name: &str, ty: Type, arguments: &[Val]) -> Val {
        let [a, b] = [0, 1].map(|index| self.as_single(arguments[index]));
        let routine = format!("f{}{}", &name[..3], super::library::math_suffix(a.ty));
        self.fptrunc(self.call_library(&routine, a.ty, &[a, b]), ty)
    }

    fn compare_signaling(&self, predicate: Predicate, arguments: &[Val], options: &[Val]) -> Val {
        let [a, b] = [0, 1].map(|index| self.as_single(arguments[index]));
        if a.ty != QUAD {
            return self.emit_intrinsic(
                Intrinsic::ExperimentalConstrainedFcmps,
                Type::I1,
                &[a, b, options[0], options[1]],
            );
        }
        // Of the runtime's comparisons, those of order signal and the others do not.
        if matches!(predicate.on_whole_numbers(), None | Some(Predicate::Eq | Predicate::Ne)) {
            self.compare_quads(Predicate::FOlt, a, b);
        }
        self.compare_quads(predicate, a, b)
    }
}
