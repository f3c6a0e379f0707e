//! Attributes and calling conventions.

use sloyd_ir::{
    Align, AllocKind, Attr, AttrKind, AttrPlaces, AttrSet, AttrShape, CallingConv, Capture, Captures, FloatClass,
    MemoryEffects, MemoryKind, ModRef, SubnormalModes, Subnormals, older_memory_attribute,
};
use smallvec::SmallVec;

use super::{Parser, Result};

fn spelled<T: Copy>(spellings: &[(T, &str)], word: &[u8]) -> Option<T> {
    spellings.iter().find(|(_, name)| name.as_bytes() == word).map(|&(value, _)| value)
}

impl Parser<'_> {
    /// The attributes of a parameter or a result.
    #[inline]
    pub(super) fn value_attributes(&mut self) -> Result<AttrSet> {
        // Shortcuts for a result's type, and for the commonest set by far.
        match self.source[self.at..] {
            [b'v', b'o', b'i', b'd', b' ', ..] | [b'p', b't', b'r', b' ', ..] | [b'i', b'0'..=b'9', ..] => {
                Ok(AttrSet::EMPTY)
            }
            [b'n', b'o', b'u', b'n', b'd', b'e', b'f', b' ', b'%' | b'@' | b'0'..=b'9', ..] => {
                self.advance("noundef".len());
                let cx = self.cx;
                Ok(*self.only_noundef.get_or_insert_with(|| cx.attr_set([Attr::Flag(AttrKind::NoUndef)])))
            }
            [b'a'..=b'z' | b'"', ..] => self.attribute_set(false),
            _ => Ok(AttrSet::EMPTY),
        }
    }

    /// The attributes of a function, call or variable, among them groups. A function's `align` may be in the set.
    #[inline]
    pub(super) fn function_attributes(&mut self) -> Result<AttrSet> {
        if matches!(self.peek(), b'%' | b',') { Ok(AttrSet::EMPTY) } else { self.attribute_set(true) }
    }

    #[inline]
    fn attribute_set(&mut self, of_function: bool) -> Result<AttrSet> {
        /// Real sets are shorter, or hold a string or the name of a type.
        const LONGEST: usize = 160;
        let (start, rest) = (self.at, &self.source[self.at..]);
        // What is parsed up to a sigil depends on nothing after it, unless the sigil is in a string.
        let text = memchr::memchr3(b'%', b'@', b'!', &rest[..rest.len().min(LONGEST)]).map(|sigil| &rest[..=sigil]);
        if let Some(&(set, length)) = text.and_then(|text| self.attr_sets[usize::from(of_function)].get(text)) {
            self.at += length;
            return Ok(set);
        }
        let set = self.new_attribute_set(of_function)?;
        if let Some(text) = text.filter(|text| self.at - start < text.len() && !text.contains(&b'"')) {
            self.attr_sets[usize::from(of_function)].insert(text, (set, self.at - start));
        }
        Ok(set)
    }

    fn new_attribute_set(&mut self, of_function: bool) -> Result<AttrSet> {
        let (start, mut attrs, mut groups) = (self.at, SmallVec::new(), SmallVec::new());
        self.attribute_run(of_function, &mut attrs, &mut groups)?;
        if self.at == start {
            return Ok(AttrSet::EMPTY);
        }
        let (cx, tables) = (self.cx, self.tables);
        let intern = || {
            let grouped = groups.iter().filter_map(|number| tables.attribute_groups.get(number)).flatten().cloned();
            cx.attr_set(attrs.iter().cloned().chain(grouped))
        };
        // A group is long to intern, and is followed by all kinds of text.
        Ok(match groups[..] {
            [number] if attrs.is_empty() => *self.group_sets.entry(number).or_insert_with(intern),
            _ => intern(),
        })
    }

    fn attribute_run(
        &mut self,
        of_function: bool,
        attrs: &mut SmallVec<[Attr; 4]>,
        groups: &mut SmallVec<[u32; 2]>,
    ) -> Result<()> {
        let mut memory = MemoryEffects::UNKNOWN;
        loop {
            let start = self.at;
            let word = self.peek_word();
            if self.peek() == b'#' && of_function && self.byte(start + 1).is_ascii_digit() {
                self.at += 1;
                groups.push(self.number()?);
            } else if self.peek() == b'"' {
                let key = self.string()?;
                if self.peek() == b':' {
                    self.at = start; // the next block's label
                    break;
                }
                let value = if self.eat(b'=') { self.string()? } else { Default::default() };
                attrs.push(Attr::String(self.cx.symbol(key), self.cx.symbol(value)));
            } else if word.is_empty() || matches!(self.byte(start + word.len()), b':' | b'.' | b'-' | b'$') {
                break;
            } else if let Some(allowed) = older_memory_attribute(word).filter(|_| of_function) {
                self.advance(word.len());
                memory = memory & allowed;
            } else if word == b"nocapture" && !of_function {
                self.advance(word.len());
                attrs.push(Attr::captures(Captures::NONE));
            } else if let Some(kind) = AttrKind::from_name(word) {
                let places = if of_function { AttrPlaces::FUNCTION } else { AttrPlaces::PARAM | AttrPlaces::RETURN };
                if !kind.places().intersects(places) && kind != AttrKind::Align {
                    return self.fail_at(start, format!("the attribute '{kind}' does not apply here"));
                }
                self.advance(word.len());
                attrs.extend(self.attribute(kind, start)?);
                if attrs.last().is_some_and(Attr::is_from_llvm_23) {
                    self.cx.note_llvm_23();
                }
            } else {
                break;
            }
        }
        attrs.extend((memory != MemoryEffects::UNKNOWN).then(|| Attr::memory(memory)));
        Ok(())
    }

    /// `attributes #n = { ... }`
    pub(super) fn attribute_group(&mut self) -> Result<(u32, Vec<Attr>)> {
        self.expect_word("attributes")?;
        self.expect(b'#')?;
        let number = self.number()?;
        self.expect(b'=')?;
        self.expect(b'{')?;
        let (start, mut attrs, mut groups) = (self.at, SmallVec::new(), SmallVec::new());
        self.attribute_run(true, &mut attrs, &mut groups)?;
        if !self.eat(b'}') {
            return self.expected("an attribute or '}'");
        }
        if attrs.is_empty() || !groups.is_empty() {
            return self.fail_at(start, "a group must hold attributes, and no other group");
        }
        Ok((number, attrs.into_vec()))
    }

    pub(super) fn alignment(&mut self) -> Result<Align> {
        let start = self.at;
        let bytes = if self.peek() == b'(' { self.parenthesized(Self::number)? } else { self.number()? };
        Align::new(bytes).map_or_else(|| self.fail_at(start, "an alignment must be a power of two, up to 2^32"), Ok)
    }

    /// What follows an attribute's keyword. Some values say nothing, and give no attribute.
    fn attribute(&mut self, kind: AttrKind, start: usize) -> Result<Option<Attr>> {
        let value = match kind {
            AttrKind::DeadOnReturn if self.peek() == b'(' => {
                return self.parenthesized(|parser| parser.attribute_arguments(kind, start));
            }
            _ if kind.shape() == AttrShape::Flag => return Ok(Some(Attr::Flag(kind))),
            AttrKind::Align | AttrKind::StackAlignment => {
                self.eat(b'=');
                self.alignment()?.bytes()
            }
            AttrKind::UWTable if self.peek() != b'(' => 2,
            _ => return self.parenthesized(|parser| parser.attribute_arguments(kind, start)),
        };
        Ok(Some(Attr::Int(kind, value)))
    }

    fn attribute_arguments(&mut self, kind: AttrKind, start: usize) -> Result<Option<Attr>> {
        Ok(Some(match kind {
            _ if kind.shape() == AttrShape::Type => Attr::Type(kind, self.ty()?),
            AttrKind::UWTable => Attr::Int(
                kind,
                self.expect_keyword("'sync' or 'async'", |word| spelled(&[(1, "sync"), (2, "async")], word))?,
            ),
            AttrKind::AllocSize | AttrKind::VScaleRange => {
                let first = self.number()?;
                let second = if self.eat(b',') { Some(self.number()?) } else { None };
                if kind == AttrKind::AllocSize && second == Some(first) {
                    return self.fail_at(start, "'allocsize' must name two different parameters");
                }
                Attr::pair(kind, first, second.unwrap_or(if kind == AttrKind::AllocSize { u32::MAX } else { first }))
            }
            AttrKind::AllocKind => {
                let kinds: Option<AllocKind> = self
                    .string()?
                    .split(|&byte| byte == b',')
                    .map(|word| spelled(&AllocKind::SPELLINGS, word))
                    .collect();
                Attr::Int(
                    kind,
                    kinds.map_or_else(|| self.fail_at(start, "unknown kind of allocation"), Ok)?.bits().into(),
                )
            }
            AttrKind::Memory => Attr::memory(self.memory_effects()?),
            AttrKind::DenormalFpEnv => Attr::Int(kind, self.subnormal_modes()?.bits()),
            AttrKind::Captures => Attr::captures(self.captures()?),
            AttrKind::NoFPClass => Attr::Int(kind, self.float_classes(start)?.bits().into()),
            AttrKind::Range => self.range(start)?,
            AttrKind::Initializes => self.initialized_ranges(start)?,
            _ => match self.number()? {
                0 => return self.fail_at(start, format!("'{kind}' needs at least one byte")),
                bytes => Attr::Int(kind, bytes),
            },
        }))
    }

    fn memory_effects(&mut self) -> Result<MemoryEffects> {
        let (mut effects, mut first) = (MemoryEffects::NONE, true);
        while first || self.eat(b',') {
            effects = match self.keyword(MemoryKind::from_name) {
                None if self.keyword(|word| (word == b"target_mem").then_some(())).is_some() => {
                    self.expect(b':')?;
                    let access = self.expect_keyword("a kind of access", ModRef::from_name)?;
                    effects.with(MemoryKind::Target0, access).with(MemoryKind::Target1, access)
                }
                Some(location) => {
                    self.expect(b':')?;
                    effects.with(location, self.expect_keyword("a kind of access", ModRef::from_name)?)
                }
                None if first => {
                    MemoryEffects::everywhere(self.expect_keyword("a location or a kind of access", ModRef::from_name)?)
                }
                None => return self.expected("a location, since the default access comes first"),
            };
            first = false;
        }
        Ok(effects)
    }

    fn subnormal_modes(&mut self) -> Result<SubnormalModes> {
        let pair = |parser: &mut Self| -> Result<_> {
            const WANTED: &str = "a treatment of subnormal numbers";
            let results = parser.expect_keyword(WANTED, Subnormals::from_name)?;
            Ok((
                results,
                if parser.eat(b'|') { parser.expect_keyword(WANTED, Subnormals::from_name)? } else { results },
            ))
        };
        let mut default = SubnormalModes::IEEE.default;
        if self.peek_word() != b"float" {
            default = pair(self)?;
            if !self.eat(b',') {
                return Ok(SubnormalModes { default, single: default });
            }
        }
        self.expect_keyword("'float'", |word| (word == b"float").then_some(()))?;
        self.expect(b':')?;
        Ok(SubnormalModes { default, single: pair(self)? })
    }

    fn captures(&mut self) -> Result<Captures> {
        // Those for all ways of capturing, then those after `ret:`.
        let mut lists: SmallVec<[SmallVec<[Capture; 2]>; 2]> = smallvec::smallvec![SmallVec::new()];
        loop {
            if lists.len() == 1 && self.keyword(|word| (word == b"ret").then_some(())).is_some() {
                self.expect(b':')?;
                lists.push(SmallVec::new());
            }
            let (start, last) = (self.at, lists.len() - 1);
            let component =
                |word: &[u8]| if word == b"none" { Some(Capture::empty()) } else { spelled(&Capture::SPELLINGS, word) };
            lists[last].push(self.expect_keyword("'none' or what may be captured", component)?);
            if lists[last].len() > 1 && lists[last].contains(&Capture::empty()) {
                return self.fail_at(start, "'none' must stand alone");
            }
            if !self.eat(b',') {
                let union = |index: usize| lists[index].iter().copied().collect();
                return Ok(Captures { other: union(0), result: union(last) });
            }
        }
    }

    fn float_classes(&mut self, start: usize) -> Result<FloatClass> {
        if self.peek().is_ascii_digit() {
            let classes = FloatClass::from_bits(self.number()?).filter(|classes| !classes.is_empty());
            return classes.map_or_else(|| self.fail_at(start, "this is no set of float classes"), Ok);
        }
        let mut classes = FloatClass::empty();
        while classes.is_empty() || self.peek() != b')' {
            classes |= self.expect_keyword("a class of floats", |word| spelled(&FloatClass::SPELLINGS, word))?;
        }
        Ok(classes)
    }

    fn range(&mut self, start: usize) -> Result<Attr> {
        let Some(width) = self.ty()?.int_width() else { return self.fail_at(start, "a range needs an integer type") };
        let bound = |parser: &mut Self| {
            let (start, value) = (parser.at, parser.wide_integer()?);
            let fits = value.width() <= width || !value.is_negative() && value.active_bits() <= width;
            let value = if value.width() < width { value.sext(width) } else { value.trunc(width) };
            if fits { Ok(parser.cx.int(value)) } else { parser.fail_at(start, "this bound does not fit the type") }
        };
        let low = bound(self)?;
        self.expect(b',')?;
        let high = bound(self)?;
        if low == high && !self.cx.is_zero(low) {
            return self.fail_at(start, "an empty range is written with zeros");
        }
        Ok(Attr::Range(low, high))
    }

    /// A decimal literal, in the fewest bits that hold it as a signed number.
    pub(super) fn wide_integer(&mut self) -> Result<sloyd_ir::Int> {
        let text = &self.source[self.at..super::cursor::name_end(self.source, self.at)];
        let width = (4 * text.len() + 4).min(sloyd_ir::Type::MAX_INT_WIDTH as usize) as u32;
        let Some(value) = super::constants::integer(width, text) else { return self.expected("an integer") };
        self.advance(text.len());
        Ok(value.trunc((if value.is_negative() { value.not() } else { value.clone() }.active_bits() + 1).min(width)))
    }

    fn initialized_ranges(&mut self, start: usize) -> Result<Attr> {
        let mut ranges: Vec<(i64, i64)> = Vec::new();
        while ranges.is_empty() || self.eat(b',') {
            ranges.push(self.parenthesized(|parser| {
                Ok((parser.signed_number()?, parser.expect(b',').and_then(|()| parser.signed_number())?))
            })?);
        }
        if !ranges.iter().flat_map(|&(low, high)| [low, high]).is_sorted_by(|a, b| a < b) {
            return self.fail_at(start, "the ranges must be non-empty, in order, and apart");
        }
        Ok(Attr::Initializes(ranges.into()))
    }

    #[inline]
    pub(super) fn calling_convention(&mut self) -> Result<CallingConv> {
        let (start, word) = (self.at, self.peek_word());
        let convention = match word {
            b"void" | b"ptr" | b"i32" | b"i64" | b"noundef" | b"" => return Ok(CallingConv::C),
            [b'c', b'c', digits @ ..] if digits.iter().all(u8::is_ascii_digit) => {
                self.advance(2);
                Some(CallingConv(self.number()?)).filter(|convention| convention.0 <= CallingConv::MAX)
            }
            b"riscv_vls_cc" => {
                self.advance(word.len());
                CallingConv::riscv_vls(if self.peek() == b'(' { self.parenthesized(Self::number)? } else { 128 })
            }
            _ => return Ok(self.keyword(CallingConv::from_name).unwrap_or_default()),
        };
        convention.map_or_else(|| self.fail_at(start, "there is no such calling convention"), Ok)
    }
}
