//! The one way to change a body. It keeps use lists, order numbers, side tables and the journal right.

use super::draft::make_room;
use super::{Body, Fate, Function, InstData, Position};
use crate::module::Request;
use crate::value::NONE;
use crate::{
    Align, Block, BlockToken, Const, Context, Detail, Flags, Global, GlobalId, Inst, Md, Opcode, Type, Use, Value,
};

/// An entry of the journal, from which a worklist learns what to look at again. The instruction may since be erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Inserted(Inst),
    /// Its operands, flags, detail or place changed.
    Modified(Inst),
    /// It has one use fewer.
    LostUse(Inst),
}

/// Exclusive access to one function's body, beside shared access to the rest of the module.
/// It dereferences to the [`Body`] for reading.
pub struct Editor<'a> {
    pub cx: &'a Context,
    pub id: GlobalId,
    pub(super) body: &'a mut Body,
    /// While this is `Some`, changes are appended to it.
    pub journal: Option<Vec<Change>>,
    /// Where [`Editor::emit`] and the builders put instructions.
    pub(super) position: Position,
    /// The debug location that they give them.
    pub(super) current_location: Md,
}

impl std::ops::Deref for Editor<'_> {
    type Target = Body;

    #[inline]
    fn deref(&self) -> &Body {
        self.body
    }
}

impl<'a> Editor<'a> {
    pub fn new(cx: &'a Context, id: GlobalId, body: &'a mut Body) -> Self {
        let position = Position::End(body.entry());
        Self { cx, id, body, journal: None, position, current_location: Md::NULL }
    }

    /// The function, for reading.
    #[inline]
    pub fn function(&self) -> Function<'_> {
        Function { cx: self.cx, id: self.id, body: self.body }
    }

    /// Ends the editing, and leaves the function to be read for as long as it could have been changed.
    pub fn into_function(self) -> Function<'a> {
        Function { cx: self.cx, id: self.id, body: self.body }
    }

    /// Changes the function's attributes, personality or garbage collector. Its callers see that after the next barrier.
    pub fn set_header(&mut self, header: crate::FunctionHeader) {
        if header != *self.function().header() {
            self.body.header = Some(Box::new(header));
            self.body.edits += 1;
        }
    }

    /// Adds, retypes or removes parameters, of which those that change must be unused. The function's own type and its
    /// calls are left to the caller.
    pub fn set_param_types(&mut self, types: &[Type]) {
        self.body.args.resize(types.len(), super::ArgData { ty: Type::VOID, first_use: NONE });
        for (arg, &ty) in self.body.args.iter_mut().zip(types) {
            arg.ty = ty;
        }
        self.body.edits += 1;
    }

    #[inline]
    pub fn type_of(&self, value: impl Into<Value>) -> Type {
        self.function().type_of(value)
    }

    #[inline]
    pub(super) fn note(&mut self, change: Change) {
        self.body.edits += 1;
        if let Some(journal) = &mut self.journal {
            journal.push(change);
        }
    }

    #[inline]
    fn note_lost_use(&mut self, value: Value) {
        if let Some(inst) = value.as_inst() {
            self.note(Change::LostUse(inst));
        }
    }

    /// Adds an instruction. A phi starts with no operands and gets them from [`Editor::add_incoming`].
    #[inline]
    pub fn insert(
        &mut self,
        at: Position,
        opcode: Opcode,
        ty: Type,
        operands: &[Value],
        flags: Flags,
        detail: Detail,
    ) -> Inst {
        let inst = Inst::from_index(self.body.insts.len());
        let (start, count) = (self.body.operands.len() as u32, operands.len() as u32);
        let (first_use, block, previous, next) = (NONE, NONE, NONE, NONE);
        make_room(&mut self.body.insts, 1);
        self.body.insts.push(InstData {
            opcode,
            flags,
            ty,
            detail,
            start,
            count,
            room: 1,
            first_use,
            block,
            previous,
            next,
            order: 0,
        });
        if opcode == Opcode::Phi {
            assert!(operands.is_empty(), "a phi's operands need their blocks");
            self.body.push_free_slots(inst.0, 4);
        }
        self.body.push_slots(inst.0, operands);
        self.place(inst, at);
        self.note(Change::Inserted(inst));
        inst
    }

    /// Adds a copy of an instruction, with its location and attachments but not its name.
    pub fn duplicate(&mut self, original: Inst, at: Position) -> Inst {
        let InstData { opcode, ty, flags, detail, .. } = self[original];
        let operands: smallvec::SmallVec<[Value; 8]> = self.operands(original).into();
        let copy = self.insert(at, opcode, ty, if opcode == Opcode::Phi { &[] } else { &operands }, flags, detail);
        if opcode == Opcode::Phi {
            for (index, &value) in operands.iter().enumerate() {
                self.push_incoming(copy, value, self.incoming_block(original, index));
            }
        }
        self.set_location(copy, self.location(original));
        self.copy_attachments(original, copy, |_| true);
        copy
    }

    /// Removes an instruction that has no uses. Debug records that name it get poison; those before it stay in place.
    pub fn erase(&mut self, inst: Inst) {
        debug_assert!(self.users(inst).all(|user| user == inst), "an erased instruction must be unused");
        self.drop_operands(inst);
        if self.is_tracked(inst.into()) {
            self.replace_tracked(inst.into(), self.cx.poison(self[inst].ty).into());
        }
        self.clear_name(inst);
        self.unplace(inst);
        self.body.record_fate(inst, Fate::Erased);
        self.body.edits += 1;
    }

    fn drop_operands(&mut self, inst: Inst) {
        let InstData { start, count, .. } = self[inst];
        self.release_slots(start as usize..(start + count) as usize);
        self.body.insts[inst.index()].count = 0;
    }

    fn release_slots(&mut self, slots: std::ops::Range<usize>) {
        for slot in slots {
            self.body.unlink(slot);
            self.note_lost_use(self.body.operands[slot]);
        }
    }

    #[inline]
    pub fn set_operand(&mut self, inst: Inst, index: usize, value: impl Into<Value>) {
        self.set_use(self.operand_use(inst, index), value);
    }

    /// A phi has one value for each block, so where that leads to it by several edges, all their entries change.
    #[inline]
    pub fn set_use(&mut self, slot: Use, value: impl Into<Value>) {
        let (user, value) = (self.user(slot), value.into());
        if self[user].opcode == Opcode::Phi && self.used_value(slot) != value {
            self.set_twin_entries(user, self.use_block(slot), value);
        }
        self.set_one_use(slot, value);
    }

    fn set_twin_entries(&mut self, phi: Inst, from: Block, value: Value) {
        if self.may_have_twin_edges(from) {
            for index in self.entries_for(phi, from) {
                self.set_one_use(self.operand_use(phi, index), value);
            }
        }
    }

    /// Changes this operand alone, even where that leaves a phi with two values for one block.
    #[inline]
    pub fn set_one_use(&mut self, slot: Use, new: Value) {
        let old = self.used_value(slot);
        if old != new {
            self.body.store(slot.index(), new);
            self.body.flow_edits += u64::from(old.as_block().is_some());
            self.note_lost_use(old);
            self.note(Change::Modified(self.user(slot)));
        }
    }

    pub fn swap_operands(&mut self, inst: Inst, first: usize, second: usize) {
        let (a, b) = (self.operand_use(inst, first), self.operand_use(inst, second));
        let (was_a, was_b) = (self.used_value(a), self.used_value(b));
        self.body.store(a.index(), was_b);
        self.body.store(b.index(), was_a);
        self.note(Change::Modified(inst));
    }

    /// Gives an instruction other than a phi a new list of operands, of any length.
    pub fn set_operands(&mut self, inst: Inst, operands: &[Value]) {
        assert_ne!(self[inst].opcode, Opcode::Phi, "a phi's operands need their blocks");
        let InstData { start, count, .. } = self[inst];
        if operands.len() <= count as usize {
            let kept = start as usize + operands.len();
            operands.iter().enumerate().for_each(|(index, &operand)| self.set_operand(inst, index, operand));
            self.release_slots(kept..(start + count) as usize);
        } else {
            self.drop_operands(inst);
            self.body.insts[inst.index()].start = self.body.push_slots(inst.0, operands);
        }
        let data = &mut self.body.insts[inst.index()];
        data.count = operands.len() as u32;
        self.body.flow_edits += u64::from(data.opcode.is_terminator());
        self.note(Change::Modified(inst));
    }

    pub fn set_flags(&mut self, inst: Inst, flags: Flags) {
        if std::mem::replace(&mut self.body.insts[inst.index()].flags, flags) != flags {
            self.note(Change::Modified(inst));
        }
    }

    pub fn set_detail(&mut self, inst: Inst, detail: Detail) {
        if std::mem::replace(&mut self.body.insts[inst.index()].detail, detail) != detail {
            self.note(Change::Modified(inst));
        }
    }

    /// Changes the result's type. The caller makes the operands and the users agree.
    pub fn set_type(&mut self, inst: Inst, ty: Type) {
        self.body.insts[inst.index()].ty = ty;
        self.note(Change::Modified(inst));
    }

    /// Replaces every use of a local value, those by metadata too. The phis of a block's successors are not uses of it.
    pub fn replace_uses(&mut self, old: impl Into<Value>, new: impl Into<Value>) {
        let (old, new) = (old.into(), new.into());
        debug_assert_eq!(self.type_of(old), self.type_of(new));
        if old == new {
            return;
        }
        while let Some(slot) = self.uses(old).next() {
            self.body.store(slot.index(), new);
            self.note(Change::Modified(self.user(slot)));
        }
        self.note_lost_use(old);
        self.body.flow_edits += u64::from(old.as_block().is_some());
        self.replace_tracked(old, new);
        self.body.record_fate(old, Fate::Replaced(new));
    }

    /// Replaces the uses that `choose` picks. Metadata keeps the old value.
    pub fn replace_uses_if(
        &mut self,
        old: impl Into<Value>,
        new: impl Into<Value>,
        mut choose: impl FnMut(&Body, Use) -> bool,
    ) {
        // Changing one entry of a phi may change others, so the list is not walked while it is edited.
        let chosen: smallvec::SmallVec<[Use; 8]> = self.uses(old).filter(|&slot| choose(self.body, slot)).collect();
        let new = new.into();
        for slot in chosen {
            self.set_use(slot, new);
        }
    }

    /// Replaces all uses of an instruction and erases it.
    pub fn replace(&mut self, inst: Inst, new: impl Into<Value>) {
        self.replace_uses(inst, new);
        self.erase(inst);
    }

    /// Replaces a constant wherever it is itself an operand. This looks at the whole body.
    pub fn replace_constant(&mut self, old: Const, new: Const) {
        for operand in self.body.operands.iter_mut().filter(|operand| **operand == old) {
            *operand = new.into();
            self.body.edits += 1;
        }
    }

    /// Relinks a value's uses in this order, which must hold each of them once.
    pub fn set_use_order(&mut self, uses: &[Use]) {
        for slot in uses.iter().rev() {
            self.body.store(slot.index(), self.used_value(*slot));
        }
    }

    /// Gives a phi an entry for one more edge. If it has one for that block already, the new one takes the same value.
    pub fn add_incoming(&mut self, phi: Inst, value: impl Into<Value>, from: Block) {
        let twin = if self.may_have_twin_edges(from) { self.incoming_from(phi, from) } else { None };
        self.push_incoming(phi, twin.unwrap_or(value.into()), from);
    }

    /// Gives a phi just this entry. It is for IR as someone wrote it, which the verifier is yet to judge.
    pub fn push_incoming(&mut self, phi: Inst, value: impl Into<Value>, from: Block) {
        let InstData { start, count, room, .. } = self[phi];
        let (start, count) = (start as usize, count as usize);
        if count == 1 << room {
            let moved = self.body.push_free_slots(phi.0, 4 * count);
            (0..count).for_each(|index| self.body.relocate(start + index, moved + index));
            self.body.operands.copy_within(start + count..start + 2 * count, moved + 2 * count);
            let data = &mut self.body.insts[phi.index()];
            (data.start, data.room) = (moved as u32, room + 1);
        }
        self.body.insts[phi.index()].count += 1;
        let slot = self.operand_use(phi, count).index();
        self.body.operands[slot] = value.into();
        self.body.link(slot);
        self.set_incoming_block(phi, count, from);
    }

    pub fn set_incoming_block(&mut self, phi: Inst, index: usize, from: Block) {
        let slot = self.block_slot(phi, index);
        self.body.operands[slot] = from.into();
        self.note(Change::Modified(phi));
    }

    /// Removes one of a phi's operands. The last takes its place.
    pub fn remove_incoming(&mut self, phi: Inst, index: usize) {
        let (slot, last) = (self.operand_use(phi, index), self[phi].count as usize - 1);
        self.body.unlink(slot.index());
        self.note_lost_use(self.used_value(slot));
        if index != last {
            self.body.relocate(self.operand_use(phi, last).index(), slot.index());
        }
        self.set_incoming_block(phi, index, self.incoming_block(phi, last));
        self.body.insts[phi.index()].count -= 1;
    }

    /// Lets `blockaddress` constants with this token name the block.
    pub fn bind_token(&mut self, token: BlockToken, block: Block) {
        if self.block_for_token(token).is_none() {
            self.body.address_taken.push((token, block));
        }
    }

    /// A global that joins the module at the next barrier. Where a declaration's name is taken, the result is the
    /// global that has it, whatever its type; a definition gets a suffix.
    pub fn add_global(&mut self, global: Global) -> GlobalId {
        let declared = global.name.filter(|_| global.is_declaration());
        declared.and_then(|name| self.cx.globals.by_name.get(&name).copied()).unwrap_or_else(|| {
            let id = self.cx.propose(global);
            self.body.requests.push(Request::Add(id));
            id
        })
    }

    /// Raises a variable's alignment at the next barrier.
    pub fn raise_global_align(&mut self, variable: GlobalId, align: Align) {
        self.body.requests.push(Request::RaiseAlign(variable, align));
    }
}
