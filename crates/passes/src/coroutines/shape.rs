//! Finds the intrinsics that make a function a coroutine, and checks that they stand as the lowering needs them to.

use sloyd_analysis::{Pointers, Reachability};
use sloyd_ir::{Align, Arch, AttrKind, Const, Detail, DomTree, Function, Inst, Intrinsic, Opcode, TailKind, Type};
use sloyd_transform::fits_coroutine;

use super::abi::{ID_ALIGN, ID_PARTS, ID_PROMISE};
use super::{calls_of, calls_with_id, intrinsic_name, is_dead_marker};

/// Frames are laid out with no thought of overflow.
const MAX_OBJECT_BYTES: u64 = 1 << 40;

pub enum Shape {
    /// It uses the handles of coroutines, or is a ramp.
    Plain,
    /// A coroutine that never gets as far as having a frame.
    Frameless,
    Coroutine(Coroutine),
}

#[derive(Clone, Copy)]
pub struct Coroutine {
    pub id: Inst,
    pub begin: Inst,
    pub promise: Option<(Inst, Align)>,
}

impl Shape {
    /// An error says what the function has that cannot be lowered.
    pub fn of(function: Function<'_>) -> Result<Self, String> {
        let dominators = DomTree::new(function.body);
        let mut ids = Vec::new();
        let mut structural = None;
        for inst in function.all_insts() {
            let Some(name) = intrinsic_name(function, inst) else { continue };
            let quoted = || format!("'{}'", String::from_utf8_lossy(name));
            match role(function, inst) {
                Role::Foreign => return Err(quoted()),
                Role::Malformed => return Err(format!("{} with operands that it cannot have", quoted())),
                Role::Id => ids.push(inst),
                Role::Structure => structural = structural.or_else(|| Some(quoted())),
                Role::Use => {}
            }
        }
        if function.global().address_space != 0 || function.cx.layout().alloca_address_space != 0 {
            return Err("code or a stack outside address space 0".into());
        }
        let id = match (&ids[..], structural) {
            (&[id], _) => Some(id),
            ([], _) if function.has_attr(AttrKind::PresplitCoroutine) => None,
            ([], None) => return Ok(Self::Plain),
            ([], Some(name)) => return Err(format!("{name} outside a coroutine")),
            _ => return Err("more than one 'llvm.coro.id'".into()),
        };
        let is_reachable = |&inst: &Inst| dominators.is_reachable(function.block_of(inst));
        let mut begins = id.map(|id| calls_with_id(function, id, Intrinsic::CoroBegin)).unwrap_or_default();
        begins.retain(is_reachable);
        for inst in function.all_insts().filter(is_reachable).filter(|&inst| needs_frame(function, inst)) {
            if !begins.first().is_some_and(|&begin| dominators.value_dominates(function.body, begin.into(), inst)) {
                let name = String::from_utf8_lossy(intrinsic_name(function, inst).unwrap_or_default());
                return Err(format!("'{name}' where 'llvm.coro.begin' may not have run"));
            }
        }
        let (Some(id), &[begin, ref others @ ..]) = (id, &begins[..]) else { return Ok(Self::Frameless) };
        if !others.is_empty() || Reachability::new(function.body).is_in_cycle(function.body, function.block_of(begin)) {
            return Err("an 'llvm.coro.begin' that may run twice".into());
        }
        check_contents(function)?;
        let named = function.operand(id, ID_PROMISE);
        let promise = match named.as_inst().map(|inst| (inst, function[inst].detail)) {
            Some((alloca, Detail::Alloca(_, align))) => Some((alloca, align)),
            _ if named == function.cx.zero(Type::PTR) => None,
            _ => return Err("a promise that is no 'alloca'".into()),
        };
        Ok(Self::Coroutine(Coroutine { id, begin, promise }))
    }
}

enum Role {
    /// The `llvm.coro.id` of a coroutine that is not yet split.
    Id,
    /// It means something only in such a coroutine.
    Structure,
    Use,
    /// It belongs to another form of coroutine.
    Foreign,
    Malformed,
}

fn role(function: Function<'_>, inst: Inst) -> Role {
    use Intrinsic::*;
    let Some(intrinsic) = function.intrinsic(inst) else {
        return if is_dead_marker(function, inst) { Role::Use } else { Role::Foreign };
    };
    let number = |index: usize| function.as_u64(function.operand(inst, index));
    let producer = |index: usize| function.intrinsic(function.operand(inst, index).as_inst()?);
    let is_none = |index: usize| function.operand(inst, index).is_const();
    let (role, is_wellformed) = match intrinsic {
        CoroId => {
            let role = if is_split(function, inst) { Role::Use } else { Role::Id };
            let is_known = |user: Inst| matches!(function.intrinsic(user), Some(CoroAlloc | CoroBegin | CoroFree));
            let has_align = number(ID_ALIGN).is_some_and(|align| align == 0 || Align::new(align).is_some());
            (role, has_align && function.users(inst).all(is_known))
        }
        CoroAlloc | CoroBegin => (Role::Use, producer(0) == Some(CoroId)),
        CoroFree => (Role::Use, is_none(0) || producer(0) == Some(CoroId)),
        CoroPromise => (Role::Use, number(1).and_then(Align::new).is_some() && number(2).is_some()),
        CoroSubfnAddr => (Role::Use, number(1).is_some_and(|index| index < 2)),
        CoroResume | CoroDestroy | CoroDone | CoroNoop => (Role::Use, true),
        CoroSave => {
            let suspends = function.users(inst).all(|user| function.intrinsic(user) == Some(CoroSuspend));
            (Role::Structure, suspends && function.users(inst).nth(1).is_none())
        }
        CoroSuspend => (Role::Structure, (is_none(0) || producer(0) == Some(CoroSave)) && number(1).is_some()),
        CoroEnd => (Role::Structure, number(1).is_some()),
        CoroSize | CoroAlign => (Role::Structure, function[inst].ty.is_int()),
        CoroFrame | CoroIsInRamp | CoroAwaitSuspendVoid | CoroAwaitSuspendBool | CoroAwaitSuspendHandle => {
            (Role::Structure, true)
        }
        _ => (Role::Foreign, true),
    };
    if is_wellformed { role } else { Role::Malformed }
}

/// Whether an `llvm.coro.id` is that of a ramp, or was inlined from one.
pub fn is_split(function: Function<'_>, id: Inst) -> bool {
    function.operand(id, ID_PARTS) != function.cx.zero(Type::PTR)
}

/// Whether an `llvm.coro.suspend` is final, or an `llvm.coro.end` is reached by unwinding.
pub fn has_flag(function: Function<'_>, inst: Inst) -> bool {
    function.operand(inst, 1) == Const::TRUE
}

fn needs_frame(function: Function<'_>, inst: Inst) -> bool {
    use Intrinsic::*;
    matches!(
        function.intrinsic(inst),
        Some(CoroSave | CoroSuspend | CoroFrame | CoroAwaitSuspendVoid | CoroAwaitSuspendBool | CoroAwaitSuspendHandle)
    )
}

fn check_contents(function: Function<'_>) -> Result<(), &'static str> {
    use AttrKind::*;
    let cx = function.cx;
    if !function.all_insts().all(|inst| fits_coroutine(function, inst)) {
        return Err("funclets, a dynamic 'alloca' or a value of no fixed size in a coroutine");
    }
    if function.blocks().any(|block| function.is_address_taken(block)) {
        return Err("a block of a coroutine whose address is taken");
    }
    if function.all_insts().any(|inst| function.call(inst).is_some_and(|call| call.info.tail == TailKind::MustTail)) {
        return Err("a 'musttail' call in a coroutine");
    }
    let is_small = |bytes: Option<u64>| bytes.is_some_and(|bytes| bytes < MAX_OBJECT_BYTES);
    let is_small_type = |ty: Type| is_small(cx.alloc_size(ty).and_then(|size| size.fixed()));
    for arg in function.args() {
        let attrs = function.header().attrs.param(arg.index());
        if cx.has_any_attr(attrs, [InAlloca, Preallocated, SwiftError])
            || !is_small_type(cx.type_attr(attrs, ByVal).unwrap_or(function.type_of(arg)))
            || cx.has_attr(attrs, ByVal) && function.type_of(arg) != Type::PTR
        {
            return Err("a parameter that cannot move to a coroutine's frame");
        }
    }
    let is_large = |inst: Inst| function[inst].ty.is_aggregate() && !is_small_type(function[inst].ty);
    let mut allocas = function.insts(function.entry()).filter(|&inst| function[inst].opcode == Opcode::Alloca);
    if function.all_insts().any(is_large) || !allocas.all(|alloca| is_small(function.object_size(alloca.into()))) {
        return Err("an object that is too large for a coroutine's frame");
    }
    let has_tail_calls =
        matches!(cx.triple.arch(), Arch::X86 | Arch::X86_64 | Arch::AArch64 | Arch::RiscV | Arch::Unknown);
    if !has_tail_calls && !calls_of(function, Intrinsic::CoroAwaitSuspendHandle).is_empty() {
        return Err("symmetric transfer on a target that may lack tail calls");
    }
    Ok(())
}
