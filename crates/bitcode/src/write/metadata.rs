//! The module's block of metadata. It holds all but what refers to the values of a function.

use sloyd_ir::{Const, Context, Int, Md, Node, NodeKind, Symbol, Type, map_tasks};

use super::blocks;
use super::constants::{active_words, push_words};
use super::numbering::{Numbering, Table};
use super::stream::Stream;
use crate::codes::metadata;
use crate::nodes::{self, EXPRESSION_VERSION, LANGUAGE_NAME, Layout, PTR_AUTH_WIDTHS, SIGNED_CONSTANT, Slot};

/// Ids go to strings, constants, distinct nodes and uniqued nodes, in this order. The last come after their operands,
/// which is what LLVM reads fastest.
#[derive(Default)]
pub(super) struct NodeIds {
    strings: Table<Symbol>,
    pub constants: Table<Const>,
    distinct: Vec<Md>,
    uniqued: Vec<Md>,
    /// By node index: one more than the node's position in its list, with [`UNIQUED`] for the second; or zero.
    positions: Vec<u32>,
}

const UNIQUED: u32 = 1 << 31;

/// What stands for a field in the file: a number there is metadata too.
#[inline]
fn as_operand(cx: &Context, kind: NodeKind, field: Md) -> Md {
    match cx.as_md_number(field) {
        Some(number) if kind == NodeKind::GenericSubrange => cx.expression(&[SIGNED_CONSTANT, number]),
        Some(number) => cx.int_of(Type::I64, number as i64).into(),
        None => field,
    }
}

/// Visits the metadata that a node's record names.
#[inline]
fn for_each_operand(cx: &Context, node: &Node, mut visit: impl FnMut(Md)) {
    let Some(layout) = nodes::of_kind(node.kind) else {
        return node.fields().iter().copied().filter(|_| node.kind == NodeKind::Tuple).for_each(visit);
    };
    for &(slot, index) in &layout.slots {
        match (slot, node.field(index)) {
            (_, Md::NULL) => {}
            (Slot::Ref | Slot::Id | Slot::Text | Slot::TrailingText, field) => visit(field),
            (Slot::Bound | Slot::Size, field) => visit(as_operand(cx, node.kind, field)),
            (Slot::Operands, field) => cx.md_fields(field).iter().copied().for_each(&mut visit),
            _ => {}
        }
    }
}

impl NodeIds {
    /// Numbers all that these lead to.
    pub fn add(&mut self, cx: &Context, roots: impl Iterator<Item = Md>) {
        self.positions.resize(self.positions.len().max(cx.node_count()), 0);
        let (mut stack, mut searched) = (Vec::new(), self.distinct.len());
        for root in roots {
            self.meet(cx, root, &mut stack);
            loop {
                while let Some((md, has_operands)) = stack.pop() {
                    self.visit_uniqued(cx, md, has_operands, &mut stack);
                }
                let Some(node) = self.distinct.get(searched).and_then(|&md| cx.node(md)) else { break };
                for_each_operand(cx, node, |operand| self.meet(cx, operand, &mut stack));
                searched += 1;
            }
        }
    }

    #[inline]
    fn meet(&mut self, cx: &Context, md: Md, stack: &mut Vec<(Md, bool)>) {
        let Some(index) = md.node_index() else {
            self.strings.extend(md.as_string());
            return self.constants.extend(md.as_const());
        };
        if index >= self.positions.len() {
            // An expression that `as_operand` made.
            self.positions.resize(index + 1, 0);
        }
        match self.positions[index] {
            0 if cx.node(md).is_some_and(|node| node.distinct) => {
                self.distinct.push(md);
                self.positions[index] = self.distinct.len() as u32;
            }
            0 => stack.push((md, false)),
            _ => {}
        }
    }

    fn visit_uniqued(&mut self, cx: &Context, md: Md, has_operands: bool, stack: &mut Vec<(Md, bool)>) {
        let (index, node) = md.node_index().zip(cx.node(md)).expect("only nodes are stacked");
        if has_operands {
            self.uniqued.push(md);
            self.positions[index] = UNIQUED | self.uniqued.len() as u32;
        } else if self.positions[index] == 0 {
            self.positions[index] = UNIQUED;
            stack.push((md, true));
            for_each_operand(cx, node, |operand| self.meet(cx, operand, stack));
        }
    }

    /// One more than the id, or zero for null.
    #[inline]
    pub fn optional_id(&self, md: Md) -> u64 {
        let strings = self.strings.items.len() as u64;
        if let Some(index) = md.node_index() {
            let position = self.positions[index];
            let before = self.constants.items.len() + if position >= UNIQUED { self.distinct.len() } else { 0 };
            return strings + before as u64 + u64::from(position & !UNIQUED);
        }
        md.as_const().map_or_else(
            || self.strings.optional_id(md.as_string()),
            |constant| strings + self.constants.id(&constant) + 1,
        )
    }

    /// Only a module that does not verify has null here. That gives an id which no reader accepts.
    #[inline]
    pub fn id(&self, md: Md) -> u64 {
        (self.optional_id(md) as u32).wrapping_sub(1).into()
    }

    pub fn count(&self) -> u64 {
        (self.strings.items.len() + self.constants.items.len() + self.distinct.len() + self.uniqued.len()) as u64
    }
}

pub(super) fn write(stream: &mut Stream, cx: &Context, numbering: &Numbering) {
    const RUN: usize = 2048;
    let ids = &numbering.nodes;
    let runs = map_tasks(ids.distinct.chunks(RUN).chain(ids.uniqued.chunks(RUN)).collect(), |run: &[Md]| {
        let (mut stream, mut writer) = (Stream::inside(blocks::METADATA), NodeWriter { cx, ids, fields: Vec::new() });
        for node in run.iter().filter_map(|&md| cx.node(md)) {
            writer.fields.clear();
            stream.record(writer.node(node), &writer.fields);
        }
        stream
    });
    stream.block(blocks::METADATA, |stream| {
        strings(stream, cx, &ids.strings.items);
        for &constant in &ids.constants.items {
            let value = numbering.constant_id(cx, constant).expect("the constants in metadata are the module's");
            stream.record(metadata::VALUE, &[numbering.types.id(&cx.const_type(constant)), value]);
        }
        runs.into_iter().for_each(|run| stream.append(&run));
        for (name, nodes) in &cx.named_metadata {
            stream.text(metadata::NAME, &[], cx.bytes(*name));
            stream.record(metadata::NAMED, &nodes.iter().map(|&node| ids.id(node)).collect::<Vec<_>>());
        }
        for &id in cx.globals() {
            // A definition has its attachments in its own block.
            let global = cx.global(id);
            if !global.attachments.is_empty() && global.as_function().is_none_or(|header| !header.defined) {
                let pairs =
                    global.attachments.iter().flat_map(|(kind, node)| [numbering.kinds.id(kind), ids.id(*node)]);
                stream.record(
                    metadata::GLOBAL_ATTACHMENTS,
                    &[numbering.global_id(id)].into_iter().chain(pairs).collect::<Vec<_>>(),
                );
            }
        }
    });
}

fn strings(stream: &mut Stream, cx: &Context, strings: &[Symbol]) {
    if strings.is_empty() {
        return;
    }
    let (texts, mut lengths) = (strings.iter().map(|&string| cx.bytes(string)), Stream::outermost());
    texts.clone().for_each(|text| lengths.variable(text.len() as u64, 6));
    let lengths = lengths.into_bytes();
    stream.blob(
        metadata::STRINGS,
        &[strings.len() as u64, lengths.len() as u64],
        [&lengths[..]].into_iter().chain(texts),
    );
}

struct NodeWriter<'a> {
    cx: &'a Context,
    ids: &'a NodeIds,
    fields: Vec<u64>,
}

impl NodeWriter<'_> {
    /// Fills in the fields, and returns the code.
    fn node(&mut self, node: &Node) -> u32 {
        if let Some(layout) = nodes::of_kind(node.kind) {
            self.specialized(layout, node);
            return layout.code;
        }
        if node.kind == NodeKind::Expression {
            self.fields.push(EXPRESSION_VERSION | u64::from(node.distinct));
            self.fields.extend(node.fields().iter().filter_map(|&field| self.cx.as_md_number(field)));
            return metadata::EXPRESSION;
        }
        self.operands(node.fields());
        if node.distinct { metadata::DISTINCT_TUPLE } else { metadata::TUPLE }
    }

    fn operands(&mut self, operands: &[Md]) {
        self.fields.extend(operands.iter().map(|&operand| self.ids.optional_id(operand)));
    }

    fn specialized(&mut self, layout: &Layout, node: &Node) {
        let (cx, ids) = (self.cx, self.ids);
        let number = |index: usize| cx.as_md_number(node.field(index));
        let flag = layout.flag.and_then(number).unwrap_or(0);
        self.fields.push(layout.version | flag << 1 | u64::from(node.distinct));
        // An unsigned enumerator needs no bit for its sign.
        let int = |field: Md| match cx.md_int(field).unwrap_or_else(|| Int::zero(1)) {
            value if flag != 0 && value.width() > 1 && value.active_bits() + 1 == value.width() => {
                value.trunc(value.active_bits())
            }
            value => value,
        };
        let slots = if cx.is_llvm_23() { &layout.slots[..] } else { &layout.slots[..layout.older_slots] };
        for &(slot, index) in slots {
            let field = node.field(index);
            let single = match slot {
                Slot::Unused => 0,
                Slot::Number(default) | Slot::Optional(default) => number(index).unwrap_or(default),
                Slot::Successor => number(index).map_or(0, |number| number + 1),
                Slot::TrailingText if field.is_null() => continue,
                Slot::Ref | Slot::Text | Slot::TrailingText => ids.optional_id(field),
                Slot::Id => ids.id(field),
                Slot::Bound | Slot::Size => ids.optional_id(as_operand(cx, node.kind, field)),
                Slot::PtrAuth => {
                    let parts = PTR_AUTH_WIDTHS.iter().enumerate().rev();
                    parts.fold(0, |packed, (part, width)| packed << width | number(index + part).unwrap_or(0))
                }
                Slot::Language => number(index + 1).map_or(number(index).unwrap_or(0), |name| LANGUAGE_NAME | name),
                Slot::Width => int(field).width().into(),
                Slot::Words | Slot::WideInt => {
                    let value = int(field);
                    let counts = (active_words(&value).len() as u64) << 32 | u64::from(value.width());
                    self.fields.extend(matches!(slot, Slot::WideInt).then_some(counts));
                    push_words(&mut self.fields, active_words(&value));
                    continue;
                }
                Slot::Operands => return self.operands(cx.md_fields(field)),
            };
            self.fields.push(single);
        }
    }
}
