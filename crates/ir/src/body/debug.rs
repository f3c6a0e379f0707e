//! Debug records, and metadata that refers to a function's values.
//!
//! Such a reference follows a replacement but is no use: with or without it, the code is the same.

use rustc_hash::FxHashMap;

use super::draft::take_fitted;
use super::side_tables::Sparse;
use super::{Body, Editor, Translator};
use crate::keyword::keywords;
use crate::value::NONE;
use crate::{Block, Inst, Md, MetaOperand, Record, Value};

keywords! {
    pub enum RecordKind {
        Value = "dbg_value",
        Declare = "dbg_declare",
        DeclareValue = "dbg_declare_value",
        Assign = "dbg_assign",
        Label = "dbg_label",
    }
}

/// Operand slots that metadata holds. [`Body::tracked_values`] reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrackedValues {
    start: u32,
    count: u32,
}

/// Metadata in a place where it may refer to values of the function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracked {
    /// Metadata of the module.
    Md(Md),
    /// One value.
    Value(TrackedValues),
    /// `!DIArgList(...)`
    List(TrackedValues),
}

/// A statement about a source variable or label. It stands before an instruction, and is none itself.
#[derive(Clone, Copy, Debug)]
pub struct DebugRecord {
    pub kind: RecordKind,
    /// The variable's value, or for `#dbg_declare` its address. Null for a label.
    pub value: Tracked,
    /// The variable or label.
    pub variable: Md,
    pub expression: Md,
    pub location: Md,
    /// These three are null except in `#dbg_assign`.
    pub assign_id: Md,
    pub address: Tracked,
    pub address_expression: Md,
}

impl DebugRecord {
    pub fn new(kind: RecordKind, value: Tracked, variable: Md, expression: Md, location: Md) -> Self {
        let (assign_id, address, address_expression) = (Md::NULL, Tracked::Md(Md::NULL), Md::NULL);
        Self { kind, value, variable, expression, location, assign_id, address, address_expression }
    }
}

/// What a list of records stands before. A block's end has records only while it lacks a terminator.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Anchor {
    Inst(Inst),
    End(Block),
}

#[derive(Clone)]
struct Entry {
    record: DebugRecord,
    /// Erased records stay in their lists, to be skipped.
    erased: bool,
    /// The next record; after the last, what the list stands before. So moving a list changes only its last entry.
    next: Result<Record, Anchor>,
}

/// The first and last record of a list.
type Ends = Option<(Record, Record)>;

#[derive(Clone, Default)]
pub(super) struct DebugTables {
    entries: Vec<Entry>,
    before: Sparse<Ends>,
    trailing: Sparse<Ends>,
    meta_operands: Vec<Tracked>,
    /// The head of the list of metadata's slots that hold each value.
    pub first_tracker: FxHashMap<Value, u32>,
    /// The record that each such slot belongs to.
    owners: FxHashMap<u32, Record>,
}

impl DebugTables {
    pub fn take_fitted(&mut self) -> Self {
        Self {
            entries: take_fitted(&mut self.entries),
            before: self.before.take_fitted(),
            trailing: self.trailing.take_fitted(),
            meta_operands: take_fitted(&mut self.meta_operands),
            first_tracker: std::mem::take(&mut self.first_tracker),
            owners: std::mem::take(&mut self.owners),
        }
    }

    /// The values that records refer to are among the body's operands.
    pub fn translate(&mut self, translator: &mut impl Translator) {
        for Entry { record, .. } in &mut self.entries {
            let DebugRecord { variable, expression, location, assign_id, address_expression, .. } = record;
            for md in [variable, expression, location, assign_id, address_expression] {
                *md = translator.md(*md);
            }
        }
        let in_records = self.entries.iter_mut().flat_map(|entry| [&mut entry.record.value, &mut entry.record.address]);
        for tracked in in_records.chain(&mut self.meta_operands) {
            if let Tracked::Md(md) = tracked {
                *md = translator.md(*md);
            }
        }
    }

    fn replace_list(&mut self, anchor: Anchor, ends: Ends) -> Ends {
        let (table, index) = match anchor {
            Anchor::Inst(inst) => (&mut self.before, inst.index()),
            Anchor::End(block) => (&mut self.trailing, block.index()),
        };
        let old = table.get(index);
        table.set(index, ends);
        if let Some((_, last)) = ends {
            self.entries[last.index()].next = Err(anchor);
        }
        old
    }

    fn join(&mut self, front: Ends, back: Ends) -> Ends {
        let (Some((first, middle)), Some((next, last))) = (front, back) else { return front.or(back) };
        self.entries[middle.index()].next = Ok(next);
        Some((first, last))
    }
}

impl Body {
    /// False if no debug record and no metadata operand can refer to a constant.
    pub(crate) fn may_track_constants(&self) -> bool {
        !self.debug.entries.is_empty() || !self.debug.meta_operands.is_empty()
    }

    /// Whether the body has, or ever had, a debug record.
    #[inline]
    pub fn has_records(&self) -> bool {
        !self.debug.entries.is_empty()
    }

    /// The debug records just before an instruction, in order.
    #[inline]
    pub fn records(&self, inst: Inst) -> impl Iterator<Item = Record> {
        let first = self.debug.before.get(inst.index()).map(|(first, _)| first);
        std::iter::successors(first, |record| self.debug.entries[record.index()].next.ok())
            .filter(|record| !self.debug.entries[record.index()].erased)
    }

    #[inline]
    pub fn record(&self, record: Record) -> &DebugRecord {
        &self.debug.entries[record.index()].record
    }

    /// The instruction that a record stands before.
    pub fn record_anchor(&self, mut record: Record) -> Option<Inst> {
        loop {
            match self.debug.entries[record.index()].next {
                Ok(next) => record = next,
                Err(Anchor::Inst(inst)) => return Some(inst),
                Err(Anchor::End(_)) => return None,
            }
        }
    }

    /// The records that refer to a value, the most recent first. One that does so twice comes twice.
    pub fn records_of(&self, value: Value) -> impl Iterator<Item = Record> {
        self.uses_from(self.first_tracker(value)).filter_map(|slot| self.debug.owners.get(&slot.0).copied())
    }

    #[inline]
    fn first_tracker(&self, value: Value) -> u32 {
        self.debug.first_tracker.get(&value).copied().unwrap_or(NONE)
    }

    /// Whether a debug record or a metadata operand refers to the value.
    #[inline]
    pub fn is_tracked(&self, value: Value) -> bool {
        self.first_tracker(value) != NONE
    }

    pub fn meta_operand(&self, operand: MetaOperand) -> Tracked {
        self.debug.meta_operands[operand.index()]
    }

    /// The module's metadata that an operand of type `metadata` is, unless it refers to values of the function.
    pub fn operand_md(&self, operand: Value) -> Option<Md> {
        if let Tracked::Md(md) = self.meta_operand(operand.as_meta()?) { Some(md) } else { None }
    }

    /// The values that `tracked` refers to now.
    #[inline]
    pub fn tracked_values(&self, tracked: Tracked) -> &[Value] {
        &self.operands[slots(tracked)]
    }
}

fn slots(tracked: Tracked) -> std::ops::Range<usize> {
    match tracked {
        Tracked::Md(_) => 0..0,
        Tracked::Value(values) | Tracked::List(values) => values.start as usize..(values.start + values.count) as usize,
    }
}

impl Editor<'_> {
    /// A reference to `value` for one record or metadata operand to hold.
    pub fn track(&mut self, value: Value) -> Tracked {
        Tracked::Value(TrackedValues { start: self.body.push_slots(NONE, &[value]), count: 1 })
    }

    /// A `!DIArgList` for one record or metadata operand to hold.
    pub fn track_list(&mut self, values: &[Value]) -> Tracked {
        Tracked::List(TrackedValues { start: self.body.push_slots(NONE, values), count: values.len() as u32 })
    }

    pub fn set_tracked_value(&mut self, tracked: Tracked, index: usize, value: Value) {
        self.body.store(slots(tracked).nth(index).expect("an index within the list"), value);
    }

    /// Makes all metadata that refers to `old` refer to `new`.
    #[inline]
    pub fn replace_tracked(&mut self, old: Value, new: Value) {
        while old != new && self.is_tracked(old) {
            self.body.store(self.first_tracker(old) as usize, new);
        }
    }

    /// Makes one record name another value wherever it names `old`.
    pub fn replace_in_record(&mut self, id: Record, old: Value, new: Value) {
        let record = *self.record(id);
        for tracked in [record.value, record.address] {
            for index in 0..self.tracked_values(tracked).len() {
                if self.tracked_values(tracked)[index] == old {
                    self.set_tracked_value(tracked, index, new);
                }
            }
        }
    }

    /// Changes the constants that debug records and metadata operands refer to.
    pub(crate) fn map_tracked_constants(&mut self, mut map: impl FnMut(crate::Const) -> crate::Const) {
        let Body { operands, links, .. } = &mut *self.body;
        for (operand, _) in operands.iter_mut().zip(links).filter(|(_, link)| link.user == NONE) {
            *operand = operand.as_const().map_or(*operand, |constant| map(constant).into());
        }
    }

    /// An operand of type `metadata`.
    pub fn add_meta_operand(&mut self, tracked: Tracked) -> Value {
        self.body.debug.meta_operands.push(tracked);
        MetaOperand::from_index(self.body.debug.meta_operands.len() - 1).into()
    }

    /// Adds a debug record. `Before` and `End` put it after the records already there, the others before them.
    pub fn insert_record(&mut self, at: super::Position, record: DebugRecord) -> Record {
        use super::Position::*;
        let anchor = match at {
            Before(inst) => Anchor::Inst(inst),
            After(inst) => self.anchor(self[inst].block, self[inst].next),
            Start(block) => self.anchor(block.0, self.body.blocks[block.index()].first),
            End(block) => Anchor::End(block),
        };
        let tables = &mut self.body.debug;
        let id = Record::from_index(tables.entries.len());
        tables.entries.push(Entry { record, erased: false, next: Err(anchor) });
        let (old, new) = (tables.replace_list(anchor, None), Some((id, id)));
        let joined = if matches!(at, Before(_) | End(_)) { tables.join(old, new) } else { tables.join(new, old) };
        tables.replace_list(anchor, joined);
        self.set_record(id, record);
        id
    }

    /// Changes a record. The references that it no longer holds are released.
    pub fn set_record(&mut self, id: Record, record: DebugRecord) {
        let old = std::mem::replace(&mut self.body.debug.entries[id.index()].record, record);
        for released in
            [old.value, old.address].into_iter().filter(|&held| held != record.value && held != record.address)
        {
            slots(released).for_each(|slot| self.body.store(slot, crate::Const::FALSE.into()));
        }
        self.body.debug.owners.extend(slots(record.value).chain(slots(record.address)).map(|slot| (slot as u32, id)));
        self.body.edits += 1;
    }

    pub fn erase_record(&mut self, id: Record) {
        let nothing = Tracked::Md(Md::NULL);
        self.set_record(id, DebugRecord { value: nothing, address: nothing, ..*self.record(id) });
        self.body.debug.entries[id.index()].erased = true;
    }

    pub(super) fn anchor(&self, block: u32, inst: u32) -> Anchor {
        if inst == NONE { Anchor::End(Block(block)) } else { Anchor::Inst(Inst(inst)) }
    }

    /// Moves the records at `from` to the front of those at `to`.
    #[inline]
    pub(super) fn move_records(&mut self, from: Anchor, to: Anchor) {
        let tables = &mut self.body.debug;
        if let moved @ Some(_) = tables.replace_list(from, None) {
            let present = tables.replace_list(to, None);
            let joined = tables.join(moved, present);
            tables.replace_list(to, joined);
        }
    }

    pub(super) fn drop_trailing_records(&mut self, block: Block) {
        let mut next = self.body.debug.replace_list(Anchor::End(block), None).map(|(first, _)| first);
        while let Some(record) = next {
            self.erase_record(record);
            next = self.body.debug.entries[record.index()].next.ok();
        }
    }
}
