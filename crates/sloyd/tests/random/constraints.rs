//! Chains of comparisons of a few narrow numbers and their sums, each of which guards the next.

use fastrand::Rng;

use crate::loops::with_mistake;
use crate::{Case, pick};

pub(crate) fn case(random: &mut Rng) -> Case {
    let mut values: Vec<String> = ["%a", "%b", "%c"].map(String::from).into();
    let mut text = String::new();
    let any = |random: &mut Rng, values: &[String]| match random.u8(..5) {
        0 => random.i8(-2..4).to_string(),
        _ => values[random.usize(..values.len())].clone(),
    };
    for index in 0..random.u8(..4) {
        let (a, b) = (values[random.usize(..values.len())].clone(), any(random, &values));
        let flags = pick(random, &["", "nuw", "nsw", "nuw nsw"]);
        let operation = match random.u8(..8) {
            0 => format!(
                "call i4 @llvm.{}.i4(i4 {a}, i4 {b})",
                pick(random, &["umin", "umax", "smin", "smax", "usub.sat"])
            ),
            1 => format!("{} i4 {a}, {b}", pick(random, &["and", "lshr", "or disjoint"])),
            2 => format!("{} i4 {a}, 3", pick(random, &["udiv", "urem"])),
            3 => format!("{} {flags} i4 {a}, {}", pick(random, &["mul", "shl"]), random.i8(-2..4)),
            _ => format!("{} {flags} i4 {a}, {b}", pick(random, &["add", "add", "sub"])),
        };
        text += &format!("  %v{index} = {operation}\n");
        values.push(format!("%v{index}"));
    }
    let unsigned = ["ult", "ule", "ugt", "uge", "ult", "ule", "ne", "eq", "slt"];
    let signed = ["slt", "sle", "sgt", "sge", "slt", "sle", "ne", "eq", "ult"];
    let predicates = pick(random, &[unsigned, signed]);
    let mut exits = String::new();
    for index in 0..random.u8(3..7) {
        let (a, b) = (values[random.usize(..values.len())].clone(), any(random, &values));
        text += &format!("  %t{index} = icmp {} i4 {a}, {b}\n", pick(random, &predicates));
        text += &format!("  br i1 %t{index}, label %pass{index}, label %fail{index}\npass{index}:\n");
        exits += &format!("fail{index}:\n  %r{index} = add i8 {index}, ERROR\n  ret i8 %r{index}\n");
    }
    with_mistake(&format!("define i8 @f(i4 %a, i4 %b, i4 %c) {{\n{text}  ret i8 -1\n{exits}}}\n"))
}
