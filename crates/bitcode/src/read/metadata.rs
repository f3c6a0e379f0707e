//! Blocks of metadata: the module's, and each function's own.
//!
//! Nodes refer forwards and in cycles. So a first pass over every block gives each id its meaning, and each node its
//! position in the module's table; a second builds the nodes. Both work on many blocks, or parts of one, at once.

use sloyd_ir::{Context, GlobalId, Md, Node, Symbol, Type, batches, map_tasks};

use super::record::{Record, lookup, unknown};
use super::stream::{Cursor, Entry, Span, Stream, packed_numbers};
use super::{BATCH_BITS, Result, Tables, node};
use crate::codes::{block, metadata};

/// Metadata that refers to a function's values.
pub(super) enum Local {
    /// A value's type and id.
    Value(Type, u64),
    /// The ids of the metadata in a `DIArgList`.
    List(Box<[u64]>),
}

/// What the ids of one block stand for. A function's follow the module's.
#[derive(Default)]
pub(super) struct Ids {
    /// Null for local metadata.
    known: Vec<Md>,
    /// Each with its position in `known`, rising.
    locals: Vec<(usize, Local)>,
}

impl Ids {
    fn add_local(&mut self, local: Local) {
        self.locals.push((self.known.len(), local));
        self.known.push(Md::NULL);
    }
}

/// The metadata that can be named in one place.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub outer: &'a Ids,
    pub inner: &'a Ids,
}

impl<'a> Scope<'a> {
    #[inline]
    pub fn get(self, id: u64) -> Result<Md> {
        let inner = || self.inner.known.get((id as usize).wrapping_sub(self.outer.known.len()));
        let known = self.outer.known.get(id as usize).or_else(inner).and_then(|md| md.non_null());
        known.map_or_else(|| lookup(&[], id, "metadata").copied(), Ok)
    }

    /// For a field that holds one more than an id, or zero.
    #[inline]
    pub fn optional(self, field: u64) -> Result<Md> {
        field.checked_sub(1).map_or(Ok(Md::NULL), |id| self.get(id))
    }

    #[inline]
    pub fn node(self, id: u64) -> Result<Md> {
        Ok(Some(self.get(id)?).filter(|md| md.node_index().is_some()).ok_or("this metadata must be a node")?)
    }

    pub fn local(self, id: u64) -> Option<&'a Local> {
        let position = (id as usize).checked_sub(self.outer.known.len())?;
        let index = self.inner.locals.binary_search_by_key(&position, |&(position, _)| position).ok()?;
        Some(&self.inner.locals[index].1)
    }
}

/// A block after the first pass. Its nodes are numbered from zero.
#[derive(Default)]
struct Survey<'a> {
    ids: Ids,
    node_count: usize,
    /// Where each run of up to [`RUN`] nodes starts.
    runs: Vec<Cursor<'a>>,
    /// The records that name nodes or attach them to globals: each one's code, fields and offset.
    roots: Vec<(u32, Vec<u64>, usize)>,
}

const RUN: usize = 2048;

fn is_node(code: u32) -> bool {
    matches!(code, metadata::TUPLE | metadata::DISTINCT_TUPLE | metadata::EXPRESSION)
        || crate::nodes::with_code(code).is_some()
}

impl<'a> Survey<'a> {
    fn of(stream: &'a Stream<'_>, span: Span, cx: &Context, tables: &Tables) -> Result<Self> {
        let mut cursor = stream.open(span);
        let mut survey = Self { runs: vec![cursor.clone()], ..Self::default() };
        while let Some(entry) = cursor.next()? {
            let Entry::Record(record) = entry else { continue };
            if !is_node(record.code) {
                survey.note(cx, tables, record, record.blob(stream.bytes)).map_err(|fault| cursor.locate(fault))?;
                continue;
            }
            survey.ids.known.push(Md::node_at(survey.node_count));
            survey.node_count += 1;
            if survey.node_count.is_multiple_of(RUN) {
                survey.runs.push(cursor.clone());
            }
        }
        survey.runs.truncate(survey.node_count.div_ceil(RUN));
        Ok(survey)
    }

    /// A record that is no node.
    fn note(&mut self, cx: &Context, tables: &Tables, mut record: Record<'_>, blob: &[u8]) -> Result<()> {
        match record.code {
            metadata::VALUE => match (record.ty(&tables.types)?, record.next()?) {
                (ty, id) if id >= tables.values.known.len() as u64 => self.ids.add_local(Local::Value(ty, id)),
                (ty, id) => {
                    // Metadata is not worth refusing a file for, where it holds an expression that is gone.
                    let constant =
                        tables.values.constant(id).ok().or_else(|| cx.has_constants(ty).then(|| cx.poison(ty)));
                    self.ids.known.push(constant.ok_or("metadata cannot hold this type")?.into());
                }
            },
            metadata::ARG_LIST => self.ids.add_local(Local::List(record.fields.into())),
            metadata::STRINGS => self.strings(cx, record, blob)?,
            metadata::NAME | metadata::NAMED | metadata::GLOBAL_ATTACHMENTS => {
                self.roots.push((record.code, record.fields.to_vec(), record.offset));
            }
            metadata::INDEX | metadata::INDEX_OFFSET => {}
            code => return Err(unknown("kind of metadata", code)),
        }
        Ok(())
    }

    /// A count, and where in the blob the lengths end and the text starts.
    fn strings(&mut self, cx: &Context, mut record: Record<'_>, blob: &[u8]) -> Result<()> {
        const MISFIT: &str = "the strings of metadata do not fit their record";
        let (count, start) = (record.next()? as usize, record.next()? as usize);
        let parts = blob.split_at_checked(start).filter(|_| count <= 8 * start / 6);
        let (lengths, mut text) = parts.ok_or(MISFIT)?;
        let strings = packed_numbers(lengths).take(count).map(|length| text.split_off(..length as usize));
        let strings: Vec<&[u8]> = strings.collect::<Option<_>>().ok_or(MISFIT)?;
        cx.expect_symbols(count);
        let intern = |run: &[&[u8]]| run.iter().map(|text| Md::string(cx.symbol(text))).collect::<Vec<_>>();
        self.ids.known.extend(map_tasks(strings.chunks(RUN).collect(), intern).into_iter().flatten());
        Ok(())
    }
}

/// The block of a function's own metadata, which comes before its instructions.
fn own_block(stream: &Stream<'_>, function: Span) -> Result<Option<Span>> {
    let mut cursor = stream.open(function);
    loop {
        match cursor.next()? {
            Some(Entry::Block(span)) if span.id == block::METADATA => return Ok(Some(span)),
            Some(Entry::Block(span)) if span.id == block::CONSTANTS => {}
            Some(Entry::Record(record)) if record.code == crate::codes::inst::BLOCK_COUNT => {}
            _ => return Ok(None),
        }
    }
}

/// Reads the module's block and those of `functions` into the context. Returns the ids of each, the module's first.
pub(super) fn read(
    stream: &Stream<'_>,
    module: Option<Span>,
    functions: &[Span],
    cx: &mut Context,
    tables: &Tables,
) -> Result<Vec<Ids>> {
    let mut spans = vec![module];
    for &function in functions {
        spans.push(own_block(stream, function)?);
    }
    let survey =
        |span: &Option<Span>| span.map_or_else(|| Ok(Survey::default()), |span| Survey::of(stream, span, cx, tables));
    let groups = batches(spans.iter().map(|span| span.map_or(0, Span::bits)), BATCH_BITS);
    let surveyed = map_tasks(groups, |group| spans[group].iter().map(survey).collect::<Result<Vec<_>>>());
    let (mut ids, mut runs, mut roots, mut total) = (Vec::with_capacity(spans.len()), Vec::new(), Vec::new(), 0);
    for group in surveyed {
        for mut survey in group? {
            let moved = |md: &mut Md| *md = md.node_index().map_or(*md, |index| Md::node_at(total + index));
            survey.ids.known.iter_mut().for_each(moved);
            let counts = (0..survey.node_count).step_by(RUN).map(|start| RUN.min(survey.node_count - start));
            runs.extend(survey.runs.into_iter().zip(counts).map(|(cursor, count)| (ids.len(), cursor, count)));
            roots.append(&mut survey.roots);
            ids.push(survey.ids);
            total += survey.node_count;
        }
    }
    cx.reserve_nodes(total);
    let mut nodes = build_nodes(cx, &ids, &runs)?;
    node::fold_generic_bounds(cx, &mut nodes);
    if let Some(merged) = cx.define_nodes(nodes) {
        let all = ids.iter_mut().flat_map(|ids| &mut ids.known);
        all.for_each(|md| *md = md.node_index().map_or(*md, |index| merged[index]));
    }
    let (scope, mut name) = (Scope { outer: &ids[0], inner: &Ids::default() }, None);
    for (code, fields, offset) in roots {
        let record = Record { code, fields: &fields, blob: (0, 0), offset };
        root(cx, tables, scope, &mut name, record).map_err(|fault| fault.at(offset))?;
    }
    Ok(ids)
}

/// Each run has the index of its block, its start and its number of nodes.
fn build_nodes(cx: &Context, ids: &[Ids], runs: &[(usize, Cursor<'_>, usize)]) -> Result<Vec<Node>> {
    let no_ids = Ids::default();
    let build = |group: std::ops::Range<usize>| {
        let mut nodes = Vec::with_capacity(runs[group.clone()].iter().map(|&(.., count)| count).sum());
        for (block, cursor, count) in &runs[group] {
            let scope = Scope { outer: &ids[0], inner: if *block == 0 { &no_ids } else { &ids[*block] } };
            let (mut cursor, end) = (cursor.clone(), nodes.len() + count);
            while nodes.len() < end
                && let Some(entry) = cursor.next()?
            {
                if let Entry::Record(record) = entry
                    && is_node(record.code)
                {
                    nodes.push(node::read(cx, scope, record).map_err(|fault| fault.at(record.offset))?);
                }
            }
        }
        Result::Ok(nodes)
    };
    let mut all = Vec::with_capacity(runs.iter().map(|&(.., count)| count).sum());
    for nodes in map_tasks(batches(runs.iter().map(|&(.., count)| count), RUN), build) {
        all.append(&mut nodes?);
    }
    Ok(all)
}

/// Named metadata, whose name is a record of its own, or a global's attachments.
fn root(
    cx: &mut Context,
    tables: &Tables,
    scope: Scope<'_>,
    name: &mut Option<Symbol>,
    mut record: Record<'_>,
) -> Result<()> {
    match record.code {
        metadata::NAME => *name = (!record.is_empty()).then(|| cx.symbol(record.text())),
        metadata::NAMED => {
            let name = name.take().ok_or("named metadata has no name")?;
            cx.add_named_metadata(name, record.fields.iter().map(|&id| scope.node(id)).collect::<Result<Vec<_>>>()?);
        }
        _ => {
            let id = record.next()?;
            lookup(&tables.globals, id, "global")?;
            while !record.is_empty() {
                let attachment = tables.attachment(scope, &mut record)?;
                cx.global_mut(GlobalId::from_index(id as usize)).attachments.push(attachment);
            }
        }
    }
    Ok(())
}
