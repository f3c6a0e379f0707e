//! A function's body: flat arrays of instructions, blocks and operands, addressed by handles.
//!
//! This file reads a body. All changes go through [`Editor`].

mod build;
mod debug;
mod draft;
mod editor;
mod fates;
mod function;
mod names;
mod phis;
mod placement;
mod prefetch;
mod side_tables;
mod translate;
mod use_order;
mod uses;

pub use debug::{DebugRecord, RecordKind, Tracked, TrackedValues};
pub use draft::Draft;
pub use editor::{Change, Editor};
pub use fates::Fate;
pub use function::{Call, Function};
pub use placement::Position;
pub use translate::Translator;
pub use uses::Uses;

use crate::module::Request;
use crate::value::NONE;
use crate::{Access, Arg, Block, BlockToken, Detail, Flags, Inst, Opcode, Predicate, Type, Value};

/// An instruction, without its operands.
#[derive(Clone, Debug)]
pub struct InstData {
    pub opcode: Opcode,
    pub flags: Flags,
    /// The type of the result.
    pub ty: Type,
    pub detail: Detail,
    /// Where its operands start in the pool.
    start: u32,
    count: u32,
    /// A phi has `1 << room` slots for values, and as many after them for blocks.
    room: u8,
    first_use: u32,
    /// `NONE` once erased.
    block: u32,
    previous: u32,
    next: u32,
    /// Rises along the block, with gaps.
    order: u32,
}

// With two operand slots and their links, a binary operation takes 80 bytes.
const _: () = assert!(size_of::<InstData>() == 48 && size_of::<uses::Link>() == 12);

#[derive(Clone, Debug)]
struct BlockData {
    first: u32,
    last: u32,
    previous: u32,
    next: u32,
    first_use: u32,
    erased: bool,
}

#[derive(Clone, Debug)]
struct ArgData {
    ty: Type,
    first_use: u32,
}

/// The blocks and instructions of one function. Index it by [`Inst`] for an instruction's [`InstData`].
#[derive(Clone)]
pub struct Body {
    insts: Vec<InstData>,
    operands: Vec<Value>,
    /// Parallel to `operands`.
    links: Vec<uses::Link>,
    blocks: Vec<BlockData>,
    first_block: u32,
    last_block: u32,
    args: Vec<ArgData>,
    names: names::Names,
    attachments: side_tables::Attachments,
    debug: debug::DebugTables,
    fingerprints: Vec<u64>,
    address_taken: Vec<(BlockToken, Block)>,
    pub(crate) requests: Vec<Request>,
    /// What a pass has made of the function's header. The module gets it at the next barrier.
    pub(crate) header: Option<Box<crate::FunctionHeader>>,
    /// `None` unless someone watches.
    fates: Option<Vec<(Value, Fate)>>,
    edits: u64,
    flow_edits: u64,
    last_entry: phis::LastEntry,
}

impl std::ops::Index<Inst> for Body {
    type Output = InstData;

    #[inline]
    fn index(&self, inst: Inst) -> &InstData {
        &self.insts[inst.index()]
    }
}

#[inline]
fn present<T>(index: u32, handle: impl FnOnce(u32) -> T) -> Option<T> {
    (index != NONE).then(|| handle(index))
}

impl Body {
    /// A body with parameters of these types and no blocks.
    pub fn new(params: &[Type]) -> Self {
        Self {
            insts: Vec::new(),
            operands: Vec::new(),
            links: Vec::new(),
            blocks: Vec::new(),
            first_block: NONE,
            last_block: NONE,
            args: params.iter().map(|&ty| ArgData { ty, first_use: NONE }).collect(),
            names: Default::default(),
            attachments: Default::default(),
            debug: Default::default(),
            fingerprints: Vec::new(),
            address_taken: Vec::new(),
            requests: Vec::new(),
            header: None,
            fates: None,
            edits: 0,
            flow_edits: 0,
            last_entry: phis::LastEntry::default(),
        }
    }

    /// Changes whenever anything in the body does, names aside.
    pub fn version(&self) -> u64 {
        self.edits
    }

    /// Changes whenever a block or an edge comes or goes, so that analyses of the control flow know they are stale.
    pub fn flow_version(&self) -> u64 {
        self.flow_edits
    }

    /// The length of a side table indexed by [`Inst`].
    #[inline]
    pub fn inst_slots(&self) -> usize {
        self.insts.len()
    }

    /// The length of a side table indexed by [`Block`].
    #[inline]
    pub fn block_slots(&self) -> usize {
        self.blocks.len()
    }

    pub fn args(&self) -> impl ExactSizeIterator<Item = Arg> + use<> {
        (0..self.args.len() as u32).map(Arg)
    }

    pub fn entry(&self) -> Block {
        Block(self.first_block)
    }

    /// The blocks, in layout order.
    pub fn blocks(&self) -> impl Iterator<Item = Block> + Clone {
        std::iter::successors(present(self.first_block, Block), |&block| self.next_block(block))
    }

    #[inline]
    pub fn next_block(&self, block: Block) -> Option<Block> {
        present(self.blocks[block.index()].next, Block)
    }

    pub fn previous_block(&self, block: Block) -> Option<Block> {
        present(self.blocks[block.index()].previous, Block)
    }

    pub fn is_block_erased(&self, block: Block) -> bool {
        self.blocks[block.index()].erased
    }

    /// A block's instructions, in order.
    #[inline]
    pub fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        std::iter::successors(self.first_inst(block), |&inst| self.next(inst))
    }

    /// Every instruction, in layout order.
    #[inline]
    pub fn all_insts(&self) -> impl Iterator<Item = Inst> {
        // By hand, since `flat_map` is too large to be inlined into its callers' loops.
        let (mut block, mut next) = (present(self.first_block, Block), None);
        std::iter::from_fn(move || {
            while next.is_none() {
                let current = block?;
                (next, block) = (self.first_inst(current), self.next_block(current));
            }
            let inst = next?;
            next = self.next(inst);
            Some(inst)
        })
    }

    /// The constants that instructions and debug records hold, with repeats, and perhaps some that they no longer do.
    pub(crate) fn held_constants(&self) -> impl Iterator<Item = crate::Const> {
        self.operands.iter().filter_map(|operand| operand.as_const())
    }

    pub fn phis(&self, block: Block) -> impl Iterator<Item = Inst> {
        self.insts(block).take_while(|&inst| self[inst].opcode == Opcode::Phi)
    }

    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        present(self.blocks[block.index()].first, Inst)
    }

    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        present(self.blocks[block.index()].last, Inst)
    }

    pub fn first_non_phi(&self, block: Block) -> Option<Inst> {
        self.insts(block).find(|&inst| self[inst].opcode != Opcode::Phi)
    }

    /// The first instruction before which an ordinary one may go. A block with a `catchswitch` has none.
    pub fn first_insertion_point(&self, block: Block) -> Option<Inst> {
        let first = self.first_non_phi(block)?;
        if self[first].opcode.is_pad() { self.next(first) } else { Some(first) }
    }

    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Inst> {
        self.last_inst(block).filter(|&inst| self[inst].opcode.is_terminator())
    }

    /// The blocks that the terminator names, once for each edge.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + Clone {
        let operands = self.terminator(block).map_or(&[][..], |terminator| self.operands(terminator));
        operands.iter().filter_map(|operand| operand.as_block())
    }

    /// The blocks that branch here, once for each edge, the most recently added edge first.
    #[inline]
    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        self.users(block).filter(|&user| self[user].opcode.is_terminator()).map(|user| self.block_of(user))
    }

    /// The predecessor of a block that exactly one edge enters.
    #[inline]
    pub fn single_predecessor(&self, block: Block) -> Option<Block> {
        let mut predecessors = self.predecessors(block);
        predecessors.next().filter(|_| predecessors.next().is_none())
    }

    /// The block that a `blockaddress` of this function names.
    pub fn block_for_token(&self, token: BlockToken) -> Option<Block> {
        self.address_taken.iter().find(|(known, _)| *known == token).map(|&(_, block)| block)
    }

    /// The alignment that a pass on this body has asked for a variable, which it gets at the next barrier.
    pub fn raised_align(&self, variable: crate::GlobalId) -> Option<crate::Align> {
        let raised = |request: &Request| match *request {
            Request::RaiseAlign(id, align) if id == variable => Some(align),
            _ => None,
        };
        self.requests.iter().filter_map(raised).max()
    }

    /// The token by which a `blockaddress` names the block.
    pub fn token_for_block(&self, block: Block) -> Option<BlockToken> {
        self.address_taken.iter().find(|&&(_, taken)| taken == block).map(|&(token, _)| token)
    }

    pub fn is_address_taken(&self, block: Block) -> bool {
        self.token_for_block(block).is_some()
    }

    #[inline]
    pub fn next(&self, inst: Inst) -> Option<Inst> {
        present(self[inst].next, Inst)
    }

    #[inline]
    pub fn previous(&self, inst: Inst) -> Option<Inst> {
        present(self[inst].previous, Inst)
    }

    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        debug_assert!(!self.is_erased(inst));
        Block(self[inst].block)
    }

    #[inline]
    pub fn is_erased(&self, inst: Inst) -> bool {
        self[inst].block == NONE
    }

    /// Whether `first` comes before `second`, which is in the same block.
    #[inline]
    pub fn comes_before(&self, first: Inst, second: Inst) -> bool {
        debug_assert_eq!(self[first].block, self[second].block);
        self[first].order < self[second].order
    }

    /// The operands, in the order that [`Opcode`] documents.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Value] {
        let data = &self[inst];
        &self.operands[data.start as usize..][..data.count as usize]
    }

    #[inline]
    pub fn operand(&self, inst: Inst, index: usize) -> Value {
        debug_assert!(index < self[inst].count as usize);
        self.operands[self[inst].start as usize + index]
    }

    /// The instruction that `value` is, if it has this opcode.
    #[inline]
    pub fn as_op(&self, value: Value, opcode: Opcode) -> Option<Inst> {
        value.as_inst().filter(|&inst| self[inst].opcode == opcode)
    }

    #[inline]
    pub fn predicate(&self, inst: Inst) -> Option<Predicate> {
        if let Detail::Compare(predicate) = self[inst].detail { Some(predicate) } else { None }
    }

    /// How a `load`, `store`, `fence`, `atomicrmw` or successful `cmpxchg` reaches memory.
    #[inline]
    pub fn access(&self, inst: Inst) -> Option<Access> {
        match self[inst].detail {
            Detail::Access(access) | Detail::CmpXchg(access, _) | Detail::Rmw(access, _) => Some(access),
            _ => None,
        }
    }

    /// The address that a `load`, `store`, `atomicrmw` or `cmpxchg` accesses.
    #[inline]
    pub fn accessed_pointer(&self, inst: Inst) -> Option<Value> {
        match self[inst].opcode {
            Opcode::Load | Opcode::AtomicRmw | Opcode::CmpXchg => Some(self.operand(inst, 0)),
            Opcode::Store => Some(self.operand(inst, 1)),
            _ => None,
        }
    }

    /// Whether it is an access that is neither volatile nor atomic.
    #[inline]
    pub fn is_simple_access(&self, inst: Inst) -> bool {
        !self[inst].flags.contains(Flags::VOLATILE) && self.access(inst).is_some_and(|access| !access.is_atomic())
    }

    /// Whether it is an access that is neither volatile nor ordered with other accesses.
    #[inline]
    pub fn is_unordered(&self, inst: Inst) -> bool {
        !self[inst].flags.contains(Flags::VOLATILE)
            && self.access(inst).is_some_and(|access| access.ordering <= crate::Ordering::Unordered)
    }

    /// The block that an `invoke`, `cleanupret` or `catchswitch` unwinds to, unless that is the caller.
    pub fn unwind_target(&self, inst: Inst) -> Option<Block> {
        match (self[inst].opcode, self[inst].detail, self.operands(inst)) {
            (Opcode::Invoke, _, [.., unwind, _]) | (Opcode::CleanupRet, _, [_, unwind]) => unwind.as_block(),
            (_, Detail::CatchSwitch { has_unwind: true }, [_, unwind, ..]) => unwind.as_block(),
            _ => None,
        }
    }
}
