//! Streams built by hand, in shapes that LLVM reads but only other writers make, such as Zig's.

use crate::common::{SLOYD, run};

const INFO: u64 = 0;
const MODULE: u64 = 8;
const ATTRIBUTE_LISTS: u64 = 9;
const ATTRIBUTE_GROUPS: u64 = 10;
const FUNCTION: u64 = 12;
const METADATA: u64 = 15;
const TYPES: u64 = 17;
const STRING_TABLE: u64 = 23;

const NODE: u64 = 3;
const NAME: u64 = 4;
const NAMED: u64 = 10;

/// The width of an abbreviation's id, in every block here.
const WIDTH: u32 = 4;

#[derive(Clone, Copy)]
enum Operand {
    Literal(u64),
    Fixed(u64),
    Array,
    Blob,
}
use Operand::*;

#[derive(Default)]
struct Stream {
    bits: Vec<bool>,
    depth: usize,
}

impl Stream {
    fn fixed(&mut self, value: u64, width: u32) -> &mut Self {
        self.bits.extend((0..width).map(|bit| value >> bit & 1 != 0));
        self
    }

    fn variable(&mut self, value: u64, width: u32) -> &mut Self {
        let rest = value >> (width - 1);
        self.fixed(value, width - 1).fixed((rest != 0).into(), 1);
        if rest == 0 { self } else { self.variable(rest, width) }
    }

    fn align(&mut self) -> &mut Self {
        self.bits.resize(self.bits.len().next_multiple_of(32), false);
        self
    }

    fn block(&mut self, id: u64, fill: impl FnOnce(&mut Self)) -> &mut Self {
        let mut inner = Self { bits: Vec::new(), depth: self.depth + 1 };
        fill(&mut inner);
        inner.fixed(0, WIDTH).align();
        self.fixed(1, if self.depth == 0 { 2 } else { WIDTH }).variable(id, 8).variable(WIDTH.into(), 4).align();
        self.fixed(inner.bits.len() as u64 / 32, 32).bits.extend(inner.bits);
        self
    }

    fn define(&mut self, operands: &[Operand]) -> &mut Self {
        self.fixed(2, WIDTH).variable(operands.len() as u64, 5);
        for &operand in operands {
            match operand {
                Literal(value) => self.fixed(1, 1).variable(value, 8),
                Fixed(width) => self.fixed(1 << 1, 4).variable(width, 5),
                Array => self.fixed(3 << 1, 4),
                Blob => self.fixed(5 << 1, 4),
            };
        }
        self
    }

    fn record(&mut self, code: u64, fields: &[u64]) -> &mut Self {
        self.fixed(3, WIDTH).variable(code, 6).variable(fields.len() as u64, 6);
        fields.iter().fold(self, |stream, &field| stream.variable(field, 6))
    }

    /// `!n = !{!0}`, whose name has the block's first abbreviation, with letters of this width.
    fn named_node(&mut self, width: u32) -> &mut Self {
        self.record(NODE, &[]).fixed(4, WIDTH).variable(1, 6).fixed(b'n'.into(), width).record(NAMED, &[0])
    }

    /// Gives blocks of metadata an abbreviation for names.
    fn info(&mut self, width: u64) -> &mut Self {
        self.block(INFO, |info| _ = info.record(1, &[METADATA]).define(&[Literal(NAME), Array, Fixed(width)]))
    }
}

fn file(fill: impl FnOnce(&mut Stream)) -> Vec<u8> {
    let mut stream = Stream::default();
    stream.fixed(0xdec0_4342, 32).block(MODULE, |module| fill(module.record(1, &[2])));
    stream.block(STRING_TABLE, |table| _ = table.define(&[Literal(1), Blob]).fixed(4, WIDTH).variable(0, 6).align());
    stream.bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |byte, &bit| byte << 1 | u8::from(bit))).collect()
}

#[track_caller]
fn assert_read_as_by_llvm(part: &str, bitcode: &[u8]) {
    let text = run(SLOYD, &["dis"], bitcode).ok();
    assert!(text.contains(part), "{text}");
    assert_eq!(text, run("llvm-dis-22", &[], bitcode).ok());
}

#[test]
fn an_abbreviation_that_fits_no_record_is_an_error_only_when_it_is_used() {
    let shapes: [&[Operand]; 4] = [
        &[Literal(NAME), Array, Fixed(8), Fixed(8)],
        &[Literal(NAME), Array],
        &[Literal(NAME), Array, Blob],
        &[Array, Fixed(8)],
    ];
    for odd in shapes {
        let usual = &[Literal(NAME), Array, Fixed(8)][..];
        let defining = |first, second| {
            file(|module| _ = module.block(METADATA, |block| _ = block.define(first).define(second).named_node(8)))
        };
        assert_read_as_by_llvm("!n = !{!0}", &defining(usual, odd));
        let ran = run(SLOYD, &["dis"], defining(odd, usual));
        assert!(ran.status == Some(1) && ran.err.contains("abbreviation is malformed"), "{ran:?}");
    }
}

#[test]
fn blockinfo_holds_only_for_the_blocks_that_follow_it() {
    assert_read_as_by_llvm(
        "!n = !{!0}",
        &file(|module| {
            module.block(METADATA, |block| _ = block.define(&[Literal(NAME), Array, Fixed(8)]).named_node(8)).info(20);
        }),
    );
    assert_read_as_by_llvm(
        "!n = !{!0}",
        &file(|module| {
            module.info(7).info(12).block(METADATA, |block| _ = block.named_node(12)).info(20);
        }),
    );
}

/// Defines `void (ptr)`, with the first list of attributes if `attributes` is 1, and this instruction before its `ret`.
fn function(module: &mut Stream, attributes: u64, (code, fields): (u64, &[u64])) {
    module.block(TYPES, |types| _ = types.record(1, &[3]).record(2, &[]).record(25, &[0]).record(21, &[0, 0, 1]));
    module.record(8, &[0, 0, 2, 0, 0, 0, attributes, 0, 0, 0, 0, 0]);
    module.block(FUNCTION, |body| _ = body.record(1, &[1]).record(code, fields).record(10, &[]));
}

const FENCE: u64 = 36;

#[test]
fn the_two_usual_synchronization_scopes_need_no_names() {
    for (scope, fence) in [(0, "fence syncscope(\"singlethread\") acquire"), (1, "fence acquire")] {
        assert_read_as_by_llvm(fence, &file(|module| function(module, 0, (FENCE, &[3, scope]))));
    }
}

#[test]
fn an_attribute_of_zero_is_none() {
    // `align`, `alignstack`, `dereferenceable` and `dereferenceable_or_null`, each before `nonnull`.
    for kind in [1, 25, 41, 42] {
        let bitcode = file(|module| {
            module.block(ATTRIBUTE_GROUPS, |groups| _ = groups.record(3, &[1, 1, 1, kind, 0, 0, 39]));
            module.block(ATTRIBUTE_LISTS, |lists| _ = lists.record(2, &[1]));
            function(module, 1, (FENCE, &[3, 1]));
        });
        assert_read_as_by_llvm("(ptr nonnull %0)", &bitcode);
    }
}

#[test]
fn an_unsigned_enumerator_keeps_its_width() {
    let bitcode = file(|module| {
        module.block(METADATA, |block| {
            [3, 4].into_iter().for_each(|width| _ = block.record(14, &[6, width, 0, 5 << 1]));
            block.record(NAME, &[b'n'.into()]).record(NAMED, &[0, 1]);
        });
    });
    assert_read_as_by_llvm("!1 = !DIEnumerator(name: \"\", value: 5, isUnsigned: true)", &bitcode);
}
