//! Intrinsics that have changed their name or their parameters, or are gone.

use rustc_hash::FxHashMap;

use crate::{
    Align, Attr, AttrList, CallInfo, Context, DebugRecord, Editor, Flags, FunctionHeader, Global, GlobalId, GlobalKind,
    Inst, Intrinsic, IntrinsicInfo, Md, Module, Opcode, Position, RecordKind, Tracked, Type, Value, expression,
};

/// What must happen to the calls of an older intrinsic.
#[derive(Clone, Copy)]
enum Change {
    /// Only the name was out of date.
    Rename,
    /// The parameter at this index is gone. If it gave an alignment, that is now an attribute of these others.
    Drop(usize, &'static [usize]),
    /// `i1 false` is passed for parameters that are new.
    AppendFalse,
    /// A null pointer is passed for the annotation's arguments.
    AppendNull,
    /// A lifetime marker loses its size, and must name an `alloca`.
    Lifetime,
    Record(RecordKind),
    /// `llvm.dbg.addr`: a value record that dereferences.
    AddressRecord,
    Erase,
    /// The sign of the offset is now part of the name.
    Splice,
    /// `llvm.coro.end` has gained a token, and no longer says whether the coroutine has been resumed.
    CoroutineEnd,
}

/// The first two are overloaded since LLVM 23, which still takes their plain names.
const RENAMED: [(&str, &str); 16] = [
    ("returnaddress.p0", "returnaddress"),
    ("clear_cache.p0", "clear_cache"),
    ("experimental.vector.reduce.v2.", "vector.reduce."),
    ("experimental.vector.reduce.", "vector.reduce."),
    ("experimental.vector.extract.last.active", "experimental.vector.extract.last.active"),
    ("experimental.vector.extract", "vector.extract"),
    ("experimental.vector.insert", "vector.insert"),
    ("experimental.vector.reverse", "vector.reverse"),
    ("experimental.vector.interleave2", "vector.interleave2"),
    ("experimental.vector.deinterleave2", "vector.deinterleave2"),
    ("experimental.vector.partial.reduce.add", "vector.partial.reduce.add"),
    ("experimental.stepvector", "stepvector"),
    ("invariant.group.barrier", "launder.invariant.group"),
    ("flt.rounds", "get.rounding"),
    ("aarch64.thread.pointer", "thread.pointer"),
    ("arm.thread.pointer", "thread.pointer"),
];

/// The change that a function of this name and type needs, with the intrinsic that its calls then call and its type.
fn plan(cx: &Context, name: &[u8], ty: Type) -> Option<(Change, Option<(IntrinsicInfo, Type)>)> {
    let name = str::from_utf8(name).ok()?.strip_prefix("llvm.")?;
    let renamed = RENAMED.iter().find_map(|(old, new)| Some(format!("llvm.{new}{}", name.strip_prefix(old)?)));
    let signature = cx.signature(ty);
    let mut params = signature.params.to_vec();
    let change = match (name, params.len()) {
        ("dbg.value", 3 | 4) => Some(Change::Record(RecordKind::Value)),
        ("dbg.declare", 3) => Some(Change::Record(RecordKind::Declare)),
        ("dbg.assign", 6) => Some(Change::Record(RecordKind::Assign)),
        ("dbg.label", 1) => Some(Change::Record(RecordKind::Label)),
        ("dbg.addr", 3) => Some(Change::AddressRecord),
        ("stackprotectorcheck", _) => Some(Change::Erase),
        _ => None,
    };
    if let Some(change) = change {
        return (signature.result == Type::VOID).then_some((change, None));
    }
    let splice = name.strip_prefix("experimental.").unwrap_or(name).strip_prefix("vector.splice");
    if splice.is_some_and(|suffix| !suffix.starts_with(".left") && !suffix.starts_with(".right")) {
        return (signature.result.is_vector() && params == [signature.result, signature.result, Type::I32])
            .then_some((Change::Splice, None));
    }
    if name == "coro.end" && signature.result == Type::I1 {
        return matches!(params[..], [Type::PTR, Type::I1] | [Type::PTR, Type::I1, Type::TOKEN]).then(|| {
            (
                Change::CoroutineEnd,
                Some((
                    Intrinsic::CoroEnd.info(),
                    cx.function_type(Type::VOID, &[Type::PTR, Type::I1, Type::TOKEN], false),
                )),
            )
        });
    }
    let info = IntrinsicInfo::lookup(renamed.unwrap_or_else(|| format!("llvm.{name}")).as_bytes())?;
    let (change, count) = match (info.stem, params.len()) {
        ("lifetime.start" | "lifetime.end", 2) => (Change::Lifetime, 1),
        ("memcpy" | "memmove", 5) => (Change::Drop(3, &[0, 1]), 4),
        ("memset", 5) => (Change::Drop(3, &[0]), 4),
        ("masked.load" | "masked.gather", 4) => (Change::Drop(1, &[0]), 3),
        ("masked.store" | "masked.scatter", 4) => (Change::Drop(2, &[1]), 3),
        ("ctlz" | "cttz", 1) => (Change::AppendFalse, 2),
        ("objectsize", 2 | 3) => (Change::AppendFalse, 4),
        ("ptr.annotation" | "var.annotation", 4) => (Change::AppendNull, 5),
        (_, count) => (Change::Rename, count),
    };
    match change {
        Change::Lifetime => _ = params.remove(0),
        Change::Drop(index, _) => _ = params.remove(index),
        Change::AppendNull => params.push(params[1]),
        _ => params.resize(count, Type::I1),
    }
    let result = match cx.as_struct(signature.result) {
        Some(structure) if structure.identified && info.overloads(cx, ty).is_none() => {
            cx.struct_type(&structure.fields, false)
        }
        _ => signature.result,
    };
    let ty = cx.function_type(result, &params, signature.variadic);
    info.overloads(cx, ty).map(|_| (change, Some((info, ty))))
}

/// Whether a function of this name and type is an intrinsic, now or in an older form that [`upgrade`](super::upgrade) knows.
pub fn can_upgrade(cx: &Context, name: &[u8], function_type: Type) -> bool {
    plan(cx, name, function_type).is_some()
}

pub(super) fn upgrade(module: &mut Module) {
    let mut changes = FxHashMap::default();
    let mut replacements = Vec::new();
    for id in module.cx.globals().to_vec() {
        let (cx, global) = (&module.cx, module.cx.global(id));
        if global.as_function().is_none_or(|header| header.defined) {
            continue;
        }
        let Some((change, target)) = plan(cx, cx.global_name(id), global.value_type) else { continue };
        let declaration = target.and_then(|(info, ty)| info.declaration(cx, ty));
        match declaration {
            Some(proper) if (proper.name, proper.value_type) == (global.name, global.value_type) => {
                let attrs = proper.as_function().map(|header| header.attrs.clone());
                module
                    .cx
                    .global_mut(id)
                    .as_function_mut()
                    .into_iter()
                    .zip(attrs)
                    .for_each(|(header, attrs)| header.attrs = attrs);
            }
            _ => replacements.push((id, change, declaration)),
        }
    }
    // Old names are freed first, since one may be another's new name.
    let old_names: Vec<_> = replacements.iter().map(|&(id, ..)| (id, module.cx.global(id).name)).collect();
    old_names.iter().for_each(|&(id, _)| module.rename(id, None));
    let mut added_markers = Vec::new();
    for (id, change, declaration) in replacements {
        if let (Change::Lifetime, Some(marker)) = (change, &declaration) {
            declare_leftover(module, marker);
        }
        let new = declaration.map(|declaration| {
            let existing = declaration.name.and_then(|name| module.cx.find_global(module.cx.bytes(name)));
            let fitting = existing.filter(|&known| module.cx.global(known).value_type == declaration.value_type);
            fitting.unwrap_or_else(|| {
                let id = module.add_global(declaration);
                added_markers.extend(matches!(change, Change::Lifetime).then_some(id));
                id
            })
        });
        changes.insert(id, (change, new));
    }
    if changes.is_empty() {
        return;
    }
    for mut editor in module.edit_all() {
        for inst in editor.all_insts().collect::<Vec<_>>() {
            let callee = editor.function().call(inst).and_then(|call| call.direct_callee());
            if let Some(&(change, new)) = callee.and_then(|callee| changes.get(&callee)) {
                rewrite(&mut editor, inst, change, new);
            }
        }
    }
    module.apply_requests();
    // One that is still referred to was misused. It stays, for the verifier to report.
    let references = crate::References::of_globals(module);
    let is_referred = |module: &Module, id: GlobalId| !references.of(module.cx.address_of(id)).is_empty();
    let (kept, removed): (Vec<_>, Vec<_>) = old_names.into_iter().partition(|&(id, _)| is_referred(module, id));
    kept.into_iter().for_each(|(id, name)| module.rename(id, name));
    added_markers.retain(|&id| !is_referred(module, id));
    let gone: Vec<GlobalId> = removed.into_iter().map(|(id, _)| id).chain(added_markers).collect();
    module.discard_globals(&gone);
}

/// LLVM 22 leaves an unused `llvm.lifetime.start.i64(i64)` behind when it upgrades a sized marker. It means nothing,
/// but people's expected outputs hold it.
fn declare_leftover(module: &mut Module, marker: &Global) {
    let Some(intrinsic) = marker.as_function().and_then(|header| header.intrinsic) else { return };
    let (cx, name) = (&module.cx, format!("{intrinsic}.i64"));
    if cx.find_global(&name).is_none() {
        let kind = GlobalKind::Function(FunctionHeader { intrinsic: Some(intrinsic), ..Default::default() });
        let leftover = Global::new(Some(cx.symbol(name)), cx.function_type(Type::VOID, &[Type::I64], false), kind);
        module.add_global(Global { address_space: marker.address_space, ..leftover });
    }
}

/// `None` where the call is malformed, and is left as it is.
fn rewrite(editor: &mut Editor<'_>, inst: Inst, change: Change, new: Option<GlobalId>) -> Option<()> {
    let (cx, call) = (editor.cx, editor.function().call(inst)?);
    let Some(new) = new else {
        if editor[inst].opcode != Opcode::Call {
            return None;
        }
        if matches!(change, Change::Splice) {
            return splice(editor, inst);
        }
        if let Some(record) = record(editor, inst, change) {
            editor.insert_record(Position::Before(inst), record);
        }
        editor.erase(inst);
        return Some(());
    };
    let function_type = cx.global(new).value_type;
    let mut info = CallInfo { function_type, ..call.info.clone() };
    let mut args: Vec<_> = call.args.iter().enumerate().map(|(index, &arg)| (arg, info.attrs.param(index))).collect();
    let rest = [call.bundle_inputs, call.targets, &[cx.address_of(new).into()]].concat();
    match change {
        Change::AppendFalse | Change::AppendNull => {
            let added = &cx.signature(function_type).params[args.len()..];
            args.extend(added.iter().map(|&ty| (cx.zero(ty).into(), Default::default())));
            args.iter_mut().for_each(|(_, attrs)| *attrs = Default::default());
            info = CallInfo { bundles: info.bundles, targets: info.targets, ..CallInfo::new(function_type) };
        }
        Change::CoroutineEnd => {
            args.resize(3, (cx.zero(Type::TOKEN).into(), Default::default()));
            info.attrs.result = Default::default();
            if !editor.is_unused(inst) {
                editor.build_before(inst);
                let is_in_ramp = editor.call_intrinsic(Intrinsic::CoroIsInRamp, Type::I1, &[]);
                let is_resumed = editor.binary(Opcode::Xor, Flags::empty(), is_in_ramp, crate::Const::TRUE);
                editor.replace_uses(inst, is_resumed);
            }
            editor.replace_tracked(inst.into(), cx.poison(Type::I1).into());
            editor.clear_name(inst);
            editor.set_type(inst, Type::VOID);
        }
        Change::Drop(index, aligned) => {
            let stated = editor.function().as_u64(args.remove(index).0)?;
            let data = if editor[inst].ty == Type::VOID { editor.type_of(args[0].0) } else { editor[inst].ty };
            let align = match stated {
                0 if editor.type_of(args[aligned[0]].0).is_vector() => cx.abi_align(cx.scalar_type(data)),
                0 => None,
                bytes => Some(Align::new(bytes)?),
            };
            if data.is_vector() {
                // The masked operations are made anew.
                (info.attrs, info.tail) = (AttrList::default(), crate::TailKind::None);
                args.iter_mut().for_each(|(_, attrs)| *attrs = Default::default());
            }
            align.into_iter().for_each(|align| {
                aligned.iter().for_each(|&index| args[index].1 = cx.with_attr(args[index].1, Attr::align(align)))
            });
        }
        Change::Lifetime => {
            let Some(object) = marked_alloca(editor, args[1].0).filter(|_| editor[inst].opcode == Opcode::Call) else {
                return (editor[inst].opcode == Opcode::Call).then(|| editor.erase(inst));
            };
            if editor.type_of(object) != editor.type_of(args[1].0) {
                editor.erase(inst);
                return Some(());
            }
            args = vec![(object.into(), Default::default())];
            info = CallInfo { bundles: info.bundles, ..CallInfo::new(function_type) };
        }
        _ => {}
    }
    (0..info.attrs.params().len()).rev().for_each(|index| info.attrs.set_param(index, Default::default()));
    args.iter().enumerate().for_each(|(index, &(_, attrs))| info.attrs.set_param(index, attrs));
    editor.update_call(inst, |old| *old = info);
    if matches!(change, Change::Rename) {
        editor.set_operand(inst, editor.operands(inst).len() - 1, cx.address_of(new));
    } else {
        editor.set_operands(inst, &args.into_iter().map(|(arg, _)| arg).chain(rest).collect::<Vec<_>>());
    }
    convert_result(editor, inst, cx.signature(function_type).result);
    Some(())
}

fn splice(editor: &mut Editor<'_>, call: Inst) -> Option<()> {
    let &[left, right, offset] = editor.function().call(call)?.args else { return None };
    let offset = editor.function().as_int(offset)?.to_i64()?;
    let intrinsic = if offset < 0 { Intrinsic::VectorSpliceRight } else { Intrinsic::VectorSpliceLeft };
    editor.build_before(call);
    let ty = Some(editor[call].ty).filter(|&ty| editor.type_of(left) == ty && editor.type_of(right) == ty)?;
    let new = editor.call_intrinsic(intrinsic, ty, &[left, right, editor.cx.int_of(Type::I32, offset.abs()).into()]);
    editor.replace(call, new);
    Some(())
}

/// Where an intrinsic was declared to return a named struct, builds that from the literal one that it does return.
fn convert_result(editor: &mut Editor<'_>, call: Inst, literal: Type) {
    let named = editor[call].ty;
    if named == literal || editor[call].opcode != Opcode::Call {
        return;
    }
    let uses: Vec<_> = editor.uses(call).collect();
    editor.set_type(call, literal);
    editor.clear_name(call);
    editor.build_at(Position::After(call), editor.location(call));
    let mut built = Value::from(editor.cx.poison(named));
    for index in 0..editor.cx.element_count(literal).unwrap_or(0) as u32 {
        let field = editor.extract_value(call, &[index]);
        built = editor.insert_value(built, field, &[index]).into();
    }
    uses.into_iter().for_each(|slot| editor.set_use(slot, built));
    editor.set_flags(call, Flags::empty());
}

/// The `alloca` that a pointer is, seen through casts that keep the address.
fn marked_alloca(editor: &Editor<'_>, mut pointer: Value) -> Option<Inst> {
    // Unverified code can hold a cycle of casts.
    for _ in 0..editor.inst_slots() {
        let inst = pointer.as_inst()?;
        let is_zero = |index: &Value| index.as_const().is_some_and(|index| editor.cx.is_zero(index));
        pointer = match (editor[inst].opcode, editor.operands(inst)) {
            (Opcode::Alloca, _) => return Some(inst),
            (Opcode::BitCast | Opcode::AddrSpaceCast | Opcode::GetElementPtr, [base, indices @ ..])
                if indices.iter().all(is_zero) =>
            {
                *base
            }
            _ => return None,
        };
    }
    None
}

/// The record that stands for a call of `llvm.dbg.*`.
fn record(editor: &Editor<'_>, inst: Inst, change: Change) -> Option<DebugRecord> {
    let (cx, mut args) = (editor.cx, editor.function().call(inst)?.args.to_vec());
    if args.len() == 4 {
        // An offset, which had to be zero.
        args.remove(1).as_const().filter(|&offset| cx.is_zero(offset))?;
    }
    let tracked = |index: usize| {
        args.get(index).and_then(|arg| arg.as_meta()).map_or(Tracked::Md(Md::NULL), |arg| editor.meta_operand(arg))
    };
    let node = |index: usize| args.get(index).and_then(|&arg| editor.operand_md(arg)).unwrap_or_default();
    let record = |kind| DebugRecord::new(kind, tracked(0), node(1), node(2), editor.location(inst));
    Some(match change {
        Change::Record(RecordKind::Label) => {
            DebugRecord { value: Tracked::Md(Md::NULL), variable: node(0), ..record(RecordKind::Label) }
        }
        Change::Record(kind) => {
            DebugRecord { assign_id: node(3), address: tracked(4), address_expression: node(5), ..record(kind) }
        }
        Change::AddressRecord => {
            let mut numbers = expression::numbers(cx, cx.node(node(2))?);
            numbers.insert(numbers.len() - expression::fragment(&numbers).map_or(0, |_| 3), expression::DEREF);
            DebugRecord { expression: cx.expression(&numbers), ..record(RecordKind::Value) }
        }
        _ => return None,
    })
}
