//! The stack protector: a guard between the locals and the return address, checked before each return.

use sloyd_ir::{
    Align, Attr, AttrKind, AttrList, Block, Context, Detail, Editor, Flags, Function, FunctionHeader, Global,
    GlobalKind, Inst, Intrinsic, Md, Opcode, Position, Predicate, TailKind, Type, TypeKind,
};
use sloyd_transform::{build_alloca, is_static_alloca, split_block};

use super::rewire::Rewiring;

const USUAL_BUFFER_SIZE: u64 = 8;

pub fn protect(editor: &mut Editor<'_>) {
    let cx = editor.cx;
    let align = cx.abi_align(Type::PTR).unwrap_or(Align::ONE);
    let slot = build_alloca(editor, Position::Start(editor.entry()), Type::PTR, Type::PTR, align);
    editor.build_at(Position::After(slot), Md::NULL);
    let guard = editor.call_intrinsic(Intrinsic::Stackguard, Type::PTR, &[]);
    editor.call_intrinsic(Intrinsic::Stackprotector, Type::VOID, &[guard.into(), slot.into()]);

    let exits: Vec<Inst> = editor.blocks().filter_map(|block| exit_of(editor.function(), block)).collect();
    let mut failure = None;
    for exit in exits {
        let failure = *failure.get_or_insert_with(|| add_failure(editor));
        let block = editor.block_of(exit);
        let rest = split_block(editor, exit);
        let mut rewiring = Rewiring::start(editor, block);
        rewiring.enter(editor, block);
        let expected = editor.call_intrinsic(Intrinsic::Stackguard, Type::PTR, &[]);
        let found = editor.load(Type::PTR, slot, align);
        editor.set_flags(found, Flags::VOLATILE);
        let is_intact = editor.compare(Predicate::Eq, expected, found);
        rewiring.end(editor, block, Opcode::Br, &[is_intact.into(), rest.into(), failure.into()], &[1 << 20, 1]);
    }
}

/// The `ret` of a block, or the tail call before that.
fn exit_of(function: Function<'_>, block: Block) -> Option<Inst> {
    let ret = function.terminator(block).filter(|&inst| function[inst].opcode == Opcode::Ret)?;
    let is_tail_call = |&inst: &Inst| {
        function.call(inst).is_some_and(|call| matches!(call.info.tail, TailKind::Tail | TailKind::MustTail))
    };
    Some(function.previous(ret).filter(is_tail_call).unwrap_or(ret))
}

fn add_failure(editor: &mut Editor<'_>) -> Block {
    let cx = editor.cx;
    let mut attrs = AttrList::default();
    attrs.function = cx.attr_set([Attr::Flag(AttrKind::NoReturn), Attr::Flag(AttrKind::NoUnwind)]);
    let header = FunctionHeader { attrs, ..FunctionHeader::default() };
    let ty = cx.function_type(Type::VOID, &[], false);
    let callee = editor.add_global(Global::new(Some(cx.symbol("__stack_chk_fail")), ty, GlobalKind::Function(header)));
    let block = editor.add_block();
    editor.build_at(Position::End(block), Md::NULL);
    editor.call_with(sloyd_ir::CallInfo::new(ty), cx.address_of(callee), &[]);
    editor.emit(Opcode::Unreachable, Type::VOID, &[], Flags::empty(), Detail::None);
    block
}

pub fn needs_guard(function: Function<'_>) -> bool {
    let cx = function.cx;
    let is_strong = function.has_attr(AttrKind::StackProtectStrong);
    if function.has_attr(AttrKind::Naked) {
        return false;
    }
    if function.has_attr(AttrKind::StackProtectReq) {
        return true;
    }
    if !is_strong && !function.has_attr(AttrKind::StackProtect) {
        return false;
    }
    let stated = cx.string_attr(function.header().attrs.function, "stack-protector-buffer-size");
    let buffer_size = stated.and_then(|text| str::from_utf8(text).ok()?.parse().ok()).unwrap_or(USUAL_BUFFER_SIZE);
    function.all_insts().any(|inst| {
        let Detail::Alloca(ty, _) = function[inst].detail else { return false };
        let count = function.as_u64(function.operand(inst, 0));
        if is_strong {
            is_array(function, inst) || is_address_taken(function, inst)
        } else {
            !is_static_alloca(function, inst)
                || count.is_none_or(|count| count >= buffer_size)
                || holds_array(cx, ty, &|element, length| element == Type::I8 && length >= buffer_size)
        }
    })
}

/// Whether an `alloca` is of several elements, or has an array in it.
pub fn is_array(function: Function<'_>, alloca: Inst) -> bool {
    function.as_u64(function.operand(alloca, 0)) != Some(1)
        || matches!(function[alloca].detail, Detail::Alloca(ty, _) if holds_array(function.cx, ty, &|_, _| true))
}

/// Whether a type is or has an array whose element and length `counts` accepts.
fn holds_array(cx: &Context, ty: Type, counts: &impl Fn(Type, u64) -> bool) -> bool {
    match cx.type_kind(ty) {
        TypeKind::Array(element, length) => counts(element, length) || holds_array(cx, element, counts),
        TypeKind::Struct(fields) => fields.fields.iter().any(|&field| holds_array(cx, field, counts)),
        _ => false,
    }
}

/// Whether anything but loads and stores at constant offsets uses a slot.
fn is_address_taken(function: Function<'_>, alloca: Inst) -> bool {
    let mut pointers = vec![alloca];
    while let Some(pointer) = pointers.pop() {
        for user in function.users(pointer) {
            let operands = function.operands(user);
            match function[user].opcode {
                Opcode::Load => {}
                Opcode::Store if operands[0] != pointer => {}
                Opcode::GetElementPtr if operands[1..].iter().all(|index| index.is_const()) => pointers.push(user),
                _ => return true,
            }
        }
    }
    false
}
