//! What a function becomes on its own thread: bytes, relocations, and its rows of unwind and debug information.
//!
//! Every offset counts bytes from the function's start. Registers have their DWARF numbers.

use std::ops::Range;

use sloyd_ir::{Align, BlockToken, Const, GlobalId, Md, RecordKind};
use smallvec::SmallVec;

#[derive(Clone, Debug)]
pub struct CompiledFunction {
    /// Instructions only, with zeros in the fields that relocations fill.
    pub code: Vec<u8>,
    pub align: Align,
    /// In order of their offsets.
    pub relocations: Vec<Relocation>,
    pub constants: Vec<PoolConstant>,
    /// The targets of each jump table. An entry is written as 32 bits: the target's address less the table's.
    pub jump_tables: Vec<Vec<u32>>,
    /// Where each `blockaddress` of this function points.
    pub block_addresses: Vec<(BlockToken, u32)>,
    /// The runs of no-ops, perhaps empty, that align what follows them.
    pub paddings: Vec<(Range<u32>, Align)>,
    pub inline_assembly: Vec<InlineAssembly>,
    /// Each rule holds from its offset on. They start from the state at a function's entry, and are in order.
    pub cfi: Vec<(u32, Cfi)>,
    pub exceptions: Exceptions,
    /// Empty unless the function has a `!dbg`.
    pub debug: DebugRows,
}

/// What code can refer to outside itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Referent {
    /// It may be a declaration that was made while compiling, whose id depends on scheduling and which is not among the
    /// module's globals.
    Global(GlobalId),
    /// A symbol of the run-time system, which the module may or may not name itself.
    Runtime(&'static str),
    /// An index into [`CompiledFunction::constants`].
    Constant(u32),
    /// An index into [`CompiledFunction::jump_tables`].
    JumpTable(u32),
    /// A block of this function or another.
    Block(GlobalId, BlockToken),
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    /// The processor's ELF relocation type.
    pub kind: u32,
    pub referent: Referent,
    /// As ELF has it, so with the distance to the instruction's end taken off where that counts.
    pub addend: i64,
}

/// Read-only bytes, whose length is a power of two and is also their alignment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PoolConstant(pub SmallVec<[u8; 16]>);

/// Text for an assembler, with its operands filled in. One no-op of one byte stands for it in the code, so a module
/// that has any can only be written as text.
#[derive(Clone, Debug)]
pub struct InlineAssembly {
    pub offset: u32,
    pub pieces: Vec<AssemblyPiece>,
    /// The call's `!srcloc` and its `!dbg`, each of which may be null.
    pub source: Md,
    pub location: Md,
}

#[derive(Clone, Debug)]
pub enum AssemblyPiece {
    Text(Vec<u8>),
    /// The name of a symbol.
    Name(Referent),
    /// The same, where the instruction reaches it without the GOT.
    DirectName(Referent),
    /// The name of a label at this offset.
    Label(u32),
    /// A number that is the same throughout one statement, and that no other statement of the module has.
    UniqueNumber,
}

/// A rule of call frame information.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cfi {
    /// The CFA is this register plus so many bytes.
    Cfa(u16, i32),
    CfaOffset(i32),
    CfaRegister(u16),
    /// The register is saved at the CFA plus so many bytes.
    Offset(u16, i32),
    /// The register has its caller's value again.
    Restore(u16),
}

/// The makings of the LSDA. A function without landing pads needs none.
#[derive(Clone, Debug, Default)]
pub struct Exceptions {
    /// Every call that may unwind, in order. It is empty if no call has a landing pad.
    pub call_sites: Vec<CallSite>,
    pub actions: Vec<Actions>,
    /// The type infos, of which a null pointer catches all. The first has the type id 1.
    pub type_infos: Vec<Const>,
}

#[derive(Clone, Debug)]
pub struct CallSite {
    pub range: Range<u32>,
    /// The landing pad's offset, and an index into [`Exceptions::actions`].
    pub landing: Option<(u32, u32)>,
}

/// What a `landingpad` says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Actions {
    pub clauses: Vec<Clause>,
    pub is_cleanup: bool,
}

/// With type ids.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Clause {
    Catch(u32),
    Filter(Vec<u32>),
}

#[derive(Clone, Debug, Default)]
pub struct DebugRows {
    /// Each `DILocation` holds from its offset up to the next row's. Null is code that has none.
    pub locations: Vec<(u32, Md)>,
    /// Where the frame is set up, and the arguments are in their homes.
    pub prologue_end: u32,
    /// The entry is first. Some are empty, and they are in no order of address.
    pub blocks: Vec<DebugBlock>,
    pub bindings: Vec<Binding>,
    /// A value may have several at once.
    pub homes: Vec<Home>,
}

#[derive(Clone, Debug)]
pub struct DebugBlock {
    pub range: Range<u32>,
    pub successors: SmallVec<[u32; 2]>,
    /// Its part of [`DebugRows::bindings`], in order.
    pub bindings: Range<u32>,
}

/// A debug record, at its place in the code.
#[derive(Clone, Debug)]
pub struct Binding {
    pub offset: u32,
    pub kind: RecordKind,
    /// The variable or label.
    pub variable: Md,
    pub expression: Md,
    pub location: Md,
    /// The record's one value, or those of its `!DIArgList`.
    pub operands: SmallVec<[DebugOperand; 1]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DebugOperand {
    /// A value that has [homes](Home), and its width in bits.
    Value(u32, u32),
    /// An `i128`, as its low and its high value.
    Pair(u32, u32),
    Const(Const),
    /// The address of a static `alloca` or of a `byval` argument.
    Address(FrameAddress),
    Unavailable,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FrameAddress {
    /// A register, or else the CFA.
    pub base: Option<u16>,
    pub offset: i32,
}

/// Where a value is for a stretch of the code. The bits above those of its type are garbage, and an `i1` fills a byte.
#[derive(Clone, Debug)]
pub struct Home {
    pub value: u32,
    pub range: Range<u32>,
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Register(u16),
    Spilled(FrameAddress),
}
