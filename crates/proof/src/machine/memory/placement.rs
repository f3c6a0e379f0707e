//! What may be assumed about where blocks lie. Only what bears on a formula is added to it.

use rustc_hash::FxHashSet;
use sloyd_ir::{Align, Int};
use sloyd_semantics::Bits;

use super::{Object, Storage, outer_base, outer_end, outer_is_constant, outer_is_dead, outer_is_heap};
use crate::machine::lane::{block, block_number, is_local};
use crate::term::{Op, Term};

/// Disjointness is stated for each pair, so for no more blocks than this.
const MOST_EXTENTS: usize = 24;

/// A range of addresses that a block takes, or that is kept free for one.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub block: Term,
    pub base: Term,
    pub size: Term,
    pub align: Align,
    /// That the block is allocated at all.
    pub exists: Term,
    /// Whether it is no more aligned than it has to be.
    pub is_barely_aligned: bool,
    /// `None` for an outer block that is not known to be a global.
    pub storage: Option<Storage>,
    /// Whether it may share addresses with another of its storage that may: by being merged, or by outliving it.
    pub may_share: bool,
}

/// The assumptions for one formula.
pub struct Placement {
    /// About each block on its own.
    pub basic: Term,
    /// That blocks do not overlap, which is costly and seldom needed.
    pub disjoint: Term,
    /// Whether `disjoint` covers all the blocks.
    pub is_complete: bool,
}

impl Placement {
    /// `frees` says whether the function may free anything, after which addresses may be used again.
    pub fn new(formula: &Term, extents: &[Extent], globals: &[(&Object, bool)], frees: bool) -> Self {
        let nodes = Term::postorder([formula], |_| true);
        let present: FxHashSet<_> = nodes.iter().copied().collect();
        let (mut relevant, mut basic) = (Vec::<Extent>::new(), Vec::new());
        let mut has_unknown_block = false;
        for term in nodes {
            let Some((Op::Symbol(symbol), arguments)) = term.parts() else { continue };
            has_unknown_block |=
                matches!(&*symbol.name, "base" | "end" | "byte") && arguments.iter().any(is_unknown_block);
            if matches!(&*symbol.name, "base" | "end") && is_unknown_block(&arguments[0]) {
                let extent = Extent::outer(&arguments[0], term.width(), frees);
                relevant.extend((!relevant.contains(&extent)).then_some(extent));
            }
        }
        for extent in extents.iter().filter(|extent| present.contains(&extent.base) || extent.size.known().is_none()) {
            relevant.extend((!relevant.contains(extent)).then(|| extent.clone()));
        }
        basic.extend(relevant.iter().map(Extent::is_possible));
        if has_unknown_block {
            basic.extend(globals.iter().map(|&(global, is_shared)| as_outer_block(global, is_shared)));
        }
        let is_complete = relevant.len() <= MOST_EXTENTS;
        relevant.truncate(MOST_EXTENTS);
        let pairs = (0..relevant.len()).flat_map(|i| relevant[..i].iter().map(move |earlier| (earlier, i)));
        let disjoint = Term::all(pairs.map(|(earlier, i)| earlier.is_apart_from(&relevant[i], frees)));
        Self { basic: Term::all(basic), disjoint, is_complete }
    }
}

fn is_unknown_block(term: &Term) -> bool {
    term.width() == block_number(0).width() && term.known().is_none()
}

/// What a pointer from outside finds if it happens to point at this global. It finds nothing at one that only one
/// side's module has.
fn as_outer_block(global: &Object, is_shared: bool) -> Term {
    let block = block_number(global.number);
    if !is_shared {
        return outer_is_dead(&block);
    }
    Term::all([
        outer_end(&block, global.base.width()).equals(&global.base.add(&global.size)),
        outer_is_constant(&block).equals(&Term::truth(global.is_constant)),
        outer_is_dead(&block).not(),
        outer_is_heap(&block).not(),
        Term::truth(global.align == Align::ONE).or(&is_aligned(&global.base, global.align)),
    ])
}

fn is_aligned(address: &Term, align: Align) -> Term {
    address.and(&Term::Known(Int::low_mask(address.width(), align.log2()))).is_zero()
}

impl Extent {
    fn outer(block: &Term, width: u32, frees: bool) -> Self {
        let base = outer_base(block, width);
        Self {
            block: block.clone(),
            size: outer_end(block, width).sub(&base),
            base,
            align: Align::ONE,
            exists: is_local(block).not().and(&block_number(block::OUTER).ule(block)),
            is_barely_aligned: false,
            storage: None,
            may_share: frees,
        }
    }

    fn end(&self) -> Term {
        self.base.add(&self.size)
    }

    /// No object holds null, wraps around, or is larger than half the address space.
    fn is_possible(&self) -> Term {
        let is_odd = || self.base.bit(self.align.log2().min(self.base.width() - 1));
        self.exists.implies(&Term::all([
            self.base.is_zero().not(),
            self.base.ule(&self.end()),
            self.size.is_negative().not(),
            is_aligned(&self.base, self.align),
            if self.is_barely_aligned { is_odd() } else { Term::truth(true) },
        ]))
    }

    fn is_apart_from(&self, other: &Self, frees: bool) -> Term {
        let is_heap = |extent: &Self| matches!(extent.storage, None | Some(Storage::Heap));
        let may_share = self.may_share && other.may_share && self.storage == other.storage;
        if self.base.width() != other.base.width() || may_share || frees && is_heap(self) && is_heap(other) {
            return Term::truth(true);
        }
        let is_live = |extent: &Self| match extent.storage {
            None => extent.exists.and(&outer_is_dead(&extent.block).not()),
            Some(_) => extent.exists.clone(),
        };
        let are_two =
            self.block.differs(&other.block).or(&Term::truth(self.is_barely_aligned != other.is_barely_aligned));
        let apart = self.end().ule(&other.base).or(&other.end().ule(&self.base));
        Term::all([is_live(self), is_live(other), are_two]).implies(&apart)
    }
}
