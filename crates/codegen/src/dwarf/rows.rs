//! A function's rows of the line table.

use std::ops::Range;

use sloyd_ir::{Context, Md, NodeKind};

use super::fields::{Fields, SourceLocation};
use crate::compiled::DebugRows;

/// A stretch of code with one location. The spans of a function cover all of it, and none is empty.
pub struct Span {
    pub range: Range<u32>,
    /// Null in the prologue.
    pub location: Md,
    /// If not, the location gives only the scope.
    has_line: bool,
    starts_block: bool,
    ends_prologue: bool,
}

pub struct LineRow {
    pub offset: u32,
    pub file: Md,
    pub line: u32,
    pub column: u32,
    pub discriminator: u32,
    pub is_statement: bool,
    pub ends_prologue: bool,
}

/// Gives the code that has no location that of its neighbour in the block: the one before, or else the one after.
pub fn spans(debug: &DebugRows, size: u32) -> Vec<Span> {
    let mut block_starts: Vec<u32> = debug.blocks.iter().map(|block| block.range.start).collect();
    block_starts.sort_unstable();
    let mut cuts: Vec<u32> = debug.locations.iter().map(|&(offset, _)| offset).collect();
    cuts.extend(&block_starts);
    cuts.extend([0, debug.prologue_end, size]);
    cuts.retain(|&offset| offset <= size);
    cuts.sort();
    cuts.dedup();

    let mut spans: Vec<Span> = Vec::with_capacity(cuts.len());
    let mut rows = debug.locations.iter().peekable();
    let mut location = Md::NULL;
    for pair in cuts.windows(2) {
        while let Some(&(_, next)) = rows.next_if(|(offset, _)| *offset <= pair[0]) {
            location = next;
        }
        let starts_block = block_starts.binary_search(&pair[0]).is_ok();
        spans.push(Span { range: pair[0]..pair[1], location, has_line: true, starts_block, ends_prologue: false });
    }

    let mut previous = Md::NULL;
    for block in spans.chunk_by_mut(|_, next| !next.starts_block) {
        let first = block.iter().find_map(|span| span.location.non_null());
        // What comes before the function's first location stores its arguments, and so is part of the prologue.
        let is_prologue = previous.is_null();
        if !is_prologue {
            previous = first.unwrap_or(previous);
        }
        for span in block {
            previous = span.location.non_null().unwrap_or(previous);
            span.location = previous;
            span.has_line = is_prologue || first.is_some();
        }
    }

    let start = spans.partition_point(|span| span.range.start < debug.prologue_end);
    let in_block = spans[start..].chunk_by(|_, next| !next.starts_block).next().unwrap_or_default();
    let located = in_block.iter().position(|span| !span.location.is_null()).unwrap_or(0);
    if let Some(span) = spans.get_mut(start + located) {
        span.ends_prologue = true;
    }
    spans
}

pub fn line_rows(cx: &Context, subprogram: Md, spans: &[Span]) -> Vec<LineRow> {
    let function = Fields::of(cx, subprogram);
    let first_line = match function.number("scopeLine") {
        0 => function.number("line"),
        line => line,
    };
    let opening = SourceLocation { line: first_line as u32, column: 0, scope: subprogram, inlined_at: Md::NULL };
    let mut rows: Vec<LineRow> = Vec::new();
    let (mut scope, mut file, mut discriminator) = (Md::NULL, Md::NULL, 0);
    // The last line that was not zero, in the instance of the function that it belongs to.
    let mut statement = None;
    let mut owes_prologue_end = false;
    for span in spans {
        let location = SourceLocation::of(cx, span.location).unwrap_or(opening);
        if location.scope != scope {
            scope = location.scope;
            let fields = Fields::of(cx, scope);
            file = fields.get("file");
            discriminator =
                if fields.is(NodeKind::LexicalBlockFile) { fields.number("discriminator") as u32 } else { 0 };
        }
        let (line, column) =
            if span.has_line && location.line != 0 { (location.line, location.column) } else { (0, 0) };
        // A debugger takes no notice of a row without a line.
        owes_prologue_end |= span.ends_prologue;
        let ends_prologue = line != 0 && std::mem::take(&mut owes_prologue_end);
        let is_new_line = line != 0
            && statement.replace((file, line, location.inlined_at)) != Some((file, line, location.inlined_at));
        let repeats = rows.last().is_some_and(|last| {
            (last.file, last.line, last.column, last.discriminator) == (file, line, column, discriminator)
        });
        if repeats && !is_new_line && !ends_prologue {
            continue;
        }
        let is_statement = is_new_line || ends_prologue || line != 0 && span.starts_block;
        rows.push(LineRow { offset: span.range.start, file, line, column, discriminator, is_statement, ends_prologue });
    }
    rows
}

/// Where a location is in the source, for messages.
pub fn file_and_line(cx: &Context, location: Md) -> Option<(&[u8], u32)> {
    let location = SourceLocation::of(cx, location)?;
    Some((Fields::of(cx, location.scope).follow("file").text("filename"), location.line))
}
