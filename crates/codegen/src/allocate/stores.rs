//! Where spilled values are stored. The walk has stored each wherever it was evicted. A value is instead stored once after its
//! definition if that runs less often. A web that changes seldom is instead kept in its slot all along, by a store wherever a
//! value enters it, and its phis then need none.

use rustc_hash::FxHashMap;

use super::state::{Planned, Walk};
use super::{Edit, Location};
use crate::mir::{VReg, part};

/// The store of a value's register in a block, before an instruction.
struct Store {
    value: VReg,
    block: usize,
    before: u32,
    /// Whether it is of a phi at the end of a predecessor, and so follows the moves there.
    is_on_edge: bool,
}

impl<I> Walk<'_, I> {
    /// All edits, in order.
    pub fn choose_stores(&mut self) -> Vec<(u32, Edit)> {
        // The weight of the stores of each web that is spilled.
        let mut costs: FxHashMap<VReg, f32> = FxHashMap::default();
        let mut stores = Vec::new();
        for value in self.machine.all_vregs().filter(|_| !self.edits.is_empty()) {
            let mut weight = self.store_weights[value.index()];
            if weight == 0.0 {
                continue;
            }
            if let Some(store) = self.after_definition(value).filter(|store| self.weight_of(store) <= weight) {
                weight = self.weight_of(&store);
                stores.push(store);
                self.store_weights[value.index()] = 0.0;
            }
            *costs.entry(self.webs.of(value)).or_default() += weight;
        }
        if !costs.is_empty() && self.webs.has_merged() {
            self.store_on_entry(costs, &mut stores);
        }

        let edit = |store: &Store| {
            let from = Location::Register(self.born_in[store.value.index()].expect("it is defined in a register"));
            (store.before, Edit::Move { from, to: self.slot(store.value), bytes: self.slot_size(store.value) })
        };
        let is_kept = |planned: &&Planned| planned.stores.is_none_or(|value| self.store_weights[value.index()] > 0.0);
        let mut edits = Vec::with_capacity(self.edits.len() + stores.len());
        edits.extend(stores.iter().filter(|store| !store.is_on_edge).map(edit));
        edits.extend(self.edits.iter().filter(is_kept).map(|planned| (planned.before, planned.edit)));
        edits.extend(stores.iter().filter(|store| store.is_on_edge).map(edit));
        edits.sort_by_key(|&(before, _)| before);
        edits
    }

    /// A store in a block that has no frame would give it one.
    fn weight_of(&self, store: &Store) -> f32 {
        if self.regions.is_frameless[store.block] { f32::INFINITY } else { self.liveness.weights[store.block] }
    }

    fn after_definition(&self, value: VReg) -> Option<Store> {
        let life = self.liveness.of(value);
        let (block, before) = (life.block as usize, life.hull.start.div_ceil(2));
        let is_inside = before < self.machine.blocks[block].insts.end;
        (is_inside && self.born_in[value.index()].is_some()).then_some(Store {
            value,
            block,
            before,
            is_on_edge: false,
        })
    }

    /// Replaces the stores of the webs that it costs less to keep in their slots. `savings` are the weights of their stores.
    fn store_on_entry(&mut self, mut savings: FxHashMap<VReg, f32>, stores: &mut Vec<Store>) {
        let machine = self.machine;
        let mut entering = Vec::new();
        for value in machine.all_vregs().filter(|&value| !self.liveness.of(value).is_param) {
            let Some(saving) = savings.get_mut(&self.webs.of(value)) else { continue };
            match self.after_definition(value) {
                Some(store) => entering.push(store),
                None => *saving = f32::NEG_INFINITY,
            }
        }
        for (block, entry) in machine.blocks.iter().zip(&self.entries) {
            for (place, &value) in machine.params_of(block).iter().enumerate() {
                // Any other phi is put in its slot by the moves of its edges.
                let is_dirty = || part(&self.held, entry).iter().any(|held| held.value == value && held.is_dirty);
                if !savings.contains_key(&self.webs.of(value)) || !is_dirty() {
                    continue;
                }
                for from in &block.predecessors {
                    let source = &machine.blocks[from.index()];
                    if self.webs.of(machine.arguments_of(source)[place]) != self.webs.of(value) {
                        entering.push(Store {
                            value,
                            block: from.index(),
                            before: source.insts.end - 1,
                            is_on_edge: true,
                        });
                    }
                }
            }
        }
        for store in &entering {
            *savings.get_mut(&self.webs.of(store.value)).expect("it is spilled") -= self.weight_of(store);
        }
        let is_chosen = |value: VReg| savings.get(&self.webs.of(value)).is_some_and(|&saving| saving > 0.01);
        stores.retain(|store| !is_chosen(store.value));
        stores.extend(entering.into_iter().filter(|store| is_chosen(store.value)));
        for value in machine.all_vregs() {
            if self.store_weights[value.index()] > 0.0 && is_chosen(value) {
                self.store_weights[value.index()] = 0.0;
            }
        }
    }
}
