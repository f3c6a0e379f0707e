//! Functions: the header, blocks, local values and debug records.

use sloyd_ir::{
    Block, BlockToken, Body, DebugRecord, Function, FunctionHeader, GlobalId, RecordKind, Tracked, Type, Value,
    ValueKind,
};

use super::numbering::global_attachments;
use super::writer::Writer;

/// The numbers of a function's unnamed values.
#[derive(Default)]
pub(super) struct Slots {
    args: Vec<u32>,
    blocks: Vec<u32>,
    insts: Vec<u32>,
    has_names: bool,
}

impl Slots {
    fn assign(&mut self, body: &Body) {
        let mut next = 0;
        let mut take = |is_numbered: bool| {
            next += u32::from(is_numbered);
            next.wrapping_sub(1)
        };
        self.has_names = body.has_names();
        self.args.clear();
        self.args.extend(body.args().map(|arg| take(body.name(arg).is_empty())));
        self.blocks.resize(body.block_slots(), 0);
        self.insts.resize(body.inst_slots(), 0);
        for block in body.blocks() {
            self.blocks[block.index()] = take(body.name(block).is_empty());
            for inst in body.insts(block) {
                self.insts[inst.index()] = take((body[inst].ty != Type::VOID) & !body.is_named(inst));
            }
        }
    }
}

impl<'a> Writer<'a> {
    pub(super) fn enter(&mut self, function: Function<'a>) {
        self.slots.assign(function.body);
        self.current = Some(function);
    }

    #[inline]
    pub(super) fn current(&self) -> Function<'a> {
        self.current.expect("local values are printed inside a function")
    }

    #[inline]
    pub(super) fn typed(&mut self, value: Value) -> &mut Self {
        let ty = self.current().type_of(value);
        self.ty(ty).text(" ").value(value)
    }

    #[inline(always)]
    pub(super) fn value(&mut self, value: Value) -> &mut Self {
        match value.as_inst().filter(|_| !self.slots.has_names) {
            Some(inst) => self.local_number(self.slots.insts[inst.index()]),
            None => self.any_value(value),
        }
    }

    fn local_number(&mut self, number: u32) -> &mut Self {
        self.text("%").number(number)
    }

    fn any_value(&mut self, value: Value) -> &mut Self {
        let body = self.current().body;
        let number = match value.kind() {
            ValueKind::Inst(inst) => self.slots.insts[inst.index()],
            ValueKind::Arg(arg) => self.slots.args[arg.index()],
            ValueKind::Block(block) => self.slots.blocks[block.index()],
            ValueKind::Const(constant) => return self.constant(constant),
            ValueKind::Meta(operand) => return self.tracked(body.meta_operand(operand)),
        };
        self.text("%").name_or_number(body.name(value), number)
    }

    #[inline]
    fn name_or_number(&mut self, name: &[u8], number: u32) -> &mut Self {
        if name.is_empty() { self.number(number) } else { self.name(name) }
    }

    fn tracked(&mut self, tracked: Tracked) -> &mut Self {
        let values = self.current().body.tracked_values(tracked);
        match tracked {
            Tracked::Md(md) => self.metadata(md),
            Tracked::Value(_) => self.typed(values[0]),
            Tracked::List(_) => self.text("!DIArgList(").list(values.iter().copied(), Self::typed).text(")"),
        }
    }

    /// The block of a `blockaddress`.
    pub(super) fn foreign_block(&mut self, id: GlobalId, token: BlockToken) -> &mut Self {
        let function =
            self.module.and_then(|module| module.function(id)).or(self.current.filter(|current| current.id == id));
        let Some((body, block)) = function.and_then(|f| Some((f.body, f.block_for_token(token)?))) else {
            return self.text("%?");
        };
        let slots = self.foreign_slots.entry(id).or_insert_with(|| {
            let mut slots = Slots::default();
            slots.assign(body);
            slots
        });
        let number = slots.blocks[block.index()];
        self.text("%").name_or_number(body.name(block), number)
    }

    pub(super) fn function(&mut self, id: GlobalId, definition: Option<Function<'a>>) {
        let (cx, global) = (self.cx, self.cx.global(id));
        let Some(header) = global.as_function() else { return };
        let built_in = cx.attrs(header.attrs.function).iter().take_while(|attr| attr.kind().is_some());
        if built_in.clone().next().is_some() {
            self.text("; Function Attrs: ")
                .separated(" ", built_in, |writer, attr| writer.attribute(attr, false))
                .text("\n");
        }
        self.text_if(header.intrinsic.is_none() && cx.global_name(id).starts_with(b"llvm."), "; Unknown intrinsic\n");
        let attachments = global_attachments(cx, id);
        let Some(function) = definition else {
            self.text("declare").attachments(" ", &attachments).text(" ").header(id, header, false).text("\n");
            return;
        };
        function.prefetch_with_uses();
        self.enter(function);
        self.text("define ").header(id, header, true).attachments(" ", &attachments).text(" {\n");
        function.body.blocks().for_each(|block| self.block(function.body, block));
        self.text("}\n");
    }

    fn header(&mut self, id: GlobalId, header: &FunctionHeader, names_params: bool) -> &mut Self {
        let (cx, global) = (self.cx, self.cx.global(id));
        let signature = cx.signature(global.value_type);
        // From here on, each word brings the space before it.
        self.linkage(global).out.pop();
        self.convention(header.convention).attributes(header.attrs.result).text(" ").ty(signature.result).text(" ");
        self.global_name(id).text("(").list(signature.params.iter().enumerate(), |writer, (index, &ty)| {
            writer.ty(ty).attributes(header.attrs.param(index));
            if names_params { writer.text(" ").value(sloyd_ir::Arg::from_index(index).into()) } else { writer }
        });
        self.ellipsis(signature.variadic, signature.params.len()).text(")");
        global.unnamed_addr.into_iter().for_each(|unnamed| _ = self.text(" ").text(unnamed.name()));
        self.code_address_space(global.address_space).group(header.attrs.function);
        self.property(" ", "section", global.section).property(" ", "partition", global.partition);
        self.comdat_and_align(" ", global);
        if let Some(align) = header.preferred_align {
            self.text(" prefalign(").number(align.bytes()).text(")");
        }
        self.property(" ", "gc", header.gc);
        for (word, constant) in
            [(" prefix ", header.prefix), (" prologue ", header.prologue), (" personality ", header.personality)]
        {
            constant.into_iter().for_each(|constant| _ = self.text(word).typed_constant(constant));
        }
        self
    }

    /// The address space of a function or a callee, wherever leaving it out could mean another.
    #[inline]
    pub(super) fn code_address_space(&mut self, space: u32) -> &mut Self {
        if space != 0 || self.cx.layout().program_address_space != 0 { self.address_space(space) } else { self }
    }

    pub(super) fn block(&mut self, body: &'a Body, block: Block) {
        const COMMENT_COLUMN: usize = 50;
        if block != body.entry() {
            let (start, number) = (self.text("\n").out.len(), self.slots.blocks[block.index()]);
            let end = self.name_or_number(body.name(block), number).text(": ").out.len();
            self.out.resize(end.max(start + COMMENT_COLUMN), b' ');
            self.text(if body.is_unused(block) { "; No predecessors!" } else { "; preds = " });
            self.list(body.predecessors(block).map(Value::from), Self::value).text("\n");
        } else if !body.name(block).is_empty() {
            self.name(body.name(block)).text(":\n");
        }
        for inst in body.insts(block) {
            body.records(inst).for_each(|record| self.record(body.record(record)));
            self.text("  ").instruction(inst);
            self.text("\n");
        }
    }

    fn record(&mut self, record: &DebugRecord) {
        self.text("    #").text(record.kind.name()).text("(");
        if record.kind == RecordKind::Label {
            self.metadata(record.variable);
        } else {
            self.tracked(record.value).text(", ").metadata(record.variable).text(", ").metadata(record.expression);
        }
        if record.kind == RecordKind::Assign {
            self.text(", ")
                .metadata(record.assign_id)
                .text(", ")
                .tracked(record.address)
                .text(", ")
                .metadata(record.address_expression);
        }
        self.text(", ").metadata(record.location).text(")\n");
    }
}
