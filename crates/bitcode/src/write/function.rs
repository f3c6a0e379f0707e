//! A function's block: the ids of its values, and what stands around its instructions.

use rustc_hash::FxHashMap;
use sloyd_ir::{
    Block, Const, DebugRecord, Function, Inst, Md, MdKind, Module, RecordKind, Tracked, Type, Value, ValueKind,
};
use smallvec::SmallVec;

use super::blocks;
use super::constants::{self, mask_of, post_order};
use super::numbering::{Numbering, Table, location_operands};
use super::stream::Stream;
use crate::codes::{Coded, inst, metadata, record};

/// The ids within one function. A thread's functions use the space in turn.
#[derive(Default)]
pub(super) struct Locals {
    /// The value id of each instruction that has a result.
    insts: Vec<u32>,
    blocks: Vec<u32>,
    /// The instructions in order, which is quicker to go through again than their links.
    order: Vec<Inst>,
    /// Those that the module's table lacks.
    constants: Table<Const>,
    /// The id of each constant operand but the globals, so that one look finds it.
    constant_ids: FxHashMap<Const, u64>,
    /// The values that metadata refers to, and the lists of them.
    tracked: Table<Value>,
    lists: Table<SmallVec<[Value; 4]>>,
    pub fields: Vec<u64>,
}

pub(super) struct BodyWriter<'a> {
    pub stream: &'a mut Stream,
    pub function: Function<'a>,
    pub numbering: &'a Numbering,
    pub locals: &'a mut Locals,
    /// The ids of the first result and of the next.
    first_result: u64,
    pub next_id: u64,
}

pub(super) fn write(
    stream: &mut Stream,
    module: &Module,
    numbering: &Numbering,
    function: Function<'_>,
    locals: &mut Locals,
) {
    function.prefetch();
    let block = stream.open(blocks::FUNCTION);
    let mut writer = BodyWriter { stream, function, numbering, locals, first_result: 0, next_id: 0 };
    writer.number_values();
    writer.stream.record(inst::BLOCK_COUNT, &[function.blocks().count() as u64]);
    let locals = &*writer.locals;
    constants::write(writer.stream, module, numbering, &locals.constants.items, |constant| {
        locals.constant_id(function, numbering, constant)
    });
    writer.local_metadata();
    writer.instructions();
    writer.names();
    writer.attachments();
    if let Some(takers) = numbering.address_takers.get(&function.id) {
        stream.record(inst::BLOCK_ADDRESS_USERS, &takers.iter().map(|&id| numbering.global_id(id)).collect::<Vec<_>>());
    }
    stream.close(block);
}

impl Locals {
    #[inline]
    fn constant_id(&self, function: Function<'_>, numbering: &Numbering, constant: Const) -> u64 {
        let own = || numbering.value_count() + function.args().len() as u64 + self.constants.id(&constant);
        numbering.constant_id(function.cx, constant).unwrap_or_else(own)
    }
}

impl BodyWriter<'_> {
    /// Arguments come first, then constants, then results.
    fn number_values(&mut self) {
        let function = self.function;
        let Locals { insts, blocks, order, constants, constant_ids, tracked, lists, .. } = &mut *self.locals;
        insts.resize(function.inst_slots(), 0);
        blocks.resize(function.block_slots(), 0);
        function.blocks().zip(0..).for_each(|(block, position)| blocks[block.index()] = position);
        order.clear();
        constants.clear();
        constant_ids.clear();
        tracked.clear();
        lists.clear();
        let mut results = 0;
        for inst in function.all_insts() {
            for record in function.records(inst).map(|record| function.record(record)) {
                self.note_tracked(record.value);
                self.note_tracked(record.address);
            }
            function.operands(inst).iter().for_each(|&operand| self.note(operand));
            mask_of(function, inst).into_iter().for_each(|mask| self.note(mask.into()));
            self.locals.order.push(inst);
            self.locals.insts[inst.index()] = results;
            results += u32::from(function[inst].ty != Type::VOID);
        }
        self.first_result =
            self.numbering.value_count() + (function.args().len() + self.locals.constants.items.len()) as u64;
        self.next_id = self.first_result;
    }

    #[inline(always)]
    fn note(&mut self, value: Value) {
        match value.kind() {
            ValueKind::Const(constant)
                if self.function.cx.as_global(constant).is_none()
                    && !self.locals.constant_ids.contains_key(&constant) =>
            {
                self.add_constant(constant);
            }
            ValueKind::Meta(operand) => self.note_tracked(self.function.meta_operand(operand)),
            _ => {}
        }
    }

    fn add_constant(&mut self, constant: Const) {
        let (cx, numbering) = (self.function.cx, self.numbering);
        post_order(cx, constant, &mut self.locals.constants, |part| numbering.constant_id(cx, part).is_some());
        let id = self.locals.constant_id(self.function, numbering, constant);
        self.locals.constant_ids.insert(constant, id);
    }

    fn note_tracked(&mut self, tracked: Tracked) {
        let values = self.function.body.tracked_values(tracked);
        values.iter().for_each(|&value| self.note(value));
        self.locals.tracked.extend(values.iter().copied());
        self.locals.lists.extend(matches!(tracked, Tracked::List(_)).then(|| values.into()));
    }

    #[inline(always)]
    pub fn id(&self, value: Value) -> u64 {
        match value.as_inst() {
            Some(inst) => self.first_result + u64::from(self.locals.insts[inst.index()]),
            None => self.other_id(value),
        }
    }

    fn other_id(&self, value: Value) -> u64 {
        match value.kind() {
            ValueKind::Inst(_) => self.id(value),
            ValueKind::Const(constant) => match self.function.cx.as_global(constant) {
                Some(global) => self.numbering.global_id(global),
                None => self.locals.constant_ids[&constant],
            },
            ValueKind::Arg(arg) => self.numbering.value_count() + arg.index() as u64,
            ValueKind::Block(block) => self.position(block),
            ValueKind::Meta(operand) => self.tracked_id(self.function.meta_operand(operand)),
        }
    }

    #[inline]
    pub fn position(&self, block: Block) -> u64 {
        self.locals.blocks[block.index()].into()
    }

    #[inline]
    pub fn type_id(&self, ty: Type) -> u64 {
        self.numbering.type_id(ty)
    }

    fn tracked_id(&self, tracked: Tracked) -> u64 {
        let (nodes, values) = (&self.numbering.nodes, self.function.tracked_values(tracked));
        match tracked {
            Tracked::Md(md) => nodes.id(md),
            Tracked::Value(_) => nodes.count() + self.locals.tracked.id(&values[0]),
            Tracked::List(_) => {
                nodes.count() + self.locals.tracked.items.len() as u64 + self.locals.lists.id(&values.into())
            }
        }
    }

    fn local_metadata(&mut self) {
        if self.locals.tracked.items.is_empty() && self.locals.lists.items.is_empty() {
            return;
        }
        let block = self.stream.open(blocks::METADATA);
        for &value in &self.locals.tracked.items {
            self.stream.record(metadata::VALUE, &[self.type_id(self.function.type_of(value)), self.id(value)]);
        }
        for list in &self.locals.lists.items {
            let ids = list.iter().map(|value| self.numbering.nodes.count() + self.locals.tracked.id(value));
            self.stream.record(metadata::ARG_LIST, &ids.collect::<Vec<_>>());
        }
        self.stream.close(block);
    }

    fn instructions(&mut self) {
        let (function, mut last_location) = (self.function, Md::NULL);
        for position in 0..self.locals.order.len() {
            let inst = self.locals.order[position];
            self.instruction(inst);
            self.next_id += u64::from(function[inst].ty != Type::VOID);
            match function.location(inst) {
                Md::NULL => {}
                location if location == last_location => {
                    self.stream.record_as(const { blocks::FUNCTION.abbreviation(inst::SAME_LOCATION) }, [])
                }
                location => last_location = self.location(location).unwrap_or(last_location),
            }
            function.records(inst).for_each(|record| self.debug_record(function.record(record)));
        }
    }

    /// Returns the location, if it is one.
    fn location(&mut self, location: Md) -> Option<Md> {
        let cx = self.function.cx;
        let [scope, inlined_at] = location_operands(cx, location)?.map(|md| self.numbering.nodes.optional_id(md));
        let node = cx.node(location)?;
        let [line, column, is_implicit, group, rank] =
            [0, 1, 4, 5, 6].map(|index| cx.as_md_number(node.field(index)).unwrap_or(0));
        match group | rank {
            0 => self.stream.record_as(
                const { blocks::FUNCTION.abbreviation(inst::LOCATION) },
                [line, column, scope, inlined_at, is_implicit],
            ),
            _ => self.stream.record(inst::LOCATION, &[line, column, scope, inlined_at, is_implicit, group, rank]),
        }
        Some(location)
    }

    fn debug_record(&mut self, record: &DebugRecord) {
        let node = |md| self.numbering.nodes.id(md);
        let mut fields: SmallVec<[u64; 7]> = smallvec::smallvec![node(record.location), node(record.variable)];
        if record.kind != RecordKind::Label {
            fields.extend([node(record.expression), self.tracked_id(record.value)]);
        }
        if record.kind == RecordKind::Assign {
            fields.extend([node(record.assign_id), node(record.address_expression), self.tracked_id(record.address)]);
        }
        self.stream.record(record.kind.code() as u32, &fields);
    }

    fn names(&mut self) {
        let function = self.function;
        if !function.has_names() {
            return;
        }
        let values = function.args().map(Value::from).chain(function.blocks().map(Value::from));
        let values = values.chain(self.locals.order.iter().map(|&inst| inst.into()));
        let block = self.stream.open(blocks::NAMES);
        for value in values.filter(|&value| !function.name(value).is_empty()) {
            let code = if value.as_block().is_some() { record::BLOCK_NAME } else { record::VALUE_NAME };
            self.stream.text(code, &[self.id(value)], function.name(value));
        }
        self.stream.close(block);
    }

    fn attachments(&mut self) {
        let function = self.function;
        let own = &function.global().attachments;
        if own.is_empty() && !function.any_attachment(|_, _| true) {
            return;
        }
        let block = self.stream.open(blocks::ATTACHMENTS);
        self.attach(None, own.iter().copied());
        for position in 0..self.locals.order.len() {
            self.attach(Some(position as u64), function.attachments(self.locals.order[position]));
        }
        self.stream.close(block);
    }

    #[inline]
    fn attach(&mut self, position: Option<u64>, attachments: impl Iterator<Item = (MdKind, Md)>) {
        let Self { numbering, locals: Locals { fields, .. }, .. } = self;
        fields.clear();
        fields.extend(position);
        attachments.for_each(|(kind, node)| fields.extend([numbering.kind_id(kind), numbering.nodes.id(node)]));
        match fields[..] {
            [] | [_] => {}
            [position, kind, node] => self
                .stream
                .record_as(const { blocks::ATTACHMENTS.abbreviation(record::ATTACHMENT) }, [position, kind, node]),
            _ => self.stream.record(record::ATTACHMENT, fields),
        }
    }
}
