//! Chains of `getelementptr` over nested types, whose indices hide constants under casts of mixed widths.

use fastrand::Rng;

use crate::{Case, pick};

const WIDTHS: [u32; 5] = [8, 16, 32, 64, 128];
const TARGETS: [&str; 4] = ["x86_64-linux-gnu", "i686-linux-gnu", "aarch64-linux-gnu", "nvptx64-nvidia-cuda"];

struct Writer<'a> {
    random: &'a mut Rng,
    lines: Vec<String>,
}

impl Writer<'_> {
    fn emit(&mut self, instruction: String) -> String {
        let name = format!("%v{}", self.lines.len());
        self.lines.push(format!("  {name} = {instruction}\n"));
        name
    }

    fn constant(&mut self, width: u32) -> i128 {
        let least = -1 << (width - 1);
        if self.random.u8(..6) == 0 { pick(self.random, &[least, !least, least / 2]) } else { self.random.i128(-9..10) }
    }

    fn index(&mut self, width: u32, depth: u32) -> String {
        if depth == 0 {
            return format!("%{}{width}", pick(self.random, &["a", "b"]));
        }
        let other = pick(self.random, &WIDTHS);
        if other != width && self.random.bool() {
            let casts = if other < width { ["sext", "zext", "zext nneg"] } else { ["trunc", "trunc nsw", "trunc nuw"] };
            let (cast, inner) = (pick(self.random, &casts), self.index(other, depth - 1));
            return self.emit(format!("{cast} i{other} {inner} to i{width}"));
        }
        let operation = match pick(self.random, &["add", "add", "add", "sub", "or", "xor", "shl", "and"]) {
            name @ ("add" | "sub" | "shl") => format!("{name}{}", pick(self.random, &["", " nsw", " nuw", " nuw nsw"])),
            "or" => pick(self.random, &["or", "or disjoint"]).into(),
            name => name.into(),
        };
        let first = self.index(width, depth - 1);
        if self.random.u8(..10) == 0 {
            return self.emit(format!("xor i{width} {first}, -1"));
        }
        let second =
            if self.random.u8(..4) == 0 { self.index(width, depth - 1) } else { self.constant(width).to_string() };
        let (a, b) = if self.random.u8(..5) == 0 { (second, first) } else { (first, second) };
        self.emit(format!("{operation} i{width} {a}, {b}"))
    }

    fn typed_index(&mut self) -> String {
        let (width, depth) = (pick(self.random, &[8, 16, 32, 32, 64, 64, 128]), self.random.u32(..4));
        let index = if self.random.u8(..6) == 0 { self.constant(width).to_string() } else { self.index(width, depth) };
        format!(", i{width} {index}")
    }

    /// A type, and indices that lead into it.
    fn path(&mut self, depth: u32) -> (String, String) {
        let scalar = pick(self.random, &["i8", "i16", "i24", "double", "[3 x i8]", "{}"]);
        if depth == 0 {
            return (scalar.into(), String::new());
        }
        let (inner, rest) = self.path(depth - 1);
        match self.random.u8(..4) {
            0 => (format!("{{ {scalar}, {inner} }}"), format!(", i32 1{rest}")),
            1 => (format!("<{{ i8, {scalar}, {inner} }}>"), format!(", i32 2{rest}")),
            _ => (format!("[{} x {inner}]", self.random.u8(1..6)), self.typed_index() + &rest),
        }
    }

    fn address(&mut self, base: &str) -> String {
        let flags = pick(self.random, &["", "", "inbounds", "nusw", "nuw", "nusw nuw", "inbounds nuw"]);
        let depth = self.random.u32(..4);
        let (first, (ty, rest)) = (self.typed_index(), self.path(depth));
        self.emit(format!("getelementptr {flags} {ty}, ptr {base}{first}{rest}"))
    }
}

pub(crate) fn case(random: &mut Rng) -> Case {
    let (target, length) = (pick(random, &TARGETS), random.u8(1..3));
    let start = pick(random, &["%p", "%p", "@object"]);
    let mut writer = Writer { random, lines: Vec::new() };
    let last = (0..length).fold(start.into(), |base: String, _| writer.address(&base));
    let arguments: String = WIDTHS.iter().map(|width| format!(", i{width} %a{width}, i{width} %b{width}")).collect();
    let with_error = |error: u8| {
        format!(
            "target triple = \"{target}\"\n@object = global [200 x i8] zeroinitializer\n\
define i64 @f(ptr %p{arguments}) {{\n{}  %address = ptrtoint ptr {last} to i64
  %result = add i64 %address, {error}\n  ret i64 %result\n}}\n",
            writer.lines.concat()
        )
    };
    Case { text: with_error(0), mistaken: with_error(1) }
}
