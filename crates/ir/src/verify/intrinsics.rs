//! Calls of intrinsics: the signature, immediate arguments, and what particular intrinsics ask beyond their types.

use super::function::Seen;
use super::{Checked, require};
use crate::Intrinsic::*;
use crate::{Attr, AttrKind, Call, Context, Function, GlobalId, Inst, Intrinsic, IntrinsicInfo, Opcode, Type, Value};

pub(super) fn check(function: Function<'_>, inst: Inst, call: Call<'_>, callee: GlobalId, seen: &mut Seen) -> Checked {
    let (cx, global) = (function.cx, function.cx.global(callee));
    let Some((header, intrinsic)) = global.as_function().and_then(|header| Some((header, header.intrinsic?))) else {
        return Ok(());
    };
    require!(global.value_type == call.info.function_type, "an intrinsic must be called with its own type");
    if seen.intrinsics.insert(callee) {
        let name = cx.global_name(callee);
        let proper = IntrinsicInfo::lookup(name).and_then(|info| info.name_for(cx, global.value_type));
        require!(
            proper.is_some_and(|proper| name.starts_with(&proper)),
            "the intrinsic '{}' cannot have this type",
            String::from_utf8_lossy(name)
        );
    }
    for (index, (&set, &arg)) in header
        .attrs
        .params()
        .iter()
        .zip(call.args)
        .enumerate()
        .filter(|(_, (set, _))| cx.has_attr(**set, AttrKind::ImmArg))
    {
        let number =
            arg.as_const().filter(|&constant| cx.as_int(constant).is_some() || cx.as_float(constant).is_some());
        require!(number.is_some(), "argument {index} of this intrinsic must be a constant number");
        if let (Some(&Attr::Range(low, high)), Some(value)) = (cx.attr(set, AttrKind::Range), function.as_int(arg))
            && let Some((low, high)) = cx.as_int(low).zip(cx.as_int(high))
        {
            require!(
                value.sub(&low).ult(&high.sub(&low)),
                "argument {index} of this intrinsic must be at least {low} and below {high}"
            );
        }
    }
    if function[inst].opcode == Opcode::Invoke {
        let may_unwind =
            matches!(
                intrinsic,
                Donothing
                    | Target
                    | CoroResume
                    | CoroDestroy
                    | ExperimentalGcStatepoint
                    | ExperimentalPatchpoint
                    | ExperimentalPatchpointVoid
            ) || ["llvm.seh.", "llvm.coro.await.suspend."].iter().any(|family| intrinsic.name().starts_with(family));
        require!(may_unwind, "this intrinsic cannot be invoked");
    }
    particular(function, call, intrinsic, function[inst].ty)
}

fn particular(function: Function<'_>, call: Call<'_>, intrinsic: Intrinsic, result: Type) -> Checked {
    let (cx, args) = (function.cx, call.args);
    let type_of = |index: usize| function.type_of(args[index]);
    let number = |index: usize| function.as_u64(args[index]).unwrap_or(u64::MAX);
    let bits = |ty: Type| cx.scalar_width(ty).unwrap_or(0);
    let is_valid = match intrinsic {
        Memcpy | Memmove | Memset => true,
        LifetimeStart | LifetimeEnd => {
            let is_poison = args[0].as_const().is_some_and(|constant| cx.is_poison(constant));
            require!(
                is_poison || function.as_op(args[0], Opcode::Alloca).is_some(),
                "a lifetime marker needs an 'alloca'"
            );
            true
        }
        Assume => return call.bundles().try_for_each(|(tag, inputs)| assumption(function, cx.bytes(tag), inputs)),
        VaStart => {
            require!(function.signature().variadic, "'llvm.va_start' needs a function with variable arguments");
            true
        }
        Gcroot | Gcread | Gcwrite | ExperimentalGcStatepoint => {
            require!(function.header().gc.is_some(), "'{intrinsic}' needs a function with a garbage collector");
            intrinsic != ExperimentalGcStatepoint || call.has_param_attr(2, AttrKind::ElementType)
        }
        PreserveArrayAccessIndex | PreserveStructAccessIndex => call.has_param_attr(0, AttrKind::ElementType),
        Bswap => bits(result).is_multiple_of(16),
        Prefetch => number(1) < 2 && number(2) < 4 && number(3) < 2,
        IsFpclass => number(1) < 1 << 10,
        Scmp | Ucmp => bits(result) >= 2 && cx.lanes(result) == cx.lanes(type_of(0)),
        Lrint | Llrint | Lround | Llround => cx.lanes(result) == cx.lanes(type_of(0)),
        SmulFix | SmulFixSat | SdivFix | SdivFixSat => number(2) < bits(result).into(),
        UmulFix | UmulFixSat | UdivFix | UdivFixSat => number(2) <= bits(result).into(),
        Ptrmask => cx.index_type(result) == Some(type_of(1)),
        GetActiveLaneMask => cx.scalar_type(result) == Type::I1,
        Stepvector => bits(result) >= 8,
        ThreadlocalAddress => args[0]
            .as_const()
            .and_then(|constant| cx.as_global(constant))
            .is_some_and(|id| cx.global(id).thread_local.is_some()),
        GetDynamicAreaOffset => cx.int_ptr_type(Type::ptr(cx.layout().alloca_address_space)) == Some(result),
        VectorSpliceLeft | VectorSpliceRight => cx.lanes(result).is_some_and(|lanes| {
            let range = cx.int_attr(function.header().attrs.function, AttrKind::VScaleRange).filter(|_| lanes.scalable);
            number(2) <= u64::from(lanes.count) * range.map_or(1, |range| u64::from(Attr::unpair(range).0))
        }),
        VectorExtract => is_subvector(cx, type_of(0), result, number(1)),
        VectorInsert => is_subvector(cx, result, type_of(1), number(2)),
        MemcpyElementUnorderedAtomic | MemmoveElementUnorderedAtomic | MemsetElementUnorderedAtomic => {
            let is_aligned = |index: usize| {
                cx.align_attr(call.info.attrs.param(index)).is_some_and(|align| align.bytes() >= number(3))
            };
            number(3).is_power_of_two() && (0..2).filter(|&index| type_of(index).is_ptr()).all(is_aligned)
        }
        ExperimentalMemsetPattern => cx.is_sized(type_of(1)),
        ExperimentalNoaliasScopeDecl => function.operand_md(args[0]).is_some_and(|list| cx.md_fields(list).len() == 1),
        ExperimentalGuard | ExperimentalDeoptimize => call.bundles().any(|(tag, _)| cx.bytes(tag) == b"deopt"),
        _ if intrinsic.name().starts_with("llvm.vector.reduce.") => {
            let scalar = cx.scalar_type(type_of(args.len() - 1));
            if intrinsic.name().starts_with("llvm.vector.reduce.f") { scalar.is_float() } else { scalar.is_int() }
        }
        _ if intrinsic == FptruncRound || intrinsic.name().starts_with("llvm.experimental.constrained.") => args
            .iter()
            .filter_map(|&arg| function.operand_md(arg))
            .all(|md| cx.md_string(md).is_some_and(is_float_environment)),
        _ => true,
    };
    require!(is_valid, "these arguments do not fit '{intrinsic}'");
    Ok(())
}

/// A rounding mode, an exception behaviour or a predicate.
fn is_float_environment(text: &[u8]) -> bool {
    matches!(
        text,
        b"round.dynamic"
            | b"round.tonearest"
            | b"round.tonearestaway"
            | b"round.downward"
            | b"round.upward"
            | b"round.towardzero"
    ) || matches!(text, b"fpexcept.ignore" | b"fpexcept.maytrap" | b"fpexcept.strict")
        || crate::Predicate::from_name(Opcode::FCmp, text).is_some()
}

fn is_subvector(cx: &Context, whole: Type, part: Type, start: u64) -> bool {
    let Some(((element, all), (part_element, some))) = cx.as_vector(whole).zip(cx.as_vector(part)) else {
        return false;
    };
    let fits = all.scalable != some.scalable || start.saturating_add(some.count.into()) <= all.count.into();
    element == part_element && start.is_multiple_of(some.count.into()) && fits
}

fn assumption(function: Function<'_>, tag: &[u8], inputs: &[Value]) -> Checked {
    let types: smallvec::SmallVec<[Type; 4]> = inputs.iter().map(|&input| function.type_of(input)).collect();
    let is_valid = match (tag, &types[..]) {
        (b"ignore" | b"nocapture", _) => true,
        (b"separate_storage", [first, second]) => first.is_ptr() && second.is_ptr(),
        (b"align" | b"dereferenceable", [pointer, numbers @ ..]) => {
            pointer.is_ptr()
                && numbers.iter().all(|ty| ty.is_int())
                && (numbers.len() == 1 || numbers.len() == 2 && tag == b"align")
        }
        _ => AttrKind::from_name(tag).is_some() && types.len() <= 2,
    };
    require!(is_valid, "the bundle \"{}\" states no attribute that 'llvm.assume' knows", String::from_utf8_lossy(tag));
    Ok(())
}
