//! Ordinary floating-point code in a `strictfp` caller, where every operation must be a constrained intrinsic and every
//! call `strictfp`. The intrinsics say what the callee took for granted: round to nearest, and ignore exceptions.

use sloyd_ir::{Attr, AttrKind, Editor, Function, Inst, Intrinsic, IntrinsicInfo, Md, Predicate, Tracked, Type, Value};
use smallvec::SmallVec;

pub fn constrain(editor: &mut Editor<'_>, insts: &mut [Inst]) {
    for inst in insts {
        if let Some(intrinsic) = constrained_form(editor.function(), *inst) {
            *inst = replace(editor, *inst, intrinsic);
        }
        if editor[*inst].opcode.is_call() {
            let cx = editor.cx;
            editor.update_call(*inst, |info| {
                info.attrs.function = cx.with_attr(info.attrs.function, Attr::Flag(AttrKind::StrictFP))
            });
        }
    }
}

fn constrained_form(function: Function<'_>, inst: Inst) -> Option<Intrinsic> {
    let name = match function.intrinsic(inst) {
        Some(Intrinsic::Target) => return None,
        Some(intrinsic) => intrinsic.info().stem,
        None if matches!(function.predicate(inst).map(Predicate::name), Some("false" | "true")) => return None,
        None => function[inst].opcode.name(),
    };
    let found = IntrinsicInfo::lookup(format!("llvm.experimental.constrained.{name}").as_bytes())?.id();
    // That of `powi` takes only one type of exponent.
    let fits =
        found != Intrinsic::ExperimentalConstrainedPowi || function.type_of(function.operand(inst, 1)) == Type::I32;
    if fits && found != Intrinsic::Target { Some(found) } else { None }
}

fn replace(editor: &mut Editor<'_>, inst: Inst, intrinsic: Intrinsic) -> Inst {
    let cx = editor.cx;
    let mut args: SmallVec<[Value; 6]> =
        editor.function().call(inst).map_or(editor.operands(inst), |call| call.args).into();
    let mut params: SmallVec<[Type; 6]> = args.iter().map(|&arg| editor.type_of(arg)).collect();
    params.extend([Type::METADATA; 2]);
    let takes_two = intrinsic.info().overloads(cx, cx.function_type(editor[inst].ty, &params, false)).is_some();
    let words = [editor.predicate(inst).map_or("round.tonearest", Predicate::name), "fpexcept.ignore"];
    for word in &words[usize::from(!takes_two)..] {
        args.push(editor.add_meta_operand(Tracked::Md(Md::string(cx.symbol(word)))));
    }
    editor.build_before(inst);
    let call = editor.call_intrinsic(intrinsic, editor[inst].ty, &args);
    editor.take_name(call, inst);
    editor.replace(inst, call);
    call
}
