//! Decides which allocas and `byval` parameters live in the frame, and moves them there.
//!
//! An object's live range runs forwards from its `llvm.lifetime.start`, or else from its uses, to its
//! `llvm.lifetime.end`. It needs the frame if that range holds a suspend, and it escapes or is used afterwards. Objects
//! whose ranges are disjoint share their bytes, by greedy colouring.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_analysis::{Analyses, Pointers, visit_pointer_uses};
use sloyd_ir::{
    Align, AttrKind, Block, Body, Capture, Detail, DomTree, Editor, Flags, Function, Inst, Intrinsic, MdKind, OpClass,
    Opcode, Position, Predicate, Type, Use, Value,
};
use sloyd_transform::{Promoter, build_mem_intrinsic, offset_in_bounds, offset_pointer};

use super::flow::Flow;
use super::layout::{Field, Layout};
use crate::coroutines::shape::Coroutine;

struct Object {
    pointer: Value,
    bytes: u64,
    align: Align,
    starts: Vec<Inst>,
    ends: Vec<Inst>,
    /// The other uses of it and of the pointers derived from it, but for those that only derive.
    uses: Vec<Use>,
    captures: Vec<Inst>,
    /// The pointers derived from it, and the integers computed from those.
    derived: Vec<Inst>,
}

/// A part of a block: from an instruction or else from the start, to just before another or else to the end.
type Stretch = (Option<Inst>, Option<Inst>);

/// Where in each block an object is live.
#[derive(Default)]
struct LiveRange(FxHashMap<Block, Vec<Stretch>>);

/// An object that needs the frame, with its live range if it may share its bytes.
type Resident = (Object, Option<LiveRange>);

pub fn move_to_frame(editor: &mut Editor<'_>, coroutine: Coroutine, flow: &Flow, layout: &mut Layout) {
    promote_exposed(editor, flow);
    let function = editor.function();
    let dominators = DomTree::new(function.body);
    let has_frame = |slot: &Use| dominators.dominates_use(function.body, coroutine.begin.into(), *slot);
    let mut placed = Vec::new();
    let mut residents: Vec<Resident> = Vec::new();
    for object in objects(function) {
        // No other field is given out in this loop.
        if coroutine.promise.is_some_and(|(promise, _)| object.pointer == promise) {
            placed.push((layout.add(object.bytes, object.align), object));
        } else if let Some(range) = object.range_if_resident(function, flow) {
            let may_share =
                !object.starts.is_empty() && !function.has_attr(AttrKind::OptNone) && object.uses.iter().all(has_frame);
            residents.push((object, may_share.then_some(range)));
        }
    }
    residents.sort_by_key(|(object, _)| std::cmp::Reverse((object.align, object.bytes)));
    let fields = colour(function, &residents, layout);
    placed.extend(fields.into_iter().zip(residents.into_iter().map(|(object, _)| object)));
    for (field, object) in placed.into_iter().rev() {
        object.relocate(editor, &dominators, coroutine, field);
    }
}

/// Unoptimized code keeps in allocas even what it needs when the frame may be gone, such as the exception in flight.
fn promote_exposed(editor: &mut Editor<'_>, flow: &Flow) {
    let function = editor.function();
    let is_exposed = |&alloca: &Inst| {
        function.users(alloca).any(|user| function.access(user).is_some() && flow.is_exposed_at(function, user))
    };
    let allocas: Vec<Inst> = allocas(function).filter(is_exposed).collect();
    Promoter::default().promote(editor, &mut Analyses::default(), allocas.into_iter());
}

fn allocas(function: Function<'_>) -> impl Iterator<Item = Inst> {
    function.body.insts(function.entry()).filter(move |&inst| function[inst].opcode == Opcode::Alloca)
}

fn objects(function: Function<'_>) -> Vec<Object> {
    let cx = function.cx;
    let mut objects = Vec::new();
    for arg in function.args() {
        let attrs = function.header().attrs.param(arg.index());
        if let Some(ty) = cx.type_attr(attrs, AttrKind::ByVal) {
            let (size, natural) = cx.alloc_size(ty).zip(cx.abi_align(ty)).expect("the shape was checked");
            objects.push(Object::new(function, arg.into(), size.min, cx.align_attr(attrs).unwrap_or(natural)));
        }
    }
    for alloca in allocas(function) {
        let Detail::Alloca(_, align) = function[alloca].detail else { unreachable!("an alloca") };
        let bytes = function.object_size(alloca.into()).expect("the shape was checked");
        objects.push(Object::new(function, alloca.into(), bytes, align));
    }
    objects
}

impl Object {
    fn new(function: Function<'_>, pointer: Value, bytes: u64, align: Align) -> Self {
        let (starts, ends, uses, captures, derived) = Default::default();
        let mut object = Self { pointer, bytes, align, starts, ends, uses, captures, derived };
        let mut integers = Vec::new();
        visit_pointer_uses(function, pointer, usize::MAX, |found| {
            match function.intrinsic(found.user) {
                Some(Intrinsic::LifetimeStart) => object.starts.push(found.user),
                Some(Intrinsic::LifetimeEnd) => object.ends.push(found.user),
                Some(Intrinsic::CoroId) => {}
                _ if found.derives => object.derived.push(found.user),
                _ => {
                    object.uses.push(function.operand_use(found.user, found.operand));
                    if !Capture::ADDRESS_IS_NULL.contains(found.captures) {
                        object.captures.push(found.user);
                        integers.push(found.user);
                    }
                }
            }
            true
        });
        let mut seen = FxHashSet::default();
        while let Some(inst) = integers.pop() {
            let opcode = function[inst].opcode;
            let computes = matches!(opcode.class(), OpClass::Cast | OpClass::IntBinary)
                || matches!(opcode, Opcode::Phi | Opcode::GetElementPtr | Opcode::InsertElement | Opcode::InsertValue);
            if computes && seen.insert(inst) {
                object.derived.push(inst);
                integers.extend(function.users(inst));
            }
        }
        object.derived.sort_unstable();
        object.derived.dedup();
        object
    }

    /// Its live range, unless it can stay on the stack.
    fn range_if_resident(&self, function: Function<'_>, flow: &Flow) -> Option<LiveRange> {
        let is_marked = |alloca: Inst| function.attachment(alloca, MdKind::CORO_OUTSIDE_FRAME).is_some();
        if self.uses.is_empty() || self.pointer.as_inst().is_some_and(is_marked) {
            return None;
        }
        let users = || self.uses.iter().map(|&slot| function.user(slot));
        let is_used_in_parts = users().any(|user| flow.is_in_part(function.block_of(user)));
        let is_exposed = users().any(|user| flow.is_exposed_at(function, user));
        // What no part uses and the ramp does after `llvm.coro.end`, such as its result, must outlast the frame.
        if !is_used_in_parts && users().any(|user| flow.is_after_end(function.block_of(user))) {
            return None;
        }

        let mut range = LiveRange::default();
        if self.pointer.as_arg().is_some() {
            range.extend(function, &[function.first_inst(function.entry())?], &[]);
        }
        range.extend(function, &self.starts, &self.ends);
        // An address that gets out while the object is dead is good for every later life.
        if !self.captures.iter().all(|&capture| range.contains(function, capture)) || self.starts.is_empty() {
            range.extend(function, &users().collect::<Vec<Inst>>(), &[]);
        }
        // A constant offset is added again where it is needed.
        let is_kept = |&inst: &Inst| {
            function.displaced(inst.into()).base != self.pointer
                && is_reached_from_entry(function, flow, &function.uses(inst).collect::<Vec<Use>>(), &[inst])
        };
        // A debugger may ask for any variable.
        let is_for_debugger = function.has_attr(AttrKind::OptNone) && !is_exposed;
        let is_needed = || {
            !self.captures.is_empty()
                || is_for_debugger
                || is_reached_from_entry(function, flow, &self.uses, &self.starts)
        };
        let holds_suspend = range.0.keys().any(|&block| flow.is_entry(block));
        (holds_suspend && is_needed() || self.derived.iter().any(is_kept)).then_some(range)
    }

    fn relocate(&self, editor: &mut Editor<'_>, dominators: &DomTree, coroutine: Coroutine, field: Field) {
        let begin = coroutine.begin;
        for &marker in self.starts.iter().chain(&self.ends) {
            if !editor.is_erased(marker) {
                editor.erase(marker);
            }
        }
        let has_frame = |body: &Body, slot: Use| dominators.dominates_use(body, begin.into(), slot);
        let place = Position::Before(editor.next(begin).expect("it is no terminator"));
        editor.build_at(place, editor.location(begin));
        let address = offset_in_bounds(editor, begin.into(), field.offset);
        let is_early = self.pointer.as_arg().is_some() || !self.uses.iter().all(|&slot| has_frame(editor, slot));
        if editor.is_named(self.pointer) {
            editor.set_name_after(address, self.pointer, ".frame");
        }
        editor.replace_uses_if(self.pointer, address, has_frame);
        super::debug::follow_object(editor, dominators, self.pointer, address, is_early);
        for &derived in &self.derived {
            let uses: Vec<Use> = editor.uses(derived).filter(|&slot| has_frame(editor, slot)).collect();
            let is_before = dominators.value_dominates(editor, derived.into(), begin);
            if is_before && !uses.is_empty() && editor[derived].ty == Type::PTR {
                let base = build_base(editor, derived.into());
                editor.build_at(place, editor.location(begin));
                let moved = self.rebase(editor, derived.into(), base, address);
                uses.into_iter().for_each(|slot| editor.set_use(slot, moved));
            }
        }
        if is_early {
            let bytes = editor.cx.int_of(Type::I64, self.bytes as i64).into();
            build_mem_intrinsic(editor, Intrinsic::Memcpy, [(address, self.align), (self.pointer, self.align)], bytes);
        }
    }

    /// What a pointer that was derived before the frame existed is once the object is at `address`.
    fn rebase(&self, editor: &mut Editor<'_>, derived: Value, base: Value, address: Value) -> Value {
        let displaced = editor.function().displaced(derived);
        if displaced.base == self.pointer {
            return offset_pointer(editor, address, displaced.offset, Flags::empty());
        }
        let ty = editor.cx.index_type(Type::PTR).expect("a pointer");
        let [own, start] = [derived, self.pointer].map(|pointer| editor.cast(Opcode::PtrToInt, pointer, ty));
        let offset = editor.binary(Opcode::Sub, Flags::empty(), own, start);
        let moved = editor.gep(Type::I8, Flags::empty(), &[address, offset.into()]);
        if base == self.pointer {
            return moved.into();
        }
        // It may be a choice between objects. Its own address would not tell, since one's end may be another's start.
        let base = editor.cast(Opcode::PtrToInt, base, ty);
        let distance = editor.binary(Opcode::Sub, Flags::empty(), base, start);
        let is_inside = editor.compare(Predicate::Ult, distance, editor.cx.int_of(ty, self.bytes.max(1) as i64));
        editor.select(is_inside, moved, derived).into()
    }
}

/// A pointer without its `getelementptr`s: its selects and phis are built again, to choose among the bases.
fn build_base(editor: &mut Editor<'_>, pointer: Value) -> Value {
    let mut twins: FxHashMap<Inst, Inst> = FxHashMap::default();
    let mut base_of = |editor: &mut Editor<'_>, pointer: Value, unfinished: &mut Vec<Inst>| -> Value {
        let source = |&pointer: &Value| Some(editor.operand(editor.as_op(pointer, Opcode::GetElementPtr)?, 0));
        // The limit is only for a cycle in unreachable code.
        let base = std::iter::successors(Some(pointer), source).take(editor.inst_slots()).last().unwrap_or(pointer);
        let Some(choice) = base.as_inst().filter(|&inst| matches!(editor[inst].opcode, Opcode::Select | Opcode::Phi))
        else {
            return base;
        };
        let twin = twins.entry(choice).or_insert_with(|| {
            editor.build_before(choice);
            let twin = match *editor.operands(choice) {
                [condition, a, b] if editor[choice].opcode == Opcode::Select => editor.select(condition, a, b),
                _ => editor.phi(Type::PTR, &editor.incoming(choice).collect::<Vec<_>>()),
            };
            unfinished.push(twin);
            twin
        });
        (*twin).into()
    };
    let mut unfinished = Vec::new();
    let base = base_of(editor, pointer, &mut unfinished);
    while let Some(twin) = unfinished.pop() {
        for index in usize::from(editor[twin].opcode == Opcode::Select)..editor.operands(twin).len() {
            let base = base_of(editor, editor.operand(twin, index), &mut unfinished);
            editor.set_operand(twin, index, base);
        }
    }
    base
}

impl LiveRange {
    /// Adds what can be reached from `sources` without passing one of `ends`.
    fn extend(&mut self, function: Function<'_>, sources: &[Inst], ends: &[Inst]) {
        let ends = by_block(function, ends);
        let mut entered = FxHashSet::default();
        let mut pending: Vec<_> = sources.iter().map(|&source| (function.block_of(source), Some(source))).collect();
        while let Some((block, from)) = pending.pop() {
            let mut own_ends = ends.get(&block).into_iter().flatten().copied();
            let until = own_ends.find(|&end| from.is_none_or(|from| function.comes_before(from, end)));
            self.0.entry(block).or_default().push((from, until));
            if until.is_none() {
                pending
                    .extend(function.successors(block).filter(|&next| entered.insert(next)).map(|next| (next, None)));
            }
        }
    }

    fn contains(&self, function: Function<'_>, inst: Inst) -> bool {
        self.0.get(&function.block_of(inst)).into_iter().flatten().any(|&(from, until)| {
            from.is_none_or(|from| !function.comes_before(inst, from))
                && until.is_none_or(|until| function.comes_before(inst, until))
        })
    }
}

/// Each block's instructions, in order.
fn by_block(function: Function<'_>, insts: &[Inst]) -> FxHashMap<Block, Vec<Inst>> {
    let mut blocks: FxHashMap<Block, Vec<Inst>> = FxHashMap::default();
    for &inst in insts {
        let known = blocks.entry(function.block_of(inst)).or_default();
        known.insert(known.partition_point(|&other| function.comes_before(other, inst)), inst);
    }
    blocks
}

/// Whether a part can get from its entry to one of `uses` without passing one of `definitions`.
fn is_reached_from_entry(function: Function<'_>, flow: &Flow, uses: &[Use], definitions: &[Inst]) -> bool {
    let definitions = by_block(function, definitions);
    let mut pending = Vec::new();
    for &slot in uses {
        let (user, block) = (function.user(slot), function.use_block(slot));
        let precedes = |own: &Vec<Inst>| function[user].opcode == Opcode::Phi || function.comes_before(own[0], user);
        if !definitions.get(&block).is_some_and(precedes) {
            pending.push(block);
        }
    }
    let mut seen = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if flow.is_entry(block) {
            return true;
        }
        if flow.is_in_part(block) && seen.insert(block) {
            pending.extend(function.predecessors(block).filter(|from| !definitions.contains_key(from)));
        }
    }
    false
}

/// Gives each object a field. Two ranges overlap only if one holds a start of the other.
fn colour(function: Function<'_>, residents: &[Resident], layout: &mut Layout) -> Vec<Field> {
    let mut starts: FxHashMap<Block, Vec<(Inst, usize)>> = FxHashMap::default();
    for (number, (object, _)) in residents.iter().enumerate() {
        for &start in &object.starts {
            starts.entry(function.block_of(start)).or_default().push((start, number));
        }
    }
    // Each object has its rivals that come before it.
    let mut rivals = vec![Vec::new(); residents.len()];
    for (number, (_, range)) in residents.iter().enumerate() {
        let Some(range) = range else { continue };
        for &(start, other) in range.0.keys().filter_map(|block| starts.get(block)).flatten() {
            if other != number && range.contains(function, start) {
                rivals[number.max(other)].push(number.min(other));
            }
        }
    }
    let mut fields: Vec<Field> = Vec::new();
    // The fields that can be shared, each with its size.
    let mut shared: Vec<(Field, u64)> = Vec::new();
    for ((object, range), rivals) in residents.iter().zip(rivals) {
        let taken: FxHashSet<u64> = rivals.into_iter().map(|rival| fields[rival].offset).collect();
        let fits = |&&(field, bytes): &&(Field, u64)| {
            range.is_some() && object.bytes <= bytes && object.align <= field.align && !taken.contains(&field.offset)
        };
        let field = shared.iter().find(fits).map(|&(field, _)| field).unwrap_or_else(|| {
            let field = layout.add(object.bytes, object.align);
            shared.extend(range.is_some().then_some((field, object.bytes)));
            field
        });
        fields.push(field);
    }
    fields
}
