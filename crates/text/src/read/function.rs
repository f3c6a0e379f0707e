//! A function's body: blocks, local names and debug records.

use sloyd_ir::{
    Block, Body, DebugRecord, Detail, Draft, Editor, Flags, GlobalId, Md, Opcode, Position, RecordKind, Site, Tracked,
    Type, Value,
};

use super::{Deferred, Name, NameMap, Parser, Result};

/// Space that a thread's functions use in turn.
#[derive(Default)]
pub(super) struct Scratch {
    draft: Draft,
    numbered: Vec<Option<Local>>,
    operands: Vec<Value>,
}

#[derive(Clone, Copy)]
struct Local {
    value: Value,
    ty: Type,
    /// For a name that is used but not yet defined, where it was first used. Its value is then a stand-in.
    awaited_since: Option<u32>,
}

/// Dereferences to the [`Parser`], for all that is not local to a function.
pub(super) struct BodyParser<'p, 'a> {
    pub parser: &'p mut Parser<'a>,
    pub editor: Editor<'p>,
    /// The operands of the instruction being read.
    pub operands: Vec<Value>,
    pub expansion: sloyd_ir::Expansion,
    locals: NameMap<'a, Local>,
    next_number: u32,
    awaited: usize,
    numbered_blocks: Vec<(u32, Block)>,
    wanted: Option<Site>,
}

impl<'a> std::ops::Deref for BodyParser<'_, 'a> {
    type Target = Parser<'a>;

    #[inline]
    fn deref(&self) -> &Parser<'a> {
        self.parser
    }
}

impl std::ops::DerefMut for BodyParser<'_, '_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.parser
    }
}

type ParsedBody = (Box<Body>, Vec<(u32, Block)>);

impl Parser<'_> {
    /// Returns the body, and its numbered blocks.
    pub(super) fn function_body(
        &mut self,
        id: GlobalId,
        params: usize,
        start: usize,
        scratch: &mut Scratch,
        wanted: Option<Site>,
    ) -> Result<ParsedBody> {
        (self.at, self.met_retired) = (params, false);
        let params = self.params()?;
        self.at = start;
        let editor = scratch.draft.start(self.cx, id, &params.types);
        let mut locals = NameMap { dense: std::mem::take(&mut scratch.numbered), ..NameMap::default() };
        locals.dense.clear();
        let operands = std::mem::take(&mut scratch.operands);
        let mut parser = BodyParser {
            parser: self,
            editor,
            operands,
            expansion: Default::default(),
            locals,
            next_number: 0,
            awaited: 0,
            numbered_blocks: Vec::new(),
            wanted,
        };
        for (arg, (start, name)) in parser.editor.args().zip(params.names) {
            parser.define(name, arg.into(), params.types[arg.index()], start)?;
        }
        parser.blocks()?;
        let BodyParser { locals, operands, numbered_blocks, .. } = parser;
        (scratch.numbered, scratch.operands) = (locals.dense, operands);
        Ok((scratch.draft.finish(), numbered_blocks))
    }
}

/// Gives the use that is now at position `i` of the value's list the position `order[i]`.
pub(super) fn sort_uses(editor: &mut Editor<'_>, value: Value, order: &[u32]) -> bool {
    // LLVM counts a `blockaddress` among a block's uses, and we do not.
    let is_taken = value.as_block().is_some_and(|block| editor.is_address_taken(block));
    editor.permute_uses(value, order.iter().map(|&position| position as usize)) || value.is_const() || is_taken
}

impl<'a> BodyParser<'_, 'a> {
    fn blocks(&mut self) -> Result<()> {
        self.expect(b'{')?;
        loop {
            self.block()?;
            if self.peek() == b'}' || self.peek_word() == b"uselistorder" {
                break;
            }
        }
        while self.eat_word("uselistorder") {
            let (start, (_, value)) = (self.at, self.typed_value()?);
            let order = self.use_order()?;
            if !sort_uses(&mut self.editor, value, &order) {
                return self.fail_at(start, "the order must have one index for each use");
            }
        }
        if self.awaited > 0 {
            let locals = self.locals.dense.iter().flatten().chain(self.locals.other.values());
            self.at = locals.filter_map(|local| local.awaited_since).min().unwrap_or(0) as usize;
            let (start, name) = (self.at, self.name(b'%')?);
            return self.fail_at(start, format!("'%{name}' is not defined"));
        }
        self.expect(b'}')
    }

    fn block(&mut self) -> Result<()> {
        let (start, name) = (self.at, self.label()?);
        let name = self.complete_name(name, start)?;
        let block = match self.locals.get(&name).and_then(|local| local.awaited_since.and(local.value.as_block())) {
            Some(block) => {
                self.editor.move_block_to_end(block);
                block
            }
            None => self.editor.add_block(),
        };
        if let Name::Number(number) = name {
            self.numbered_blocks.push((number, block));
        }
        self.bind(name, block.into(), Type::LABEL, start)?;
        loop {
            while self.peek() == b'#' {
                let record = self.debug_record()?;
                self.editor.insert_record(Position::End(block), record);
            }
            let start = self.at;
            let mut name = None;
            if self.peek() == b'%' {
                name = Some(self.name(b'%')?);
                self.expect(b'=')?;
            }
            let inst = self.printed_instruction(block).map_or_else(|| self.instruction(block), Ok)?;
            while self.eat(b',') {
                let (kind, node) = self.attachment()?;
                self.editor.set_attachment(inst, kind, node);
            }
            if self.wanted == Some(Site::Inst(self.editor.id, inst)) {
                self.deferred.push((start, Deferred::Located));
            }
            let (opcode, ty) = (self.editor[inst].opcode, self.editor[inst].ty);
            if ty != Type::VOID {
                self.define(name, inst.into(), ty, start)?;
            } else if name.is_some() {
                return self.fail_at(start, "this instruction has no result to name");
            }
            if opcode.is_terminator() {
                return Ok(());
            }
        }
    }

    /// Gives an unnamed value the next number, and checks that numbers rise.
    #[inline]
    fn complete_name(&mut self, name: Option<Name<'a>>, start: usize) -> Result<Name<'a>> {
        let number = match name {
            Some(Name::Text(text)) if !text.is_empty() => return Ok(Name::Text(text)),
            Some(Name::Number(number)) if number < self.next_number => {
                return self.fail_at(start, format!("this value must be numbered '%{}' or higher", self.next_number));
            }
            Some(Name::Number(number)) => number,
            _ => self.next_number,
        };
        self.next_number = number.saturating_add(1);
        Ok(Name::Number(number))
    }

    #[inline]
    fn define(&mut self, name: Option<Name<'a>>, value: Value, ty: Type, start: usize) -> Result<()> {
        let name = self.complete_name(name, start)?;
        self.bind(name, value, ty, start)
    }

    #[inline]
    fn bind(&mut self, name: Name<'a>, value: Value, ty: Type, start: usize) -> Result<()> {
        /// Where a function has one name, it has room for this many.
        const USUAL_NAMES: usize = 56;
        if let Name::Text(text) = &name {
            if self.locals.other.is_empty() {
                self.locals.other.reserve(USUAL_NAMES);
            }
            self.editor.set_unique_name(value, text);
        }
        let Some(earlier) = self.locals.insert(name, Local { value, ty, awaited_since: None }) else { return Ok(()) };
        if earlier.awaited_since.is_none() {
            return self.fail_at(start, "a value of this name is already defined");
        }
        if earlier.ty != ty {
            return self.fail_at(
                start,
                format!("this has type '{}', but was used as '{}'", self.show(ty), self.show(earlier.ty)),
            );
        }
        self.awaited -= 1;
        if let Some(stand_in) = earlier.value.as_inst() {
            self.editor.replace(stand_in, value);
        }
        Ok(())
    }

    #[inline]
    pub(super) fn value(&mut self, ty: Type) -> Result<Value> {
        if ty == Type::METADATA {
            let tracked = self.tracked()?;
            return Ok(self.editor.add_meta_operand(tracked));
        }
        if self.peek() != b'%' {
            return self.constant_value(ty);
        }
        let (start, name) = (self.at, self.name(b'%')?);
        match self.locals.get(&name) {
            Some(local) if local.ty == ty => Ok(local.value),
            Some(local) => {
                self.fail_at(start, format!("'%{name}' has type '{}', not '{}'", self.show(local.ty), self.show(ty)))
            }
            None => self.await_definition(name, ty, start),
        }
    }

    /// The value of a name that has been met, if it has this type.
    #[inline(always)]
    pub(super) fn local(&self, name: &Name<'a>, ty: Type) -> Option<Value> {
        self.locals.get(name).filter(|local| local.ty == ty).map(|local| local.value)
    }

    fn await_definition(&mut self, name: Name<'a>, ty: Type, start: usize) -> Result<Value> {
        let value = match ty {
            Type::LABEL => self.editor.add_block().into(),
            _ if ty.is_function() => return self.fail_at(start, "a value cannot have a function type"),
            _ => self
                .editor
                .insert(Position::Start(self.editor.entry()), Opcode::Freeze, ty, &[], Flags::empty(), Detail::None)
                .into(),
        };
        self.awaited += 1;
        self.locals.insert(name, Local { value, ty, awaited_since: Some(start as u32) });
        Ok(value)
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Result<(Type, Value)> {
        let ty = self.ty()?;
        Ok((ty, self.value(ty)?))
    }

    /// Metadata that may refer to the function's values.
    fn tracked(&mut self) -> Result<Tracked> {
        if self.eat_word("!DIArgList") {
            let mut values = Vec::new();
            self.expect(b'(')?;
            self.list(b')', |parser| parser.plain_value().map(|value| values.push(value)))?;
            return Ok(self.editor.track_list(&values));
        }
        if self.peek() == b'!' {
            return Ok(Tracked::Md(self.metadata()?));
        }
        let value = self.plain_value()?;
        Ok(self.editor.track(value))
    }

    fn plain_value(&mut self) -> Result<Value> {
        match self.ty()? {
            Type::METADATA => self.expected("a value that is not metadata"),
            ty => self.value(ty),
        }
    }

    fn debug_record(&mut self) -> Result<DebugRecord> {
        self.at += 1;
        let kind = self.expect_keyword("a kind of debug record", RecordKind::from_name)?;
        self.expect(b'(')?;
        let mut record = DebugRecord::new(kind, Tracked::Md(Md::NULL), Md::NULL, Md::NULL, Md::NULL);
        if kind == RecordKind::Label {
            record.variable = self.node()?;
        } else {
            record.value = self.tracked()?;
            (record.variable, record.expression) = (self.next_node()?, self.next_node()?);
        }
        if kind == RecordKind::Assign {
            record.assign_id = self.next_node()?;
            self.expect(b',')?;
            (record.address, record.address_expression) = (self.tracked()?, self.next_node()?);
        }
        record.location = self.next_node()?;
        self.expect(b')').map(|()| record)
    }

    fn next_node(&mut self) -> Result<Md> {
        self.expect(b',')?;
        self.node()
    }

    /// As [`Parser::list`], for items that may be local.
    #[inline]
    pub(super) fn list(&mut self, close: u8, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let mut more = self.peek() != close;
        while more {
            item(self)?;
            more = self.eat(b',');
        }
        self.expect(close)
    }
}
