//! What the source and the target share: their inputs, and names for the objects in memory.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{
    Arg, AttrKind, Const, ConstKind, Context, Detail, Function, GlobalId, GlobalKind, Inst, Intrinsic, Opcode, Type,
    Value,
};

use super::lane::block;
use super::subject::Subject;
use super::{Modelled, unmodelled};

/// Leaves numbers for objects that have no name.
const MOST_GLOBALS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    Source,
    Target,
}

impl Side {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Target => "target",
        }
    }
}

/// An `alloca`, matched with its counterpart on the other side if it has one.
#[derive(Clone, Debug)]
pub struct Slot {
    /// The same for both of a pair.
    pub key: String,
    /// Whether the two can have one address: the target's is at least as aligned.
    pub shares_address: bool,
    /// Whether its address may be seen outside the function, on either side.
    pub leaks: bool,
}

/// What is assumed of a function of the module whose calls are not followed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpaqueCallees {
    /// It is refined too, which a check of its own is to show.
    Trusted,
    /// One with local linkage may not be.
    Suspect,
}

pub struct World<'a> {
    pub subjects: [Subject<'a>; 2],
    /// Those of the subjects.
    pub functions: [Function<'a>; 2],
    pub opaque_callees: OpaqueCallees,
    /// Whether arguments, memory and the results of calls may be undef.
    pub undef_inputs: bool,
    /// Whether the transformation cannot have looked at the bodies of other functions.
    pub hides_bodies: bool,
    /// The globals that either side mentions, as each side's module has them. The n-th is block `OUTER + n`.
    pub globals: Vec<[Option<GlobalId>; 2]>,
    slots: [FxHashMap<(GlobalId, Inst), Slot>; 2],
    /// Whether some objects that leak were matched by guesswork.
    pub guessed_slots: bool,
    /// The keys of the objects allocated so far. The n-th is block `LOCAL + n`.
    locals: Vec<String>,
}

impl<'a> World<'a> {
    pub fn new(subjects: [Subject<'a>; 2], undef_inputs: bool, hides_bodies: bool) -> Modelled<Self> {
        let mut world = Self {
            functions: subjects.each_ref().map(|subject| subject.function),
            subjects,
            opaque_callees: OpaqueCallees::Trusted,
            undef_inputs,
            hides_bodies,
            globals: Vec::new(),
            slots: Default::default(),
            guessed_slots: false,
            locals: Vec::new(),
        };
        world.find_globals()?;
        world.pair_slots();
        Ok(world)
    }

    pub fn has_one_module(&self) -> bool {
        std::ptr::eq(self.functions[0].cx, self.functions[1].cx)
    }

    pub fn slot(&self, side: Side, function: Function<'_>, alloca: Inst) -> &Slot {
        &self.slots[side as usize][&(function.id, alloca)]
    }

    /// For the copy that a callee gets of a `byval` argument.
    pub fn copy_slot(&self, side: Side, callee: Function<'a>, index: usize) -> Slot {
        Slot {
            key: format!("{} copy of argument {index} of function {}", side.name(), callee.id.index()),
            shares_address: false,
            leaks: leaks(&self.subjects[side as usize], callee, Arg::from_index(index)),
        }
    }

    /// Whether a callee has an object whose address matters, and which cannot be matched with one on the other side.
    pub fn has_leaking_callee_object(&self) -> bool {
        let has_one = |subject: &Subject<'a>, callee: Function<'a>| {
            let is_copy = |arg: &Arg| callee.cx.has_attr(callee.header().attrs.param(arg.index()), AttrKind::ByVal);
            let copies = callee.args().filter(is_copy).map(Value::from);
            copies.chain(allocas(callee).into_iter().map(Value::from)).any(|object| leaks(subject, callee, object))
        };
        self.subjects.iter().any(|subject| subject.callees.iter().any(|&callee| has_one(subject, callee)))
    }

    /// Whether the target's module has done away with a variable of its own, as it may if none reads or changes it.
    pub fn drops_a_variable(&self) -> bool {
        self.globals.iter().any(|ids| {
            let [Some(id), None] = *ids else { return false };
            let global = self.functions[0].cx.global(id);
            global.linkage.is_local() && global.as_variable().is_some_and(|variable| !variable.constant)
        })
    }

    /// Whether globals without names, which are matched by number, may have been matched wrongly.
    pub fn may_confuse_unnamed_globals(&self) -> bool {
        let [from, to] = self.functions.map(|function| function.cx);
        self.globals.iter().any(|ids| ids[0].is_some_and(|id| from.global(id).name.is_none()))
            && unnamed_globals(from).count() != unnamed_globals(to).count()
    }

    pub fn global_block(&self, side: Side, global: GlobalId) -> Option<u32> {
        self.globals.iter().position(|ids| ids[side as usize] == Some(global)).map(|index| block::OUTER + index as u32)
    }

    pub fn local_block(&mut self, key: &str) -> Modelled<u32> {
        let index = self.locals.iter().position(|known| known == key).unwrap_or_else(|| {
            self.locals.push(key.to_owned());
            self.locals.len() - 1
        });
        Some(block::LOCAL + index as u32)
            .filter(|&number| number < block::END)
            .map_or_else(|| unmodelled("so many allocations"), Ok)
    }

    /// Where the source says `noundef`, an undef argument proves nothing.
    pub fn may_be_undef(&self, argument: usize) -> bool {
        let source = self.functions[0];
        self.undef_inputs && !source.cx.has_attr(source.header().attrs.param(argument), AttrKind::NoUndef)
    }

    /// Whether a constant that both sides mention may hold something else in the target's module.
    pub fn changes_a_constant(&self) -> bool {
        let [from, to] = self.functions.map(|function| function.cx);
        self.globals.iter().filter_map(|ids| ids[0].zip(ids[1])).any(|(old, new)| {
            let values = from.constant_value(from.global(old)).zip(to.constant_value(to.global(new)));
            !std::ptr::eq(from, to) && values.is_some_and(|(old, new)| !are_alike(from, old, to, new))
        })
    }

    pub fn argument_leaks(&self, index: usize) -> bool {
        self.subjects.iter().any(|subject| leaks(subject, subject.function, Arg::from_index(index)))
    }

    fn find_globals(&mut self) -> Modelled<()> {
        for (side, function) in self.functions.into_iter().enumerate() {
            for id in self.subjects[side].functions().flat_map(mentioned_globals) {
                let mut ids = [None; 2];
                ids[side] = Some(id);
                ids[1 - side] = counterpart(function.cx, id, self.functions[1 - side].cx);
                if !self.globals.contains(&ids) {
                    self.globals.push(ids);
                }
                if self.globals.len() > MOST_GLOBALS {
                    return unmodelled("a function that mentions so many globals");
                }
            }
        }
        let describe = |side: usize, id: GlobalId| {
            let (cx, global) = (self.functions[side].cx, self.functions[side].cx.global(id));
            (
                cx.alloc_size(global.value_type),
                global.as_variable().map(|variable| variable.constant),
                global.address_space,
            )
        };
        let differs =
            |ids: &[Option<GlobalId>; 2]| matches!(*ids, [Some(a), Some(b)] if describe(0, a) != describe(1, b));
        if self.globals.iter().any(differs) { unmodelled("a global that changes its size or kind") } else { Ok(()) }
    }

    /// Matches allocas by name, and then those that leak by size and order.
    fn pair_slots(&mut self) {
        let [source, target] = self.functions;
        let [leaks_in_source, leaks_in_target] =
            self.subjects.each_ref().map(|subject| |inst: Inst| leaks(subject, subject.function, inst));
        let size = |f: Function<'_>, inst: Inst| match f[inst].detail {
            Detail::Alloca(ty, _) => {
                f.cx.alloc_size(ty).zip(f.as_u64(f.operand(inst, 0))).map(|(one, n)| one.min.wrapping_mul(n))
            }
            _ => None,
        };
        let (mut left, mut right) = (allocas(source), allocas(target));
        let leak_alike = |a, b| leaks_in_source(a) == leaks_in_target(b);
        let same_name = |a: Inst, b: Inst| !source.name(a).is_empty() && source.name(a) == target.name(b);
        // Each with how much of a guess it is. One object of the right size is no guess, but two may be swapped.
        type Test<'t> = &'t dyn Fn(Inst, Inst) -> bool;
        let tests: [(Test<'_>, usize); 4] = [
            (&|a, b| same_name(a, b) && leak_alike(a, b), 0),
            (&|a, b| size(source, a) == size(target, b) && leak_alike(a, b), 1),
            (&|a, b| leaks_in_source(a) && leaks_in_target(b), 2),
            (&same_name, 0),
        ];
        let mut guesses = 0;
        for (matches, uncertainty) in tests {
            left.retain(|&a| {
                let Some(position) = right.iter().position(|&b| matches(a, b)) else { return true };
                let b = right.remove(position);
                let align = |f: Function<'_>, inst| {
                    if let Detail::Alloca(_, align) = f[inst].detail { Some(align) } else { None }
                };
                let slot = Slot {
                    key: format!("slot {}", a.index()),
                    shares_address: align(source, a) <= align(target, b),
                    leaks: leaks_in_source(a) || leaks_in_target(b),
                };
                guesses += uncertainty * usize::from(slot.leaks);
                self.slots[0].insert((source.id, a), slot.clone());
                self.slots[1].insert((target.id, b), slot);
                false
            });
        }
        for (side, unpaired) in [(Side::Source, left), (Side::Target, right)] {
            let subject = &self.subjects[side as usize];
            let own = unpaired.into_iter().map(|inst| (subject.function, inst));
            let of_callees =
                subject.functions().skip(1).flat_map(|f| allocas(f).into_iter().map(move |inst| (f, inst)));
            for (function, inst) in own.chain(of_callees) {
                let leaks = leaks(subject, function, inst);
                guesses += usize::from(leaks);
                let key = format!("{} slot {} of function {}", side.name(), inst.index(), function.id.index());
                self.slots[side as usize].insert((function.id, inst), Slot { key, shares_address: false, leaks });
            }
        }
        self.guessed_slots = guesses > 1;
    }
}

fn allocas(function: Function<'_>) -> Vec<Inst> {
    function.all_insts().filter(|&inst| function[inst].opcode == Opcode::Alloca).collect()
}

fn unnamed_globals(cx: &Context) -> impl Iterator<Item = GlobalId> {
    cx.globals().iter().copied().filter(|&id| cx.global(id).name.is_none())
}

/// The same global in another module: the one of the same name or, having none, of the same number.
pub fn counterpart(from: &Context, id: GlobalId, to: &Context) -> Option<GlobalId> {
    // Functions are numbered apart from variables, which come and go more freely.
    let is_function = from.global(id).as_function().is_some();
    let unnamed = |cx| unnamed_globals(cx).filter(move |&id| cx.global(id).as_function().is_some() == is_function);
    match from.global_name(id) {
        _ if std::ptr::eq(from, to) => Some(id),
        b"" => unnamed(to).nth(unnamed(from).position(|known| known == id)?),
        name => to.find_global(name),
    }
}

/// Whether constants of two modules are surely the same.
pub fn are_alike(from: &Context, old: Const, to: &Context, new: Const) -> bool {
    use ConstKind::*;
    let mut pending = vec![(old, new)];
    while let Some((old, new)) = pending.pop() {
        let is_alike = match (from.const_kind(old), to.const_kind(new)) {
            (Int(a), Int(b)) => a == b,
            (Float(a), Float(b)) => a == b,
            (Bytes(a), Bytes(b)) => a == b,
            (Zero, Zero) | (Undef, Undef) | (Poison, Poison) | (Splat(_), Splat(_)) => true,
            (Aggregate(a), Aggregate(b)) => {
                let offsets = [(from, old), (to, new)]
                    .map(|(cx, value)| cx.struct_layout(cx.const_type(value)).map(|x| &x.offsets));
                a.len() == b.len() && offsets[0] == offsets[1]
            }
            (Global(a), Global(b)) => counterpart(from, a, to) == Some(b),
            (Expr(a), Expr(b)) => {
                let is_plain = a.source.is_none_or(Type::is_primitive) && a.in_range.is_none();
                is_plain && (a.opcode, a.flags, a.source, &a.mask) == (b.opcode, b.flags, b.source, &b.mask)
            }
            _ => false,
        };
        if !is_alike || from.alloc_size(from.const_type(old)) != to.alloc_size(to.const_type(new)) {
            return false;
        }
        pending.extend(from.const_operands(old).iter().copied().zip(to.const_operands(new).iter().copied()));
    }
    true
}

/// The globals in a function's operands and lists of callees, and those that constants and aliases lead to.
fn mentioned_globals(function: Function<'_>) -> Vec<GlobalId> {
    let cx = function.cx;
    let operands = |inst| {
        let operands = function.operands(inst);
        &operands[..operands.len() - usize::from(function.intrinsic(inst).is_some())]
    };
    let mut pending: Vec<Const> =
        function.all_insts().flat_map(operands).filter_map(|value| value.as_const()).collect();
    for list in function.all_insts().filter_map(|inst| function.attachment(inst, sloyd_ir::MdKind::CALLEES)) {
        pending.extend(cx.md_fields(list).iter().filter_map(|callee| callee.as_const()));
    }
    pending.reverse();
    let (mut seen, mut globals) = (FxHashSet::default(), Vec::new());
    while let Some(constant) = pending.pop().filter(|_| globals.len() <= MOST_GLOBALS) {
        if !seen.insert(constant) {
            continue;
        }
        pending.extend(cx.const_operands(constant));
        if let Some(id) = cx.as_global(constant) {
            globals.push(id);
            pending.extend(match cx.global(id).kind {
                GlobalKind::Alias(aliasee) => Some(aliasee),
                _ => cx.constant_value(cx.global(id)),
            });
        }
    }
    globals
}

/// Whether an object is put to any use but being accessed and compared, here or in the callees that are followed.
fn leaks<'a>(subject: &Subject<'a>, function: Function<'a>, object: impl Into<Value>) -> bool {
    use Intrinsic::*;
    let (mut pending, mut seen) = (vec![(function, object.into())], FxHashSet::default());
    while let Some((function, pointer)) = pending.pop() {
        if !seen.insert((function.id, pointer)) {
            continue;
        }
        for slot in function.uses(pointer) {
            let (user, index) = (function.user(slot), function.operand_index(slot));
            let followed = function.call(user).and_then(|call| subject.followed_callee(&call));
            if let Some(callee) = followed.filter(|&callee| !subject.is_recursive(callee)) {
                pending.push((callee, Arg::from_index(index).into()));
                continue;
            }
            let is_contained = match function[user].opcode {
                Opcode::GetElementPtr | Opcode::Phi | Opcode::Select | Opcode::BitCast => {
                    pending.push((function, user.into()));
                    true
                }
                Opcode::Load => function.is_simple_access(user),
                Opcode::Store => function.is_simple_access(user) && function.operand(user, 0) != pointer,
                Opcode::ICmp => true,
                _ => matches!(function.intrinsic(user), Some(LifetimeStart | LifetimeEnd | Memcpy | Memmove | Memset)),
            };
            if !is_contained {
                return true;
            }
        }
    }
    false
}
