//! Metadata nodes and attachments.

use sloyd_ir::{Field, FieldType, Md, MdKind, Node, NodeKind, Presence, Symbol, Type, dwarf};
use smallvec::SmallVec;

use super::{Name, Parser, Result};

type Fields = SmallVec<[Md; 32]>;

fn number_named(names: dwarf::Names, word: &[u8]) -> Option<u64> {
    names.iter().find(|(name, _)| name.as_bytes() == word).map(|&(_, number)| number.into())
}

/// The fields of a `DISubprogram` from before `spFlags`, each with the bit that it became.
const OLDER_SUBPROGRAM_FIELDS: [(&str, u64); 4] =
    [("virtuality", 1), ("isLocal", 4), ("isDefinition", DEFINITION), ("isOptimized", 16)];
const DEFINITION: u64 = 8;

impl Parser<'_> {
    /// `!n = ...`
    pub(super) fn node_definition(&mut self) -> Result<Node> {
        self.name(b'!')?;
        self.expect(b'=')?;
        let distinct = self.eat_word("distinct");
        let start = self.at;
        self.printed_location(distinct).map_or_else(
            || {
                self.at = start;
                self.node_contents(distinct)
            },
            Ok,
        )
    }

    /// A shortcut for most of the nodes in a file: a location, written just as the printer does.
    #[inline]
    fn printed_location(&mut self, distinct: bool) -> Option<Node> {
        let cx = self.cx;
        let number = |number: u32| if number == 0 { Md::NULL } else { cx.md_number(number.into()) };
        let line = self.eat_text("!DILocation(line: ").then(|| self.number().ok())??;
        let column: u16 = if self.eat_text(", column: ") { self.number().ok()? } else { 0 };
        let scope = self.eat_text(", scope: ").then(|| self.numbered_node())??;
        let call = if self.eat_text(", inlinedAt: ") { self.numbered_node()? } else { Md::NULL };
        let fields = [number(line), number(column.into()), scope, call];
        self.eat(b')').then(|| Node::new(NodeKind::Location, distinct, &fields))
    }

    #[inline]
    fn numbered_node(&mut self) -> Option<Md> {
        let number = self.eat_text("!").then(|| self.number().ok())??;
        self.tables.nodes.get(&Name::Number(number))
    }

    /// `!name = !{...}`
    pub(super) fn named_metadata(&mut self) -> Result<(Symbol, Vec<Md>)> {
        let (name, mut nodes) = (self.metadata_name()?, Vec::new());
        b"=!{".iter().try_for_each(|&byte| self.expect(byte))?;
        self.list(b'}', |parser| parser.node().map(|node| nodes.push(node)))?;
        Ok((self.cx.symbol(name), nodes))
    }

    /// `!kind !node`
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<(MdKind, Md)> {
        let kind = if self.eat_text("!dbg ") {
            MdKind::DBG
        } else if self.eat_text("!tbaa ") {
            MdKind::TBAA
        } else {
            let position = self.at as u64;
            self.cx.md_kind(&self.metadata_name()?, position)
        };
        self.move_to(self.at);
        Ok((kind, self.node()?))
    }

    /// A reference to a node, or a node written in place.
    #[inline]
    pub(super) fn node(&mut self) -> Result<Md> {
        let start = self.at;
        if self.peek() == b'!' && self.byte(start + 1).is_ascii_digit() {
            self.at += 1;
            let number = self.number()?;
            return self
                .tables
                .nodes
                .get(&Name::Number(number))
                .map_or_else(|| self.fail_at(start, format!("'!{number}' is not defined")), Ok);
        }
        let node = self.nested(|parser| parser.node_contents(false))?;
        Ok(self.cx.add_node(node))
    }

    /// A node, a string or a constant.
    #[inline]
    pub(super) fn metadata(&mut self) -> Result<Md> {
        match (self.peek(), self.byte(self.at + 1)) {
            (b'!', b'"') => {
                self.at += 1;
                Ok(Md::string(self.cx.symbol(self.string()?)))
            }
            (b'!', _) => self.node(),
            _ => match self.ty()? {
                Type::METADATA => self.expected("metadata, which has no type before it"),
                ty => Ok(self.constant(ty)?.into()),
            },
        }
    }

    #[inline]
    fn metadata_or_null(&mut self) -> Result<Md> {
        if self.eat_word("null") { Ok(Md::NULL) } else { self.metadata() }
    }

    fn tuple_operands(&mut self, fields: &mut Fields) -> Result<()> {
        self.expect(b'{')?;
        self.list(b'}', |parser| parser.metadata_or_null().map(|operand| fields.push(operand)))
    }

    fn node_contents(&mut self, distinct: bool) -> Result<Node> {
        let (start, mut fields) = (self.at, Fields::new());
        if !self.eat(b'!') {
            return self.expected("a metadata node");
        }
        if self.peek() == b'{' {
            self.tuple_operands(&mut fields)?;
            return Ok(Node::new(NodeKind::Tuple, distinct, &fields));
        }
        let kind = self.expect_keyword("a kind of metadata node", NodeKind::from_name)?;
        self.expect(b'(')?;
        if kind == NodeKind::Expression {
            self.list(b')', |parser| {
                let named =
                    |word| number_named(dwarf::OPERATIONS, word).or_else(|| number_named(dwarf::ENCODINGS, word));
                let number = parser.keyword(named).map_or_else(|| parser.number(), Ok)?;
                fields.push(parser.cx.md_number(number));
                Ok(())
            })?;
        } else {
            self.fields(kind, start, &mut fields)?;
            self.complete(kind, distinct, &mut fields).or_else(|cause| self.fail_at(start, cause))?;
        }
        Ok(Node::new(kind, distinct, &fields))
    }

    fn fields(&mut self, kind: NodeKind, start: usize, values: &mut Fields) -> Result<()> {
        let schema = kind.fields();
        values.resize(schema.len(), Md::NULL);
        let (mut given, mut next, mut older_flags) = (0_u32, 0, DEFINITION);
        self.list(b')', |parser| {
            let (at, name) = (parser.at, parser.word());
            parser.expect(b':')?;
            // Fields usually come in order, so the search starts after the last.
            let Some(index) = (next..schema.len()).chain(0..next).find(|&index| schema[index].name.as_bytes() == name)
            else {
                let older = OLDER_SUBPROGRAM_FIELDS
                    .iter()
                    .find(|(known, _)| known.as_bytes() == name && kind == NodeKind::Subprogram);
                let Some(&(_, bit)) = older else { return parser.fail_at(at, format!("'!{kind}' has no such field")) };
                let value = if bit == 1 { parser.named_number(dwarf::VIRTUALITIES)? & 3 } else { parser.boolean()? };
                older_flags = older_flags & !bit | (value * bit);
                return Ok(());
            };
            if given >> index & 1 != 0 {
                return parser.fail_at(at, "this field is given twice");
            }
            (given, next) = (given | 1 << index, index + 1);
            values[index] = parser.field(&schema[index])?;
            if kind.has_only_in_llvm_23(schema[index].name) {
                parser.cx.note_llvm_23();
            }
            Ok(())
        })?;
        for (index, field) in schema.iter().enumerate().filter(|&(index, _)| given >> index & 1 == 0) {
            match field.presence {
                Presence::Optional => {}
                Presence::Printed if field.name == "spFlags" && older_flags != 0 => {
                    values[index] = self.cx.md_number(older_flags)
                }
                Presence::Printed => {}
                _ => return self.fail_at(start, format!("the field '{}' is missing", field.name)),
            }
        }
        Ok(())
    }

    /// Rules that tie one field to another.
    fn complete(&self, kind: NodeKind, distinct: bool, values: &mut Fields) -> std::result::Result<(), &'static str> {
        let index = |name: &str| kind.field_index(name).unwrap_or(0);
        let number = |value: Md| self.cx.as_md_number(value).unwrap_or(0);
        match kind {
            NodeKind::CompileUnit | NodeKind::AssignId if !distinct => return Err("this node must be distinct"),
            NodeKind::CompileUnit
                if values[index("language")].is_null() == values[index("sourceLanguageName")].is_null() =>
            {
                return Err("a compile unit needs either 'language' or 'sourceLanguageName'");
            }
            NodeKind::Subprogram => {
                let flags = number(values[index("spFlags")]);
                if flags & DEFINITION != 0 && !distinct {
                    return Err("a subprogram that is a definition must be distinct");
                }
                let slot = &mut values[index("virtualIndex")];
                if number(*slot) == 0 {
                    *slot = if flags & 3 == 0 { Md::NULL } else { self.cx.md_number(0) };
                }
            }
            NodeKind::File if values[index("checksumkind")].is_null() != values[index("checksum")].is_null() => {
                return Err("'checksumkind' and 'checksum' go together");
            }
            NodeKind::Enumerator
                if !values[index("isUnsigned")].is_null()
                    && self.cx.md_int(values[1]).is_some_and(|value| value.is_negative()) =>
            {
                return Err("an unsigned enumerator cannot be negative");
            }
            NodeKind::DerivedType => {
                // The other `ptrAuth` fields count only with a key, and then the booleans are always present.
                let (key, rest) = values[index("ptrAuthKey")..].split_first_mut().unwrap_or_else(|| unreachable!());
                for (position, value) in rest.iter_mut().enumerate() {
                    if key.is_null() {
                        *value = Md::NULL;
                    } else if value.is_null() && position != 1 {
                        *value = self.cx.md_number(0);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn boolean(&mut self) -> Result<u64> {
        self.expect_keyword("'true' or 'false'", |word| number_named(&[("false", 0), ("true", 1)], word))
    }

    fn named_number(&mut self, names: dwarf::Names) -> Result<u64> {
        if self.peek().is_ascii_digit() {
            return self.number::<u32>().map(u64::from);
        }
        self.expect_keyword("a number, or a name that this field knows", |word| number_named(names, word))
    }

    #[inline]
    fn field(&mut self, field: &Field) -> Result<Md> {
        let start = self.at;
        let is_number = matches!(self.peek(), b'0'..=b'9' | b'-');
        let number = match field.ty {
            FieldType::Signed => self.signed_number()? as u64,
            FieldType::Bound if is_number => self.signed_number()? as u64,
            FieldType::Size if is_number => self.number()?,
            FieldType::Ref | FieldType::Bound | FieldType::Size => {
                let value = self.metadata_or_null()?;
                if value.is_null() && field.presence == Presence::NonNull {
                    return self.fail_at(start, format!("'{}' cannot be null", field.name));
                }
                return Ok(value);
            }
            FieldType::Text => {
                let text = self.string()?;
                return Ok(if text.is_empty() && field.default.is_some() {
                    Md::NULL
                } else {
                    Md::string(self.cx.symbol(text))
                });
            }
            FieldType::WideInt => return Ok(self.cx.int(self.wide_integer()?).into()),
            FieldType::Operands => {
                let mut operands = Fields::new();
                self.tuple_operands(&mut operands)?;
                return Ok(if operands.is_empty() { Md::NULL } else { self.cx.tuple(&operands) });
            }
            FieldType::Unsigned(limit) => match self.number()? {
                number if !field.ty.holds(number) => {
                    return self.fail_at(start, format!("'{}' can be at most {limit}", field.name));
                }
                number => number,
            },
            FieldType::Bool => self.boolean()?,
            FieldType::Named(names) => {
                let number = self.named_number(names)?;
                if !field.ty.holds(number) {
                    return self.fail_at(start, format!("this is too large for '{}'", field.name));
                }
                number
            }
            FieldType::Flags(names) => {
                let mut flags = self.named_number(names)?;
                while self.eat(b'|') {
                    flags |= self.named_number(names)?;
                }
                flags
            }
        };
        Ok(if field.default == Some(number) { Md::NULL } else { self.cx.md_number(number) })
    }
}
