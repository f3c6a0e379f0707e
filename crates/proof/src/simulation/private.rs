//! Allocas, and the values in those that are *private*: accessed only at constant offsets, in slots that do not overlap.
//!
//! Each side keeps its own, so their accesses are no events, and a slot that a loop writes is a variable like a phi. Every
//! alloca is first taken to be private. A walk that finds otherwise notes it in the [`Layout`], and is made again.

use rustc_hash::{FxHashMap, FxHashSet};
use sloyd_ir::{Detail, Inst, Intrinsic};

use super::events::Action;
use super::graph::{BIT, FALSE, Id, Kind, Lineage, TRUE, Ty, VOID};
use super::memory::Location;
use super::walk::{Frame, Next};
use super::{Proof, Simulation, Stuck, fail};
use crate::machine::{Side, size};
use crate::term::Digest;

pub struct Object {
    pub side: Side,
    /// The same in each walk.
    name: u128,
    pub size: u64,
    pub align: u64,
    /// Whether it is dead until `llvm.lifetime.start`.
    pub starts_dead: bool,
}

/// What earlier walks of one side have found, by names.
#[derive(Clone, Default)]
pub struct Layout {
    shared: FxHashSet<u128>,
    /// Each loop, with an object that it writes.
    written: FxHashSet<[u128; 2]>,
}

/// Some bytes of an object, as one type. A slot of no bytes holds whether the object is alive.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot {
    object: usize,
    offset: u64,
    size: u64,
    ty: Ty,
    tag: Option<usize>,
}

#[derive(Default)]
pub struct Histories {
    /// What each `Put` writes to.
    puts: Vec<Slot>,
    reads: FxHashMap<(Id, Slot), Id>,
    has_new_writes: bool,
}

impl Simulation<'_, '_> {
    pub(super) fn alloca(&mut self, frame: &Frame<'_>, inst: Inst) -> Proof<Id> {
        let function = frame.function;
        let Detail::Alloca(ty, align) = function[inst].detail else { unreachable!("not an alloca") };
        let each = size(function.cx, ty).map_err(|what| Stuck(what.0))?;
        let size = function.as_u64(function.operand(inst, 0)).and_then(|count| count.checked_mul(each));
        let is_static = function.block_of(inst) == function.entry() && function[inst].flags.is_empty();
        let (Some(size @ 1..0x1_0000_0000), true, sloyd_ir::Type::PTR) = (size, is_static, function[inst].ty) else {
            return fail("an alloca that is empty, or not in the entry block");
        };
        let (name, object) = (Digest::of((frame.name, inst.index())), self.objects.len());
        let starts_dead = function.users(inst).any(|user| function.intrinsic(user) == Some(Intrinsic::LifetimeStart));
        let is_private = !self.layouts[self.side as usize].shared.contains(&name);
        self.objects.push(Object { side: self.side, name, size, align: align.bytes(), starts_dead });
        // A callee's object is a new one in each iteration, and the target's only if its lifetime starts anew.
        if self.home.is_some() && is_private {
            self.put(self.life_of(object), TRUE);
        } else if self.home.is_some() && !starts_dead {
            return fail("an alloca in a loop");
        }
        let lineage = Lineage { age: 0, has_object: true, private: is_private.then_some(object) };
        Ok(self.graph.node_with(Kind::Object(object), Ty::Pointer, &[], lineage))
    }

    /// Notes the objects that have turned out not to be private. True if this walk rested on a wrong layout.
    pub(super) fn settle_layout(&mut self) -> bool {
        for &object in &self.graph.leaked {
            self.layouts[self.objects[object].side as usize].shared.insert(self.objects[object].name);
        }
        !self.graph.leaked.is_empty() || self.private.has_new_writes
    }

    fn life_of(&self, object: usize) -> Slot {
        Slot { object, offset: 0, size: 0, ty: BIT, tag: None }
    }

    pub(super) fn set_lifetime(&mut self, pointer: Id, is_alive: bool) -> Proof {
        match self.graph.lineage(pointer).private {
            Some(object) => self.put(self.life_of(object), if is_alive { TRUE } else { FALSE }),
            None if self.graph[pointer].kind == Kind::Poison => {}
            None => _ = self.event(Action::Lifetime(is_alive), &[pointer])?,
        }
        Ok(())
    }

    fn slot(&mut self, Location { pointer, size, tag }: Location, align: u64, ty: Ty) -> Proof<Slot> {
        let object = self.graph.lineage(pointer).private.expect("it is private");
        let offset = self.graph.split_offset(pointer).1;
        let record = &self.objects[object];
        if !self.is_within_object(pointer, 0, align) || size == 0 || size > record.size - offset {
            self.graph.expose(pointer);
        } else if self.side == Side::Target {
            let is_alive = self.read_slot(self.here.history, self.life_of(object))?;
            if !self.refines(TRUE, is_alive, self.here.guard) {
                return fail("an access to an alloca that may be dead");
            }
        }
        // The source's tags only make more behaviour undefined.
        Ok(Slot { object, offset, size, ty, tag: tag.filter(|_| self.side == Side::Target) })
    }

    pub(super) fn store_private(&mut self, location: Location, align: u64, value: Id) -> Proof {
        let slot = self.slot(location, align, self.graph[value].ty)?;
        self.put(slot, value);
        Ok(())
    }

    pub(super) fn load_private(&mut self, location: Location, align: u64, ty: Ty) -> Proof<Id> {
        let slot = self.slot(location, align, ty)?;
        let value = self.read_slot(self.here.history, slot)?;
        Ok(self.graph.restrict(value, self.here.guard))
    }

    fn put(&mut self, slot: Slot, value: Id) {
        let mut home = self.home;
        while let Some(record) = home.map(|home| &self.loops[home]) {
            let written = &mut self.layouts[self.side as usize].written;
            self.private.has_new_writes |= written.insert([record.name, self.objects[slot.object].name]);
            home = record.parent;
        }
        self.private.puts.push(slot);
        self.here.history =
            self.graph.node(Kind::Put(self.private.puts.len() - 1), Ty::Memory, &[self.here.history, value]);
    }

    pub(super) fn read_slot(&mut self, mut history: Id, slot: Slot) -> Proof<Id> {
        let (side, name) = (self.objects[slot.object].side, self.objects[slot.object].name);
        loop {
            self.graph.work += 1;
            let node = &self.graph[history];
            match node.kind {
                Kind::Put(index) if self.private.puts[index].object == slot.object => {
                    if let Some(value) = self.value_after(self.private.puts[index], node.operands[1], slot)? {
                        return Ok(value);
                    }
                }
                Kind::Put(_) => {}
                Kind::Carried(home)
                    if !self.layouts[side as usize].written.contains(&[self.loops[home].name, name]) => {}
                _ => break,
            }
            history = self.graph[history].operands[0];
        }
        if let Some(&known) = self.private.reads.get(&(history, slot)) {
            return Ok(known);
        }
        let value = match self.graph[history].kind {
            _ if self.graph.is_exhausted() => return fail("a function of so many paths"),
            Kind::Carried(home) => {
                let initial = self.read_slot(self.graph[history].operands[0], slot)?;
                let name = Digest::of((side, self.loops[home].name, name, slot.offset, slot.size));
                self.variable(name, home, initial, Next::Slot(slot))
            }
            Kind::Case(_) => {
                let mut arms = self.graph.arms(history);
                for (_, arm) in &mut arms {
                    *arm = self.read_slot(*arm, slot)?;
                }
                self.graph.decide(self.graph[history].operands[0], &arms)
            }
            _ => {
                debug_assert_eq!(history, VOID);
                let is_alive = if self.objects[slot.object].starts_dead { FALSE } else { TRUE };
                self.value_after(self.life_of(slot.object), is_alive, slot)?.expect("a marker decides all slots")
            }
        };
        self.private.reads.insert((history, slot), value);
        Ok(value)
    }

    /// What a slot holds after a value is put in another of the same object, unless it is left alone.
    fn value_after(&mut self, written: Slot, value: Id, slot: Slot) -> Proof<Option<Id>> {
        Ok(Some(match (written.size, slot.size) {
            (0, 0) => value,
            (_, 0) => return Ok(None),
            (0, _) => self.graph.node(if value == TRUE { Kind::Undef } else { Kind::Poison }, slot.ty, &[]),
            _ if written.offset >= slot.offset + slot.size || slot.offset >= written.offset + written.size => {
                return Ok(None);
            }
            _ if !self.are_compatible(written.tag, slot.tag) => return fail("a read of an alloca as another type"),
            _ if (written.offset, written.ty) == (slot.offset, slot.ty) => value,
            _ => {
                self.graph.leaked.push(slot.object);
                self.graph.node(Kind::Undef, slot.ty, &[])
            }
        }))
    }
}
