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

/// A guarded loop that compares its counter with its start, its end or another number.
pub(crate) fn in_loop(random: &mut Rng) -> Case {
    let rises = random.bool();
    let orders = if rises { [["ult", "ule"], ["slt", "sle"]] } else { [["ugt", "uge"], ["sgt", "sge"]] };
    let [strict, weak] = pick(random, &orders);
    let step = pick(random, &[1, 1, 1, 2]) * if rises { 1 } else { -1 };
    let (guard, flags) = (pick(random, &[strict, strict, weak]), pick(random, &["", "", "nuw", "nsw"]));
    let (stay, tested) = (pick(random, &["ne", "ne", strict, weak]), pick(random, &["%next", "%next", "%i"]));
    let (question, subject) = (pick(random, &[strict, weak]), pick(random, &["%i", "%i", "%next"]));
    let bound = pick(random, &["%start", "%end", "%other"]);
    with_mistake(&format!(
        "define i8 @f(i3 %start, i3 %end, i3 %other) {{\nentry:\n  %enters = icmp {guard} i3 %start, %end
  %fits = icmp {weak} i3 %end, %other\n  %both = and i1 %enters, %fits\n  br i1 %both, label %loop, label %skip
loop:\n  %i = phi i3 [ %start, %entry ], [ %next, %loop ]\n  %bits = phi i8 [ 0, %entry ], [ %more, %loop ]
  %next = add {flags} i3 %i, {step}\n  %answer = icmp {question} i3 {subject}, {bound}\n  %bit = zext i1 %answer to i8
  %moved = shl i8 %bits, 1\n  %more = or i8 %moved, %bit\n  %again = icmp {stay} i3 {tested}, %end
  br i1 %again, label %loop, label %exit\nexit:\n  %result = add i8 %more, ERROR\n  ret i8 %result\nskip:\n  ret i8 0\n}}\n"
    ))
}
