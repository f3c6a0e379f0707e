//! What follows from the source's behaviour being defined, and from when on.
//!
//! A fact may be used before the source gets to it, but not before a call that may never return. So each waits behind the
//! last such event on its paths, its *barrier*, until the target has passed that too.

use rustc_hash::FxHashMap;

use super::Simulation;
use super::graph::{FALSE, Id, Kind};
use super::promise::Extent;

#[derive(Clone, Copy)]
pub enum Fact {
    /// Behaviour is undefined here.
    Unreachable,
    /// The value is neither poison nor undef.
    Defined(Id),
    Accessed(Id),
    Divided(Id),
    /// As many bytes as `dereferenceable` and `dereferenceable_or_null` say are there, in this state.
    Extent {
        pointer: Id,
        state: Id,
        bytes: [u64; 2],
    },
}

/// The facts of one guard and barrier.
struct Group {
    place: [Id; 2],
    facts: Vec<Fact>,
}

#[derive(Default)]
pub struct Waiting {
    groups: Vec<Group>,
    /// For each event, the groups behind it, each with the paths on which it is.
    behind: FxHashMap<usize, Vec<(usize, Id)>>,
}

impl Simulation<'_, '_> {
    pub(super) fn note(&mut self, fact: Fact, guard: Id) {
        let place = [guard, self.here.barrier];
        match self.waiting.groups.last_mut() {
            Some(group) if group.place == place => group.facts.push(fact),
            _ => self.waiting.groups.push(Group { place, facts: vec![fact] }),
        }
    }

    /// Once the source has been walked.
    pub(super) fn sort_facts(&mut self) {
        for index in 0..self.waiting.groups.len() {
            let [guard, barrier] = self.waiting.groups[index].place;
            for (leaf, region) in self.graph.leaves(barrier, guard) {
                if let Kind::State(event) = self.graph[leaf].kind {
                    self.waiting.behind.entry(event).or_default().push((index, region));
                }
            }
        }
    }

    /// The target has come past an event on these paths.
    pub(super) fn release_facts(&mut self, event: usize, passed: Id) {
        let is_whole = passed == self.events[event].guard;
        for (index, guard) in self.waiting.behind.get(&event).cloned().unwrap_or_default() {
            let guard = if is_whole { guard } else { self.graph.and(guard, passed) };
            for fact in self.waiting.groups[index].facts.clone() {
                match fact {
                    _ if guard == FALSE => {}
                    Fact::Unreachable => self.undefined = self.graph.or(self.undefined, guard),
                    Fact::Defined(value) => self.learn_defined(value, guard),
                    Fact::Accessed(pointer) => self.learn_address(pointer, guard),
                    Fact::Divided(node) => self.divisions.push((node, guard)),
                    Fact::Extent { pointer, state, bytes } => {
                        self.extents.push(Extent { pointer, guard, state, bytes })
                    }
                }
            }
        }
    }
}
