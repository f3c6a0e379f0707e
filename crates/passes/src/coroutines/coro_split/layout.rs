//! The layout of a frame: fields go into the first gap that fits them, or else at the end.

use std::ops::Range;

use sloyd_ir::{Align, Context, Editor, Inst, Type, Value};
use sloyd_transform::offset_in_bounds;

use crate::coroutines::abi;

#[derive(Clone, Copy)]
pub struct Field {
    pub offset: u64,
    pub align: Align,
}

impl Field {
    pub fn load(self, editor: &mut Editor<'_>, frame: Inst, ty: Type) -> Inst {
        let address = offset_in_bounds(editor, frame.into(), self.offset);
        editor.load(ty, address, self.align)
    }

    pub fn store(self, editor: &mut Editor<'_>, frame: Inst, value: Value) {
        let address = offset_in_bounds(editor, frame.into(), self.offset);
        editor.store(value, address, self.align);
    }
}

pub struct Layout {
    end: u64,
    align: Align,
    gaps: Vec<Range<u64>>,
}

impl Layout {
    /// The first field that is added lies where a promise must.
    pub fn new(cx: &Context) -> Self {
        Self { end: abi::header_bytes(cx), align: abi::pointer_align(cx), gaps: Vec::new() }
    }

    pub fn bytes(&self) -> u64 {
        self.align.round_up(self.end)
    }

    pub fn align(&self) -> Align {
        self.align
    }

    pub fn add(&mut self, bytes: u64, align: Align) -> Field {
        // Distinct objects have distinct addresses.
        let bytes = bytes.max(1);
        self.align = self.align.max(align);
        let fitting = self.gaps.iter().position(|gap| align.round_up(gap.start) + bytes <= gap.end);
        let room = match fitting {
            Some(position) => self.gaps.remove(position),
            None => {
                let start = self.end;
                self.end = align.round_up(start) + bytes;
                start..self.end
            }
        };
        let offset = align.round_up(room.start);
        self.gaps.extend([room.start..offset, offset + bytes..room.end].into_iter().filter(|gap| !gap.is_empty()));
        Field { offset, align }
    }

    /// A field whose address the program does not see, and which therefore does with an alignment of `limit`.
    pub fn add_value(&mut self, cx: &Context, ty: Type, limit: Align) -> Field {
        let (size, align) = cx.store_size(ty).zip(cx.abi_align(ty)).expect("the shape was checked");
        self.add(size.min, align.min(limit))
    }
}
