//! The names of a function's values, which are unique within it.

use hashbrown::HashTable;

use super::draft::take_fitted;
use super::prefetch::touch;
use super::side_tables::Sparse;
use super::{Body, Editor};
use crate::intern::hash_of;
use crate::{Arg, Block, Inst, Value, ValueKind};

#[derive(Clone, Copy, Default, PartialEq)]
struct Span {
    start: u32,
    length: u32,
}

#[derive(Clone, Default)]
struct Table {
    text: Vec<u8>,
    insts: Sparse<Span>,
    args: Sparse<Span>,
    blocks: Sparse<Span>,
}

#[derive(Clone, Default)]
pub(super) struct Names {
    table: Table,
    /// The named values by name. Built when a name is first checked, which reading and printing never do.
    index: Option<HashTable<Value>>,
    last_suffix: u32,
}

fn hash(name: &[u8]) -> u64 {
    u64::from(hash_of(name)).wrapping_mul(0x1_0000_0001)
}

impl Table {
    #[inline]
    fn span(&self, value: Value) -> Span {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts.get(inst.index()),
            ValueKind::Arg(arg) => self.args.get(arg.index()),
            ValueKind::Block(block) => self.blocks.get(block.index()),
            ValueKind::Meta(_) | ValueKind::Const(_) => Span::default(),
        }
    }

    #[inline]
    fn name(&self, value: Value) -> &[u8] {
        let Span { start, length } = self.span(value);
        &self.text[start as usize..][..length as usize]
    }

    fn set(&mut self, value: Value, span: Span) {
        match value.kind() {
            ValueKind::Inst(inst) => self.insts.set(inst.index(), span),
            ValueKind::Arg(arg) => self.args.set(arg.index(), span),
            ValueKind::Block(block) => self.blocks.set(block.index(), span),
            ValueKind::Meta(_) | ValueKind::Const(_) => panic!("only instructions, arguments and blocks have names"),
        }
    }
}

impl Names {
    pub fn take_fitted(&mut self) -> Self {
        let Table { text, insts, args, blocks } = &mut self.table;
        let (insts, args, blocks) = (insts.take_fitted(), args.take_fitted(), blocks.take_fitted());
        let table = Table { text: take_fitted(text), insts, args, blocks };
        Self { table, index: self.index.take(), last_suffix: std::mem::take(&mut self.last_suffix) }
    }

    #[inline]
    pub fn prefetch(&self) {
        touch(&self.table.insts.0, |span| span.start);
        touch(&self.table.text, |&byte| byte.into());
    }

    fn bind(&mut self, value: Value, span: Span) {
        self.table.set(value, span);
        if let Some(index) = &mut self.index {
            index.insert_unique(hash(self.table.name(value)), value, |&value| hash(self.table.name(value)));
        }
    }

    #[inline]
    fn unbind(&mut self, value: Value) -> Span {
        let span = self.table.span(value);
        if span.length != 0 {
            let entry = self
                .index
                .as_mut()
                .map(|index| index.find_entry(hash(self.table.name(value)), |&known| known == value));
            if let Some(Ok(entry)) = entry {
                entry.remove();
            }
            self.table.set(value, Span::default());
        }
        span
    }

    fn is_taken(&mut self, name: &[u8]) -> bool {
        let table = &self.table;
        let index = self.index.get_or_insert_with(|| {
            let insts = (0..table.insts.len()).map(|index| Value::from(Inst::from_index(index)));
            let args = (0..table.args.len()).map(|index| Arg::from_index(index).into());
            let blocks = (0..table.blocks.len()).map(|index| Block::from_index(index).into());
            let mut index = HashTable::new();
            for value in insts.chain(args).chain(blocks).filter(|&value| table.span(value).length != 0) {
                index.insert_unique(hash(table.name(value)), value, |&value| hash(table.name(value)));
            }
            index
        });
        index.find(hash(name), |&value| table.name(value) == name).is_some()
    }
}

impl Body {
    /// Whether any value has, or ever had, a name.
    pub fn has_names(&self) -> bool {
        !self.names.table.text.is_empty()
    }

    #[inline]
    pub fn is_named(&self, value: impl Into<Value>) -> bool {
        self.names.table.span(value.into()).length != 0
    }

    /// The value's name, without the `%`; empty if it is only numbered.
    #[inline]
    pub fn name(&self, value: impl Into<Value>) -> &[u8] {
        self.names.table.name(value.into())
    }
}

impl Editor<'_> {
    /// Names a value. If the name is taken, a number is appended; an empty one leaves the value unnamed.
    pub fn set_name(&mut self, value: impl Into<Value>, name: impl AsRef<[u8]>) {
        let (value, wanted) = (value.into(), name.as_ref());
        self.clear_name(value);
        if wanted.is_empty() {
            return;
        }
        let mut name = std::borrow::Cow::Borrowed(wanted);
        while self.body.names.is_taken(&name) {
            self.body.names.last_suffix += 1;
            name = [wanted, self.body.names.last_suffix.to_string().as_bytes()].concat().into();
        }
        self.set_unique_name(value, &name);
    }

    /// Names an unnamed value, where the caller knows that no other has the name.
    #[inline]
    pub fn set_unique_name(&mut self, value: Value, name: &[u8]) {
        let text = &mut self.body.names.table.text;
        let span = Span { start: text.len() as u32, length: name.len() as u32 };
        text.extend_from_slice(name);
        self.body.names.bind(value, span);
    }

    /// Names a value after another, as `x.addr` after `x`.
    pub fn set_name_after(&mut self, value: impl Into<Value>, model: impl Into<Value>, suffix: &str) {
        self.set_name(value, [self.name(model), suffix.as_bytes()].concat());
    }

    /// Gives `to` the name of `from`, which is left unnamed.
    pub fn take_name(&mut self, to: impl Into<Value>, from: impl Into<Value>) {
        let (span, to) = (self.body.names.unbind(from.into()), to.into());
        self.clear_name(to);
        if span.length != 0 && !to.is_const() {
            self.body.names.bind(to, span);
        }
    }

    #[inline]
    pub fn clear_name(&mut self, value: impl Into<Value>) {
        self.body.names.unbind(value.into());
    }
}
