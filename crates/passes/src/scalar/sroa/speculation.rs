//! Speculation through phis and selects: an access through a choice of addresses becomes a choice of accesses, which
//! leaves the addresses constant.
//!
//! ```text
//! load (select %c, %a, %b)        =>    select %c, (load %a), (load %b)      or a branch, if either may trap
//! load (phi [%a, x], [%b, y])     =>    phi of a load in x and one in y
//! ```

use sloyd_analysis::cfg::{terminator_of, unconditional_successor};
use sloyd_analysis::{
    AliasAnalysis, Analyses, Dereferenceability, Effects, Extent, Facts, Inspect, MemoryLocation, Pointers,
};
use sloyd_combine::{is_sanitized, was_accessed};
use sloyd_ir::{Block, Detail, Editor, Flags, Function, Inst, MdKind, Opcode, Position, Type, Value};
use sloyd_transform::split_block;
use smallvec::SmallVec;

use super::slices::sole_option;

/// The most instructions that are moved to a new block to make room for a branch.
const MAX_MOVED: usize = 1 << 10;

#[derive(Clone, Copy)]
enum Way {
    InPredecessors,
    /// Both addresses are loaded from.
    Select,
    /// Each side says whether its load may be done before the branch.
    Branch([bool; 2]),
}

/// Rewrites the accesses through all of these phis and selects, or through none. Says which.
pub fn speculate_accesses(
    editor: &mut Editor<'_>,
    choices: &[Inst],
    may_branch: bool,
    worklist: &mut Vec<Inst>,
) -> bool {
    let function = editor.function();
    let mut plan = SmallVec::<[_; 4]>::new();
    for &choice in choices {
        for access in function.users(choice) {
            match way(function, choice, access) {
                Some(way) if may_branch || !matches!(way, Way::Branch(_)) => plan.push((choice, access, way)),
                _ => return false,
            }
        }
    }
    for (choice, access, way) in plan {
        let chosen = match way {
            Way::InPredecessors => Some(through_phi(editor, choice, access)),
            Way::Select => Some(through_select(editor, choice, access)),
            Way::Branch(is_early) => through_branch(editor, choice, access, is_early),
        };
        if let Some(chosen) = chosen {
            editor.take_name(chosen, access);
            editor.replace_uses(access, chosen);
        }
        editor.erase(access);
    }
    for &choice in choices {
        for &pointer in editor.operands(choice) {
            super::revisit(editor, pointer, worklist);
        }
        editor.erase(choice);
    }
    true
}

fn way(function: Function<'_>, choice: Inst, access: Inst) -> Option<Way> {
    let opcode = function[access].opcode;
    let is_address = opcode == Opcode::Load || opcode == Opcode::Store && function.operand(access, 0) != choice;
    if !is_address || !function.is_unordered(access) {
        return None;
    }
    let align = function.access(access)?.align;
    let bytes = MemoryLocation::of(function, access)?.size()?;
    let is_load = opcode == Opcode::Load && function.is_simple_access(access);
    let may_speculate = is_load && !is_sanitized(function);
    let is_always_readable = |pointer: Value| {
        let source = |&pointer: &Value| function.without_cast(pointer).or_else(|| sole_option(function, pointer));
        let source = std::iter::successors(Some(pointer), source).take(4).last().unwrap_or(pointer);
        function.is_dereferenceable(source, bytes, align)
    };
    if function[choice].opcode == Opcode::Select {
        let is_early = [1, 2].map(|index| function.operand(choice, index)).map(|pointer| {
            may_speculate && (is_always_readable(pointer) || was_accessed(function, access, pointer, align))
        });
        if is_early == [true; 2] {
            return Some(Way::Select);
        }
        // An alloca that left the entry block would become a dynamic one.
        let mut rest = std::iter::successors(Some(access), |&inst| function.next(inst)).enumerate();
        let can_move = rest.all(|(count, inst)| count < MAX_MOVED && function[inst].opcode != Opcode::Alloca);
        return can_move.then_some(Way::Branch(is_early));
    }
    let block = function.block_of(choice);
    let has_room = |(pointer, from): (Value, Block)| {
        let forks = matches!(function[terminator_of(&function, from)].opcode, Opcode::Br | Opcode::Switch);
        unconditional_successor(&function, from).is_some() || forks && may_speculate && is_always_readable(pointer)
    };
    let is_first =
        || function.insts(block).take_while(|&inst| inst != access).all(|inst| !function.has_side_effects(inst));
    if !is_load || function.block_of(access) != block || !is_first() || !function.incoming(choice).all(has_room) {
        return None;
    }
    Some(Way::InPredecessors)
}

/// It has no `!tbaa`: where its value is not chosen, it may read memory of another type.
fn load_like(editor: &mut Editor<'_>, model: Inst, pointer: Value) -> Value {
    editor.load(editor[model].ty, pointer, editor.access(model).expect("a load").align).into()
}

fn through_select(editor: &mut Editor<'_>, select: Inst, load: Inst) -> Inst {
    editor.build_before(load);
    let [if_true, if_false] = [1, 2].map(|index| load_like(editor, load, editor.operand(select, index)));
    let chosen = editor.select(editor.operand(select, 0), if_true, if_false);
    editor.copy_attachments(select, chosen, |kind| kind == MdKind::PROF);
    chosen
}

/// Gives the phi that stands for a load. A poison condition made the access undefined, as it now makes the branch.
fn through_branch(editor: &mut Editor<'_>, select: Inst, access: Inst, is_early: [bool; 2]) -> Option<Inst> {
    let head = editor.block_of(access);
    let location = editor.location(access);
    let is_load = editor[access].opcode == Opcode::Load;
    let rest = split_block(editor, access);
    let jump = terminator_of(editor, head);
    let mut last = head;
    let incoming = [0, 1].map(|side| {
        let pointer = editor.operand(select, side + 1);
        if is_early[side] {
            editor.build_before(jump);
            return (load_like(editor, access, pointer), head);
        }
        let block = editor.add_block();
        editor.move_block_after(block, std::mem::replace(&mut last, block));
        editor.build_at(Position::End(block), location);

        let copy = editor.duplicate(access, Position::End(block));
        editor.set_operand(copy, usize::from(!is_load), pointer);
        editor.branch(rest);
        (copy.into(), block)
    });
    let [if_true, if_false] = incoming.map(|(_, from)| if from == head { rest } else { from });
    editor.erase(jump);
    editor.build_at(Position::End(head), location);
    let operands = [branch_condition(editor, select), if_true.into(), if_false.into()];
    let fork = editor.emit(Opcode::Br, Type::VOID, &operands, Flags::empty(), Detail::None);
    editor.copy_attachments(select, fork, |kind| kind == MdKind::PROF || kind == MdKind::UNPREDICTABLE);
    editor.build_at(Position::Start(rest), location);
    is_load.then(|| editor.phi(editor[access].ty, &incoming))
}

/// A choice between equal addresses is well defined even on undef, and a branch is not.
fn branch_condition(editor: &mut Editor<'_>, select: Inst) -> Value {
    let function = editor.function();
    let condition = editor.operand(select, 0);
    let [first, second] = [1, 2].map(|index| MemoryLocation::new(function.operand(select, index), Extent::Bytes(1)));
    let analyses = Analyses::without_flow();
    let may_be_equal = may_share_slot(function, [first.pointer, second.pointer], 0)
        && AliasAnalysis::new(function, &analyses).may_alias(&first, &second);
    if may_be_equal && !Facts::new(function, &analyses).is_not_undef(condition) {
        return editor.unary(Opcode::Freeze, Flags::empty(), condition).into();
    }
    condition
}

/// For an alloca that does not escape, so that no address from memory or from a call is in it.
fn may_share_slot(function: Function<'_>, pointers: [Value; 2], depth: u32) -> bool {
    const MAX_DEPTH: u32 = 4;
    let [a, b] = pointers.map(|pointer| function.underlying_object(pointer));
    let through_options = |(choice, other)| {
        let [_, options @ ..]: [Value; 3] = function.operands_of(choice, Opcode::Select)?;
        Some(
            depth == MAX_DEPTH
                || options.into_iter().any(|option| may_share_slot(function, [option, other], depth + 1)),
        )
    };
    let is_derived = |object| {
        matches!(
            function.opcode(object),
            Some(Opcode::Phi | Opcode::GetElementPtr | Opcode::BitCast | Opcode::AddrSpaceCast)
        )
    };
    [(a, b), (b, a)].into_iter().find_map(through_options).unwrap_or(a == b || is_derived(a) || is_derived(b))
}

fn through_phi(editor: &mut Editor<'_>, phi: Inst, load: Inst) -> Inst {
    editor.build_before(phi);
    let chosen = editor.phi(editor[load].ty, &[]);
    for (pointer, from) in editor.incoming(phi).collect::<Vec<_>>() {
        editor.build_before(terminator_of(editor, from));
        let value = editor.incoming_from(chosen, from).unwrap_or_else(|| load_like(editor, load, pointer));
        editor.add_incoming(chosen, value, from);
    }
    chosen
}
