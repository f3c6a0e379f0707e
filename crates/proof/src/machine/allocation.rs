//! Making objects, and ending their lives.

use sloyd_ir::{Align, Detail, Inst, Int, Intrinsic, Type};
use sloyd_semantics::Bits;

use super::lane::{Lane, block, block_number};
use super::memory::{Entry, Extent, Object, Storage};
use super::world::{Side, Slot};
use super::{Machine, Modelled, shape, unmodelled};
use crate::term::Term;

/// What to allocate.
pub(super) struct Request {
    pub slot: Slot,
    pub storage: Storage,
    /// The type of the pointer to it.
    pub pointer: Type,
    pub size: Term,
    pub align: Align,
    /// That the allocation succeeds.
    pub succeeds: Term,
    pub starts_dead: bool,
}

impl Extent {
    pub(super) fn of(object: &Object, exists: Term) -> Self {
        Self {
            block: block_number(object.number),
            base: object.base.clone(),
            size: object.size.clone(),
            align: object.align,
            exists,
            is_barely_aligned: false,
            storage: Some(object.storage),
            may_share: object.starts_dead,
        }
    }
}

impl Slot {
    /// For an object that both sides make in the same way, and that others may see.
    pub(super) fn shared(key: String) -> Self {
        Self { key, shares_address: true, leaks: true }
    }
}

impl Machine<'_, '_> {
    pub(super) fn index_width(&self, address_space: u32) -> Modelled<u32> {
        let width = self.function.cx.layout().pointer(address_space).index_bits;
        if width > 64 { unmodelled("an address of more than 64 bits") } else { Ok(width) }
    }

    pub(super) fn object_size(&self, bytes: u64, width: u32) -> Modelled<Term> {
        if bytes >> (width - 1) != 0 {
            return unmodelled("an object that takes half the address space");
        }
        Ok(Term::Known(Int::new(width, bytes)))
    }

    pub(super) fn allocate(&mut self, request: Request) -> Modelled<Lane> {
        let Request { slot, storage, pointer, size, align, succeeds, starts_dead } = request;
        if size.is_negative().is_true() && succeeds.is_true() {
            return unmodelled("an object that takes half the address space");
        }
        // Each new object is kept apart from all the others, so the cost grows with the square of their number.
        const MAX_ALLOCATIONS: usize = 256;
        if self.allocations.len() >= MAX_ALLOCATIONS {
            return unmodelled(format!("making more than {MAX_ALLOCATIONS} objects"));
        }
        let key = format!("{} #{}", slot.key, self.allocations.iter().filter(|&known| *known == slot.key).count());
        self.allocations.push(slot.key);
        let owner = if slot.shares_address { "shared" } else { self.side.name() };
        let name = self.current.map_or(key.clone(), |inst| crate::names::value_name(self.function, inst.into()));
        let mut object = Object {
            number: self.world.local_block(&key)?,
            name,
            storage,
            base: Term::variable(&format!("{owner} address of {key}"), size.width()),
            size,
            align,
            is_constant: false,
            initializer: None,
            starts_dead,
            is_private: !slot.leaks,
            escaped: Term::truth(false),
        };
        let extent = Extent::of(&object, self.path.condition.and(&succeeds));
        if self.side == Side::Source && !slot.leaks {
            // The source may put it anywhere. Two places are enough to be unlike any one pointer, or to be misaligned.
            let spare = Term::variable(&format!("spare address of {key}"), object.base.width());
            object.base = self.out.chooser.choose("placement", 1).select(&spare, &object.base);
            if object.size.is_zero().is_true() {
                self.doubt("which address an empty object shares is not modelled");
            }
            self.out.extents.push(Extent { base: spare, is_barely_aligned: true, ..extent.clone() });
        }
        self.out.extents.push(extent);
        let lane = Lane::pointer(object.base.zext(shape::sort(self.function.cx, pointer).width()), object.number);
        self.out.memory.objects.push(object);
        Ok(lane)
    }

    pub(super) fn alloca(&mut self, inst: Inst) -> Modelled<Vec<Lane>> {
        let function = self.function;
        let Detail::Alloca(ty, align) = function[inst].detail else { unreachable!("not an alloca") };
        let width = self.index_width(function[inst].ty.address_space().unwrap_or(0))?;
        let count = self.well_defined(function.operand(inst, 0))?.bits;
        let each = self.object_size(shape::size(function.cx, ty)?, width)?;
        // A size that overflows becomes one that no object can have, and running out of stack is not considered.
        let overflows = count.fits(width, false).not().or(&count.zext(width).mul_overflows(&each, false));
        Ok(vec![self.allocate(Request {
            slot: self.world.slot(self.side, function, inst).clone(),
            storage: Storage::Stack,
            pointer: function[inst].ty,
            size: overflows.select(&each.like(-1), &count.zext(width).mul(&each)),
            align,
            succeeds: Term::truth(true),
            starts_dead: function.users(inst).any(|user| function.intrinsic(user) == Some(Intrinsic::LifetimeStart)),
        })?])
    }

    pub(super) fn allocate_argument(&mut self, index: usize, pointer: Type, pointee: Type) -> Modelled<Lane> {
        let source = self.world.functions[0];
        let cx = self.function.cx;
        let width = self.index_width(pointer.address_space().unwrap_or(0))?;
        self.allocate(Request {
            slot: Slot {
                leaks: self.world.argument_leaks(index),
                ..Slot::shared(format!("the copy of argument {index}"))
            },
            storage: Storage::Argument,
            pointer,
            size: self.object_size(shape::size(cx, pointee)?, width)?,
            align: source
                .cx
                .align_attr(source.header().attrs.param(index))
                .or(cx.abi_align(pointee))
                .unwrap_or(Align::ONE),
            succeeds: Term::truth(true),
            starts_dead: false,
        })
    }

    pub(super) fn set_lifetime(&mut self, condition: &Term, block: &Term, alive: bool) {
        let guard = self.path.condition.and(condition);
        self.touch(block, &[&Term::truth(alive), condition]);
        self.out.memory.log.push(Entry::Lifetime { guard, block: block.clone(), alive });
    }

    /// A token for `llvm.stackrestore`: how many objects there are so far.
    pub(super) fn save_stack(&mut self, inst: Inst) -> Lane {
        let function = self.function;
        if function.users(inst).any(|user| function.intrinsic(user) != Some(Intrinsic::Stackrestore)) {
            self.doubt("the value of `llvm.stacksave` is not modelled");
        }
        let width = shape::sort(function.cx, function[inst].ty).width();
        Lane::pointer(Term::number(width, self.out.memory.objects.len() as i64 + 1), block::NULL)
    }

    pub(super) fn restore_stack(&mut self, token: &Lane) {
        let is_foreign = token.is_in(block::NULL).and(&token.bits.is_zero().not()).not();
        self.caveat(&is_foreign, super::Forbids::Both, "restoring a stack that was saved elsewhere is not modelled");
        let objects = self.out.memory.objects.iter().zip(1..).filter(|(object, _)| object.storage == Storage::Stack);
        for (number, position) in objects.map(|(object, position)| (object.number, position)).collect::<Vec<_>>() {
            self.set_lifetime(&token.bits.ule(&token.bits.like(position)), &block_number(number), false);
        }
    }

    /// The innermost frame is about to return `result`.
    pub(super) fn end_frame(&mut self, result: &[Lane]) -> Modelled<()> {
        let guard = self.path.condition.clone();
        let is_outermost = self.frames.len() == 1;
        for lane in result {
            self.undefined_if(&self.must_not_capture(self.frame(), &lane.origin, true).and(&lane.poison.not()));
        }
        if is_outermost {
            result.iter().for_each(|lane| self.out.memory.escape(&guard, &lane.block));
            self.out.memory.spread_escapes(&guard, &[]);
        }
        for place in self.stored_uncapturable_pointers() {
            let byte = self.reader().byte(&place.block, &place.address)?;
            let remains = self.must_not_capture(self.frame(), &byte.origin, false).and(&byte.poison.not());
            self.undefined_if(&self.is_own_block(self.frame(), &place.block).not().and(&remains));
        }
        let objects = self.out.memory.objects[self.frame().first_object..].iter();
        let stack = objects.filter(|object| matches!(object.storage, Storage::Stack | Storage::Argument));
        for block in stack.map(|object| block_number(object.number)).collect::<Vec<_>>() {
            self.set_lifetime(&Term::truth(true), &block, false);
        }
        Ok(())
    }
}
