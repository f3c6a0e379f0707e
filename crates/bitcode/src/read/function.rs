//! A function's block: what stands between and after its instructions.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use sloyd_ir::{
    Block, Body, Bundle, CallSite, Context, DebugRecord, Draft, Editor, GlobalId, Inst, Md, MdKind, Node, NodeKind,
    Position, RecordKind, Symbol, Tracked, Type, Value,
};

use super::constants::{BlockAddress, Constants, Values};
use super::metadata::Scope;
use super::record::{Record, decode, lookup};
use super::stream::{Entry, Span, Stream};
use super::{Fault, Result, Tables};
use crate::codes::{Coded, block, inst, record};

/// Reads bodies in turn, reusing its space.
pub(super) struct Reader<'a> {
    stream: &'a Stream<'a>,
    cx: &'a Context,
    tables: &'a Tables,
    scratch: Scratch,
    draft: Draft,
}

#[derive(Default)]
pub(super) struct Scratch {
    pub values: Values,
    /// The stand-ins for values that are used before their definition, by id.
    pub awaited: FxHashMap<u64, Inst>,
    /// The instructions that compute former constant expressions, by id.
    pub expanded: FxHashMap<u64, Value>,
    /// Those of the instruction being read.
    pub operands: Vec<Value>,
    /// The bundles of the coming call.
    pub bundles: Vec<Bundle>,
    pub bundle_inputs: Vec<Value>,
    /// By attribute list, convention and function type. It spares the shared interner most of its traffic.
    pub call_sites: FxHashMap<(u64, u64, Type), CallSite>,
    /// The instructions that records gave, in order.
    insts: Vec<Inst>,
    /// The hashes of the names so far.
    names: FxHashSet<u64>,
    name: Vec<u8>,
    locations: Vec<Node>,
}

pub(super) struct BodyReader<'a> {
    pub cx: &'a Context,
    pub tables: &'a Tables,
    pub scope: Scope<'a>,
    pub editor: Editor<'a>,
    pub scratch: &'a mut Scratch,
    /// The position of the block being filled.
    pub filling: usize,
    pub expansion: sloyd_ir::Expansion,
    location: Md,
    attachments: Vec<(MdKind, Md)>,
}

/// A body, and the function's own attachments.
type Definition = (Box<Body>, Vec<(MdKind, Md)>);

impl<'a> Reader<'a> {
    pub fn new(stream: &'a Stream<'a>, cx: &'a Context, tables: &'a Tables) -> Self {
        Self { stream, cx, tables, scratch: Scratch::default(), draft: Draft::default() }
    }

    /// What the bodies since the last call leave for the module: the addresses of blocks, and their locations. Until
    /// those are added to it, an instruction's location is a position in their list.
    pub fn take_leftovers(&mut self) -> (Vec<BlockAddress>, Vec<Node>) {
        (std::mem::take(&mut self.scratch.values.block_addresses), std::mem::take(&mut self.scratch.locations))
    }

    pub fn read(&mut self, id: GlobalId, span: Span, scope: Scope<'_>) -> Result<Definition> {
        // A body that is given up leaves handles of its own behind, which must not reach the next.
        self.read_body(id, span, scope).inspect_err(|_| self.scratch = Scratch::default())
    }

    fn read_body(&mut self, id: GlobalId, span: Span, scope: Scope<'_>) -> Result<Definition> {
        let Self { stream, cx, tables, ref mut scratch, ref mut draft } = *self;
        let editor = draft.start(cx, id, &cx.signature(cx.global(id).value_type).params);
        scratch.values.clear();
        scratch.values.known.extend(editor.args().map(|arg| Some(arg.into())));
        scratch.expanded.clear();
        scratch.insts.clear();
        scratch.names.clear();
        let (location, attachments) = Default::default();
        let mut reader = BodyReader {
            cx,
            tables,
            scope,
            editor,
            scratch,
            filling: 0,
            expansion: Default::default(),
            location,
            attachments,
        };
        stream.open(span).each(|entry| match entry {
            Entry::Record(record) => reader.record(record, span),
            Entry::Block(inner) => reader.inner_block(stream, inner),
        })?;
        let flaw = match reader.editor.block_slots() {
            _ if !reader.scratch.awaited.is_empty() => "a function uses a value that it does not define",
            _ if !reader.scratch.bundles.is_empty() => "an operand bundle belongs to no call",
            count if count == 0 || count != reader.filling => "a function has fewer blocks than it says",
            _ => {
                let attachments = reader.attachments;
                return Ok((draft.finish(), attachments));
            }
        };
        Err(Fault::from(flaw).at(span.offset()))
    }
}

impl BodyReader<'_> {
    #[inline]
    fn record(&mut self, mut record: Record<'_>, function: Span) -> Result<()> {
        match record.code {
            inst::LOCATION | inst::SAME_LOCATION => {
                if record.code == inst::LOCATION {
                    self.location = self.location(record)?;
                }
                self.editor.set_location(self.latest()?, self.location);
            }
            inst::BLOCK_COUNT => {
                // Each block needs a terminator, of some bits.
                let count = Some(record.next()?)
                    .filter(|&count| count < function.bits() as u64 / 4 && self.editor.block_slots() == 0);
                (0..count.ok_or("a function has fewer blocks than it says")?).for_each(|_| _ = self.editor.add_block());
            }
            inst::BUNDLE => self.bundle(record)?,
            inst::BLOCK_ADDRESS_USERS => {}
            inst::SIMPLE_DEBUG_VALUE => self.debug_record(RecordKind::Value, record)?,
            code if RecordKind::from_code(code.into()).is_some() => self.debug_record(decode(code.into())?, record)?,
            _ => {
                let block = self.block(self.filling as u64).map_err(|_| "an instruction follows the last block")?;
                let inst = self.instruction(block, &mut record)?;
                self.scratch.insts.push(inst);
                self.filling += usize::from(self.editor[inst].opcode.is_terminator());
                if self.editor[inst].ty != Type::VOID {
                    self.define(inst)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn latest(&self) -> Result<Inst> {
        Ok(*self.scratch.insts.last().ok_or("debug information belongs to no instruction")?)
    }

    fn location(&mut self, mut record: Record<'_>) -> Result<Md> {
        let number = |number: u64| if number == 0 { Md::NULL } else { self.cx.md_number(number) };
        let (line, column) = (record.small()?, record.next()?);
        let (scope, inlined_at) = (self.scope.optional(record.next()?)?, self.scope.optional(record.next()?)?);
        let (is_implicit, group, rank) = (record.or_zero() & 1, record.or_zero(), record.or_zero() & 0xff);
        let column = if column > u16::MAX.into() { 0 } else { column };
        let scope = scope.non_null().ok_or("a location has no scope")?;
        let fields =
            [number(line.into()), number(column), scope, inlined_at, number(is_implicit), number(group), number(rank)];
        self.scratch.locations.push(Node::new(NodeKind::Location, false, &fields));
        Ok(Md::node_at(self.scratch.locations.len() - 1))
    }

    /// It follows the instruction that it stands before.
    fn debug_record(&mut self, kind: RecordKind, mut record: Record<'_>) -> Result<()> {
        let scope = self.scope;
        let node = |record: &mut Record<'_>| scope.node(record.next()?);
        let (location, variable) = (node(&mut record)?, node(&mut record)?);
        let mut debug = DebugRecord::new(kind, Tracked::Md(Md::NULL), variable, Md::NULL, location);
        if kind != RecordKind::Label {
            debug.expression = node(&mut record)?;
            debug.value = match record.code {
                inst::SIMPLE_DEBUG_VALUE => self.typed_value(&mut record).map(|value| self.editor.track(value))?,
                _ => self.tracked(record.next()?)?,
            };
        }
        if kind == RecordKind::Assign {
            (debug.assign_id, debug.address_expression) = (node(&mut record)?, node(&mut record)?);
            debug.address = self.tracked(record.next()?)?;
        }
        self.editor.insert_record(Position::Before(self.latest()?), debug);
        Ok(())
    }

    fn inner_block(&mut self, stream: &Stream<'_>, span: Span) -> Result<()> {
        let Tables { types, globals, values: outer, .. } = self.tables;
        match span.id {
            block::CONSTANTS if self.scratch.insts.is_empty() => {
                Constants { cx: self.cx, types, globals, outer, values: &mut self.scratch.values }.read(stream, span)
            }
            block::CONSTANTS => Err("constants follow a function's instructions".into()),
            block::NAMES => stream.records(span, |record| self.name(record)),
            block::ATTACHMENTS => stream.records(span, |record| self.attach(record)),
            block::USE_LISTS => stream.records(span, |record| self.order_uses(record)),
            _ => Ok(()),
        }
    }

    /// An argument, an instruction or a block that a record names by its id. `None` for a constant.
    fn local(&self, id: u64, is_block: bool) -> Result<Option<Value>> {
        if is_block {
            return Ok(Some(self.block(id)?.into()));
        }
        let Some(position) = id.checked_sub(self.tables.values.known.len() as u64) else { return Ok(None) };
        Ok(lookup(&self.scratch.values.known, position, "local value")?.filter(|value| !value.is_const()))
    }

    fn name(&mut self, mut record: Record<'_>) -> Result<()> {
        let value =
            self.local(record.next()?, record.code == record::BLOCK_NAME)?.ok_or("a constant is given a name")?;
        let name = &mut self.scratch.name;
        name.clear();
        name.extend(record.fields.iter().map(|&byte| byte as u8));
        if name.is_empty() || name.contains(&0) || !self.editor.name(value).is_empty() {
            return Err("a value's name is malformed".into());
        }
        match self.scratch.names.insert(FxBuildHasher.hash_one(&*name)) {
            true => self.editor.set_unique_name(value, name),
            false => self.editor.set_name(value, &*name),
        }
        Ok(())
    }

    /// Pairs of a kind and a node, after the number of an instruction unless they are the function's.
    fn attach(&mut self, mut record: Record<'_>) -> Result<()> {
        let inst = match record.fields.len() % 2 {
            0 => None,
            _ => Some(*lookup(&self.scratch.insts, record.next()?, "instruction")?),
        };
        while !record.is_empty() {
            let (kind, node) = self.tables.attachment(self.scope, &mut record)?;
            match inst {
                Some(inst) => self.editor.set_attachment(inst, kind, node),
                None => self.attachments.push((kind, node)),
            }
        }
        Ok(())
    }

    /// The new position of each use, then the value. An order that does not fit, as after an upgrade, is ignored.
    fn order_uses(&mut self, record: Record<'_>) -> Result<()> {
        let (&id, order) = record.fields.split_last().ok_or("a use-list order names no value")?;
        if let Some(value) = self.local(id, record.code == record::BLOCK_USES)? {
            self.editor.permute_uses(value, order.iter().map(|&position| position as usize));
        }
        Ok(())
    }

    #[inline]
    pub fn block(&self, position: u64) -> Result<Block> {
        let is_known = position < self.editor.block_slots() as u64;
        Ok(is_known.then(|| Block::from_index(position as usize)).ok_or("there is no such block")?)
    }

    fn bundle(&mut self, mut record: Record<'_>) -> Result<()> {
        let tag: Symbol = *lookup(&self.tables.bundle_tags, record.next()?, "bundle tag")?;
        let mut inputs = 0;
        while !record.is_empty() {
            let input = match record.fields {
                [crate::codes::METADATA_INPUT, ..] => {
                    record.next().and_then(|_| self.value(&mut record, Type::METADATA))?
                }
                _ => self.typed_value(&mut record)?,
            };
            self.scratch.bundle_inputs.push(input);
            inputs += 1;
        }
        self.scratch.bundles.push(Bundle { tag, inputs });
        Ok(())
    }
}
