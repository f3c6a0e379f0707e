//! Metadata.

use sloyd_ir::{Field, FieldType, Md, MdKind, Node, NodeKind, Presence, dwarf, expression};

use super::writer::Writer;

fn name_of(names: dwarf::Names, number: u64) -> Option<&'static str> {
    names.iter().find(|&&(_, known)| number == known.into()).map(|&(name, _)| name)
}

impl Writer<'_> {
    #[inline]
    pub(super) fn metadata(&mut self, md: Md) -> &mut Self {
        match self.numbering.node_number(md) {
            Some(number) => self.text("!").number(number),
            None => self.unnumbered_metadata(md),
        }
    }

    fn unnumbered_metadata(&mut self, md: Md) -> &mut Self {
        let cx = self.cx;
        match (md.as_const(), md.as_string(), cx.node(md)) {
            (Some(constant), ..) => self.typed_constant(constant),
            (_, Some(text), _) => self.text("!").quoted(cx.bytes(text)),
            (.., Some(node)) if node.kind == NodeKind::Expression => self.expression_node(node),
            (.., Some(_)) => self.text("!?"),
            _ => self.text("null"),
        }
    }

    #[inline]
    pub(super) fn attachments(&mut self, separator: &str, attachments: &[(MdKind, Md)]) -> &mut Self {
        let cx = self.cx;
        attachments.iter().for_each(|&(kind, node)| {
            _ = self.text(separator).metadata_name(cx.md_kind_name(kind)).text(" ").metadata(node)
        });
        self
    }

    pub(super) fn named_metadata(&mut self) {
        let cx = self.cx;
        self.text_if(!cx.named_metadata.is_empty(), "\n");
        for (name, nodes) in &cx.named_metadata {
            self.metadata_name(cx.bytes(*name)).text(" = !{").list(nodes.iter().copied(), Self::metadata).text("}\n");
        }
    }

    pub(super) fn node_definition(&mut self, number: usize) {
        let Some(node) = self.cx.node(self.numbering.nodes[number]) else { return };
        self.text_if(number == 0, "\n").text("!").number(number as u64).text(" = ").text_if(node.distinct, "distinct ");
        if node.kind == NodeKind::Tuple {
            self.text("!{").list(node.fields().iter().copied(), Self::metadata).text("}\n");
            return;
        }
        // A shortcut for most of the nodes in a module.
        if let (NodeKind::Location, &[line, column, scope, ref call @ ..]) = (node.kind, node.fields())
            && let (Some(line), Some(column)) = (self.cx.as_md_number(line), self.cx.as_md_number(column))
            && call.len() < 2
        {
            self.text("!DILocation(line: ").number(line).text(", column: ").number(column);
            self.text(", scope: ").metadata(scope);
            call.iter().for_each(|&call| _ = self.text(", inlinedAt: ").metadata(call));
            self.text(")\n");
            return;
        }
        let is_shown = |&(index, field): &(usize, &Field)| {
            !node.field(index).is_null() || !matches!(field.presence, Presence::Optional | Presence::Given)
        };
        let shown = node.kind.fields().iter().enumerate().filter(is_shown);
        self.text("!").text(node.kind.name()).text("(");
        // An enumerator keeps the width that bitcode gives its value, so the highest bit may be no sign.
        let is_unsigned = node.kind == NodeKind::Enumerator
            && node.kind.field_index("isUnsigned").is_some_and(|index| !node.field(index).is_null());
        self.list(shown, |writer, (index, field)| {
            writer.text(field.name).text(": ");
            if is_unsigned
                && matches!(field.ty, FieldType::WideInt)
                && let Some(value) = writer.cx.md_int(node.field(index))
            {
                return writer.text(value.to_unsigned_string());
            }
            writer.field(field, node.field(index))
        });
        self.text(")\n");
    }

    #[inline]
    fn field(&mut self, field: &Field, value: Md) -> &mut Self {
        let cx = self.cx;
        let given = cx.as_md_number(value);
        let number = given.or(field.default).unwrap_or(0);
        match field.ty {
            FieldType::Unsigned(_) => self.number(number),
            FieldType::Size if given.is_some() => self.number(number),
            FieldType::Signed => self.signed(number as i64),
            FieldType::Bound if given.is_some() => self.signed(number as i64),
            FieldType::Ref | FieldType::Bound | FieldType::Size => self.metadata(value),
            FieldType::Text => self.quoted(cx.md_string(value).unwrap_or_default()),
            FieldType::Bool => self.text(if number == 0 { "false" } else { "true" }),
            FieldType::Named(names) => self.named_number(names, number),
            FieldType::Flags(names) => self.debug_flags(names, number),
            FieldType::WideInt => self.list(cx.md_int(value), Self::display),
            FieldType::Operands => self.text("{").list(cx.md_fields(value).iter().copied(), Self::metadata).text("}"),
        }
    }

    fn named_number(&mut self, names: dwarf::Names, number: u64) -> &mut Self {
        match name_of(names, number) {
            Some(name) => self.text(name),
            None => self.number(number),
        }
    }

    /// Fields of two bits (access, inheritance) come first, then single bits, then whatever has no name.
    fn debug_flags(&mut self, names: dwarf::Names, flags: u64) -> &mut Self {
        const INDIRECT_VIRTUAL_BASE: u64 = 0x24;
        let mut rest = flags;
        let masks = [3, 3 << 16, INDIRECT_VIRTUAL_BASE].into_iter().chain(names.iter().map(|&(_, bits)| bits.into()));
        let parts = masks.filter_map(|mask| {
            let part =
                Some(rest & mask).filter(|&part| part != 0 && (mask != INDIRECT_VIRTUAL_BASE || part == mask))?;
            let name = name_of(names, part)?;
            rest &= !part;
            Some(name)
        });
        self.separated(" | ", parts, Self::text);
        if rest != 0 || flags == 0 { self.text_if(rest != flags, " | ").number(rest) } else { self }
    }

    fn expression_node(&mut self, node: &Node) -> &mut Self {
        let numbers = expression::numbers(self.cx, node);
        self.text("!DIExpression(");
        if !expression::is_valid(&numbers) {
            return self.list(numbers, Self::number).text(")");
        }
        self.list(expression::operations(&numbers), |writer, (operation, arguments)| {
            writer.named_number(dwarf::OPERATIONS, operation);
            match *arguments {
                [size, encoding] if operation == expression::CONVERT => {
                    writer.text(", ").number(size).text(", ").named_number(dwarf::ENCODINGS, encoding)
                }
                _ => writer.text_if(!arguments.is_empty(), ", ").list(arguments.iter().copied(), Self::number),
            }
        })
        .text(")")
    }
}
