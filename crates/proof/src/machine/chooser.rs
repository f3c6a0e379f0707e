//! The choices that an execution makes, and `undef`.
//!
//! A value that depends on `undef` is a term over special variables, which each use renames. `freeze` renames them once
//! more, to ordinary variables that stay put.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_semantics::{Binary, Bits};

use super::lane::Lane;
use crate::solve::Choice;
use crate::term::{Digest, Op, Term};

/// Each use doubles the variables of a value that is used twice, so a limit is needed.
const MOST_CHOICES: usize = 4000;

/// Variables by kind and width.
type Groups<'a> = FxHashMap<(&'a str, u32), Vec<&'a Term>>;

pub struct Chooser {
    side: &'static str,
    /// Each variable, in order of creation, with the kind of thing that it chooses.
    made: Vec<(Term, Rc<str>)>,
    kinds: FxHashMap<Term, Rc<str>>,
    /// For each kind of `undef` that stands for a byte of memory, the terms that tell which.
    places: Vec<(Rc<str>, Vec<Term>)>,
    /// Whether some value has been frozen.
    pub has_frozen: bool,
    /// Whether some `undef` has been fixed at one value, by `freeze` or otherwise.
    pub has_pinned: bool,
    /// Whether behaviour has depended on a value's being free of `undef`.
    pub has_tested_undef: bool,
}

impl Chooser {
    pub fn new(side: &'static str) -> Self {
        Self {
            side,
            made: Vec::new(),
            kinds: FxHashMap::default(),
            places: Vec::new(),
            has_frozen: false,
            has_pinned: false,
            has_tested_undef: false,
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.made.len() > MOST_CHOICES
    }

    fn make(&mut self, kind: Rc<str>, width: u32, make: fn(&str, u32) -> Term) -> Term {
        let variable = make(&format!("{} choice {}", self.side, self.made.len()), width);
        self.kinds.insert(variable.clone(), kind.clone());
        self.made.push((variable.clone(), kind));
        variable
    }

    /// Bits that are chosen once. A source's choice is first guessed to be the target's of the same `kind`.
    pub fn choose(&mut self, kind: &str, width: u32) -> Term {
        self.make(kind.into(), width, Term::variable)
    }

    /// Bits that are chosen anew at each use.
    pub fn undef(&mut self, kind: &str, width: u32) -> Term {
        self.make(kind.into(), width, Term::undef)
    }

    /// The value of an undef byte that other code has left at a place.
    pub fn undef_byte(&mut self, place: &[&Term]) -> Term {
        let kind: Rc<str> = format!("{INPUT} byte {:x}", Digest::of(place)).into();
        if self.place_of(&kind).is_none() {
            self.places.push((kind.clone(), place.iter().copied().cloned().collect()));
        }
        self.make(kind, 8, Term::undef)
    }

    fn place_of(&self, kind: &str) -> Option<&[Term]> {
        self.places.iter().find(|(known, _)| **known == *kind).map(|(_, place)| &place[..])
    }

    /// The n-th use of whichever of this side's undef bytes lies at the place, which it may spell in another way.
    fn byte_at(&self, place: &[Term], position: usize, groups: &Groups<'_>) -> Option<Term> {
        const MOST_BYTES: usize = 64;
        let candidates = self.places.iter().filter(|(_, own)| own.len() == place.len());
        let candidates = candidates.filter_map(|(kind, own)| Some((groups.get(&(&**kind, 8))?, own)));
        let mut byte = None;
        for (uses, own) in candidates.take(MOST_BYTES).collect::<Vec<_>>().into_iter().rev() {
            let is_there = Term::all(own.iter().zip(place).map(|(own, theirs)| own.equals(theirs)));
            let variable = uses[position % uses.len()];
            byte = Some(byte.map_or(variable.clone(), |other| is_there.select(variable, &other)));
        }
        byte
    }

    fn rename(&mut self, lanes: &[Lane], make: fn(&str, u32) -> Term) -> Vec<Lane> {
        // The result of a target's call can depend on choices that the source has made, and those stay as they are.
        Lane::replace_undefs(lanes, |old| match self.kinds.get(old) {
            Some(kind) => self.make(Rc::clone(kind), old.width(), make),
            None => old.clone(),
        })
    }

    /// The value at another use.
    pub fn use_again(&mut self, lanes: &[Lane]) -> Vec<Lane> {
        self.rename(lanes, Term::undef)
    }

    /// One of the values, the same at each later use.
    pub fn pin(&mut self, lanes: &[Lane]) -> Vec<Lane> {
        self.has_pinned |= lanes.iter().any(Lane::has_undef);
        self.rename(lanes, Term::variable)
    }

    /// Whether the lane is poison, or two uses of it can differ.
    pub fn is_ill_defined(&mut self, lane: &Lane) -> Term {
        self.has_tested_undef |= lane.has_undef();
        let is_simple = !lane.block.has_undef();
        let varies = undef_where(&lane.bits, Extent::Partly).filter(|_| is_simple).unwrap_or_else(|| {
            let again = self.use_again(std::slice::from_ref(lane)).remove(0);
            again.bits.differs(&lane.bits).or(&again.block.differs(&lane.block))
        });
        lane.poison.or(&varies)
    }

    /// The variables that occur in `live`.
    fn groups(&self, live: &FxHashSet<Term>) -> Groups<'_> {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for (variable, kind) in self.made.iter().filter(|(variable, _)| live.contains(variable)) {
            groups.entry((&**kind, variable.width())).or_default().push(variable);
        }
        groups
    }

    /// Whether each kind of `undef` reaches `live` through at most one use. All of memory counts as one kind.
    pub fn uses_each_undef_once(&self, live: &FxHashSet<Term>) -> bool {
        let groups = self.groups(live);
        let mut inputs = groups.iter().filter(|((kind, _), _)| kind.starts_with(INPUT));
        inputs.all(|((kind, _), uses)| uses.len() == 1 && kind.starts_with(ARGUMENT))
    }

    /// This side's choices among `live`. The n-th of a kind is guessed to be the other side's n-th, or else any of
    /// that kind or its byte at the same address, or else one of the `outputs`.
    pub fn choices(&self, other: &Self, live: &FxHashSet<Term>, outputs: &[Term]) -> Vec<Choice> {
        const MOST_HINTS: usize = 6;
        let (own, theirs) = (self.groups(live), other.groups(live));
        let choice = |(variable, kind): &(Term, Rc<str>)| {
            let key = (&**kind, variable.width());
            let position = own.get(&key)?.iter().position(|&known| known == variable)?;
            let alike = theirs.get(&key).map_or(&[][..], Vec::as_slice);
            let in_turn = (0..alike.len().min(MOST_HINTS)).map(|step| alike[(position + step) % alike.len()]);
            let outputs = outputs.iter().filter(|output| output.width() == variable.width()).take(2);
            let same_byte = self.place_of(kind).and_then(|place| other.byte_at(place, position, &theirs));
            let fallback = [variable.like(0), variable.like(-1)];
            Some(Choice {
                variable: variable.clone(),
                hints: in_turn.cloned().chain(same_byte).chain(outputs.cloned()).chain(fallback).collect(),
            })
        };
        self.made.iter().filter_map(choice).collect()
    }
}

/// How the kinds of `undef` that come from outside the function begin.
pub const INPUT: &str = "input";
pub const ARGUMENT: &str = "input argument";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Partly,
    Wholly,
}

/// A condition under which `bits` can be anything at all at each use. It may miss some.
pub fn is_wholly_undef(bits: &Term) -> Term {
    undef_where(bits, Extent::Wholly).unwrap_or_else(|| Term::truth(false))
}

/// When `bits` is undef, if that can be read off its shape. The answer for `Partly` is exact.
fn undef_where(bits: &Term, extent: Extent) -> Option<Term> {
    let mut known = FxHashMap::<&Term, Term>::default();
    let of = |known: &FxHashMap<&Term, Term>, term: &Term| {
        let unknown = (!term.has_undef() || extent == Extent::Wholly).then(|| Term::truth(false));
        known.get(term).cloned().or(unknown)
    };
    for term in Term::postorder([bits], |node| node.has_undef) {
        let of = |operand| of(&known, operand);
        let condition = match term.parts()? {
            (Op::Symbol(_), []) => Some(Term::truth(true)),
            (Op::Select, [c, a, b]) if !c.has_undef() => of(a).zip(of(b)).map(|(a, b)| c.select(&a, &b)),
            (Op::Not, [a]) => of(a),
            (Op::Extract(_), [a]) if extent == Extent::Wholly => of(a),
            (Op::Concat, [a, b]) if extent == Extent::Wholly => of(a).zip(of(b)).map(|(a, b)| a.and(&b)),
            (Op::Concat | Op::Binary(Binary::Add | Binary::Sub | Binary::Xor), [a, b])
                if !a.has_undef() || !b.has_undef() || matches!(term.parts(), Some((Op::Concat, _))) =>
            {
                of(a).zip(of(b)).map(|(a, b)| a.or(&b))
            }
            _ => None,
        };
        known.extend(condition.map(|condition| (term, condition)));
    }
    of(&known, bits)
}
