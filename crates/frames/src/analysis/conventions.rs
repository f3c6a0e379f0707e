//! Which registers pass between callers and callees.
//!
//! The System V convention is not enough: a compiler that sees both sides keeps values in scratch registers that the
//! callee leaves alone (gcc's `-fipa-ra`), or gives the callee another convention altogether. Two kinds of liveness are
//! kept apart. A register is *certainly* read if some instruction of this program takes it as an operand, and *possibly*
//! read if it reaches a callee or a caller of which we know only the convention. Whatever is possibly read keeps its
//! value. A certain read only adds to the convention of a callee that cannot be seen.

use rayon::prelude::*;

use super::skeleton::{Crossing, Passage, Skeleton};
use super::{Body, Callee, Needs, liveness};
use crate::x86::*;

/// What a call or an exit does to registers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contract {
    pub reads: Places,
    /// Scratch registers that pass through a call, or from the entry to an exit.
    pub keeps: Places,
    /// The other scratch registers that mean something after a call.
    pub defines: Places,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Convention {
    /// Scratch registers that it changes on the way to a return, so that no caller can count on them.
    destroys: Places,
    /// Scratch registers that it pushes and pops, and so may or may not change.
    restores: Places,
    certain_inputs: Places,
    possible_inputs: Places,
    /// Scratch registers that a caller reads after it: certainly while those reads are being settled, and then possibly.
    used_after: Places,
}

const STANDARD: Convention = Convention {
    destroys: SCRATCH,
    restores: Places::NONE,
    certain_inputs: Places::NONE,
    possible_inputs: ARGUMENTS,
    used_after: Places::NONE,
};

const UNKNOWN: Convention = Convention {
    destroys: Places::NONE,
    restores: Places::NONE,
    certain_inputs: Places::one(R10),
    possible_inputs: GENERAL,
    used_after: Places::NONE,
};

impl Convention {
    /// Whether these are live is a matter for each caller alone.
    fn untouched(self) -> Places {
        SCRATCH - self.destroys - self.restores
    }
}

pub struct Conventions {
    /// `None` for a function that is not understood.
    known: Vec<Option<Convention>>,
    /// Functions that pass on their return address to unknown code, which may be `setjmp`. To callers they are unknown.
    is_opaque: Vec<bool>,
    /// For each function, once that is settled.
    certain: Vec<Certain>,
}

/// The places that are certainly read.
#[derive(Default)]
struct Certain {
    at_entry: Places,
    after_crossings: Box<[Places]>,
}

/// Additions to the conventions of functions.
type Findings = Vec<(usize, Convention)>;

impl Conventions {
    /// `called_blindly` are the functions to which code leads that is not understood, and may want any register of them.
    pub(super) fn infer(functions: &[Option<Skeleton>], called_blindly: impl Iterator<Item = usize>) -> Self {
        let known = functions.iter().map(|function| function.is_some().then(Convention::default)).collect();
        let is_opaque = find_opaque(functions);
        let mut conventions = Self { known, is_opaque, certain: Vec::new() };
        for index in called_blindly.chain((0..functions.len()).filter(|&index| conventions.is_opaque[index])) {
            if let Some(known) = &mut conventions.known[index] {
                known.used_after = SCRATCH;
            }
        }
        let mut callers = vec![Vec::new(); functions.len()];
        for (caller, function) in functions.iter().enumerate() {
            for crossing in function.iter().flat_map(|skeleton| &skeleton.crossings) {
                if let Some(Callee::Local(callee)) = crossing.callee {
                    callers[callee].push(caller);
                }
            }
        }
        conventions.settle(functions, &callers, Self::find_destroyed);
        conventions.settle(functions, &callers, Self::find_certain);
        let certain = functions.par_iter().enumerate().map(|(index, function)| {
            let Some(skeleton) = function else { return Certain::default() };
            let live = conventions.solve_certain(index, skeleton);
            let after = skeleton.crossings.iter().map(|crossing| skeleton.live_after(&live, crossing.node));
            Certain { at_entry: live[0], after_crossings: after.collect() }
        });
        conventions.certain = certain.collect();
        conventions.settle(functions, &callers, Self::find_possible);
        conventions
    }

    /// Applies `find` in rounds, until it finds nothing new. Each round sees only the last, whatever the threads do.
    fn settle(
        &mut self,
        functions: &[Option<Skeleton>],
        callers: &[Vec<usize>],
        find: fn(&Self, usize, &Skeleton) -> Findings,
    ) {
        let mut stale: Vec<_> = (0..functions.len()).collect();
        while !stale.is_empty() {
            let round = stale.par_drain(..).filter_map(|index| Some(find(self, index, functions[index].as_ref()?)));
            for (index, found) in round.collect::<Vec<_>>().into_iter().flatten() {
                let Some(known) = &mut self.known[index] else { continue };
                let before = *known;
                known.destroys |= found.destroys;
                known.restores |= found.restores;
                known.certain_inputs |= found.certain_inputs;
                known.possible_inputs |= found.possible_inputs;
                if *known != before {
                    stale.extend(&callers[index]);
                }
                if !known.used_after.covers(found.used_after) {
                    known.used_after |= found.used_after;
                    stale.push(index);
                }
            }
            stale.sort_unstable();
            stale.dedup();
        }
    }

    fn of(&self, callee: Callee) -> Convention {
        match callee {
            Callee::Local(index) if !self.is_opaque[index] => self.own(index),
            Callee::Standard => STANDARD,
            _ => UNKNOWN,
        }
    }

    fn own(&self, index: usize) -> Convention {
        self.known[index].unwrap_or(UNKNOWN)
    }

    pub fn is_known(&self, callee: Callee) -> bool {
        self.of(callee) != UNKNOWN
    }

    fn find_destroyed(&self, index: usize, skeleton: &Skeleton) -> Findings {
        let Skeleton { mut written, pushed, popped, .. } = *skeleton;
        for crossing in skeleton.crossings.iter().filter(|crossing| crossing.can_return) {
            written |= crossing.callee.map_or(Places::NONE, |callee| self.of(callee).destroys);
        }
        // Assembly may keep a scratch register in this way. With rax it is LLVM's way to align the stack.
        let restores = (pushed & popped & SCRATCH) - Places::one(RAX);
        vec![(index, Convention { destroys: (written & SCRATCH) - restores, restores, ..Convention::default() })]
    }

    fn solve_certain(&self, index: usize, skeleton: &Skeleton) -> Vec<Places> {
        let own = self.own(index);
        let used_after = own.used_after - own.untouched();
        let boundary = |_, crossing: &Crossing, after: Places| {
            let Some(callee) = crossing.callee else { return used_after };
            let Convention { destroys, certain_inputs, .. } = self.of(callee);
            // A read of what is no result shows that a callee we cannot see keeps it, whatever the convention says.
            let results = if callee == Callee::Standard { RESULTS } else { destroys };
            certain_inputs
                | match (crossing.passage, callee) {
                    (Passage::Call { .. }, _) => after - results,
                    // A thunk hands on the count of variable arguments.
                    (Passage::TailCall, Callee::Standard) => (used_after - results) | Places::one(RAX),
                    _ => after | (used_after - results),
                }
        };
        liveness::solve(skeleton, boundary, false)
    }

    fn find_certain(&self, index: usize, skeleton: &Skeleton) -> Findings {
        let live = self.solve_certain(index, skeleton);
        // A variadic function stores all argument registers, set or not.
        let maybe_unset = if skeleton.is_variadic { ARGUMENTS - Places::of(&[RAX, R10]) } else { Places::NONE };
        let mut findings =
            vec![(index, Convention { certain_inputs: (live[0] & GENERAL) - maybe_unset, ..Convention::default() })];
        for crossing in &skeleton.crossings {
            let Some(Callee::Local(callee)) = crossing.callee else { continue };
            let after =
                if crossing.is_exit() { self.own(index).used_after } else { skeleton.live_after(&live, crossing.node) };
            findings.push((callee, Convention { used_after: after & SCRATCH, ..Convention::default() }));
        }
        findings
    }

    /// One for each crossing.
    fn contracts(&self, index: usize, skeleton: &Skeleton) -> Vec<Contract> {
        let crossings = skeleton.crossings.iter().zip(&self.certain[index].after_crossings);
        crossings.map(|(crossing, &after)| self.contract(index, crossing, after & SCRATCH)).collect()
    }

    /// `used` are the scratch registers that are certainly read after it.
    fn contract(&self, index: usize, crossing: &Crossing, used: Places) -> Contract {
        let callee = crossing.callee.map_or(Convention::default(), |callee| self.of(callee));
        let inputs = callee.possible_inputs | callee.certain_inputs;
        let is_standard = crossing.callee == Some(Callee::Standard);
        if crossing.is_exit() {
            let own = self.own(index);
            let for_caller = RESULTS | own.used_after | (SCRATCH - own.destroys);
            let from_callee = if is_standard { RESULTS } else { callee.destroys };
            let reads = inputs | CALLEE_SAVED | (for_caller - from_callee - own.untouched());
            return Contract { reads, keeps: own.untouched(), defines: Places::NONE };
        }
        match is_standard {
            // Code that we cannot see may keep the arguments, as `preserve_most` does, for the next call to take.
            true => Contract { reads: inputs | (used - RESULTS), keeps: Places::NONE, defines: ARGUMENTS | used },
            false => Contract {
                reads: inputs,
                keeps: SCRATCH - callee.destroys,
                defines: (RESULTS | callee.used_after) & callee.destroys,
            },
        }
    }

    fn find_possible(&self, index: usize, skeleton: &Skeleton) -> Findings {
        let mut contracts = self.contracts(index, skeleton);
        for (contract, crossing) in contracts.iter_mut().zip(&skeleton.crossings) {
            if crossing.is_exit() {
                contract.keeps = Places::NONE;
            }
        }
        let live = liveness::possible(skeleton, &contracts);
        let mut findings = vec![(index, Convention { possible_inputs: live[0] & SCRATCH, ..Convention::default() })];
        // A result may be handed to a callee or a caller with no instruction that names it.
        for crossing in &skeleton.crossings {
            let Some(Callee::Local(callee)) = crossing.callee else { continue };
            let after = match crossing.is_exit() {
                true => self.own(index).used_after,
                false if crossing.comes_back => live[crossing.node + 1],
                false => continue,
            };
            findings.push((callee, Convention { used_after: after & SCRATCH, ..Convention::default() }));
        }
        findings
    }

    /// `None` if the function reads a slot that it has not written: its entry is then not where its frame begins.
    pub fn needs(&self, index: usize, body: &Body) -> Option<Needs> {
        let (skeleton, certain) = (Skeleton::new(body), self.certain[index].at_entry);
        let of_crossings = self.contracts(index, &skeleton);
        let live = liveness::possible(&skeleton, &of_crossings);
        let mut contracts = vec![Contract::default(); body.nodes.len()];
        for (crossing, contract) in skeleton.crossings.iter().zip(of_crossings) {
            contracts[crossing.node] = contract;
        }
        let is_self_contained = !certain.meets(body.frame.red_zone);
        is_self_contained.then_some(Needs { live, contracts })
    }
}

/// For each function, whether its tail calls can reach code that is not understood, or it is such code.
fn find_opaque(functions: &[Option<Skeleton>]) -> Vec<bool> {
    let (mut tail_callers, mut work) = (vec![Vec::new(); functions.len()], Vec::new());
    for (index, function) in functions.iter().enumerate() {
        work.extend(function.is_none().then_some(index));
        for exit in function.iter().flat_map(|skeleton| &skeleton.crossings).filter(|crossing| crossing.is_exit()) {
            match exit.callee {
                Some(Callee::Local(callee)) => tail_callers[callee].push(index),
                Some(Callee::Unknown) => work.push(index),
                Some(Callee::Standard) | None => {}
            }
        }
    }
    let mut is_opaque = vec![false; functions.len()];
    while let Some(index) = work.pop() {
        is_opaque[index] = true;
        work.append(&mut tail_callers[index]);
    }
    is_opaque
}
