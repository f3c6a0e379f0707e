//! Calls: arguments, attributes, operand bundles, guaranteed tail calls and inline assembly.

use super::function::Seen;
use super::{Checked, attributes, intrinsics, require};
use crate::AttrKind::{self, *};
use crate::{
    AttrList, AttrPlaces, Call, CallInfo, CallingConv, Context, Detail, Flags, Function, InlineAsm, Inst, Opcode,
    TailKind, Type, Value,
};

/// The attributes that decide how an argument is passed.
const PASSING: [AttrKind; 10] =
    [StructRet, ByVal, InAlloca, InReg, StackAlignment, SwiftSelf, SwiftAsync, SwiftError, Preallocated, ByRef];

pub(super) fn check(function: Function<'_>, inst: Inst, seen: &mut Seen) -> Checked {
    let (cx, data) = (function.cx, &function[inst]);
    let (Detail::Call(site), Some(call)) = (data.detail, function.call(inst)) else { return Ok(()) };
    let signature = cx.signature(call.info.function_type);
    require!(
        function.type_of(call.callee).is_ptr() && data.ty == signature.result,
        "the callee does not fit this call"
    );
    let count_fits =
        call.args.len() == signature.params.len() || signature.variadic && call.args.len() > signature.params.len();
    let types_fit = call.args.iter().zip(&signature.params).all(|(&arg, &ty)| function.type_of(arg) == ty);
    require!(
        count_fits && types_fit && call.info.attrs.params().len() <= call.args.len(),
        "the arguments do not fit the callee's type"
    );
    require!(call.targets.iter().all(|target| target.as_block().is_some()), "the targets of a call must be blocks");
    if seen.call_sites.insert(site) {
        site_alone(cx, call.info)?;
    }
    for (index, &arg) in call.args.iter().enumerate().skip(signature.params.len()) {
        attributes::check_value(cx, call.info.attrs.param(index), function.type_of(arg), AttrPlaces::PARAM)?;
    }
    let callee = call.callee.as_const().and_then(|callee| cx.as_global(callee));
    let is_special = |ty: &Type| [Type::TOKEN, Type::METADATA, Type::X86_AMX].contains(ty);
    if signature.params.iter().chain([&signature.result]).any(is_special) {
        require!(
            callee.is_some_and(|id| cx.global_name(id).starts_with(b"llvm.")),
            "only intrinsics take or give tokens, metadata or tiles"
        );
    }
    callee.map_or(Ok(()), |id| intrinsics::check(function, inst, call, id, seen))?;
    for (index, &arg) in call.args.iter().enumerate().take(call.info.attrs.params().len()) {
        argument(function, call, index, arg)?;
    }
    match call.callee.as_const().and_then(|callee| cx.as_inline_asm(callee)) {
        Some(asm) => inline_asm(function, data.opcode, call, asm)?,
        None => require!(data.opcode != Opcode::CallBr || call.intrinsic().is_some(), "'callbr' needs inline assembly"),
    }
    require!(
        !cx.has_attr(call.info.attrs.function, Speculatable)
            || callee
                .and_then(|id| cx.global(id).as_function())
                .is_some_and(|header| cx.has_attr(header.attrs.function, Speculatable)),
        "'speculatable' does not apply to calls"
    );
    bundles(function, call)?;
    if call.info.tail == TailKind::MustTail { must_tail(function, inst, call) } else { Ok(()) }
}

/// What depends on neither the callee nor the arguments.
fn site_alone(cx: &Context, info: &CallInfo) -> Checked {
    // Kernels and shaders.
    require!(
        !matches!(info.convention.0, 76 | 87..=91 | 93 | 95 | 96 | 104 | 105),
        "this calling convention does not permit calls"
    );
    attributes::check_list(cx, &info.attrs, cx.signature(info.function_type))
}

#[inline]
fn argument(function: Function<'_>, call: Call<'_>, index: usize, arg: Value) -> Checked {
    let (cx, set) = (function.cx, call.info.attrs.param(index));
    let alloca_flags = || function.as_op(arg, Opcode::Alloca).map(|alloca| function[alloca].flags);
    if cx.has_attr(set, InAlloca) {
        require!(
            alloca_flags().is_none_or(|flags| flags.contains(Flags::INALLOCA)),
            "an 'inalloca' argument needs an 'inalloca' alloca"
        );
    }
    if cx.has_attr(set, SwiftError) {
        let is_parameter =
            arg.as_arg().is_some_and(|arg| cx.has_attr(function.header().attrs.param(arg.index()), SwiftError));
        require!(
            is_parameter || alloca_flags().is_some_and(|flags| flags.contains(Flags::SWIFTERROR)),
            "this argument must be a swifterror alloca or parameter"
        );
    }
    require!(
        !cx.has_attr(set, ImmArg) || cx.has_attr(call.param_attrs(index)[1], ImmArg),
        "'immarg' cannot be on the call alone"
    );
    let is_asm = || call.callee.as_const().is_some_and(|callee| cx.as_inline_asm(callee).is_some());
    require!(
        !cx.has_attr(set, ElementType)
            || call.direct_callee().is_some_and(|id| cx.global_name(id).starts_with(b"llvm."))
            || is_asm(),
        "'elementtype' is for intrinsics and inline assembly"
    );
    Ok(())
}

fn bundles(function: Function<'_>, call: Call<'_>) -> Checked {
    for (position, (tag, inputs)) in call.bundles().enumerate() {
        let is_number = |input: Value, ty: Type| function.type_of(input) == ty && function.as_int(input).is_some();
        let is_valid = match (function.cx.bytes(tag), inputs) {
            (b"deopt" | b"gc-transition" | b"gc-live", _)
            | (b"cfguardtarget" | b"preallocated" | b"convergencectrl", [_]) => true,
            (b"funclet", &[pad]) => {
                function.as_op(pad, Opcode::CatchPad).or(function.as_op(pad, Opcode::CleanupPad)).is_some()
            }
            (b"ptrauth", &[key, discriminator]) => {
                is_number(key, Type::I32)
                    && function.type_of(discriminator) == Type::I64
                    && call.direct_callee().is_none()
            }
            (b"kcfi", &[hash]) => is_number(hash, Type::I32),
            (b"clang.arc.attachedcall", &[callee]) => callee.is_const(),
            (
                b"funclet"
                | b"ptrauth"
                | b"kcfi"
                | b"cfguardtarget"
                | b"preallocated"
                | b"convergencectrl"
                | b"clang.arc.attachedcall",
                _,
            ) => false,
            _ => continue,
        };
        let is_first = call.info.bundles[..position].iter().all(|earlier| earlier.tag != tag);
        require!(is_valid && is_first, "the operand bundle \"{}\" is malformed or given twice", function.cx.text(tag));
    }
    Ok(())
}

fn must_tail(function: Function<'_>, inst: Inst, call: Call<'_>) -> Checked {
    let (cx, header) = (function.cx, function.header());
    let (own, theirs) = (function.signature(), cx.signature(call.info.function_type));
    require!(header.convention == call.info.convention, "a 'musttail' call must use its caller's convention");
    require!(
        own.variadic == theirs.variadic && own.result == theirs.result,
        "a 'musttail' call must have its caller's type"
    );
    let cast = function
        .next(inst)
        .filter(|&next| function[next].opcode == Opcode::BitCast && function.operand(next, 0) == inst);
    let result = cast.unwrap_or(inst);
    let is_result =
        |value: &Value| *value == result || value.as_const().is_some_and(|constant| cx.is_undef_or_poison(constant));
    let returns = function
        .next(result)
        .is_some_and(|next| function[next].opcode == Opcode::Ret && function.operands(next).iter().all(is_result));
    require!(returns, "a 'musttail' call must be followed by a 'ret' of its result");
    let passing = |attrs: &AttrList, index: usize| PASSING.map(|kind| cx.attr(attrs.param(index), kind));
    if [CallingConv::TAIL, CallingConv::SWIFT_TAIL].contains(&header.convention) {
        let is_pinned =
            |&set| [InAlloca, InReg, SwiftError, Preallocated, ByRef].iter().any(|&kind| cx.has_attr(set, kind));
        require!(
            !own.variadic && !header.attrs.params().iter().chain(call.info.attrs.params()).any(is_pinned),
            "this convention cannot pass these arguments in a 'musttail' call"
        );
        return Ok(());
    }
    require!(
        own.params == theirs.params || call.intrinsic().is_some(),
        "a 'musttail' call must have its caller's type"
    );
    require!(
        (0..own.params.len()).all(|index| passing(&header.attrs, index) == passing(&call.info.attrs, index)),
        "a 'musttail' call must pass its arguments as its caller got them"
    );
    Ok(())
}

fn inline_asm(function: Function<'_>, opcode: Opcode, call: Call<'_>, asm: &InlineAsm) -> Checked {
    let (cx, signature) = (function.cx, function.cx.signature(asm.function_type));
    let constraints = cx.bytes(asm.constraints);
    let (mut outputs, mut inputs, mut labels, mut stage) = (0, 0, 0, 0);
    for constraint in constraints.split(|&byte| byte == b',').filter(|_| !constraints.is_empty()) {
        let (kind, is_indirect) = match constraint {
            [] | [b'=' | b'~' | b'*'] => return super::broken(format_args!("an assembly constraint is empty")),
            [b'=', rest @ ..] => (0, rest[0] == b'*'),
            [b'~', ..] => (2, false),
            _ => (1, constraint[0] == b'*'),
        };
        require!(kind >= stage, "assembly constraints must go outputs, inputs, clobbers");
        stage = kind;
        if constraint[0] == b'!' {
            labels += 1;
        } else if kind == 1 || is_indirect {
            let is_described = cx.has_attr(call.info.attrs.param(inputs), ElementType);
            require!(
                is_described == is_indirect,
                "exactly the operands of indirect constraints must be pointers with 'elementtype'"
            );
            inputs += 1;
        } else if kind == 0 {
            outputs += 1;
        }
    }
    let results = cx
        .as_struct(signature.result)
        .map_or(usize::from(signature.result != Type::VOID), |structure| structure.fields.len());
    require!(
        outputs == results && signature.result.is_struct() == (outputs > 1),
        "the result does not fit the assembly's outputs"
    );
    require!(inputs == signature.params.len() && !signature.variadic, "the arguments do not fit the assembly's inputs");
    require!(
        labels == if opcode == Opcode::CallBr { call.targets.len() - 1 } else { 0 },
        "the assembly needs one label constraint for each indirect target"
    );
    Ok(())
}
