//! Promotion of allocas that are only loaded and stored to SSA values.
//!
//! This is the construction of Cytron et al., pruned by liveness: phis go where the stores to a slot meet and a load
//! can still see them, and then one walk of the control flow replaces every load of every slot.
//!
//! ```text
//! a: store 1, %x; br %c
//! b: store 2, %x; br %c
//! c: %v = load %x          =>    c: %v = phi [1, a], [2, b]
//! ```

mod debug;
mod placement;
mod rename;

use rustc_hash::FxHashSet;
use sloyd_ir::{Body, Detail, DomTree, Editor, Flags, Function, Inst, Intrinsic, Opcode, Type, Value};

pub use debug::variable_bits;

use sloyd_analysis::Analyses;

/// A slot being promoted.
struct Slot {
    alloca: Inst,
    ty: Type,
    variables: debug::Variables,
}

#[derive(Default)]
pub struct Promoter {
    slots: Vec<Slot>,
    placement: placement::Placement,
    renaming: rename::Renaming,
    /// The new phis, each with its slot's index.
    phis: Vec<(Inst, u32)>,
}

impl Promoter {
    /// Promotes every alloca of the entry block that it can. Gives their number and that of the new phis.
    pub fn promote_all(&mut self, editor: &mut Editor<'_>, analyses: &mut Analyses) -> (usize, usize) {
        let mut totals = (0, 0);
        // One whose address was only kept in another becomes promotable once that one is gone.
        loop {
            let allocas: Vec<Inst> =
                editor.insts(editor.entry()).filter(|&inst| editor[inst].opcode == Opcode::Alloca).collect();
            let (promoted, phis) = self.promote(editor, analyses, allocas.into_iter());
            if promoted == 0 {
                return totals;
            }
            totals = (totals.0 + promoted, totals.1 + phis);
        }
    }

    /// Promotes those of these slots of the entry block that it can. Gives their number and that of the new phis.
    pub fn promote(
        &mut self,
        editor: &mut Editor<'_>,
        analyses: &mut Analyses,
        allocas: impl Iterator<Item = Inst>,
    ) -> (usize, usize) {
        let function = editor.function();
        self.slots.clear();
        self.slots.extend(allocas.filter_map(|alloca| {
            let Detail::Alloca(ty, _) = function[alloca].detail else { return None };
            if !is_promotable(function, alloca, ty) {
                return None;
            }
            Some(Slot { alloca, ty, variables: Default::default() })
        }));
        if self.slots.is_empty() {
            return (0, 0);
        }
        self.phis.clear();
        analyses.refresh(editor);
        self.placement.place_phis(editor, analyses, &mut self.slots, &mut self.phis);
        if self.slots.is_empty() {
            return (0, 0);
        }
        for slot in &mut self.slots {
            remove_markers(editor, slot.alloca);
            slot.variables = debug::take_variables(editor, slot.alloca, slot.ty);
        }
        self.renaming.run(editor, &self.slots, &self.phis);
        for slot in &self.slots {
            erase_slot(editor, slot);
        }
        if self.placement.may_have_dead_phis {
            self.remove_dead_phis(editor);
        }
        if !self.phis.is_empty() {
            let dominators = analyses.dominators(editor);
            while self.remove_trivial_phis(editor, dominators) {}
        }
        (self.slots.len(), self.phis.len())
    }

    /// Removes the new phis that only feed one another.
    fn remove_dead_phis(&mut self, editor: &mut Editor<'_>) {
        let mut dead: FxHashSet<Inst> = self.phis.iter().map(|&(phi, _)| phi).collect();
        let all = self.phis.iter().map(|&(phi, _)| phi);
        let mut live: Vec<Inst> = all.filter(|&phi| editor.users(phi).any(|user| !dead.contains(&user))).collect();
        while let Some(phi) = live.pop() {
            if dead.remove(&phi) {
                live.extend(editor.operands(phi).iter().filter_map(|value| value.as_inst()));
            }
        }
        self.phis.retain(|&(phi, _)| {
            let is_dead = dead.contains(&phi);
            if is_dead {
                crate::erase_with_poison(editor, phi);
            }
            !is_dead
        });
    }

    /// Returns whether it removed any.
    fn remove_trivial_phis(&mut self, editor: &mut Editor<'_>, dominators: &DomTree) -> bool {
        let before = self.phis.len();
        self.phis.retain(|&(phi, _)| {
            let Some(value) = sole_value(editor.function(), dominators, phi) else { return true };
            editor.replace(phi, value);
            false
        });
        self.phis.len() < before
    }
}

/// The one value that a phi can stand for.
fn sole_value(function: Function<'_>, dominators: &DomTree, phi: Inst) -> Option<Value> {
    let cx = function.cx;
    let ty = function[phi].ty;
    let mut sole = None;
    let mut has_undef = false;
    for &value in function.operands(phi).iter().filter(|&&value| value != phi) {
        match value.as_const() {
            Some(constant) if cx.is_undef_or_poison(constant) => has_undef |= !cx.is_poison(constant),
            _ if *sole.get_or_insert(value) == value => {}
            _ => return None,
        }
    }
    let Some(value) = sole else { return Some(if has_undef { cx.undef(ty) } else { cx.poison(ty) }.into()) };
    // Undef may become any value, but not poison.
    let is_never_poison = || value.as_const().is_some_and(|constant| cx.const_operands(constant).is_empty());
    if !dominators.value_dominates(&function, value, phi) || has_undef && !is_never_poison() {
        return None;
    }
    Some(value)
}

pub fn is_promotable(function: Function<'_>, alloca: Inst, ty: Type) -> bool {
    function.uses(alloca).all(|slot| {
        let user = function.user(slot);
        let is_plain = !function[user].flags.contains(Flags::VOLATILE);
        match function[user].opcode {
            Opcode::Load => is_plain && function[user].ty == ty,
            Opcode::Store => {
                is_plain && function.operand_index(slot) == 1 && function.type_of(function.operand(user, 0)) == ty
            }
            Opcode::BitCast | Opcode::GetElementPtr | Opcode::AddrSpaceCast => {
                function.users(user).all(|user| is_marker(function, user))
            }
            _ => is_marker(function, user),
        }
    })
}

/// Whether an instruction only says something about its operand, and can do without it.
fn is_marker(function: Function<'_>, inst: Inst) -> bool {
    function[inst].opcode == Opcode::Call
        && matches!(
            function.intrinsic(inst),
            Some(Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd | Intrinsic::Assume)
        )
}

/// Leaves a promotable slot with only loads and stores.
fn remove_markers(editor: &mut Editor<'_>, pointer: Inst) {
    let is_access = |body: &Body, user: Inst| matches!(body[user].opcode, Opcode::Load | Opcode::Store);
    let others: smallvec::SmallVec<[_; 4]> =
        editor.uses(pointer).filter(|&slot| !is_access(editor, editor.user(slot))).collect();
    for slot in others {
        let user = editor.user(slot);
        if editor.function().intrinsic(user) == Some(Intrinsic::Assume) {
            editor.drop_assumed_use(slot);
        } else {
            remove_markers(editor, user);
            editor.erase(user);
        }
    }
}

fn erase_slot(editor: &mut Editor<'_>, slot: &Slot) {
    // Only unreachable code still accesses it.
    while let Some(user) = editor.uses(slot.alloca).next().map(|left| editor.user(left)) {
        if editor[user].opcode == Opcode::Load {
            editor.replace_uses(user, editor.cx.poison(slot.ty));
        }
        editor.erase(user);
    }
    editor.erase(slot.alloca);
}
