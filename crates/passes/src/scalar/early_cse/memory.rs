//! What `early-cse` knows of memory: values at addresses, and the last store that nothing has seen.

use std::cell::OnceCell;

use sloyd_analysis::{AliasAnalysis, Analyses, Effects, MemoryLocation, MemorySsa, keeps_type};
use sloyd_ir::{Editor, Function, Inst, Intrinsic, MdKind, Opcode, Ordering, Value};

use super::scoped::Scoped;

#[derive(Default)]
pub struct Memory {
    uses_memory_ssa: bool,
    memory_ssa: OnceCell<MemorySsa>,
    generation: u32,
    generations: u32,
    /// For an address, the load or store that shows its value, and in which generation.
    contents: Scoped<Value, (Inst, u32)>,
    /// For an address and a size, the generation from which those bytes never change.
    invariants: Scoped<(Value, u64), u32>,
    unseen_store: Option<Inst>,
}

#[derive(Clone, Copy)]
pub struct Mark {
    generation: u32,
    contents: usize,
    invariants: usize,
}

fn value_of(function: Function<'_>, access: Inst) -> Value {
    if function[access].opcode == Opcode::Store { function.operand(access, 0) } else { access.into() }
}

fn bytes_of(function: Function<'_>, access: Inst) -> Option<(Value, u64)> {
    let location = MemoryLocation::of(function, access)?;
    Some((location.pointer, location.size()?))
}

impl Memory {
    pub fn new(uses_memory_ssa: bool) -> Self {
        Self { uses_memory_ssa, ..Self::default() }
    }

    pub fn start_function(&mut self) {
        self.memory_ssa.take();
    }

    pub fn generation(&self) -> u32 {
        self.generation
    }

    pub fn mark(&self) -> Mark {
        Mark { generation: self.generation, contents: self.contents.mark(), invariants: self.invariants.mark() }
    }

    pub fn rewind(&mut self, mark: Mark) {
        (self.generation, self.unseen_store) = (mark.generation, None);
        self.contents.rewind(mark.contents);
        self.invariants.rewind(mark.invariants);
    }

    /// Starts a generation. They rise along every path of the dominator tree.
    pub fn forget(&mut self) {
        self.generations += 1;
        (self.generation, self.unseen_store) = (self.generations, None);
    }

    /// Whether what `later` accesses is as it was at `earlier`, which dominates it and ran in `generation`.
    pub fn is_unchanged_since(
        &self,
        function: Function<'_>,
        analyses: &Analyses,
        earlier: Inst,
        generation: u32,
        later: Inst,
    ) -> bool {
        if generation == self.generation {
            return true;
        }
        let invariant_since = bytes_of(function, later).and_then(|bytes| self.invariants.get(&bytes));
        if invariant_since.is_some_and(|since| since <= generation) {
            return true;
        }
        if !self.uses_memory_ssa {
            return false;
        }
        let memory = self.memory_ssa.get_or_init(|| MemorySsa::new(function, analyses.dominators(&function)));
        memory.reads_same_in(AliasAnalysis::new(function, analyses), memory.after(function, earlier), later)
    }

    /// Takes note of an instruction, or removes it or a store that it overwrites. Gives how many were removed.
    pub fn visit(&mut self, editor: &mut Editor<'_>, analyses: &Analyses, inst: Inst) -> usize {
        let function = editor.function();
        match (function[inst].opcode, function.intrinsic(inst)) {
            (Opcode::Load, _) => return self.load(editor, analyses, inst),
            (Opcode::Store, _) => return self.store(editor, analyses, inst),
            (_, Some(Intrinsic::Sideeffect | Intrinsic::ExperimentalNoaliasScopeDecl | Intrinsic::Pseudoprobe)) => {}
            (_, Some(Intrinsic::InvariantStart)) => {
                if function.is_unused(inst)
                    && let Some(size) = function.as_u64(function.operand(inst, 0))
                {
                    self.note_invariant((function.operand(inst, 1), size));
                }
            }
            // A release keeps earlier stores before it, but lets later loads pass it.
            (Opcode::Fence, _) if function.access(inst).is_some_and(|fence| fence.ordering == Ordering::Release) => {
                self.unseen_store = None;
            }
            _ if function.may_write_memory(inst) => self.forget(),
            _ if function.may_read_memory(inst) || !function.always_continues(inst) => self.unseen_store = None,
            _ => {}
        }
        0
    }

    fn note_invariant(&mut self, bytes: (Value, u64)) {
        if self.invariants.get(&bytes).is_none() {
            self.invariants.set(bytes, self.generation);
        }
    }

    /// The earlier access that shows what is now at the address of `access`, as the same type.
    fn known(&self, function: Function<'_>, analyses: &Analyses, access: Inst) -> Option<Inst> {
        let (earlier, generation) = self.contents.get(&function.accessed_pointer(access)?)?;
        let is_usable = function.is_unordered(access)
            && !function.is_erased(earlier)
            && function.type_of(value_of(function, earlier)) == function.type_of(value_of(function, access))
            && (function.is_atomic(earlier) || !function.is_atomic(access))
            && self.is_unchanged_since(function, analyses, earlier, generation, access);
        is_usable.then_some(earlier)
    }

    fn load(&mut self, editor: &mut Editor<'_>, analyses: &Analyses, load: Inst) -> usize {
        let function = editor.function();
        if !function.is_unordered(load) {
            self.forget();
        }
        if let Some(bytes) = bytes_of(function, load)
            && function.attachment(load, MdKind::INVARIANT_LOAD).is_some()
        {
            self.note_invariant(bytes);
        }
        let Some(earlier) = self.known(function, analyses, load) else {
            self.contents.set(function.operand(load, 0), (load, self.generation));
            self.unseen_store = None;
            return 0;
        };
        let value = value_of(function, earlier);
        if value == earlier {
            sloyd_transform::intersect_flags_and_metadata(editor, earlier, load);
        }
        editor.replace(load, value);
        1
    }

    fn store(&mut self, editor: &mut Editor<'_>, analyses: &Analyses, store: Inst) -> usize {
        let function = editor.function();
        let written = |store: Inst| (function.operand(store, 1), function.type_of(function.operand(store, 0)));
        let shows_value = |earlier: Inst| {
            !function.is_erased(earlier)
                && value_of(function, earlier) == value_of(function, store)
                && keeps_type(function, earlier, store)
        };
        let candidate = self.contents.get(&function.operand(store, 1));
        if candidate.is_some_and(|(earlier, _)| shows_value(earlier)) && self.known(function, analyses, store).is_some()
        {
            editor.erase(store);
            return 1;
        }
        let is_plain = function.is_unordered(store);
        let overwritten = self.unseen_store.filter(|&earlier| is_plain && written(earlier) == written(store));
        self.forget();
        self.contents.set(written(store).0, (store, self.generation));
        self.unseen_store = is_plain.then_some(store);
        let Some(earlier) = overwritten else { return 0 };
        editor.erase(earlier);
        1
    }
}
