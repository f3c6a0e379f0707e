//! Expressions with flags, masks and conversions.

use fastrand::Rng;

use crate::pick;

const OPERATIONS: [&str; 16] = [
    "add",
    "add nsw",
    "sub nuw",
    "mul",
    "mul nsw",
    "and",
    "and",
    "or",
    "or disjoint",
    "xor",
    "shl",
    "shl nuw",
    "lshr",
    "lshr exact",
    "ashr",
    "udiv",
];

/// `%v3` and on, each made of the one before it and of a constant or an earlier one.
fn chain(random: &mut Rng, count: usize, has_more_kinds: bool) -> String {
    let mut text = String::new();
    for n in 3..3 + count {
        let operation = pick(random, &OPERATIONS);
        let last = format!("%v{}", n - 1);
        let earlier = format!("%v{}", random.usize(..n));
        let other = match random.bool() {
            _ if operation.contains("sh") && random.u8(..8) > 0 => random.u32(..20).to_string(),
            true => pick(random, &[1, 15, 240, 255, 256, 0xff00, 0xffff, -256, -16, 0x7fff_0000]).to_string(),
            false => earlier.clone(),
        };
        text += &match random.u8(..14) {
            0 => format!("  %v{n} = select i1 %c, i32 {last}, i32 {earlier}\n"),
            1 if has_more_kinds => format!("  %v{n} = call i32 @llvm.bswap.i32(i32 {last})\n"),
            2 if has_more_kinds => {
                let funnel = pick(random, &["fshl", "fshr"]);
                format!(
                    "  %v{n} = call i32 @llvm.{funnel}.i32(i32 {last}, i32 {earlier}, i32 {})\n",
                    4 * random.u8(..10)
                )
            }
            3 if has_more_kinds => {
                let flag = pick(random, &["", "", "nsw"]);
                format!("  %t{n} = trunc {flag} i32 {last} to i8\n  %v{n} = sext i8 %t{n} to i32\n")
            }
            _ => format!("  %v{n} = {operation} i32 {last}, {other}\n"),
        };
    }
    text
}

fn extensions(random: &mut Rng, from: &str) -> String {
    (0..3).map(|n| format!("  %v{n} = {} {from} %a{n} to i32\n", pick(random, &["zext", "zext", "sext"]))).collect()
}

pub(crate) fn bits(random: &mut Rng) -> String {
    let count = random.usize(1..7);
    format!(
        "define i8 @f(i16 %a0, i16 %a1, i16 %a2, i1 %c) {{\n{}{}  %high = lshr i32 %v{}, {}
  %r = trunc i32 %high to i8\n  ret i8 %r\n}}\n",
        extensions(random, "i16"),
        chain(random, count, true),
        count + 2,
        pick(random, &[0, 0, 4, 8, 24])
    )
}

pub(crate) fn truncated(random: &mut Rng) -> String {
    let count = random.usize(1..6);
    format!(
        "define i16 @f(i8 %a0, i8 %a1, i8 %a2, i1 %c) {{\n{}{}  %r = trunc i32 %v{} to i16\n  ret i16 %r\n}}\n",
        extensions(random, "i8"),
        chain(random, count, false),
        count + 2
    )
}

pub(crate) fn floats(random: &mut Rng) -> String {
    let ty = pick(random, &["float", "double"]);
    let mut text = "define i32 @f(i8 %a, i16 %b, i32 %c) {\n".to_string();
    let count = random.usize(1..4);
    for n in 0..=count {
        let source = pick(random, &["i8 %a", "i8 %a", "i16 %b", "i32 %c"]);
        text += &format!("  %x{n} = {} {source} to {ty}\n", pick(random, &["sitofp", "uitofp"]));
        let other =
            if random.bool() { &format!("%x{n}") } else { pick(random, &["3.0", "-0.0", "0.5", "65537.0", "-7.0"]) };
        text += &match n {
            0 => format!("  %v0 = fneg {ty} %x0\n"),
            _ => format!("  %v{n} = {} {ty} %v{}, {other}\n", pick(random, &["fadd", "fsub", "fmul"]), n - 1),
        };
    }
    text += &if random.bool() {
        format!("  %r = {} {ty} %v{count} to i32\n", pick(random, &["fptosi", "fptoui"]))
    } else {
        let predicate = pick(random, &["oeq", "une", "olt", "ule", "ogt", "uge", "ord"]);
        format!("  %t = fcmp {predicate} {ty} %v{count}, %x0\n  %r = select i1 %t, i32 %c, i32 7\n")
    };
    text + "  ret i32 %r\n}\n"
}

pub(crate) fn divisions(random: &mut Rng) -> String {
    let sign = pick(random, &["s", "u"]);
    let mut operation = |name: &str| {
        let sign = if random.u8(..8) == 0 { "s" } else { sign };
        let kind = pick(random, &["div", "div exact", "rem", "rem"]);
        format!("  %{name} = {sign}{kind} i8 %x, {}\n", pick(random, &["%y", "%y", "%y", "%y", "7"]))
    };
    let [first, second, third] = ["a", "b", "d"].map(&mut operation);
    format!(
        "target datalayout = \"n8:16:32:64\"\ntarget triple = \"{}\"
define <2 x i8> @f(i8 noundef %x, i8 %y, i1 %c) {{
entry:\n{first}  br i1 %c, label %arm, label %join
arm:\n{second}{third}  %sum = add i8 %b, %d\n  br label %join
join:\n  %p = phi i8 [ %sum, %arm ], [ 0, %entry ]
  %low = insertelement <2 x i8> poison, i8 %a, i32 0\n  %r = insertelement <2 x i8> %low, i8 %p, i32 1
  ret <2 x i8> %r\n}}\n",
        pick(random, &["x86_64", "aarch64"])
    )
}
