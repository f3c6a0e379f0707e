//! The template of an inline assembly statement, with its operands written in.

use sloyd_codegen::compiled::{AssemblyPiece, InlineAssembly, Referent};
use sloyd_codegen::mir::{BlockId, FrameObject, PReg, RegClass};
use sloyd_ir::Md;

use crate::frame::Frame;
use crate::inst::Segment;

/// The names of the first eight registers, in 64, 32, 16 and 8 bits.
#[rustfmt::skip]
const OLD_NAMES: [[&str; 4]; 8] = [
    ["rax", "eax", "ax", "al"], ["rcx", "ecx", "cx", "cl"], ["rdx", "edx", "dx", "dl"], ["rbx", "ebx", "bx", "bl"],
    ["rsp", "esp", "sp", "spl"], ["rbp", "ebp", "bp", "bpl"], ["rsi", "esi", "si", "sil"], ["rdi", "edi", "di", "dil"],
];
const SUFFIXES: [&str; 4] = ["", "d", "w", "b"];
const HIGH_BYTES: [&str; 4] = ["ah", "ch", "dh", "bh"];

pub fn register_name(register: PReg, bits: u32) -> String {
    let (number, size) = (register.number(), 6 - bits.clamp(8, 64).next_power_of_two().ilog2() as usize);
    match register.class() {
        RegClass::Int if number < 8 => OLD_NAMES[number][size].into(),
        RegClass::Int => format!("r{number}{}", SUFFIXES[size]),
        _ => format!("{}mm{number}", if bits > 128 { 'y' } else { 'x' }),
    }
}

/// The register that a name of any size is, or is part of. `ah` and its kin are not among the names.
pub fn register_named(name: &str) -> Option<PReg> {
    if let Some(number) = OLD_NAMES.iter().position(|names| names.contains(&name)) {
        return Some(PReg::new(number, RegClass::Int));
    }
    let (class, digits) = match name.strip_prefix('r') {
        Some(rest) => (RegClass::Int, rest.trim_end_matches(['d', 'w', 'b'])),
        None => (RegClass::Float, name.strip_prefix(['x', 'y', 'z'])?.strip_prefix("mm")?),
    };
    digits.parse().ok().filter(|&number| number < 16).map(|number| PReg::new(number, class))
}

pub fn high_byte_named(name: &str) -> Option<PReg> {
    HIGH_BYTES.iter().position(|&high| high == name).map(|number| PReg::new(number, RegClass::Int))
}

/// Whether the GNU assembler takes a name for something other than a symbol, in Intel's syntax.
pub fn is_intel_keyword(name: &str) -> bool {
    const WORDS: &str = "and byte cs ds dword eip eq es far flat fs fword ge gs gt le lt mmword mod ne near not offset or oword \
        ptr qword rip shl short shr ss st tbyte word xmmword xor ymmword zmmword";
    const NUMBERED: [&str; 11] = ["bnd", "cr", "db", "dr", "k", "mm", "tmm", "tr", "xmm", "ymm", "zmm"];
    let name = name.to_lowercase();
    let stem = name.trim_end_matches(|last: char| last.is_ascii_digit());
    WORDS.split(' ').any(|word| word == name)
        || stem.len() < name.len() && NUMBERED.contains(&stem)
        || register_named(&name).or(high_byte_named(&name)).is_some()
}

#[derive(Clone, Copy)]
pub enum MemoryBase {
    Register(PReg),
    Frame(FrameObject),
    Symbol(Referent),
}

/// What a constraint has come to.
#[derive(Clone, Copy)]
pub enum Substitute {
    /// With the width of its value.
    Register(PReg, u32),
    /// A place on the x87 stack.
    St(usize),
    Memory(Segment, MemoryBase, i32),
    Number(i64),
    Address(Referent, i64),
    /// An index into the block's successors.
    Label(usize),
    /// A flag, which has no text.
    Unnamed,
}

enum Piece {
    Ready(AssemblyPiece),
    /// An address in the frame.
    Frame(FrameObject, i32),
    Label(usize),
}

pub struct Statement {
    pieces: Vec<Piece>,
    is_intel: bool,
    pub may_unwind: bool,
    pub source: Md,
    pub location: Md,
}

impl Statement {
    pub fn new(mut template: &[u8], operands: &[Substitute], is_intel: bool) -> Result<Self, String> {
        let mut statement =
            Self { pieces: Vec::new(), is_intel, may_unwind: false, source: Md::NULL, location: Md::NULL };
        statement.text(if is_intel { ".intel_syntax noprefix\n\t" } else { "" });
        // Which of the dialects between `$(` and `$)` this is.
        let mut variant = None;
        while let Some((&byte, rest)) = template.split_first() {
            let is_shown = variant.is_none_or(|variant| variant == usize::from(is_intel));
            let length = match (byte, rest.first()) {
                (b'$', Some(b'{')) => {
                    template.iter().position(|&byte| byte == b'}').ok_or("an `asm` with an unclosed `${`")? + 1
                }
                (b'$', Some(b'0'..=b'9')) => 1 + rest.iter().take_while(|byte| byte.is_ascii_digit()).count(),
                (b'$', Some(_)) => 2,
                _ => 1 + rest.iter().take_while(|&&byte| byte != b'$').count(),
            };
            let token;
            (token, template) = template.split_at(length);
            match token {
                b"$(" => variant = Some(0),
                b"$|" if variant.is_some() => variant = variant.map(|variant| variant + 1),
                b"$)" if variant.is_some() => variant = None,
                _ if !is_shown => {}
                b"$|" => statement.text("|"),
                b"$)" => statement.text("}"),
                b"$$" => statement.text(if is_intel { "" } else { "$" }),
                b"${:uid}" => statement.pieces.push(Piece::Ready(AssemblyPiece::UniqueNumber)),
                b"${:comment}" => statement.text("#"),
                b"${:private}" => statement.text(".L"),
                [b'$', reference @ ..] => statement.reference(&String::from_utf8_lossy(reference), operands)?,
                text => statement.pieces.push(Piece::Ready(AssemblyPiece::Text(text.to_vec()))),
            }
        }
        statement.text(if is_intel { "\n\t.att_syntax" } else { "" });
        Ok(statement)
    }

    fn text(&mut self, text: &str) {
        if !text.is_empty() {
            self.pieces.push(Piece::Ready(AssemblyPiece::Text(text.into())));
        }
    }

    /// One of two spellings, by the dialect.
    fn either(&mut self, att: &str, intel: &str) {
        self.text(if self.is_intel { intel } else { att });
    }

    fn symbol(&mut self, referent: Referent, offset: i64) {
        self.name(AssemblyPiece::Name(referent), offset);
    }

    fn name(&mut self, name: AssemblyPiece, offset: i64) {
        self.pieces.push(Piece::Ready(name));
        if offset != 0 {
            self.text(&format!("{offset:+}"));
        }
    }

    /// `N`, `{N}` or `{N:modifier}`.
    fn reference(&mut self, reference: &str, operands: &[Substitute]) -> Result<(), String> {
        let inner = reference.trim_matches(['{', '}']);
        let (number, modifier) = inner.split_once(':').unwrap_or((inner, ""));
        let operand = number.parse().ok().and_then(|number: usize| operands.get(number));
        match operand.is_some_and(|&operand| self.operand(operand, modifier)) {
            true => Ok(()),
            false => Err(format!("the operand ${reference} of an `asm`")),
        }
    }

    /// False if the modifier does not go with the operand.
    fn operand(&mut self, operand: Substitute, modifier: &str) -> bool {
        let is_size = matches!(modifier, "" | "b" | "h" | "w" | "k" | "q" | "x" | "t");
        match (operand, modifier) {
            (Substitute::Register(register, _), "a") => self.memory(Segment::None, MemoryBase::Register(register), 0),
            (Substitute::Register(..), "A") => {
                self.either("*", "");
                return self.operand(operand, "");
            }
            (Substitute::Register(register, bits), "V") => self.text(&register_name(register, bits)),
            (Substitute::Register(register, bits), _) => {
                let name = match (modifier, register.class()) {
                    ("" | "P", _) => register_name(register, bits),
                    ("h", RegClass::Int) if register.number() < 4 => HIGH_BYTES[register.number()].into(),
                    ("b", RegClass::Int) => register_name(register, 8),
                    ("w", RegClass::Int) => register_name(register, 16),
                    ("k", RegClass::Int) => register_name(register, 32),
                    ("q", RegClass::Int) => register_name(register, 64),
                    ("x", RegClass::Float) => register_name(register, 128),
                    ("t", RegClass::Float) => register_name(register, 256),
                    _ => return false,
                };
                self.either(&format!("%{name}"), &name);
            }
            (Substitute::St(depth), "") => self.either(&format!("%st({depth})"), &format!("st({depth})")),
            (Substitute::Memory(segment, base, offset), "H") => self.memory(segment, base, offset + 8),
            (Substitute::Memory(Segment::None, MemoryBase::Symbol(referent), offset), "P") => {
                self.symbol(referent, offset.into())
            }
            (Substitute::Memory(segment, base, offset), _) if is_size || matches!(modifier, "P" | "a") => {
                self.memory(segment, base, offset)
            }
            (Substitute::Number(number), "c" | "P" | "p" | "a") => self.text(&number.to_string()),
            (Substitute::Number(number), "n") => self.text(&number.wrapping_neg().to_string()),
            (Substitute::Number(number), _) if is_size => self.either(&format!("${number}"), &number.to_string()),
            (Substitute::Address(referent, offset), "c" | "P" | "p" | "l") => self.symbol(referent, offset),
            (Substitute::Address(referent, offset), "a") => {
                self.memory(Segment::None, MemoryBase::Symbol(referent), offset as i32)
            }
            (Substitute::Address(referent, offset), _) if is_size => {
                self.either("$", "offset ");
                self.symbol(referent, offset);
            }
            (Substitute::Label(successor), "" | "l" | "c" | "P") => self.pieces.push(Piece::Label(successor)),
            _ => return false,
        }
        true
    }

    fn memory(&mut self, segment: Segment, base: MemoryBase, offset: i32) {
        match segment {
            Segment::None => {}
            Segment::Fs => self.either("%fs:", "fs:"),
            Segment::Gs => self.either("%gs:", "gs:"),
        }
        match base {
            MemoryBase::Register(register) => self.text(&self.indirect(register, offset)),
            MemoryBase::Frame(object) => self.pieces.push(Piece::Frame(object, offset)),
            MemoryBase::Symbol(referent) => {
                self.either("", "[rip + ");
                self.name(AssemblyPiece::DirectName(referent), offset.into());
                self.either("(%rip)", "]");
            }
        }
    }

    fn indirect(&self, base: PReg, offset: i32) -> String {
        let name = register_name(base, 64);
        match (self.is_intel, offset) {
            (true, _) => format!("[{name}{offset:+}]"),
            (false, 0) => format!("(%{name})"),
            (false, _) => format!("{offset}(%{name})"),
        }
    }

    /// Its labels are the numbers of blocks.
    pub fn fill_in(&self, frame: &Frame, successors: &[BlockId]) -> InlineAssembly {
        let fill = |piece: &Piece| match *piece {
            Piece::Ready(ref piece) => piece.clone(),
            Piece::Label(successor) => AssemblyPiece::Label(successors[successor].index() as u32),
            Piece::Frame(object, offset) => {
                let (base, start) = frame.locate(object);
                AssemblyPiece::Text(self.indirect(base, start + offset).into())
            }
        };
        InlineAssembly {
            offset: 0,
            pieces: self.pieces.iter().map(fill).collect(),
            source: self.source,
            location: self.location,
        }
    }
}
