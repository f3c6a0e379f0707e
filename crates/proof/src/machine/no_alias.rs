//! `noalias` parameters and alias scopes. Both make it undefined behaviour for two accesses to overlap if one of them
//! writes, so both are checked pair by pair, when the frame has run.

use sloyd_ir::{AttrKind, Call, Context, Md, MdKind, Tracked};
use sloyd_semantics::Bits;

use super::access::{AccessRecord, overlap};
use super::lane::{UNKNOWN_ORIGIN, origin_number};
use super::{Machine, Modelled, unmodelled};
use crate::term::Term;

/// The work grows with the square of the number of accesses.
const MOST_ACCESSES: usize = 64;

pub(super) enum ScopeEvent {
    /// Where `condition` holds a new instance of the scope begins, which says nothing of earlier accesses.
    Declaration {
        condition: Term,
        scope: Md,
    },
    Access(ScopedAccess),
}

pub(super) struct ScopedAccess {
    record: AccessRecord,
    /// The position in the trace, which the read and the write of one copy share.
    step: usize,
    /// The lists of `!alias.scope` and `!noalias`, each of which may be null.
    scopes: Md,
    no_alias: Md,
}

impl ScopedAccess {
    /// This one's scopes in each domain where `other` excludes them all.
    fn scopes_excluded_by(&self, other: &Self, cx: &Context) -> Vec<Vec<Md>> {
        let domain = |scope: Md| cx.md_fields(scope).get(1).copied();
        let mut groups: Vec<Vec<Md>> = Vec::new();
        for &scope in cx.md_fields(self.scopes) {
            match groups.iter_mut().find(|group| domain(group[0]) == domain(scope)) {
                Some(group) => group.push(scope),
                None => groups.push(vec![scope]),
            }
        }
        groups.retain(|group| group.iter().all(|scope| cx.md_fields(other.no_alias).contains(scope)));
        groups
    }
}

/// Whether both accesses happen, to a byte that one of them writes.
fn conflict(a: &AccessRecord, b: &AccessRecord) -> Term {
    if !(a.writes || b.writes) || a.length.width() != b.length.width() {
        return Term::truth(false);
    }
    a.condition.and(&b.condition).and_then(|| overlap((&a.pointer, &a.length), (&b.pointer, &b.length)))
}

/// Whether one of the scopes is declared among these events.
fn is_declared(scopes: &[Md], events: &[ScopeEvent]) -> Term {
    Term::any(events.iter().filter_map(|event| match event {
        ScopeEvent::Declaration { condition, scope } if scopes.contains(scope) => Some(condition.clone()),
        _ => None,
    }))
}

impl Machine<'_, '_> {
    /// `llvm.experimental.noalias.scope.decl`.
    pub(super) fn declare_scope(&mut self, call: &Call<'_>) -> Modelled<()> {
        let function = self.function;
        let Some(Tracked::Md(list)) = call.args[0].as_meta().map(|operand| function.meta_operand(operand)) else {
            return unmodelled("a declaration of something other than a list of scopes");
        };
        for &scope in function.cx.md_fields(list) {
            let condition = self.reached();
            self.frame_mut().scope_events.push(ScopeEvent::Declaration { condition, scope });
        }
        Ok(())
    }

    /// Notes an access that the current instruction makes.
    pub(super) fn record_access(&mut self, record: AccessRecord) {
        let list = |kind| self.current.and_then(|inst| self.function.attachment(inst, kind)).unwrap_or(Md::NULL);
        let [scopes, no_alias] = [MdKind::ALIAS_SCOPE, MdKind::NOALIAS].map(list);
        if !scopes.is_null() || !no_alias.is_null() {
            let access = ScopedAccess { record: record.clone(), step: self.out.trace.len(), scopes, no_alias };
            self.frame_mut().scope_events.push(ScopeEvent::Access(access));
        }
        self.accesses.push(record);
    }

    pub(super) fn check_alias_scopes(&mut self) {
        let cx = self.function.cx;
        let events = std::mem::take(&mut self.frame_mut().scope_events);
        let mut accesses = Vec::new();
        for (position, event) in events.iter().enumerate() {
            if let ScopeEvent::Access(access) = event {
                accesses.push((position, access));
            }
        }
        if accesses.len() > MOST_ACCESSES {
            return self.ignore_promise("`!noalias` among so many accesses");
        }
        for (index, &(end, later)) in accesses.iter().enumerate() {
            for &(start, earlier) in accesses[..index].iter().filter(|(_, earlier)| earlier.step != later.step) {
                for scopes in [earlier.scopes_excluded_by(later, cx), later.scopes_excluded_by(earlier, cx)].concat() {
                    let conflicts = conflict(&earlier.record, &later.record);
                    let is_new_instance = is_declared(&scopes, &events[start..end]);
                    self.undefined_if(&conflicts.and(&is_new_instance.not()));
                    // The reference does not say which instance has an access that was hoisted above them all.
                    let is_hoisted = is_new_instance.and(&is_declared(&scopes, &events[..start]).not());
                    self.ignore_promise_if(&conflicts.and(&is_hoisted), "an alias scope before its declaration");
                }
            }
        }
    }

    /// Memory that is written through a `noalias` parameter is reached in no other way.
    pub(super) fn check_no_alias_parameters(&mut self) {
        let (cx, frame) = (self.function.cx, self.frame());
        let accesses = &self.accesses[frame.first_access..];
        let is_exclusive = |access: &AccessRecord| {
            self.is_from_argument(frame, &access.pointer.origin, |set| cx.has_attr(set, AttrKind::NoAlias))
        };
        let exclusive: Vec<_> = accesses.iter().map(is_exclusive).collect();
        if exclusive.iter().all(Term::is_false) {
            return;
        }
        if accesses.len() > MOST_ACCESSES {
            return self.ignore_promise("`noalias` among so many accesses");
        }
        let origins: Vec<_> = accesses.iter().map(|access| self.origin_in(frame, &access.pointer.origin)).collect();
        let mut violations = Vec::new();
        for (index, a) in accesses.iter().enumerate() {
            for (b, origin) in accesses.iter().zip(&origins) {
                let is_other = origins[index].differs(origin).and(&origin.differs(&origin_number(UNKNOWN_ORIGIN)));
                violations.push(exclusive[index].and(&is_other).and_then(|| conflict(a, b)));
            }
        }
        if self.out.calls.len() > frame.first_call {
            self.doubt("what `noalias` says of calls is not modelled");
        }
        self.undefined_if(&Term::any(violations));
    }
}
