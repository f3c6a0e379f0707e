//! Where the original's values are, at one point of the copy.

use crate::x86::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    /// For each register, the places of the original whose value it has. Any two sets are equal or disjoint, apart from
    /// slots that have been forgotten. Every live register of the original is in one; a place in none, unless it is
    /// `stored`, is dead or was never set.
    pub holds: [Places; REGISTERS],
    /// Slots that have in memory what the original's have.
    pub stored: Places,
    /// Callee-saved registers that still have the caller's value. The others have it in their slots.
    pub intact: Places,
    pub rsp: i32,
    /// rbp points where the original's frame pointer does, and holds nothing else.
    pub has_frame_pointer: bool,
}

impl State {
    pub fn at_entry(defined: Places) -> Self {
        Self {
            holds: std::array::from_fn(|register| Places::one(register) & defined),
            stored: defined - GENERAL,
            intact: CALLEE_SAVED,
            rsp: 0,
            has_frame_pointer: false,
        }
    }

    pub fn in_registers(&self) -> Places {
        self.holds.iter().fold(Places::NONE, |all, &held| all | held)
    }

    /// The slots whose stores have been put off.
    pub fn pending(&self) -> Places {
        self.in_registers() - GENERAL - self.stored
    }

    /// A register with the value of all of `places`: for choice, one of them.
    pub fn find(&self, places: Places) -> Option<Place> {
        (places & GENERAL).iter().chain(GENERAL.iter()).find(|&register| self.holds[register].covers(places))
    }

    /// All places that are known to equal `place`.
    pub fn class(&self, place: Place) -> Places {
        self.find(Places::one(place)).map_or(Places::NONE, |register| self.holds[register])
    }

    pub fn forget(&mut self, places: Places) {
        self.holds.iter_mut().for_each(|held| *held -= places);
        self.stored -= places;
    }

    pub fn keep_only(&mut self, live: Places) {
        self.holds.iter_mut().for_each(|held| *held &= live);
        self.stored &= live;
    }

    /// The original copies one place to another. No instruction is needed.
    pub fn alias(&mut self, to: Place, from: Place) {
        self.stored.set(to, false);
        self.holds.iter_mut().for_each(|held| held.set(to, held.has(from)));
    }

    /// Forgets what other paths to the same point are unlikely to share: second copies of a value.
    pub fn generalize(&mut self) {
        for register in (GENERAL - self.intact).iter() {
            self.holds[register] -= self.stored;
        }
        for register in (GENERAL - self.intact).iter() {
            let held = self.holds[register];
            let has_twin = GENERAL.iter().any(|other| other != register && self.holds[other].covers(held));
            if has_twin && !held.has(register) {
                self.holds[register] = Places::NONE;
            }
        }
    }

    /// Whether moves and stores, but no loads, can make this state into `other`.
    pub fn can_become(&self, other: &Self) -> bool {
        let defined = self.in_registers() | self.stored;
        (other.in_registers() | other.stored).covers(defined)
            && other.holds.iter().all(|&wanted| self.find(wanted & defined).is_some())
            && self.intact.covers(other.intact)
            && other.rsp <= self.rsp
    }
}
