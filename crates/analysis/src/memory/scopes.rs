//! Scoped no-alias analysis: `!alias.scope` and `!noalias`.
//!
//! What a scope says holds only between two runs of its `llvm.experimental.noalias.scope.decl`. A query that spans the
//! declaration must first [take the scope off its location](AliasAnalysis::across), or else the declaration itself
//! counts as an access.

use sloyd_ir::{Context, Function, Inst, Intrinsic, Md};
use smallvec::SmallVec;

use super::{AliasAnalysis, MemoryLocation};

fn domain(cx: &Context, scope: Md) -> Option<Md> {
    cx.md_fields(scope).get(1).copied()
}

/// Whether, in some domain, all the scopes of one location are among those that the other does not alias.
#[inline]
pub(super) fn scopes_exclude(cx: &Context, a: &MemoryLocation, b: &MemoryLocation) -> bool {
    let covers = |excluded: Md, scopes: Md| {
        if excluded.is_null() || scopes.is_null() || cx.ignores_alias_scopes {
            return false;
        }
        let (excluded, scopes) = (cx.md_fields(excluded), cx.md_fields(scopes));
        scopes.iter().any(|&scope| {
            excluded.contains(&scope)
                && scopes.iter().all(|&other| domain(cx, other) != domain(cx, scope) || excluded.contains(&other))
        })
    };
    covers(a.excluded_scopes, b.scopes) || covers(b.excluded_scopes, a.scopes)
}

/// The scopes that an instruction declares, if any.
#[inline]
pub fn declared_scopes<'a>(function: Function<'a>, inst: Inst) -> &'a [Md] {
    if function.intrinsic(inst) != Some(Intrinsic::ExperimentalNoaliasScopeDecl) {
        return &[];
    }
    function.operand_md(function.operand(inst, 0)).map_or(&[], |list| function.cx.md_fields(list))
}

/// A list of scopes without any that shares a domain with one of `declared`; null if none is left. To take out only a
/// part of a domain would make an `!alias.scope` say more.
pub fn without_domains(cx: &Context, list: Md, declared: &[Md]) -> Md {
    let scopes = cx.md_fields(list);
    let stays = |&scope: &Md| declared.iter().all(|&other| domain(cx, other) != domain(cx, scope));
    if scopes.iter().all(stays) {
        return list;
    }
    let kept: SmallVec<[Md; 8]> = scopes.iter().copied().filter(stays).collect();
    if kept.is_empty() { Md::NULL } else { cx.tuple(&kept) }
}

impl AliasAnalysis<'_> {
    /// The location as it compares with accesses on the far side of `inst`.
    #[inline]
    pub fn across(self, location: MemoryLocation, inst: Inst) -> MemoryLocation {
        if !location.has_scopes() {
            return location;
        }
        location.outside_scopes(self.function.cx, declared_scopes(self.function, inst))
    }
}

impl MemoryLocation {
    /// The location without what these scopes say of it.
    #[must_use]
    pub fn outside_scopes(self, cx: &Context, declared: &[Md]) -> Self {
        if declared.is_empty() {
            return self;
        }
        let scopes = without_domains(cx, self.scopes, declared);
        Self { scopes, excluded_scopes: without_domains(cx, self.excluded_scopes, declared), ..self }
    }
}
