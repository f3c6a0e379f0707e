//! Attributes and calling conventions.

use sloyd_ir::{
    AllocKind, Attr, AttrKind, AttrSet, CallingConv, Capture, Captures, FloatClass, MemoryEffects, MemoryKind, ModRef,
    SubnormalModes, Subnormals,
};

use super::writer::Writer;

impl Writer<'_> {
    /// The attributes of a parameter or result, each after a space.
    #[inline]
    pub(super) fn attributes(&mut self, set: AttrSet) -> &mut Self {
        if set.is_empty() {
            return self;
        }
        if let Some(text) = self.attr_texts.get(&set) {
            self.out.extend_from_slice(text);
            return self;
        }
        let (start, cx) = (self.out.len(), self.cx);
        cx.attrs(set).iter().for_each(|attr| _ = self.text(" ").attribute(attr, false));
        self.attr_texts.insert(set, self.out[start..].into());
        self
    }

    /// ` #n`, unless the set is empty.
    #[inline]
    pub(super) fn group(&mut self, set: AttrSet) -> &mut Self {
        let numbering = self.numbering;
        if set.is_empty() {
            self
        } else {
            self.text(" #").number_or_unknown(numbering.group_numbers.get(&set).copied())
        }
    }

    pub(super) fn attribute_groups(&mut self) -> &mut Self {
        let (cx, numbering) = (self.cx, self.numbering);
        self.text_if(!numbering.groups.is_empty(), "\n");
        for &set in &numbering.groups {
            self.text("attributes").group(set).text(" = { ");
            self.separated(" ", cx.attrs(set), |writer, attr| writer.attribute(attr, true)).text(" }\n");
        }
        self
    }

    pub(super) fn attribute(&mut self, attr: &Attr, in_group: bool) -> &mut Self {
        let cx = self.cx;
        match *attr {
            Attr::Flag(kind) => self.text(kind.name()),
            Attr::Type(kind, ty) => self.text(kind.name()).text("(").ty(ty).text(")"),
            Attr::Int(kind @ (AttrKind::Align | AttrKind::StackAlignment), bytes) if in_group => {
                self.text(kind.name()).text("=").number(bytes)
            }
            Attr::Int(AttrKind::Align, bytes) => self.text("align ").number(bytes),
            Attr::Int(AttrKind::UWTable, kind) => self.text("uwtable").text_if(kind == 1, "(sync)"),
            Attr::Int(kind, value) => self.text(kind.name()).text("(").attribute_argument(kind, value).text(")"),
            Attr::Range(low, high) => {
                self.text("range(").ty(cx.const_type(low)).text(" ");
                self.list([low, high].into_iter().filter_map(|bound| cx.as_int(bound)), Self::display).text(")")
            }
            Attr::Initializes(ref ranges) => self
                .text("initializes(")
                .list(ranges, |writer, (low, high)| writer.text(format!("({low}, {high})")))
                .text(")"),
            Attr::String(key, value) if cx.bytes(value).is_empty() => self.string_key(cx.bytes(key)),
            Attr::String(key, value) => self.string_key(cx.bytes(key)).text("=").quoted(cx.bytes(value)),
        }
    }

    /// LLVM escapes no key. We do where the text could not be read back otherwise.
    fn string_key(&mut self, key: &[u8]) -> &mut Self {
        if key.contains(&b'"') || key.contains(&b'\\') {
            self.quoted(key)
        } else {
            self.text("\"").text(key).text("\"")
        }
    }

    fn attribute_argument(&mut self, kind: AttrKind, value: u64) -> &mut Self {
        match (kind, Attr::unpair(value)) {
            (AttrKind::AllocSize, (first, u32::MAX)) => self.number(first),
            (AttrKind::AllocSize | AttrKind::VScaleRange, (first, second)) => {
                self.number(first).text(",").number(second)
            }
            (AttrKind::AllocKind, _) => self
                .text("\"")
                .bit_names(",", value as u8, AllocKind::SPELLINGS.map(|(kind, name)| (kind.bits(), name)))
                .text("\""),
            (AttrKind::NoFPClass, _) => {
                self.bit_names(" ", value as u16, FloatClass::SPELLINGS.map(|(class, name)| (class.bits(), name)))
            }
            (AttrKind::DenormalFpEnv, _) => self.subnormal_modes(SubnormalModes::from_bits(value)),
            (AttrKind::Memory, _) => self.memory_effects(MemoryEffects::from_bits(value)),
            (AttrKind::Captures, _) => {
                let Captures { other, result } = Captures::from_bits(value);
                match (other == result, other.is_empty()) {
                    (true, _) => self.capture(other),
                    (false, true) => self.text("ret: ").capture(result),
                    (false, false) => self.capture(other).text(", ret: ").capture(result),
                }
            }
            _ => self.number(value),
        }
    }

    fn subnormal_modes(&mut self, modes: SubnormalModes) -> &mut Self {
        let spelled = |(results, operands): (Subnormals, Subnormals)| {
            if results == operands { results.to_string() } else { format!("{results}|{operands}") }
        };
        if modes.single == modes.default {
            return self.text(spelled(modes.default));
        }
        if modes.default != SubnormalModes::IEEE.default {
            self.text(spelled(modes.default)).text(", ");
        }
        self.text("float: ").text(spelled(modes.single))
    }

    fn capture(&mut self, capture: Capture) -> &mut Self {
        let names = Capture::SPELLINGS.map(|(part, name)| (part.bits(), name));
        self.text_if(capture.is_empty(), "none").bit_names(", ", capture.bits(), names)
    }

    fn memory_effects(&mut self, effects: MemoryEffects) -> &mut Self {
        let default = effects.at(MemoryKind::Other);
        let states_default = default != ModRef::None || effects == MemoryEffects::NONE;
        let exceptions = MemoryKind::ALL.iter().filter(|&&location| effects.at(location) != default);
        let parts = exceptions.map(|&location| format!("{location}: {}", effects.at(location)));
        self.list(states_default.then(|| default.to_string()).into_iter().chain(parts), Self::text)
    }

    /// After a space, unless it is the default.
    #[inline]
    pub(super) fn convention(&mut self, convention: CallingConv) -> &mut Self {
        if convention == CallingConv::C {
            return self;
        }
        match (convention.name(), convention.riscv_vls_bits()) {
            // LLVM leaves a second space after AVR's conventions.
            (Some(name), _) => self.text(" ").text(name).text_if(name.starts_with("avr_"), " "),
            (_, Some(bits)) => self.text(" riscv_vls_cc(").number(bits).text(")"),
            _ => self.text(" cc").number(convention.0),
        }
    }
}
