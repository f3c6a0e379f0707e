//! Events: what the source does that can be seen, in order, and the target's doing the same.

use super::calls::CallShape;
use super::facts::Fact;
use super::graph::{FALSE, Id, Kind, TRUE, Ty, VOID};
use super::{Proof, Simulation, fail};
use crate::machine::Side;

pub enum Action {
    Start,
    /// To the first operand, of the second.
    Store {
        size: u64,
        align: u64,
        tag: Option<usize>,
    },
    /// Of the first operand.
    Call(Box<CallShape>),
    /// The start or the end of an object's lifetime.
    Lifetime(bool),
    /// A volatile or atomic access, or an exception's arrival or departure, by a digest of what it is.
    Opaque(u128),
    Enter,
    Repeat {
        entry: usize,
        must_progress: bool,
    },
    Return,
}

impl Action {
    /// Whether what follows it may never happen. A volatile access may trap.
    pub fn may_stop(&self) -> bool {
        match self {
            Self::Call(shape) => shape.may_stop(),
            other => matches!(other, Self::Opaque(_)),
        }
    }

    fn name(&self) -> String {
        match self {
            Self::Store { .. } => "a store".into(),
            Self::Call(shape) => format!("a call of {}", shape.name),
            Self::Lifetime(_) => "a lifetime marker".into(),
            Self::Opaque(_) => "a volatile or atomic access, or an exception,".into(),
            Self::Start | Self::Enter => "the entry of a loop".into(),
            Self::Repeat { .. } => "the back edge of a loop".into(),
            Self::Return => "a return".into(),
        }
    }
}

pub struct Event {
    pub action: Action,
    pub operands: Vec<Id>,
    pub guard: Id,
    /// The state before it.
    pub previous: Id,
    /// The innermost loop around it.
    pub home: Option<usize>,
    /// Whether it may let other code learn the address of an alloca.
    pub exposes_object: bool,
}

impl Event {
    pub fn start() -> Self {
        Self {
            action: Action::Start,
            operands: Vec::new(),
            guard: TRUE,
            previous: VOID,
            home: None,
            exposes_object: false,
        }
    }
}

/// The source's events that an event is, each with the paths on which it is that one.
pub type Matches = Vec<(usize, Id)>;

impl Simulation<'_, '_> {
    pub(super) fn event(&mut self, action: Action, operands: &[Id]) -> Proof<Matches> {
        for &operand in operands {
            self.graph.expose(operand);
        }
        let matches = match self.side {
            Side::Source => self.record(action, operands),
            Side::Target => self.follow(&action, operands)?,
        };
        // What is left out cannot happen.
        self.here.guard = matches.iter().fold(FALSE, |all, &(_, region)| self.graph.or(all, region));
        self.here.state = self.of_event(&matches, Kind::State, Ty::Memory);
        for &(event, region) in &matches {
            match self.side {
                Side::Source if self.events[event].action.may_stop() => self.here.barrier = self.here.state,
                Side::Source => {}
                Side::Target => self.release_facts(event, region),
            }
        }
        Ok(matches)
    }

    /// A leaf that belongs to whichever event has happened.
    pub(super) fn of_event(&mut self, matches: &Matches, kind: fn(usize) -> Kind, ty: Ty) -> Id {
        let leaves: Vec<_> =
            matches.iter().map(|&(event, region)| (region, self.graph.node(kind(event), ty, &[]))).collect();
        if leaves.is_empty() { self.graph.node(Kind::Poison, ty, &[]) } else { self.graph.merge(&leaves) }
    }

    fn record(&mut self, action: Action, operands: &[Id]) -> Matches {
        let (index, guard) = (self.events.len(), self.here.guard);
        let previous = self.graph.restrict(self.here.state, guard);
        for (state, region) in self.graph.leaves(previous, guard) {
            self.successors.entry(state).or_default().push((index, region));
        }
        let given_away = match action {
            Action::Store { .. } => &operands[1..],
            Action::Lifetime(_) => &[],
            _ => operands,
        };
        let exposes_object = given_away.iter().any(|&operand| self.graph.lineage(operand).has_object);
        self.events.push(Event {
            action,
            operands: operands.to_vec(),
            guard,
            previous,
            home: self.home,
            exposes_object,
        });
        vec![(index, guard)]
    }

    fn follow(&mut self, action: &Action, operands: &[Id]) -> Proof<Matches> {
        let mut matches = Matches::new();
        for (state, mut rest) in self.graph.leaves(self.here.state, self.here.guard) {
            for (event, guard) in self.successors.get(&state).cloned().unwrap_or_default() {
                let region = self.graph.and(rest, guard);
                if region == FALSE {
                    continue;
                }
                rest = self.graph.minus(rest, region);
                match matches.iter_mut().find(|(known, _)| *known == event) {
                    Some((_, known)) => *known = self.graph.or(*known, region),
                    None => matches.push((event, region)),
                }
            }
            if !self.is_impossible(rest) {
                return fail(format!("{} that the source does not make", action.name()));
            }
        }
        let mut possible = Matches::new();
        for (event, region) in matches {
            let checkpoint = self.relation.checkpoint();
            match self.compare_event(event, action, operands, region) {
                Ok(()) => possible.push((event, region)),
                Err(_) if self.is_impossible(region) => self.relation.roll_back(checkpoint),
                Err(stuck) => return Err(stuck),
            }
        }
        Ok(possible)
    }

    fn compare_event(&mut self, event: usize, action: &Action, operands: &[Id], region: Id) -> Proof {
        let is_alike = match (&self.events[event].action, action) {
            (
                &Action::Store { size, align, tag },
                &Action::Store { size: new_size, align: new_align, tag: new_tag },
            ) => {
                let is_aligned = new_align <= align || self.is_within_object(operands[0], 0, new_align);
                size == new_size && is_aligned && self.generalizes(new_tag, tag)
            }
            (Action::Call(old), Action::Call(new)) => {
                let needs_own_frame = old.is_refined_by(new)?;
                !needs_own_frame || !self.may_see_frame(event, region)
            }
            (Action::Lifetime(old), Action::Lifetime(new)) => old == new,
            (Action::Opaque(old), Action::Opaque(new)) => old == new,
            (Action::Enter, Action::Enter) | (Action::Return, Action::Return) => true,
            (&Action::Repeat { entry, must_progress }, &Action::Repeat { entry: new_entry, must_progress: new }) => {
                entry == new_entry && (must_progress || !new)
            }
            _ => false,
        };
        let own = self.events[event].operands.clone();
        if !is_alike || own.len() != operands.len() {
            return fail(format!("{} where the source has {}", action.name(), self.events[event].action.name()));
        }
        for (&old, &new) in own.iter().zip(operands) {
            if !self.refines(old, new, region) {
                return fail(format!("an operand of {}", action.name()));
            }
        }
        Ok(())
    }

    /// Whether the callee of a call could reach an alloca of the caller.
    fn may_see_frame(&mut self, call: usize, region: Id) -> bool {
        let outermost = self.events[call].home.map(|home| self.outermost_entry(home));
        for index in 0..self.events.len() {
            let Event { guard, home, exposes_object, .. } = self.events[index];
            let shares_loop = outermost.is_some() && home.map(|home| self.outermost_entry(home)) == outermost;
            // An earlier iteration of a loop may have gone any way.
            let guard = home.map_or(guard, |home| self.events[self.outermost_entry(home)].guard);
            let may_be_before =
                index <= call || shares_loop || home.is_some_and(|home| self.outermost_entry(home) < call);
            if exposes_object && may_be_before && self.graph.and(guard, region) != FALSE {
                return true;
            }
        }
        false
    }

    fn outermost_entry(&self, mut home: usize) -> usize {
        while let Some(parent) = self.loops[home].parent {
            home = parent;
        }
        self.loops[home].entry
    }

    /// Whether a loop, given by its entry, is around one place or is that place's own.
    pub(super) fn is_in_loop(&self, mut home: Option<usize>, entry: usize) -> bool {
        while let Some(record) = home.map(|home| &self.loops[home]) {
            if record.entry == entry {
                return true;
            }
            home = record.parent;
        }
        false
    }

    pub(super) fn is_same_state(&mut self, a: Id, b: Id, care: Id) -> bool {
        a == b || self.graph.if_else(care, a, VOID) == self.graph.if_else(care, b, VOID)
    }

    /// Whether no run of the source whose behaviour is defined takes these paths.
    pub(super) fn is_impossible(&mut self, region: Id) -> bool {
        let rest = self.graph.minus(region, self.undefined);
        rest == FALSE || self.is_contradictory(rest)
    }

    pub(super) fn undefined_under(&mut self, guard: Id) -> Proof {
        if self.side == Side::Source {
            self.note(Fact::Unreachable, guard);
        } else if !self.is_impossible(guard) {
            return fail("a path that only the target calls unreachable");
        }
        self.here.guard = self.graph.minus(self.here.guard, guard);
        Ok(())
    }
}
