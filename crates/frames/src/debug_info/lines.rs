//! Line tables. New ones have the header of the old byte for byte, since other entries refer to its files by number.

use std::ops::Range;

use gimli::{ColumnType, IncompleteLineProgram, LineProgramHeader, LineRow, constants as dw};

use super::{Bytes, Changed};
use crate::unwind::{push_sleb, push_uleb};

#[derive(Clone, Copy, Default, PartialEq)]
struct Position {
    file: u64,
    line: u64,
    column: u64,
    discriminator: u64,
}

#[derive(Clone, Copy, Default)]
struct Row {
    address: u64,
    position: Position,
    /// A debugger puts breakpoints on such rows only.
    is_statement: bool,
    ends_prologue: bool,
    begins_epilogue: bool,
}

impl Row {
    fn of(row: &LineRow) -> Self {
        let column = if let ColumnType::Column(column) = row.column() { column.get() } else { 0 };
        let line = row.line().map_or(0, u64::from);
        Self {
            address: row.address(),
            position: Position { file: row.file_index(), line, column, discriminator: row.discriminator() },
            is_statement: row.is_stmt(),
            ends_prologue: row.prologue_end(),
            begins_epilogue: row.epilogue_begin(),
        }
    }

    /// A row that gives the same position to `address`, and is no place to stop.
    fn continued_at(self, address: u64) -> Self {
        Self { address, position: self.position, ..Self::default() }
    }
}

struct Sequence {
    range: Range<u64>,
    rows: Vec<Row>,
}

pub(super) struct Table<'a> {
    header: LineProgramHeader<Bytes<'a>>,
    header_bytes: &'a [u8],
    /// By address.
    sequences: Vec<Sequence>,
}

impl<'a> Table<'a> {
    pub(super) fn read(section: &'a [u8], program: IncompleteLineProgram<Bytes<'a>>) -> Option<Self> {
        let header = program.header().clone();
        let end = header.offset().0 + usize::from(header.format().initial_length_size()) + header.unit_length();
        let header_bytes = section.get(header.offset().0..end - header.raw_program_buf().len())?;
        let (mut all, mut sequences, mut rows) = (program.rows(), Vec::new(), Vec::<Row>::new());
        while let Some((_, row)) = all.next_row().ok()? {
            if !row.end_sequence() {
                rows.push(Row::of(row));
            } else if let Some(first) = rows.first() {
                sequences.push(Sequence { range: first.address..row.address(), rows: std::mem::take(&mut rows) });
            }
        }
        // What the linker has discarded lies at 0, and may seem to overlap the rest.
        sequences.retain(|sequence| sequence.range.start != 0 && !sequence.range.is_empty());
        sequences.sort_by_key(|sequence| sequence.range.start);
        let is_plain = header.minimum_instruction_length() == 1
            && header.maximum_operations_per_instruction() == 1
            && header.opcode_base() > dw::DW_LNS_negate_stmt.0
            && all.header().file_names().len() == header.file_names().len();
        is_plain.then_some(Self { header, header_bytes, sequences })
    }

    /// The indices of the functions whose entries it describes, in order.
    pub(super) fn functions_among(&self, changed: &[Changed]) -> Vec<usize> {
        let index = |address| changed.partition_point(|function| function.entry < address);
        let mut indices: Vec<_> =
            self.sequences.iter().flat_map(|Sequence { range, .. }| index(range.start)..index(range.end)).collect();
        indices.sort_unstable();
        indices.dedup();
        indices
    }

    /// The offset of its instructions in the section, and as many bytes that make no row.
    pub(super) fn without_rows(&self) -> (usize, Vec<u8>) {
        let filling = vec![dw::DW_LNS_negate_stmt.0; self.header.raw_program_buf().len()];
        (self.header.offset().0 + self.header_bytes.len(), filling)
    }

    /// The same table, but that what the jumps have replaced is no place to stop, and no row begins inside a jump.
    pub(super) fn of_originals(&self, changed: &[Changed]) -> Vec<u8> {
        let moved = |&row: &Row| match changed.get(changed.partition_point(|each| each.patch.end <= row.address)) {
            Some(Changed { patch, .. }) if row.address > patch.start => row.continued_at(patch.end),
            Some(Changed { entry, .. }) if row.address >= *entry => row.continued_at(row.address),
            _ => row,
        };
        self.encode(self.sequences.iter().map(|Sequence { range, rows }| Sequence {
            range: range.clone(),
            rows: rows.iter().map(moved).filter(|row| row.address <= range.end).collect(),
        }))
    }

    /// A table in which each copy passes through the rows that its original would.
    pub(super) fn of_copies(&self, copies: &[Changed]) -> Vec<u8> {
        self.encode(copies.iter().map(|Changed { copy, marks, .. }| {
            let mut rows: Vec<Row> = Vec::new();
            for &(address, mark) in marks {
                let earlier = self.rows_up_to(mark.original);
                let own = &earlier[earlier.partition_point(|row| row.address < mark.original)..];
                if mark.is_done && !own.is_empty() {
                    rows.extend(own.iter().map(|&row| Row { address, ..row }));
                    continue;
                }
                // Line 0 is for code that has none.
                let unknown = Row { position: Position { file: 1, ..Position::default() }, ..Row::default() };
                let row = earlier.last().unwrap_or(&unknown).continued_at(address);
                rows.extend(rows.last().is_none_or(|last| last.position != row.position).then_some(row));
            }
            Sequence { range: copy.clone(), rows }
        }))
    }

    /// Of the sequence that has the address. The last is the one in force there.
    fn rows_up_to(&self, address: u64) -> &[Row] {
        let before = &self.sequences[..self.sequences.partition_point(|sequence| sequence.range.start <= address)];
        let rows = before.last().filter(|last| last.range.contains(&address)).map_or(&[][..], |last| &last.rows);
        &rows[..rows.partition_point(|row| row.address <= address)]
    }

    fn encode(&self, sequences: impl Iterator<Item = Sequence>) -> Vec<u8> {
        let mut out = self.header_bytes.to_vec();
        for Sequence { range, rows } in sequences {
            out.extend([0, 9, dw::DW_LNE_set_address.0]);
            out.extend(range.start.to_le_bytes());
            let mut last = Row {
                address: range.start,
                position: Position { file: 1, line: 1, ..Position::default() },
                is_statement: self.header.default_is_stmt(),
                ..Row::default()
            };
            for row in rows {
                self.push_row(&mut out, &last, &row);
                last = row;
            }
            push_operation(&mut out, dw::DW_LNS_advance_pc, range.end - last.address);
            out.extend([0, 1, dw::DW_LNE_end_sequence.0]);
        }
        let format = self.header.format();
        let (end, size) = (usize::from(format.initial_length_size()), usize::from(format.word_size()));
        let length = (out.len() - end) as u64;
        out[end - size..end].copy_from_slice(&length.to_le_bytes()[..size]);
        out
    }

    fn push_row(&self, out: &mut Vec<u8>, last: &Row, row: &Row) {
        let Position { file, line, column, discriminator } = row.position;
        if file != last.position.file {
            push_operation(out, dw::DW_LNS_set_file, file);
        }
        if column != last.position.column {
            push_operation(out, dw::DW_LNS_set_column, column);
        }
        if discriminator != 0 {
            let mut operation = vec![dw::DW_LNE_set_discriminator.0];
            push_uleb(&mut operation, discriminator);
            out.extend([0, operation.len() as u8].into_iter().chain(operation));
        }
        let flags = [
            (row.is_statement != last.is_statement, dw::DW_LNS_negate_stmt),
            (row.ends_prologue, dw::DW_LNS_set_prologue_end),
            (row.begins_epilogue, dw::DW_LNS_set_epilogue_begin),
        ];
        out.extend(flags.into_iter().filter(|&(is_set, _)| is_set).map(|(_, operation)| operation.0));

        let (mut bytes, mut lines) = (row.address - last.address, line.wrapping_sub(last.position.line) as i64);
        if self.special_opcode(0, lines).is_none() {
            out.push(dw::DW_LNS_advance_line.0);
            push_sleb(out, std::mem::take(&mut lines));
        }
        if self.special_opcode(bytes, lines).is_none() {
            push_operation(out, dw::DW_LNS_advance_pc, std::mem::take(&mut bytes));
        }
        out.push(self.special_opcode(bytes, lines).unwrap_or(dw::DW_LNS_copy.0));
    }

    /// The one byte that advances by so much and makes a row, if there is one.
    fn special_opcode(&self, bytes: u64, lines: i64) -> Option<u8> {
        let (base, range) = (self.header.line_base(), self.header.line_range());
        let lines = u8::try_from(lines.checked_sub(base.into())?).ok().filter(|&lines| lines < range)?;
        u8::try_from(bytes).ok()?.checked_mul(range)?.checked_add(lines)?.checked_add(self.header.opcode_base())
    }
}

fn push_operation(out: &mut Vec<u8>, operation: gimli::DwLns, operand: u64) {
    out.push(operation.0);
    push_uleb(out, operand);
}
