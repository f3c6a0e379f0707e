//! Scalar promotion: a location that a loop reaches by one invariant address is loaded before the loop, kept in a
//! register, and stored at the exits. Where the stores cannot wait, they stay, and only the loads go.
//!
//! A store of another type cannot be seen by the location's loads, but may still reuse its memory. If one can come after
//! the location's last access, the exit repeats it, so that the two stay in order:
//!
//! ```text
//! loop: *sum += x; counts[i] = 0          loop: s += x; counts[i] = 0
//!                                    =>   exit: *sum = s; counts[i] = 0
//! ```

use rustc_hash::FxHashSet;
use sloyd_analysis::cfg::{Insts, terminator_of};
use sloyd_analysis::{AliasAnalysis, Dereferenceability, Heap, MemoryLocation};
use sloyd_ir::{
    Access, Align, AttrKind, Block, Detail, Editor, Function, Inst, Md, MdKind, ModRef, Opcode, Position, Type, Value,
};
use sloyd_transform::build_alloca;

use super::{CurrentLoop, MAX_ACCESSES};

/// How many stores one exit may repeat for one location.
const MAX_REPEATED_STORES: usize = 4;
/// How many instructions are searched for the last access before an exit.
const MAX_SEARCH: usize = 1000;

/// The allocas that stand for locations until they are promoted, in the order in which they were made.
#[derive(Default)]
pub(super) struct Promoted {
    pub slots: Vec<Inst>,
    /// What each starts with, which may turn out to be unused.
    pub initial_values: Vec<Value>,
}

struct Promotion {
    pointer: Value,
    ty: Type,
    align: Align,
    /// The loop's accesses of the location.
    members: Insts,
    /// The `!tbaa` of the load before the loop, and of the stores after it. Each may be null.
    load_tag: Md,
    store_tag: Md,
    /// Each exit block, with the stores that it must repeat, in order. Empty if the stores stay in the loop.
    exits: Vec<(Block, Insts)>,
    /// Whether the value from before the loop can matter.
    needs_initial_value: bool,
}

impl CurrentLoop<'_> {
    pub(super) fn has_invariant_store(&self, function: Function<'_>) -> bool {
        self.writers.iter().any(|&writer| self.is_invariant_store(function, writer))
    }

    fn is_invariant_store(&self, function: Function<'_>, inst: Inst) -> bool {
        function[inst].opcode == Opcode::Store && self.is_invariant(function, function.operand(inst, 1))
    }

    /// Moves each location to a new `alloca` for as long as the loop runs.
    pub(super) fn promote(&self, editor: &mut Editor<'_>, promoted: &mut Promoted) {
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
        let mut tried = FxHashSet::default();
        for &store in &self.writers {
            let function = editor.function();
            if !self.is_invariant_store(function, store) || function.block_of(store) == self.preheader {
                continue;
            }
            let pointer = function.operand(store, 1);

            let is_promoted = pointer.as_inst().is_some_and(|inst| promoted.slots.binary_search(&inst).is_ok());
            if !is_promoted
                && tried.insert(pointer)
                && let Some(promotion) = self.plan(self.aliases(function), store, &exits)
            {
                self.carry_out(editor, &promotion, promoted);
            }
        }
    }

    fn plan(&self, aliases: AliasAnalysis<'_>, store: Inst, exits: &[Block]) -> Option<Promotion> {
        let function = aliases.function;
        let pointer = function.operand(store, 1);
        let ty = function.type_of(function.operand(store, 0));
        let (members, others): (Insts, Insts) =
            self.accesses.iter().copied().partition(|&inst| function.accessed_pointer(inst) == Some(pointer));
        let is_load = |inst: Inst| function[inst].opcode == Opcode::Load;
        let accessed_type =
            |inst: Inst| if is_load(inst) { function[inst].ty } else { function.type_of(function.operand(inst, 0)) };
        if ty.is_aggregate()
            || function.cx.is_token_like(ty)
            || !members.iter().all(|&inst| function.is_simple_access(inst) && accessed_type(inst) == ty)
        {
            return None;
        }
        let location = MemoryLocation::of(function, store)?.without_metadata();
        let has_loads = members.iter().any(|&inst| is_load(inst));
        let is_stored = members.iter().any(|&inst| !is_load(inst) && self.runs_before_exits(function, inst));
        let needs_initial_value = has_loads || !is_stored;
        let align = self.known_align(function, &members, store, &location, needs_initial_value)?;

        let exits = match self.plan_exits(aliases, location, [&members, &others], exits, is_stored) {
            Some(exits) => exits,
            None if has_loads && self.sees_only_own_stores(aliases, location, [&members, &others]) => Vec::new(),
            None => return None,
        };
        let shared = sloyd_transform::shared_attachments(function, &members);
        let store_tag = match shared.iter().find(|&&(kind, _)| kind == MdKind::TBAA) {
            Some(&(_, tag)) if is_stored => tag,
            _ => Md::NULL,
        };
        // Unless the loop starts by reading the location, that may have any type before.
        let is_read_first = is_load(members[0]) && self.is_guaranteed_to_execute(function, members[0]);
        let load_tag = if is_read_first { store_tag } else { Md::NULL };
        Some(Promotion { pointer, ty, align, members, load_tag, store_tag, exits, needs_initial_value })
    }

    /// What each exit must do if the stores wait until then; none if they cannot. `is_stored` says whether one surely runs.
    fn plan_exits(
        &self,
        aliases: AliasAnalysis<'_>,
        location: MemoryLocation,
        [members, others]: [&[Inst]; 2],
        exits: &[Block],
        is_stored: bool,
    ) -> Option<Vec<(Block, Insts)>> {
        let function = aliases.function;
        let object = aliases.underlying_object(location.pointer);
        // A store that the program might not have made is harmless only where no other thread can look.
        let is_private = || {
            is_writable(function, object, &location)
                && !aliases.is_captured_before(object, terminator_of(&function, self.loops.header(self.of)))
        };
        if !is_stored && !is_private() || self.may_jump_out && aliases.outlives_function(object, AttrKind::DeadOnUnwind)
        {
            return None;
        }
        // The type and the scopes of an access that may never run say nothing.
        let views = if is_stored { self.views(aliases, location, members) } else { vec![[location; 2]] };
        let mut reusers = Insts::new();
        for &other in others {
            if views.iter().all(|[_, written]| aliases.mod_ref(other, written) == ModRef::None) {
                continue;
            }
            let interferes = |[read, written]: &[MemoryLocation; 2]| {
                aliases.may_clobber(other, read) || aliases.may_observe(other, written)
            };
            if !function.is_simple_access(other) || views.iter().any(interferes) {
                return None;
            }
            if function[other].opcode != Opcode::Load {
                reusers.push(other);
            }
        }
        exits.iter().map(|&exit| Some((exit, self.stores_to_repeat(function, exit, members, &reusers)?))).collect()
    }

    /// Whether nothing but the members can change what their loads give.
    fn sees_only_own_stores(
        &self,
        aliases: AliasAnalysis<'_>,
        location: MemoryLocation,
        [members, others]: [&[Inst]; 2],
    ) -> bool {
        let loads: Insts =
            members.iter().copied().filter(|&inst| aliases.function[inst].opcode == Opcode::Load).collect();
        self.views(aliases, location, &loads)
            .iter()
            .all(|[read, _]| others.iter().all(|&other| !aliases.may_clobber(other, read)))
    }

    /// The location as it is read and as it is written, with the metadata of each member that holds across iterations.
    fn views(
        &self,
        aliases: AliasAnalysis<'_>,
        location: MemoryLocation,
        members: &[Inst],
    ) -> Vec<[MemoryLocation; 2]> {
        let function = aliases.function;
        let mut views = Vec::new();
        for &member in members {
            let view = [location.read_by(function, member), location.written_by(function, member)]
                .map(|own| own.outside_scopes(function.cx, &self.declared_scopes));
            if !views.contains(&view) {
                views.push(view);
            }
        }
        views
    }

    /// The alignment with which the location can be accessed at the exits, and in the preheader if it `is_loaded` there.
    fn known_align(
        &self,
        function: Function<'_>,
        members: &[Inst],
        store: Inst,
        location: &MemoryLocation,
        is_loaded: bool,
    ) -> Option<Align> {
        let certain = members.iter().filter(|&&inst| {
            if is_loaded {
                self.is_guaranteed_to_execute(function, inst)
            } else {
                self.runs_before_exits(function, inst)
            }
        });
        if let Some(align) = certain.filter_map(|&inst| function.access(inst)).map(|access| access.align).max() {
            return Some(align);
        }
        let align = function.access(store)?.align;
        if function.is_dereferenceable(location.pointer, location.size()?, align) { Some(align) } else { None }
    }

    fn runs_before_exits(&self, function: Function<'_>, inst: Inst) -> bool {
        self.is_guaranteed_to_execute(function, inst)
            || self.exits.iter().all(|&(from, _)| self.dominators.dominates(function.block_of(inst), from))
    }

    /// The stores that must follow the location's own at an exit; none if they are not the same on every way there.
    /// After any of `members`, the `reusers` before it no longer matter: a load shows that they missed the location.
    fn stores_to_repeat(
        &self,
        function: Function<'_>,
        exit: Block,
        members: &[Inst],
        reusers: &[Inst],
    ) -> Option<Insts> {
        if reusers.is_empty() {
            return Some(Insts::new());
        }
        let mut pending: Vec<Block> = function.predecessors(exit).collect();
        let mut seen = FxHashSet::default();
        let mut is_straight = pending.len() == 1;
        // The writes that were passed, the last first, and how many of them it takes to include each reuser.
        let mut passed = Insts::new();
        let mut needed = 0;
        let mut budget = MAX_SEARCH;
        'blocks: while let Some(block) = pending.pop() {
            for inst in std::iter::successors(function.last_inst(block), |&inst| function.previous(inst)) {
                budget = budget.checked_sub(1)?;
                if members.contains(&inst) {
                    continue 'blocks;
                }
                if is_straight && self.writers.contains(&inst) {
                    passed.push(inst);
                }
                if reusers.contains(&inst) {
                    if !is_straight {
                        return None;
                    }
                    needed = passed.len();
                }
            }
            is_straight &= function.single_predecessor(block).is_some();
            pending.extend(
                function.predecessors(block).filter(|&from| self.loops.contains(self.of, from) && seen.insert(from)),
            );
        }
        passed.truncate(needed);
        passed.reverse();
        let can_repeat = |&inst: &Inst| function[inst].opcode == Opcode::Store && function.is_simple_access(inst);
        if needed <= MAX_REPEATED_STORES && passed.iter().all(can_repeat) { Some(passed) } else { None }
    }

    fn carry_out(&self, editor: &mut Editor<'_>, promotion: &Promotion, promoted: &mut Promoted) {
        let &Promotion { pointer, ty, align, .. } = promotion;
        let slot = build_alloca(editor, Position::Start(editor.entry()), editor.type_of(pointer), ty, align);
        editor.set_name_after(slot, pointer, ".promoted");

        editor.build_before(terminator_of(editor, self.preheader));
        let mut initial = editor.cx.poison(ty).into();
        if promotion.needs_initial_value {
            let load = editor.load(ty, pointer, align);
            editor.set_attachment(load, MdKind::TBAA, promotion.load_tag);
            initial = load.into();
        }
        editor.store(initial, slot, align);
        promoted.slots.push(slot);
        promoted.initial_values.push(initial);

        for (exit, repeated) in &promotion.exits {
            let first = editor.first_insertion_point(*exit).expect("it has room");
            editor.build_before(first);
            let last = editor.load(ty, slot, align);
            let store = editor.store(last, pointer, align);
            editor.set_attachment(store, MdKind::TBAA, promotion.store_tag);
            for &original in repeated {
                let copy = editor.duplicate(original, Position::Before(first));
                editor.retain_attachments(copy, |kind| kind == MdKind::TBAA);
                self.close_operands(editor, copy);
            }
        }
        for &inst in &promotion.members {
            if editor[inst].opcode == Opcode::Store && promotion.exits.is_empty() {
                editor.build_before(inst);
                editor.store(editor.operand(inst, 0), slot, align);
            } else {
                editor.set_operand(inst, usize::from(editor[inst].opcode == Opcode::Store), slot);
                editor.set_detail(inst, Detail::Access(Access::plain(align)));
            }
        }
    }
}

/// Whether a location in `object` may be stored to wherever it may be loaded from.
fn is_writable(function: Function<'_>, object: Value, location: &MemoryLocation) -> bool {
    if let Some(inst) = object.as_inst() {
        return function[inst].opcode == Opcode::Alloca || function.allocation(inst).is_some();
    }
    let Some(arg) = object.as_arg() else { return false };
    let has_attr = |kind| function.cx.has_attr(function.header().attrs.param(arg.index()), kind);
    has_attr(AttrKind::ByVal)
        || has_attr(AttrKind::Writable)
            && location.size().is_some_and(|size| function.is_dereferenceable(location.pointer, size, Align::ONE))
}
