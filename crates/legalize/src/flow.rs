//! Branches, loops and calls of the runtime library inside an expansion.
//!
//! A block is not split at once, which would make many expansions in one block quadratic. Only the instruction that is
//! being rewritten moves to the new block, and the driver brings along those after it as it reaches them.

use sloyd_ir::{Attr, AttrKind, Block, CallInfo, Detail, Flags, FunctionHeader, Global, GlobalKind, Inst};
use sloyd_ir::{MemoryEffects, Opcode, Position, Predicate, TailKind, Type, Value};
use smallvec::{SmallVec, smallvec};

use crate::driver::Legalizer;
use crate::value::{Val, Vals};

impl Legalizer<'_, '_> {
    fn block(&self) -> Block {
        self.editor().block_of(self.current.get())
    }

    /// Ends the block with a branch, and goes on in `next`, which is new.
    fn branch(&self, operands: &[Value], next: Block) {
        let (block, inst) = (self.block(), self.current.get());
        let mut editor = self.editor();
        editor.emit(Opcode::Br, Type::VOID, operands, Flags::empty(), Detail::None);
        editor.move_block_after(next, block);
        editor.move_inst(inst, Position::End(next));
    }

    fn leaves(&self, values: &[Val]) -> Vec<Value> {
        let mut leaves = Vec::new();
        values.iter().for_each(|&value| self.push_leaves(value, &mut leaves));
        leaves
    }

    /// A value of each of these types, made of the phis that come second. Those have no entries yet.
    pub fn phis(&self, types: impl Iterator<Item = Type>) -> (Vals, Vec<Inst>) {
        let mut phis = Vec::new();
        let mut new_phi = |ty: Type| {
            let phi = self.editor().phi(ty, &[]);
            phis.push(phi);
            Value::from(phi)
        };
        (types.map(|ty| self.assemble(ty, &mut new_phi)).collect(), phis)
    }

    pub fn add_entries(&self, phis: &[Inst], leaves: &[Value], from: Block) {
        for (&phi, &leaf) in phis.iter().zip(leaves) {
            self.editor().push_incoming(phi, leaf, from);
        }
    }

    /// The results of `then`, which runs only if the condition holds, or else `otherwise`.
    pub fn when(&self, condition: Val, otherwise: &[Val], then: impl FnOnce() -> Vals) -> Vals {
        if let Some(known) = self.as_int(condition) {
            return if known.is_one() { then() } else { otherwise.into() };
        }
        let (skipped, before) = (self.leaves(otherwise), self.block());
        let [taken, after] = [(); 2].map(|()| self.editor().add_block());
        self.branch(&[self.whole(condition), taken.into(), after.into()], taken);
        let (computed, last) = (self.leaves(&then()), self.block());
        self.branch(&[after.into()], after);
        let (results, phis) = self.phis(otherwise.iter().map(|value| value.ty));
        self.add_entries(&phis, &skipped, before);
        self.add_entries(&phis, &computed, last);
        results
    }

    /// A loop that runs at least once. `body` gives the next state and whether to go on. The result is the last state.
    pub fn repeat(&self, initial: &[Val], body: impl FnOnce(&[Val]) -> (Vals, Val)) -> Vals {
        let (entering, before) = (self.leaves(initial), self.block());
        let [header, after] = [(); 2].map(|()| self.editor().add_block());
        self.branch(&[header.into()], header);
        let (state, phis) = self.phis(initial.iter().map(|value| value.ty));
        let (next, goes_on) = body(&state);
        let (returning, latch) = (self.leaves(&next), self.block());
        self.branch(&[self.whole(goes_on), header.into(), after.into()], after);
        self.add_entries(&phis, &entering, before);
        self.add_entries(&phis, &returning, latch);
        next
    }

    /// A loop over the indices below `count`, which is not zero, with a state.
    pub fn count_up(&self, count: Val, initial: &[Val], body: impl FnOnce(Val, &[Val]) -> Vals) -> Vals {
        let mut state: Vals = smallvec![self.zero(count.ty)];
        state.extend_from_slice(initial);
        let last = self.repeat(&state, |state| {
            let mut next = body(state[0], &state[1..]);
            let index = self.add(state[0], 1);
            next.insert(0, index);
            (next, self.compare(Predicate::Ne, index, count))
        });
        last[1..].into()
    }

    /// A loop over the indices below `count`, which may be zero.
    pub fn for_each_index(&self, count: Val, body: impl FnOnce(Val)) {
        self.when(self.compare(Predicate::Ne, count, 0), &[], || {
            self.count_up(count, &[], |index, _| {
                body(index);
                Vals::new()
            })
        });
    }

    /// Calls a function of the C library or of the compiler's runtime. All the types are legal.
    pub fn call_library(&self, name: &str, result: Type, arguments: &[Val]) -> Val {
        let cx = self.cx;
        let types: SmallVec<[Type; 4]> = arguments.iter().map(|argument| argument.ty).collect();
        let values: SmallVec<[Value; 4]> = arguments.iter().map(|&argument| self.whole(argument)).collect();
        let mut info = CallInfo::new(cx.function_type(result, &types, false));
        let mut attrs = vec![Attr::Flag(AttrKind::NoUnwind)];
        if !self.is_strict && !types.iter().any(|ty| ty.is_ptr()) {
            attrs.extend([Attr::Flag(AttrKind::WillReturn), Attr::memory(MemoryEffects::NONE)]);
        }
        info.attrs.function = cx.attr_set(attrs);
        let mut editor = self.editor();
        let is_tail = editor.function().call(self.current.get()).is_some_and(|call| call.info.tail == TailKind::Tail);
        if is_tail && !self.uses_slots() {
            info.tail = TailKind::Tail;
        }
        let kind = GlobalKind::Function(FunctionHeader::default());
        let callee = editor.add_global(Global::new(Some(cx.symbol(name)), info.function_type, kind));
        Val::new(result, editor.call_with(info, cx.address_of(callee), &values))
    }
}
