//! Promises that are not modelled by their effect. A target may drop them, but may not be proved if it adds one.

use rustc_hash::FxHashSet;
use sloyd_ir::{
    Arg, Attr, AttrKind, AttrList, AttrSet, Call, Capture, Context, Flags, Function, MemoryEffects, ModRef, Opcode,
    Value,
};

#[rustfmt::skip]
const UNMODELLED: [AttrKind; 14] = {
    use AttrKind::*;
    [
        MustProgress, NoCallback, NoRecurse, NoSync, Speculatable, NoCreateUndefOrPoison, AllocKind, AllocSize,
        AllocAlign, AllocatedPointer, DeadOnReturn, DeadOnUnwind, Initializes, NoAlias,
    ]
};

/// Attributes that decide how a value is passed, which must be the same on both sides.
#[rustfmt::skip]
const PASSING: [AttrKind; 14] = {
    use AttrKind::*;
    [
        ByVal, ByRef, InAlloca, Preallocated, StructRet, ElementType, StackAlignment, InReg, Nest, SExt, ZExt,
        SwiftAsync, SwiftError, SwiftSelf,
    ]
};

/// For each of [`PASSING`] that is present, the size or the number that it carries; and then the alignment of a copy.
type Passing = ([Option<u64>; PASSING.len()], Option<u64>);

fn passing(cx: &Context, sets: &[AttrSet]) -> Passing {
    let payload = |kind| {
        sets.iter().find_map(|&set| cx.attr(set, kind)).map(|attr| match *attr {
            Attr::Type(_, ty) => cx.alloc_size(ty).map_or(0, |size| size.min),
            Attr::Int(_, number) => number,
            _ => 0,
        })
    };
    (PASSING.map(payload), payload(AttrKind::ByVal).and(payload(AttrKind::Align)))
}

fn mask(cx: &Context, sets: &[AttrSet], kinds: &[AttrKind]) -> u32 {
    let has = |&kind: &AttrKind| sets.iter().any(|&set| cx.has_attr(set, kind));
    kinds.iter().fold(0, |mask, kind| mask << 1 | u32::from(has(kind)))
}

/// What a call may do with one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub access: ModRef,
    pub captures: Capture,
    pub by_value: bool,
    passing: Passing,
    unmodelled: u32,
}

/// What a call says of its callee, beyond what makes a value poison.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Contract {
    pub memory: MemoryEffects,
    pub arguments: Vec<Use>,
    result: Passing,
    unmodelled: [u32; 2],
}

impl Contract {
    pub fn of(cx: &Context, call: &Call<'_>) -> Self {
        let argument = |index: usize| {
            let (sets, has) = (call.param_attrs(index), |kind| call.has_param_attr(index, kind));
            let by_value = has(AttrKind::ByVal);
            let limits = [
                (AttrKind::ReadNone, ModRef::None),
                (AttrKind::ReadOnly, ModRef::Read),
                (AttrKind::WriteOnly, ModRef::Write),
            ];
            let access = limits
                .iter()
                .filter(|(kind, _)| has(*kind))
                .fold(ModRef::ReadWrite, |access, &(_, limit)| access & limit);
            let captures = sets.map(|set| cx.captures_attr(set)).map(|captures| captures.other | captures.result);
            Use {
                access: if by_value { ModRef::Read } else { access },
                captures: if by_value { Capture::empty() } else { captures[0] & captures[1] },
                by_value,
                passing: passing(cx, &sets),
                unmodelled: mask(cx, &sets, &UNMODELLED) << 1 | u32::from(has(AttrKind::NoFree)),
            }
        };
        let unmodelled = [call.function_attrs(), call.result_attrs()].map(|sets| mask(cx, &sets, &UNMODELLED));
        let (memory, result) = (call.memory_effects(), passing(cx, &call.result_attrs()));
        Self { memory, arguments: (0..call.args.len()).map(argument).collect(), result, unmodelled }
    }

    /// For something that may do anything with so many arguments.
    pub fn none(arguments: usize) -> Self {
        let any = Use {
            access: ModRef::ReadWrite,
            captures: Capture::all(),
            by_value: false,
            passing: Passing::default(),
            unmodelled: 0,
        };
        Self {
            memory: MemoryEffects::UNKNOWN,
            arguments: vec![any; arguments],
            result: Passing::default(),
            unmodelled: [0; 2],
        }
    }

    /// Whether every callee that keeps this contract does to memory only what `other` allows.
    pub fn implies_effects(&self, other: &Self) -> bool {
        let implies = |(a, b): (&Use, &Use)| a.access & b.access == a.access && b.captures.contains(a.captures);
        self.memory & other.memory == self.memory && self.arguments.iter().zip(&other.arguments).all(implies)
    }

    /// Whether `other` passes arguments in the same way, and adds no promise that has no model.
    pub fn implies_rest(&self, other: &Self) -> bool {
        let implies = |(a, b): (&Use, &Use)| a.passing == b.passing && b.unmodelled & !a.unmodelled == 0;
        let same_calls = self.unmodelled.iter().zip(other.unmodelled).all(|(own, theirs)| theirs & !own == 0);
        same_calls && self.result == other.result && self.arguments.iter().zip(&other.arguments).all(implies)
    }

    /// Whether it says something of the result that would rule out some counterexamples.
    pub fn describes_allocation(cx: &Context, call: &Call<'_>) -> bool {
        call.has_result_attr(AttrKind::NoAlias)
            || mask(cx, &call.function_attrs(), &[AttrKind::AllocKind, AttrKind::AllocSize]) != 0
    }
}

/// Whether a call that is followed into its callee makes a promise without a model, which the callee does not make.
pub fn has_unmodelled_site_promise(cx: &Context, call: &Call<'_>) -> bool {
    use AttrKind::*;
    let parameters = (0..call.args.len()).map(|index| call.param_attrs(index));
    let mut all = parameters.chain([call.function_attrs()]);
    let kinds = || UNMODELLED.iter().chain(&[Returned]).filter(|kind| !matches!(kind, NoAlias | NoRecurse | NoSync));
    let is_added = |[site, callee]: [AttrSet; 2], kind| cx.has_attr(site, kind) && !cx.has_attr(callee, kind);
    is_added(call.result_attrs(), NoAlias) || all.any(|sets| kinds().any(|&kind| is_added(sets, kind)))
}

/// Whether a parameter is only accessed through, and lent to callees that promise to do no more.
fn is_address_unseen(function: Function<'_>, parameter: Arg) -> bool {
    let (mut pending, mut seen) = (vec![Value::from(parameter)], FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        for slot in function.uses(pointer) {
            let (user, index) = (function.user(slot), function.operand_index(slot));
            let is_unseen = match function[user].opcode {
                Opcode::GetElementPtr | Opcode::Phi | Opcode::Select => {
                    if seen.insert(user) {
                        pending.push(user.into());
                    }
                    true
                }
                Opcode::Load => function.is_simple_access(user),
                Opcode::Store => function.is_simple_access(user) && index == 1,
                _ => function.call(user).is_some_and(|call| {
                    index < call.args.len() && Contract::of(function.cx, &call).arguments[index].captures.is_empty()
                }),
            };
            if !is_unseen {
                return false;
            }
        }
    }
    true
}

/// Names a promise without a model that `to` makes and `from` does not. Each comes with its attributes.
pub fn added_promise(
    (from, from_attrs): (Function<'_>, &AttrList),
    (to, to_attrs): (Function<'_>, &AttrList),
) -> Option<String> {
    let sets = |attrs: &AttrList| {
        let parameters = (0..to.args().len()).map(|index| attrs.param(index));
        [attrs.function, attrs.result].into_iter().chain(parameters).collect::<Vec<_>>()
    };
    let has_calls = to.all_insts().any(|inst| to.call(inst).is_some() && to.intrinsic(inst).is_none());
    let sees_addresses = to.all_insts().any(|inst| match to[inst].opcode {
        Opcode::ICmp => to.cx.scalar_type(to.type_of(to.operand(inst, 0))).is_ptr(),
        opcode => matches!(opcode, Opcode::PtrToInt | Opcode::PtrToAddr | Opcode::Call | Opcode::Invoke),
    });
    for (position, (old, new)) in sets(from_attrs).into_iter().zip(sets(to_attrs)).enumerate() {
        let is_parameter = position > 1;
        let matters = |kind: &&AttrKind| match kind {
            AttrKind::NoAlias if is_parameter => has_calls,
            AttrKind::NoFree => is_parameter && has_calls,
            // Of a function, these have a model.
            AttrKind::NoRecurse | AttrKind::NoSync => false,
            AttrKind::MustProgress => !to.cx.has_attr(new, AttrKind::WillReturn),
            _ => true,
        };
        let is_added = |&&kind: &&AttrKind| to.cx.has_attr(new, kind) && !from.cx.has_attr(old, kind);
        let promises = UNMODELLED.iter().chain(&[AttrKind::Returned, AttrKind::NoFree]).filter(matters);
        let (was, is) = (passing(from.cx, &[old]), passing(to.cx, &[new]));
        let changed = (0..PASSING.len()).find(|&index| was.0[index] != is.0[index]).map(|index| &PASSING[index]);
        let changed = changed.or((was.1 != is.1).then_some(&AttrKind::Align));
        if let Some(kind) = promises.into_iter().find(is_added).or(changed) {
            return Some(format!("`{kind}`"));
        }
        let (old, new) = (from.cx.captures_attr(old), to.cx.captures_attr(new));
        let is_partial = !new.other.is_empty() || !new.result.is_empty();
        let is_narrowed = !(new.other.contains(old.other) && new.result.contains(old.result));
        if is_narrowed && (sees_addresses || is_partial) && !is_address_unseen(to, Arg::from_index(position - 2)) {
            return Some("`captures`".into());
        }
    }
    let flags =
        |function: Function<'_>| function.all_insts().fold(Flags::empty(), |all, inst| all | function[inst].flags);
    let added =
        Flags::SPELLINGS.into_iter().find(|&(flag, _)| ((flags(to) - flags(from)) & Flags::REWRITING).contains(flag));
    added.map(|(_, name)| format!("`{name}`"))
}
