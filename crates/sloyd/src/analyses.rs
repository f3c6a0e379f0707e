//! What can be known of a whole function.

use sloyd_analysis::{AliasAnalysis, Facts, MemoryLocation};
use sloyd_ir as ir;

use crate::error::or_panic;
use crate::{Block, BlockRef, FunctionRef, Result, Value};

/// The analyses that the passes use, each computed when it is first needed. They borrow the function, so no edit can
/// outdate them. Each question panics on a stale handle or one of another function.
///
/// ```
/// let module = sloyd::Module::parse("
///     define i8 @f(i8 %x) {
///     entry:
///       br label %again
///     again:
///       %low = and i8 %x, 12
///       br label %again
///     }")?;
/// let f = module.find_function("f").unwrap();
/// let (analyses, low) = (f.analyses()?, f.find("low").unwrap());
/// assert_eq!(analyses.known_bits(low), Some((0b1111_0011, 0)));
/// assert_eq!(analyses.loop_depth(low.block().unwrap().id()), 1);
/// # Ok::<(), sloyd::Error>(())
/// ```
pub struct Analyses<'m> {
    function: FunctionRef<'m>,
    cache: sloyd_analysis::Analyses,
}

impl<'m> FunctionRef<'m> {
    /// The analyses of a function, which must verify.
    pub fn analyses(self) -> Result<Analyses<'m>> {
        self.verify()?;
        let mut cache = sloyd_analysis::Analyses::default();
        cache.start_pass(self.raw.body);
        Ok(Analyses { function: self, cache })
    }
}

impl<'m> Analyses<'m> {
    fn dominators(&self) -> &ir::DomTree {
        self.cache.dominators(self.function.raw.body)
    }

    fn raw(&self, block: Block) -> ir::Block {
        self.function.block(block).raw
    }

    fn view(&self, raw: ir::Block) -> BlockRef<'m> {
        BlockRef { function: self.function, raw }
    }

    /// The reachable blocks, each before its successors except along back edges.
    pub fn reverse_postorder(&self) -> impl Iterator<Item = BlockRef<'m>> {
        self.dominators().reverse_postorder().iter().map(|&block| self.view(block))
    }

    /// Whether a path from the entry leads to the block.
    pub fn is_reachable(&self, block: Block) -> bool {
        self.dominators().is_reachable(self.raw(block))
    }

    /// Whether every path to `below` passes `above`, as it does if they are the same.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        self.dominators().dominates(self.raw(above), self.raw(below))
    }

    /// None for the entry and for unreachable blocks.
    pub fn immediate_dominator(&self, block: Block) -> Option<BlockRef<'m>> {
        self.dominators().idom(self.raw(block)).map(|block| self.view(block))
    }

    /// Whether a value can be used just before an instruction. Panics if that is none.
    pub fn is_available(&self, value: impl Into<Value>, before: impl Into<Value>) -> bool {
        let (value, before) = (self.function.value(value).raw, or_panic(self.function.raw_inst(before)));
        self.dominators().value_dominates(self.function.raw.body, value, before)
    }

    /// How many natural loops the block is in.
    pub fn loop_depth(&self, block: Block) -> u32 {
        let loops = self.cache.loops(self.function.raw.body);
        loops.innermost(self.raw(block)).map_or(0, |innermost| loops.depth(innermost))
    }

    /// The blocks of each natural loop, its header first. A loop comes after those inside it.
    pub fn loops(&self) -> impl Iterator<Item = Vec<BlockRef<'m>>> {
        let loops = self.cache.loops(self.function.raw.body);
        loops
            .in_program_order()
            .into_iter()
            .map(|one| loops.blocks(one).iter().map(|&block| self.view(block)).collect())
    }

    /// An estimate of how often the block runs for each call.
    pub fn frequency(&self, block: Block) -> f64 {
        self.cache.frequencies(self.function.raw).of(self.raw(block))
    }

    /// The facts that hold where a value is defined.
    fn facts(&self, value: impl Into<Value>) -> (Facts<'_>, ir::Value, ir::Type) {
        let (function, value) = (self.function.raw, self.function.value(value).raw);
        let facts = Facts::new(function, &self.cache);
        (value.as_inst().map_or(facts, |inst| facts.at(inst)), value, function.cx.scalar_type(function.type_of(value)))
    }

    /// The bits known to be zero and those known to be one, of an integer of up to 128 bits or every lane of a vector.
    /// Like the next two, this says nothing of a value that is poison.
    pub fn known_bits(&self, value: impl Into<Value>) -> Option<(u128, u128)> {
        let (facts, value, ty) = self.facts(value);
        let known = (ty.int_width()? <= 128).then(|| facts.known_bits(value))?;
        Some((known.umax().not().low_u128(), known.umin().low_u128()))
    }

    /// The least and the greatest that such an integer can be, read as signed.
    pub fn signed_range(&self, value: impl Into<Value>) -> Option<std::ops::RangeInclusive<i128>> {
        let (facts, value, ty) = self.facts(value);
        let range = (ty.int_width()? <= 128).then(|| facts.bounds(value, &facts.known_bits(value), true))?;
        let (low, high) = range.bounds(true);
        Some(low.sext(128).low_u128() as i128..=high.sext(128).low_u128() as i128)
    }

    /// Whether an integer or a pointer is known not to be zero.
    pub fn is_nonzero(&self, value: impl Into<Value>) -> bool {
        let (facts, value, ty) = self.facts(value);
        (ty.is_int() || ty.is_ptr()) && facts.is_nonzero(value)
    }

    /// Whether a value is known to be neither undef nor poison.
    pub fn is_well_defined(&self, value: impl Into<Value>) -> bool {
        let (facts, value, _) = self.facts(value);
        facts.is_well_defined(value)
    }

    /// Whether two loads or stores may touch the same memory. True if either is another instruction. A store may change
    /// the type of memory, so `!tbaa` plays no part.
    pub fn may_alias(&self, first: impl Into<Value>, second: impl Into<Value>) -> bool {
        let function = self.function.raw;
        let [first, second] = [first.into(), second.into()]
            .map(|access| MemoryLocation::of(function, self.function.value(access).raw.as_inst()?));
        first
            .zip(second)
            .is_none_or(|(first, second)| AliasAnalysis::new(function, &self.cache).may_alias(&first, &second))
    }
}

impl std::fmt::Debug for Analyses<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Analyses").field(&self.function).finish()
    }
}
