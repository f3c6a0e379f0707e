//! `mergefunc`: of functions that are the same instruction for instruction, one stays.
//!
//! Each is reduced to a key, in which its own values are numbers. The calls of a duplicate go to the function that stays, and
//! so do its other uses if its address means nothing. It is then removed, or becomes a thunk. That can make its callers
//! equal, so there are rounds.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{
    Attr, AttrKind, AttrList, Body, CallInfo, CallingConv, Const, Detail, Editor, Flags, Function, Global, GlobalId,
    Linkage, Md, MdKind, Module, Opcode, Position, References, Symbol, TailKind, Type, UnnamedAddr, Value,
};
use sloyd_transform::{change_to_unreachable, remove_unreachable, remove_unused};

use crate::{Report, Settings};

#[derive(PartialEq, Eq, Hash)]
struct Key {
    ty: Type,
    address_space: u32,
    attrs: AttrList,
    convention: CallingConv,
    names: [Option<Symbol>; 3],
    constants: [Option<Const>; 2],
    /// A call of a function with debug information needs a location, which the calls of another need not have.
    is_described: bool,
    body: Vec<Token>,
}

#[derive(PartialEq, Eq, Hash)]
enum Token {
    Inst(Opcode, Type, Flags, Detail),
    Local(usize),
    Constant(Const),
    RecursiveCallee,
    Attachment(MdKind, Vec<Md>),
}

pub fn run(module: &mut Module, _: &Settings, report: &mut Report) {
    let (mut merged, mut copies) = (FxHashSet::default(), FxHashSet::default());
    loop {
        let mut pairs = duplicates(module, &merged);
        if pairs.is_empty() {
            break;
        }
        // Another module's version of a function does what its own source says, which need not be what the duplicate's says.
        let mut copy_of = FxHashMap::default();
        for index in 0..pairs.len() {
            let keeper = pairs[index].1;
            if module.cx.global(keeper).linkage.is_replaceable() {
                pairs[index].1 = *copy_of.entry(keeper).or_insert_with(|| {
                    let copy = local_copy(module, keeper);
                    pairs.push((keeper, copy));
                    copy
                });
            }
        }
        copies.extend(copy_of.into_values());
        merged.extend(pairs.iter().map(|&(duplicate, _)| duplicate));
        merge(module, &pairs);
    }
    remove_unused(module, |id| merged.contains(&id) || copies.contains(&id));
    report.count("mergefunc", "functions merged", merged.len() - copies.len());
}

/// It takes the debug information, since the original is about to lose its body.
fn local_copy(module: &mut Module, id: GlobalId) -> GlobalId {
    let body = module.body(id).map(|body| Box::new(Body::clone(body)));
    let mut copy = Global { comdat: None, unnamed_addr: Some(UnnamedAddr::Global), ..module.cx.global(id).clone() };
    copy.set_linkage(Linkage::Internal);
    let copy = module.add_global(copy);
    module.set_body(copy, body);
    copy
}

/// Each with the function that is to stay.
fn duplicates(module: &Module, merged: &FxHashSet<GlobalId>) -> Vec<(GlobalId, GlobalId)> {
    let mut candidates: Vec<Function<'_>> =
        module.functions().filter(|&function| !merged.contains(&function.id) && may_merge(function)).collect();
    // One that the linker may replace is kept only as a copy outside its comdat. That must be worth it, and possible.
    let references = References::of_globals(module);
    let may_keep = |function: Function<'_>| {
        let names_local = references.named_by(function.id).iter().any(|&id| is_local_to_comdat(module.cx.global(id)));
        !function.is_replaceable() || is_longer_than_thunk(function) && !names_local
    };
    candidates.sort_by_key(|function| (function.is_replaceable(), function.cx.global_name(function.id)));
    let mut kept: FxHashMap<Key, GlobalId> = FxHashMap::default();
    let mut pairs = Vec::new();
    for function in candidates {
        let Some(key) = key_of(function) else { continue };
        if let Some(&keeper) = kept.get(&key) {
            pairs.push((function.id, keeper));
        } else if may_keep(function) {
            kept.insert(key, function.id);
        }
    }
    pairs
}

/// Nothing outside the comdat may name such a global.
fn is_local_to_comdat(global: &Global) -> bool {
    global.linkage.is_local() && global.comdat.is_some()
}

fn is_longer_than_thunk(function: Function<'_>) -> bool {
    function.all_insts().nth(2).is_some()
}

/// Whether a thunk can call it, and does nothing twice by that.
fn can_have_thunk(function: Function<'_>) -> bool {
    let header = function.header();
    // Only hardware enters kernels, shaders and handlers of interrupts.
    let is_entry_point = |name: &str| ["kernel", "amdgpu_", "intr", "signal"].iter().any(|&part| name.contains(part));
    let keys = ["interrupt", "signal", "instrument-function-entry", "instrument-function-entry-inlined"];
    header.convention.name().is_some_and(|name| !is_entry_point(name))
        && keys.iter().all(|key| function.cx.string_attr(header.attrs.function, key).is_none())
        && header.prologue.is_none()
        && !function.signature().variadic
}

fn may_merge(function: Function<'_>) -> bool {
    use AttrKind::*;
    let (cx, global) = (function.cx, function.global());
    !function.is_interposable()
        && global.linkage != Linkage::AvailableExternally
        && !is_local_to_comdat(global)
        && global.attachments.iter().all(|&(kind, _)| kind == MdKind::DBG)
        && can_have_thunk(function)
        && !cx.has_any_attr(function.header().attrs.function, [Naked, NoIpa, OptNone, PresplitCoroutine, ReturnsTwice])
        && !function.header().attrs.params().iter().any(|&set| cx.has_any_attr(set, [InAlloca, Preallocated]))
        && function.blocks().all(|block| function.token_for_block(block).is_none())
}

fn key_of(function: Function<'_>) -> Option<Key> {
    let (cx, global, header) = (function.cx, function.global(), function.header());
    let locals = function
        .args()
        .map(Value::from)
        .chain(function.blocks().map(Value::from))
        .chain(function.all_insts().map(Value::from));
    let numbers: FxHashMap<Value, usize> = locals.zip(0..).collect();
    let mut body = Vec::new();
    for inst in function.all_insts() {
        let data = &function[inst];
        // These tell the function's own frame from a thunk's.
        if function
            .intrinsic(inst)
            .is_some_and(|intrinsic| intrinsic.name().contains("address") || intrinsic.name().contains("localescape"))
        {
            return None;
        }
        body.push(Token::Inst(data.opcode, data.ty, data.flags, data.detail));
        let callee = function.call(inst).and_then(|call| call.direct_callee());
        for (position, &operand) in function.operands(inst).iter().enumerate() {
            body.push(match operand.as_const() {
                _ if callee == Some(function.id) && position + 1 == function.operands(inst).len() => {
                    Token::RecursiveCallee
                }
                Some(constant) => Token::Constant(constant),
                None if operand.as_meta().is_some() => {
                    Token::Attachment(MdKind::DBG, vec![function.operand_md(operand)?])
                }
                None => Token::Local(numbers[&operand]),
            });
        }
        if data.opcode == Opcode::Phi {
            body.extend(function.incoming(inst).map(|(_, from)| Token::Local(numbers[&from.into()])));
        }
        for (kind, node) in function.attachments(inst).filter(|&(kind, _)| kind != MdKind::ASSIGN_ID) {
            // Each loop has a node of its own, which starts with itself and may have locations.
            let is_property = |&field: &Md| field != node && cx.node_kind(field) != Some(sloyd_ir::NodeKind::Location);
            let parts = if kind == MdKind::LOOP {
                cx.md_fields(node).iter().copied().filter(is_property).collect()
            } else {
                vec![node]
            };
            body.push(Token::Attachment(kind, parts));
        }
    }
    Some(Key {
        ty: global.value_type,
        address_space: global.address_space,
        attrs: header.attrs.clone(),
        convention: header.convention,
        names: [global.section, global.partition, header.gc],
        constants: [header.personality, header.prefix],
        is_described: global.attachment(MdKind::DBG).is_some(),
        body,
    })
}

fn merge(module: &mut Module, pairs: &[(GlobalId, GlobalId)]) {
    let keepers: FxHashMap<GlobalId, GlobalId> = pairs.iter().copied().collect();
    for mut editor in module.edit_all() {
        for inst in editor.all_insts().collect::<Vec<_>>() {
            let callee = editor.function().call(inst).and_then(|call| call.direct_callee());
            if let Some(&keeper) = callee.and_then(|callee| keepers.get(&callee)) {
                editor.set_operand(inst, editor.operands(inst).len() - 1, editor.cx.address_of(keeper));
            }
        }
    }
    let (used, mut replacements) = (module.cx.used_globals(), Vec::new());
    for &(duplicate, keeper) in pairs {
        let global = module.cx.global(duplicate);
        let is_anonymous = global.unnamed_addr == Some(UnnamedAddr::Global)
            || global.unnamed_addr.is_some() && global.linkage.is_local();
        if is_anonymous && !used.contains(&duplicate) && global.align <= module.cx.global(keeper).align {
            replacements.push((module.cx.address_of(duplicate), module.cx.address_of(keeper)));
        }
        let mut editor = module.edit(duplicate).expect("it has a body");
        let function = editor.function();
        let has_calls =
            function.all_insts().any(|inst| function[inst].opcode.is_call() && function.intrinsic(inst).is_none());
        if is_longer_than_thunk(function) {
            make_thunk(&mut editor, keeper);
            module.cx.global_mut(duplicate).attachments.clear();
        }
        // One of the two may have been running while the other was called.
        if has_calls {
            let attrs = module.function(keeper).expect("it has a body").header().attrs.function;
            let attrs = module.cx.without_attr(attrs, AttrKind::NoRecurse);
            module.cx.global_mut(keeper).as_function_mut().expect("a function").attrs.function = attrs;
        }
    }
    module.replace_constants(&replacements);
}

fn make_thunk(editor: &mut Editor<'_>, target: GlobalId) {
    let (cx, entry, function) = (editor.cx, editor.entry(), editor.function());
    let (header, args): (_, Vec<Value>) = (function.header(), function.args().map(Value::from).collect());
    let mut info = CallInfo {
        attrs: header.attrs.clone(),
        convention: header.convention,
        ..CallInfo::new(function.global().value_type)
    };
    info.attrs.function = cx.attr_set(function.has_attr(AttrKind::StrictFP).then_some(Attr::Flag(AttrKind::StrictFP)));
    // A chain of `musttail` calls must not gain a frame in each round.
    if function.all_insts().filter_map(|inst| function.call(inst)).any(|call| call.info.tail == TailKind::MustTail) {
        info.tail = TailKind::MustTail;
    } else if !header.attrs.params().iter().any(|&set| cx.has_attr(set, AttrKind::ByVal)) {
        info.tail = TailKind::Tail;
    }
    let first = editor.insts(entry).next().expect("a block has a terminator");
    change_to_unreachable(editor, first);
    remove_unreachable(editor);
    let end = editor.terminator(entry).expect("it was just made");
    editor.records(end).collect::<Vec<_>>().into_iter().for_each(|record| editor.erase_record(record));
    editor.build_at(Position::Before(end), Md::NULL);
    let call = editor.call_with(info, cx.address_of(target), &args);
    let results: Vec<Value> = (editor[call].ty != Type::VOID).then(|| call.into()).into_iter().collect();
    editor.emit(Opcode::Ret, Type::VOID, &results, Flags::empty(), Detail::None);
    editor.erase(end);
}
