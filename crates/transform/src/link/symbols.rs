//! Symbol resolution: which global of which input stands for each name.
//!
//! The strongest wins, and of equals the first. A loser's uses go to the winner, with one exception: as in an object
//! file, an alias stays with the bytes that it was defined on, so those are kept as a local copy.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{
    Align, ComdatKind, Context, Global, GlobalId, GlobalKind, IntrinsicInfo, Linkage, Symbol, TypeKind, UnnamedAddr,
    Visibility,
};

use super::comdats;
use super::types::{Structs, import_type};
use super::{LinkError, LinkInput, LinkRole};
use crate::base_object;

/// A global of an input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub input: usize,
    pub id: GlobalId,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    WeakReference,
    /// A definition that is preempted, or whose comdat has lost.
    Discarded,
    Reference,
    AvailableExternally,
    LinkOnce,
    Weak,
    Common,
    Strong,
}

impl Strength {
    fn of(global: &Global) -> Self {
        match global.linkage {
            Linkage::ExternWeak => Self::WeakReference,
            _ if global.is_declaration() => Self::Reference,
            Linkage::AvailableExternally => Self::AvailableExternally,
            Linkage::LinkOnce | Linkage::LinkOnceOdr => Self::LinkOnce,
            Linkage::Weak | Linkage::WeakOdr => Self::Weak,
            Linkage::Common => Self::Common,
            Linkage::External | Linkage::Appending | Linkage::Internal | Linkage::Private => Self::Strong,
        }
    }
}

/// A global of the result.
pub(super) struct Slot {
    pub name: Option<Symbol>,
    pub chosen: Origin,
    /// Whether it has no part in resolution, and may get another name.
    pub is_local: bool,
    /// For appending linkage, all the parts.
    pub appended: Vec<Origin>,
    pub address_space: u32,
    strength: Strength,
    /// Whether it is a loser's copy.
    is_copy: bool,
    /// The selection kind of its comdat, if it has one that stays.
    comdat_kind: Option<ComdatKind>,
    /// The rest is what all the globals of this name allow.
    visibility: Visibility,
    unnamed_addr: Option<UnnamedAddr>,
    common_align: Option<Align>,
    may_be_written: bool,
}

impl Slot {
    pub fn is_definition(&self) -> bool {
        self.strength >= Strength::AvailableExternally
    }

    /// Gives the imported header of the chosen global what the others have a say in.
    pub fn settle(&self, global: &mut Global) {
        global.name = self.name.filter(|_| !self.is_local);
        global.unnamed_addr = self.unnamed_addr;
        global.visibility = self.visibility;
        match (&mut global.comdat, self.comdat_kind) {
            (Some(comdat), Some(kind)) => comdat.kind = kind,
            (comdat, _) => *comdat = None,
        }
        if global.linkage == Linkage::Common {
            global.align = global.align.max(self.common_align);
        }
        if let GlobalKind::Variable(variable) = &mut global.kind {
            variable.constant &= !self.may_be_written || variable.initializer.is_some();
        }
        if self.visibility != Visibility::Default {
            global.dll_storage = None;
        }
        global.set_linkage(if self.is_copy { Linkage::Internal } else { global.linkage });
    }

    /// Takes in another global of the same name, and makes it the chosen one if it `wins`.
    fn merge(&mut self, mut other: Self, wins: bool) {
        if wins {
            std::mem::swap(self, &mut other);
        }
        if self.visibility == Visibility::Default || other.visibility == Visibility::Hidden {
            self.visibility = other.visibility;
        }
        self.unnamed_addr = self.unnamed_addr.min(other.unnamed_addr);
        self.common_align = self.common_align.max(other.common_align);
        self.may_be_written |= other.may_be_written;
        self.appended.append(&mut other.appended);
    }
}

#[derive(Default)]
pub(super) struct Resolution {
    /// By the id of the global in the result.
    pub slots: Vec<Slot>,
    /// By input and id, what references to a global refer to now.
    targets: Vec<Vec<Option<GlobalId>>>,
    copies: FxHashMap<Origin, GlobalId>,
    /// The globals whose comdat has lost. The local ones last as long as something refers to them.
    orphans: FxHashSet<Origin>,
}

impl Resolution {
    /// `cx` is the result's, and has the merged types.
    pub fn new(cx: &Context, inputs: &[LinkInput], structs: &[Structs]) -> Result<Self, LinkError> {
        let winners = comdats::choose(cx, inputs, structs)?;
        let resolver = Resolver { cx, inputs, structs, winners };
        let mut resolution = Self::default();
        let mut by_name: FxHashMap<Symbol, usize> = FxHashMap::default();
        for (input, source) in inputs.iter().enumerate() {
            let from = &source.module.cx;
            let mut targets = vec![None; from.global_slots()];
            for &id in from.globals() {
                let origin = Origin { input, id };
                let (new, is_orphan) = resolver.slot_for(origin);
                if is_orphan {
                    resolution.orphans.insert(origin);
                }
                let mut index = resolution.slots.len();
                match new.name.filter(|_| !new.is_local).map(|name| by_name.entry(name)) {
                    Some(Entry::Occupied(known)) => {
                        index = *known.get();
                        let wins = resolver.wins(&resolution.slots[index], &new)?;
                        resolution.slots[index].merge(new, wins);
                    }
                    entry => {
                        if let Some(entry) = entry {
                            entry.or_insert(index);
                        }
                        resolution.slots.push(new);
                    }
                }
                targets[id.index()] = Some(GlobalId::from_index(index));
            }
            resolution.targets.push(targets);
        }
        resolution.copy_losers(&resolver);
        Ok(resolution)
    }

    /// None for a global that had been removed from its input.
    pub fn target(&self, origin: Origin) -> Option<GlobalId> {
        self.targets[origin.input][origin.id.index()]
    }

    /// The global that has this very definition, as the winner or as a copy.
    pub fn home(&self, origin: Origin) -> Option<GlobalId> {
        let id = self.copies.get(&origin).copied().or(self.target(origin))?;
        let slot = &self.slots[id.index()];
        (slot.chosen == origin && slot.is_definition()).then_some(id)
    }

    /// Whether it is a definition that the link has not discarded.
    pub fn keeps(&self, origin: Origin) -> bool {
        !self.orphans.contains(&origin) && self.home(origin).is_some() && !self.copies.contains_key(&origin)
    }

    /// Keeps the losers that aliases and ifuncs stand on, and the variables of `nodeduplicate` comdats, whose contents
    /// may be found by their section.
    fn copy_losers(&mut self, resolver: &Resolver<'_>) {
        for (input, source) in resolver.inputs.iter().enumerate() {
            let from = &source.module.cx;
            for &id in from.globals() {
                let global = from.global(id);
                let is_kept_whole = global.comdat.is_some_and(|comdat| comdat.kind == ComdatKind::NoDeduplicate);
                if is_kept_whole && global.as_variable().is_some() {
                    self.copy(resolver, Origin { input, id });
                }
            }
        }
        // The copy of an alias is looked at in its turn.
        let mut index = 0;
        while let Some(slot) = self.slots.get(index) {
            index += 1;
            let input = slot.chosen.input;
            let (GlobalKind::Alias(target) | GlobalKind::IFunc(target)) = resolver.global(slot.chosen).kind else {
                continue;
            };
            if !slot.is_definition() {
                continue;
            }
            for id in resolver.inputs[input].module.cx.globals_in(target) {
                let origin = Origin { input, id };
                let winner = &self.slots[self.target(origin).expect("the input is verified").index()];
                let is_equivalent = matches!(resolver.global(origin).linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr)
                    && winner.strength >= Strength::LinkOnce
                    && matches!(resolver.global(winner.chosen).kind, GlobalKind::Function(_) | GlobalKind::Variable(_));
                if !is_equivalent {
                    self.copy(resolver, origin);
                }
            }
        }
    }

    fn copy(&mut self, resolver: &Resolver<'_>, origin: Origin) {
        if self.home(origin).is_none() {
            self.copies.insert(origin, GlobalId::from_index(self.slots.len()));
            let (slot, _) = resolver.slot_for(origin);
            self.slots.push(Slot { is_local: true, is_copy: true, strength: Strength::Strong, ..slot });
        }
    }
}

struct Resolver<'a> {
    cx: &'a Context,
    inputs: &'a [LinkInput],
    structs: &'a [Structs],
    winners: comdats::Winners<'a>,
}

impl Resolver<'_> {
    fn global(&self, origin: Origin) -> &Global {
        self.inputs[origin.input].module.cx.global(origin.id)
    }

    /// The slot that a global would have alone, and whether its comdat has lost.
    fn slot_for(&self, origin: Origin) -> (Slot, bool) {
        let (input, global) = (&self.inputs[origin.input], self.global(origin));
        let from = &input.module.cx;
        let comdat = from.global(base_object(from, origin.id)).comdat;
        let comdat = comdat.map(|comdat| self.winners[from.bytes(comdat.name)]);
        let is_orphan =
            comdat.is_some_and(|(winner, kind)| winner != origin.input && kind != ComdatKind::NoDeduplicate);
        let is_local = global.linkage.is_local() || global.name.is_none();
        // Such an alias cannot stand on the real definition, which may replace its target.
        let is_lent_alias =
            global.linkage == Linkage::AvailableExternally && matches!(global.kind, GlobalKind::Alias(_));
        let is_discarded = !is_local && (is_orphan || is_lent_alias || input.preempted.contains(&origin.id));
        let slot = Slot {
            name: self.name_of(origin),
            chosen: origin,
            is_local,
            appended: if global.linkage == Linkage::Appending { vec![origin] } else { Vec::new() },
            address_space: global.address_space,
            strength: if is_discarded { Strength::Discarded } else { Strength::of(global) },
            is_copy: false,
            comdat_kind: comdat.filter(|_| !is_orphan).map(|(_, kind)| kind),
            visibility: global.visibility,
            unnamed_addr: global.unnamed_addr,
            common_align: global.align.filter(|_| global.linkage == Linkage::Common),
            may_be_written: global.as_variable().is_some_and(|variable| !variable.constant),
        };
        (slot, is_orphan)
    }

    /// The name of an intrinsic may spell that of a struct, which may have changed.
    fn name_of(&self, origin: Origin) -> Option<Symbol> {
        let (from, global) = (&self.inputs[origin.input].module.cx, self.global(origin));
        let name = from.bytes(global.name?);
        if name.starts_with(b"llvm.")
            && name.windows(2).any(|pair| pair == b"s_")
            && global.as_function().is_some()
            && let Some(intrinsic) = IntrinsicInfo::lookup(name)
            && intrinsic.name_for(from, global.value_type).is_some_and(|own| own == name)
        {
            let ty = import_type(from, self.cx, &self.structs[origin.input], global.value_type);
            return intrinsic.name_for(self.cx, ty).map(|name| self.cx.symbol(name));
        }
        Some(self.cx.symbol(name))
    }

    /// Whether `new` takes the place of `old`.
    fn wins(&self, old: &Slot, new: &Slot) -> Result<bool, LinkError> {
        let both_define = old.is_definition() && new.is_definition();
        if both_define && !(old.appended.is_empty() && new.appended.is_empty()) {
            return self.check_appending(old, new).map(|()| false);
        }
        match self.inputs[new.chosen.input].role {
            LinkRole::Override if new.strength >= Strength::LinkOnce => return Ok(true),
            LinkRole::OnlyNeeded if old.strength >= Strength::LinkOnce => return Ok(false),
            _ => {}
        }
        match (old.strength, new.strength) {
            (Strength::Strong, Strength::Strong) => {
                let symbol = old.name.map(|name| self.cx.text(name).into_owned()).unwrap_or_default();
                Err(LinkError::Duplicate {
                    symbol,
                    files: [old, new].map(|slot| self.inputs[slot.chosen.input].name.clone()),
                })
            }
            (Strength::Common, Strength::Common) => {
                let size = |slot: &Slot| {
                    let from = &self.inputs[slot.chosen.input].module.cx;
                    from.alloc_size(self.global(slot.chosen).value_type).map(|size| size.min)
                };
                Ok(size(new) > size(old))
            }
            // They are equivalent, and `llvm-link` takes the last.
            (Strength::AvailableExternally, Strength::AvailableExternally) => Ok(true),
            (old, new) => Ok(new > old),
        }
    }

    fn check_appending(&self, old: &Slot, new: &Slot) -> Result<(), LinkError> {
        let element = |slot: &Slot| {
            let from = &self.inputs[slot.chosen.input].module.cx;
            let TypeKind::Array(element, _) = from.type_kind(self.global(slot.chosen).value_type) else { return None };
            Some(import_type(from, self.cx, &self.structs[slot.chosen.input], element))
        };
        let section = |slot: &Slot| {
            self.global(slot.chosen).section.map(|name| self.inputs[slot.chosen.input].module.cx.bytes(name))
        };
        let (first, second) = (self.global(old.chosen), self.global(new.chosen));
        let is_constant = |global: &Global| global.as_variable().is_some_and(|variable| variable.constant);
        let differences = [
            ("linkage", first.linkage != second.linkage),
            ("type of elements", element(old) != element(new)),
            ("constness", is_constant(first) != is_constant(second)),
            ("alignment", first.align != second.align),
            ("visibility", first.visibility != second.visibility),
            ("unnamed_addr", first.unnamed_addr != second.unnamed_addr),
            ("section", section(old) != section(new)),
            ("address space", first.address_space != second.address_space),
        ];
        let Some((what, _)) = differences.into_iter().find(|&(_, differs)| differs) else { return Ok(()) };
        let name = old.name.map(|name| self.cx.text(name)).unwrap_or_default();
        let [first, second] = [old, new].map(|slot| &self.inputs[slot.chosen.input].name);
        Err(LinkError::Conflict(format!(
            "the appending variable '{name}' has one {what} in {first} and another in {second}"
        )))
    }
}
