//! The memory model: numbered blocks, each a range of addresses that holds bytes with poison and provenance.
//!
//! A pointer reaches only the block that it was derived from. Blocks that exist outside the function have unknown
//! bounds and contents, given by unknown functions that both sides share.
//!
//! All paths append to one log, each entry guarded by its path's condition, so nothing has to be merged where paths
//! meet. A moment in an execution is a length of the log.

mod contents;
mod placement;

use sloyd_ir::Align;
use sloyd_semantics::Bits;

use super::lane::{Lane, block, block_number, is_local};
use crate::term::Term;
pub use contents::{Contents, Entry, Reader, Region};
pub use placement::{Extent, Placement};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Global,
    Stack,
    /// The function's own copy of a `byval` argument.
    Argument,
    Heap,
}

/// A block whose number is known.
#[derive(Clone, Debug)]
pub struct Object {
    pub number: u32,
    pub name: String,
    pub storage: Storage,
    pub base: Term,
    pub size: Term,
    pub align: Align,
    pub is_constant: bool,
    /// The bytes of a constant, where they are known.
    pub initializer: Option<Vec<Lane>>,
    /// Whether it is dead until `llvm.lifetime.start`.
    pub starts_dead: bool,
    /// Whether it is plain from its uses that unknown code never sees it.
    pub is_private: bool,
    /// Whether unknown code may hold a pointer to it.
    pub escaped: Term,
}

/// A well-defined pointer, as memory sees it.
#[derive(Clone, Debug)]
pub struct Pointer {
    /// As wide as an index.
    pub address: Term,
    pub block: Term,
    pub origin: Term,
    /// Whether there may be an object at address zero.
    pub null_is_valid: bool,
}

impl Pointer {
    pub fn offset(&self, bytes: u64) -> Self {
        Self { address: self.address.add(&self.address.like(bytes as i64)), ..self.clone() }
    }
}

#[derive(Default)]
pub struct Memory {
    pub objects: Vec<Object>,
    pub log: Vec<Entry>,
    /// Each `(condition, holder, held)` says that the first block may hold a pointer to the second.
    links: Vec<(Term, Term, Term)>,
}

/// The lowest address of an outer block.
pub fn outer_base(block: &Term, width: u32) -> Term {
    Term::function("base", width, &[block])
}

/// The address just past an outer block.
pub fn outer_end(block: &Term, width: u32) -> Term {
    Term::function("end", width, &[block])
}

/// Whether an outer block has been freed before the function starts.
pub fn outer_is_dead(block: &Term) -> Term {
    Term::function("dead", 1, &[block])
}

pub fn outer_is_constant(block: &Term) -> Term {
    Term::function("constant", 1, &[block])
}

pub fn outer_is_heap(block: &Term) -> Term {
    Term::function("heap", 1, &[block])
}

impl Memory {
    pub fn object(&self, block: &Term) -> Option<&Object> {
        let number = block.known()?.low_u64();
        self.objects.iter().find(|object| u64::from(object.number) == number)
    }

    pub fn locals(&self) -> impl Iterator<Item = &Object> {
        self.objects.iter().filter(|object| object.storage != Storage::Global)
    }

    /// `known` of the block's object; or, of a block that may be an outer one, `outer`.
    fn property(&self, block: &Term, known: impl Fn(&Object) -> Term, outer: impl FnOnce() -> Term) -> Term {
        if let Some(object) = self.object(block) {
            return known(object);
        }
        self.locals().fold(outer(), |otherwise, object| {
            let is_it = block.equals(&block_number(object.number));
            if is_it.is_false() { otherwise } else { is_it.select(&known(object), &otherwise) }
        })
    }

    /// Whether `length` bytes at the pointer lie within its block. No bytes lie at its very end.
    pub fn is_in_bounds(&self, pointer: &Pointer, length: &Term) -> Term {
        let Pointer { address, block, .. } = pointer;
        let known = |object: &Object| {
            if object.base.width() != address.width() {
                return Term::truth(false);
            }
            let offset = address.sub(&object.base);
            length.ule(&object.size).and(&offset.ule(&object.size.sub(length)))
        };
        self.property(block, known, || {
            let is_null = block.equals(&block_number(block::NULL));
            let null_end = if pointer.null_is_valid { outer_end(block, address.width()) } else { address.like(0) };
            let base = is_null.select(&address.like(0), &outer_base(block, address.width()));
            let end = is_null.select(&null_end, &outer_end(block, address.width()));
            base.ule(address).and(&address.ule(&end)).and(&length.ule(&end.sub(address)))
        })
    }

    pub fn is_aligned(&self, pointer: &Pointer, align: Align) -> Term {
        let bits = align.log2().min(pointer.address.width());
        let object = self.object(&pointer.block).filter(|object| object.base.width() == pointer.address.width());
        match object {
            _ if bits == 0 => Term::truth(true),
            Some(object) if object.align >= align => pointer.address.sub(&object.base).trunc(bits).is_zero(),
            _ => pointer.address.trunc(bits).is_zero(),
        }
    }

    pub fn is_constant(&self, block: &Term) -> Term {
        self.property(block, |object| Term::truth(object.is_constant), || outer_is_constant(block))
    }

    /// Whether it may be passed to `free`.
    pub fn is_heap(&self, block: &Term) -> Term {
        self.property(block, |object| Term::truth(object.storage == Storage::Heap), || outer_is_heap(block))
    }

    pub fn is_at_start(&self, pointer: &Pointer) -> Term {
        let at = |base: &Term| base.zext(pointer.address.width()).equals(&pointer.address);
        self.property(
            &pointer.block,
            |object| at(&object.base),
            || at(&outer_base(&pointer.block, pointer.address.width())),
        )
    }

    /// Notes that `holder` may now hold a pointer to `held`.
    pub fn link(&mut self, condition: &Term, holder: &Term, held: &Term) {
        if !is_local(held).is_false() {
            self.links.push((condition.clone(), holder.clone(), held.clone()));
        }
    }

    /// Notes that `holder` may now hold the pointers that `source` holds.
    pub fn copy_links(&mut self, condition: &Term, holder: &Term, source: &Term) {
        let copy = |(linked, other, held): &(Term, Term, Term)| {
            let condition = other.equals(source).and_then(|| condition.and(linked));
            (!condition.is_false()).then(|| (condition, holder.clone(), held.clone()))
        };
        let copies: Vec<_> = self.links.iter().filter_map(copy).collect();
        self.links.extend(copies);
    }

    pub fn escape(&mut self, condition: &Term, block: &Term) {
        for object in self.objects.iter_mut().filter(|object| object.storage != Storage::Global) {
            object.escaped = object.escaped.or(&condition.and(&block.equals(&block_number(object.number))));
        }
    }

    /// Lets escape whatever is held by an outer block, an escaped one, or one of the `lent` blocks.
    pub fn spread_escapes(&mut self, condition: &Term, lent: &[Term]) {
        for _ in 0..self.links.len().min(self.locals().count()) {
            for (linked, holder, held) in self.links.clone() {
                let is_lent = Term::any(lent.iter().map(|block| block.equals(&holder)));
                let is_visible = self.property(&holder, |object| object.escaped.clone(), || Term::truth(true));
                self.escape(&condition.and(&linked).and(&is_visible.or(&is_lent)), &held);
            }
        }
    }

    /// Each local block, with the condition that it has escaped.
    pub fn escaped(&self) -> Vec<(Term, Term)> {
        let escaped = self.locals().filter(|object| !object.escaped.is_false());
        escaped.map(|object| (block_number(object.number), object.escaped.clone())).collect()
    }
}
