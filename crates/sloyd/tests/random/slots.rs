//! One slot, written and read in overlapping parts of many types, with poison in single bytes and lanes.

use fastrand::Rng;

use crate::{Case, pick};

/// Each with its size.
const TYPES: [(&str, u64); 13] = [
    ("i8", 1),
    ("i16", 2),
    ("i16", 2),
    ("<2 x i8>", 2),
    ("<16 x i1>", 2),
    ("i32", 4),
    ("<2 x i16>", 4),
    ("<4 x i8>", 4),
    ("<3 x i16>", 6),
    ("i64", 8),
    ("<2 x i32>", 8),
    ("<4 x i16>", 8),
    ("<8 x i8>", 8),
];
const SIZE: u64 = 8;

/// One access of the slot, whose values are named after `n`. What it reads goes to a place of its own in `%out`.
fn access(random: &mut Rng, n: usize, writes: bool) -> String {
    let (ty, size) = pick(random, &TYPES);
    let offset = |random: &mut Rng| random.u64(..=SIZE - size) & !pick(random, &[size - 1, size - 1, 1]);
    let mut text = format!("  %a{n} = getelementptr i8, ptr %slot, i64 {}\n", offset(random));
    text += &format!("  %o{n} = getelementptr i8, ptr %out, i64 {}\n", SIZE * n as u64);
    let (is_typed, mut place) = (random.u8(..4) > 0, format!("%a{n}"));
    if is_typed && random.u8(..3) == 0 {
        let other = pick(random, &["%slot", "%in"]);
        let [first, second] = [(); 2].map(|()| offset(random));
        text += &match random.u8(..4) {
            0 => format!("  %s{n} = select i1 %c, ptr {place}, ptr {other}\n"),
            1 => format!(
                "  %b{n} = select i1 %c, ptr %slot, ptr {other}\n  %s{n} = getelementptr i8, ptr %b{n}, i64 {first}\n"
            ),
            2 => format!(
                "  %i{n} = select i1 %c, i64 {first}, i64 {second}\n  %s{n} = getelementptr i8, ptr %slot, i64 %i{n}\n"
            ),
            _ => format!(
                "  br label %head{n}\nhead{n}:\n  br i1 %c, label %arm{n}, label %join{n}\narm{n}:\n  br label %join{n}\n\
                 join{n}:\n  %s{n} = phi ptr [ {place}, %head{n} ], [ {other}, %arm{n} ]\n"
            ),
        };
        place = format!("%s{n}");
    }
    let copy = |to: &str, from: &str| {
        format!("  call void @llvm.memmove.p0.p0.i64(ptr {to}, ptr {from}, i64 {size}, i1 false)\n")
    };
    text + &match (writes, is_typed, random.u8(..4)) {
        (true, true, _) => format!("  %v{n} = load {ty}, ptr %in, align 1\n  store {ty} %v{n}, ptr {place}, align 1\n"),
        (true, false, 0) => format!("  call void @llvm.memset.p0.i64(ptr {place}, i8 %x, i64 {size}, i1 false)\n"),
        (true, false, 3) => format!(
            "  %n{n} = select i1 %c, i64 {size}, i64 1\n  call void @llvm.memset.p0.i64(ptr {place}, i8 %x, i64 %n{n}, i1 false)\n"
        ),
        (true, false, 1) => copy(&place, "%slot"),
        (true, false, _) => copy(&place, "%in"),
        (false, true, _) => {
            format!("  %v{n} = load {ty}, ptr {place}, align 1\n  store {ty} %v{n}, ptr %o{n}, align 1\n")
        }
        (false, false, _) => copy(&format!("%o{n}"), &place),
    }
}

pub(crate) fn case(random: &mut Rng) -> Case {
    let (writes, reads) = (random.usize(..3), random.usize(1..3));
    let body: String = (0..writes + reads).map(|n| access(random, n, n < writes)).collect();
    let (order, (first, _), spoiled) = (pick(random, &["e", "E"]), pick(random, &TYPES[9..]), random.u64(..SIZE));
    let function = |start: &str| {
        format!(
            "target datalayout = \"{order}\"
define <32 x i8> @f(<8 x i8> noundef %bytes, i64 noundef %other, i8 noundef %x, i1 noundef %c) {{
  %slot = alloca [{SIZE} x i8]
  %in = alloca [{SIZE} x i8]
  %out = alloca [32 x i8]
  store <32 x i8> zeroinitializer, ptr %out, align 1
  %spoiled = insertelement <8 x i8> %bytes, i8 poison, i32 {spoiled}
  store <8 x i8> %spoiled, ptr %in, align 1
  %first = bitcast i64 {start} to {first}
  store {first} %first, ptr %slot, align 1
{body}  %result = load <32 x i8>, ptr %out, align 1
  ret <32 x i8> %result
}}\n"
        )
    };
    Case { text: function("%other"), mistaken: function("poison") }
}
