//! Keeps in a register a place in memory that a loop reaches by one invariant address alone.

use sloyd_analysis::{Aliases, Place, Pointers};
use sloyd_ir::{Access, AttrKind, Block, Detail, Editor, Function, Inst, MdKind, Opcode, Position, Value};

use super::{MAX_ACCESSES, Scope};
use crate::edit::{Insts, build_slot, end_of};

impl Scope<'_> {
    /// Moves each place to a new slot for as long as the loop runs, and adds that to `slots`.
    pub(super) fn promote(&mut self, editor: &mut Editor<'_>, slots: &mut Vec<Inst>) {
        self.accesses.retain(|&inst| !editor.is_erased(inst) && self.loops.contains(self.of, editor.block_of(inst)));
        let exits = self.loops.exit_blocks(editor, self.of);
        let has_room = |&exit: &Block| {
            editor.first_insertion_point(exit).is_some()
                && editor.predecessors(exit).all(|from| self.loops.contains(self.of, from))
        };
        if self.accesses.len() > MAX_ACCESSES
            || exits.is_empty()
            || !exits.iter().all(has_room)
            || editor.function().has_attr(AttrKind::PresplitCoroutine)
        {
            return;
        }
        let mut tried: Vec<Value> = slots.iter().map(|&slot| slot.into()).collect();
        for store in self.accesses.clone() {
            let function = editor.function();
            let Some(pointer) = function.accessed_pointer(store).filter(|_| function[store].opcode == Opcode::Store)
            else {
                continue;
            };
            if self.is_invariant(function, pointer) && !tried.contains(&pointer) {
                tried.push(pointer);
                if let Some((members, access)) = self.own_accesses(function, store) {
                    slots.push(self.keep_in_slot(editor, &members, access, &exits));
                    tried.push(slots[slots.len() - 1].into());
                }
            }
        }
    }

    /// The loop's accesses of what `store` writes, if that may be read before the loop and written after it; and how.
    fn own_accesses(&self, function: Function<'_>, store: Inst) -> Option<(Insts, Access)> {
        let (place, ty) = (function.place(store)?, function.type_of(function.operand(store, 0)));
        let (members, others): (Insts, Insts) =
            self.accesses.iter().copied().partition(|&inst| function.accessed_pointer(inst) == Some(place.pointer));
        let is_alike = |&inst: &Inst| {
            function.is_simple_access(inst)
                && ty
                    == if function[inst].opcode == Opcode::Load {
                        function[inst].ty
                    } else {
                        function.type_of(function.operand(inst, 0))
                    }
        };
        if !members.iter().all(is_alike) || ty.is_aggregate() || function.cx.is_token_like(ty) {
            return None;
        }
        let object = function.underlying_object(place.pointer);
        let is_slot = function.as_op(object, Opcode::Alloca).is_some();
        let bound: Insts = members.iter().copied().filter(|&inst| self.is_bound_to_run(function, inst)).collect();
        let align = bound.iter().filter_map(|&inst| function.access(inst)).map(|access| access.align).max();
        let align = align
            .or(function.access(store).map(|access| access.align).filter(|&align| {
                place.size.is_some_and(|size| function.is_dereferenceable(place.pointer, size, align))
            }))?;
        // A store that the program might not have made is harmless only where no other thread can look.
        let is_stored = members.iter().any(|&inst| self.stores_before_exits(function, inst));
        let may_store = is_stored || is_slot && !function.may_escape(object);
        // The type and the scopes of an access that may never run say nothing. A branch has none.
        let described_by = if is_stored { &members[..] } else { &[end_of(&function, self.preheader)] };
        let is_apart = |&other: &Inst| {
            described_by
                .iter()
                .map(|&inst| Place { inst, ..place })
                .all(|place| !function.may_read(other, place) && !function.may_clobber(other, place))
        };
        (may_store && (!self.may_throw || is_slot) && others.iter().all(is_apart))
            .then_some((members, Access::plain(align)))
    }

    fn stores_before_exits(&self, function: Function<'_>, inst: Inst) -> bool {
        function[inst].opcode == Opcode::Store
            && self.exits.iter().all(|&(from, _)| self.dominators.dominates(function.block_of(inst), from))
    }

    fn keep_in_slot(&self, editor: &mut Editor<'_>, members: &[Inst], access: Access, exits: &[Block]) -> Inst {
        let store = *members.iter().find(|&&inst| editor[inst].opcode == Opcode::Store).expect("it is written");
        let (pointer, ty) = (editor.operand(store, 1), editor.type_of(editor.operand(store, 0)));
        let tag = sloyd_combine::shared_attachments(editor.function(), members)
            .into_iter()
            .find(|&(kind, _)| kind == MdKind::TBAA)
            .filter(|_| members.iter().any(|&inst| self.stores_before_exits(editor.function(), inst)));
        let slot = build_slot(editor, Position::Start(editor.entry()), editor.type_of(pointer), ty, access.align);
        editor.set_name_after(slot, pointer, ".promoted");
        let copy = |editor: &mut Editor<'_>, before: Inst, from: Value, to: Value| {
            editor.build_before(before);
            let load = editor.load(ty, from, access.align);
            let store = editor.store(load, to, access.align);
            tag.into_iter()
                .for_each(|(kind, node)| editor.set_attachment(if from == pointer { load } else { store }, kind, node));
        };
        copy(editor, end_of(editor, self.preheader), pointer, slot.into());
        exits.iter().for_each(|&exit| {
            copy(editor, editor.first_insertion_point(exit).expect("it has room"), slot.into(), pointer)
        });
        for &inst in members {
            editor.set_operand(inst, usize::from(editor[inst].opcode == Opcode::Store), slot);
            editor.set_detail(inst, Detail::Access(access));
        }
        slot
    }
}
