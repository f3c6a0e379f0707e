//! Integer instructions and intrinsics, on scalars and vectors.

use fastrand::Rng;
use sloyd_ir::{Int, Predicate};

use crate::case::{Case, check, struct_of};
use crate::types::{Ty, all_ints, int, int_vectors, scalar_ints};

/// Defines `%amount`, which is `%b` brought below the width.
fn amount(ty: Ty) -> String {
    match ty.bits() {
        1 => format!("%amount = and {ty} %b, zeroinitializer\n"),
        width => format!("%amount = urem {ty} %b, {}\n", ty.splat(width)),
    }
}

/// Defines `%divisor`, which is `%b` where dividing by that is defined for any dividend, and otherwise 1.
pub fn divisor(ty: Ty) -> String {
    let (mask, one) = (ty.mask(), ty.splat(1));
    format!(
        "%next = add {ty} %b, {one}\n%is_bad = icmp ule {ty} %next, {one}\n\
         %divisor = select {mask} %is_bad, {ty} {one}, {ty} %b\n"
    )
}

#[test]
fn instructions() {
    let mut cases = Vec::new();
    for ty in all_ints() {
        let mut binary = |body: String| cases.push(Case::new(&[ty, ty], ty, body));
        for opcode in ["add", "sub", "mul", "and", "or", "xor"] {
            binary(format!("%r = {opcode} {ty} %a, %b"));
        }
        for opcode in ["shl", "lshr", "ashr"] {
            binary(format!("{}%r = {opcode} {ty} %a, %amount", amount(ty)));
        }
        for opcode in &["udiv", "urem", "sdiv", "srem"][..if ty.bits() == 1 { 2 } else { 4 }] {
            binary(format!("{}%r = {opcode} {ty} %a, %divisor", divisor(ty)));
        }
        binary(format!("%sum = add {ty} %a, %b\n%r = freeze {ty} %sum"));
        // The sum leaves bits above an odd width, which the comparison must not see.
        for predicate in Predicate::INT {
            let body = format!("%same = xor {ty} %a, {}\n%r = icmp {predicate} {ty} %same, %b", ty.splat(-1));
            cases.push(Case::new(&[ty, ty], ty.mask(), body));
            cases.push(Case::new(&[ty, ty], ty.mask(), format!("%r = icmp {predicate} {ty} %a, %b")));
        }
        for condition in [int(1), ty.mask()] {
            cases.push(Case::new(&[ty, ty, condition], ty, format!("%r = select {condition} %c, {ty} %a, {ty} %b")));
        }
    }
    check(cases, 16);
}

#[test]
fn constant_operands() {
    let (mut cases, mut random) = (Vec::new(), Rng::with_seed(1));
    for ty in all_ints().into_iter().filter(|ty| ty.bits() > 1) {
        let width = ty.bits();
        let mut unary = |body: String| cases.push(Case::new(&[ty], ty, body));
        let mut numbers: Vec<Int> =
            [1, 2, 3, 7, 10, 14, 16, -3, -7, -8].map(|number| Int::from_i64(width, number)).into();
        numbers.extend([
            Int::signed_min(width),
            Int::signed_max(width),
            ty.sample(&mut random),
            ty.sample(&mut random),
        ]);
        if ty.lanes.is_some() || width > 256 {
            random.shuffle(&mut numbers);
            numbers.truncate(4);
        }
        for number in numbers.iter().filter(|number| !number.is_zero() && !number.is_all_ones()) {
            let constant = ty.constant(|_| number.clone());
            for opcode in ["udiv", "sdiv", "urem", "srem", "mul", "add", "and"] {
                unary(format!("%r = {opcode} {ty} %a, {constant}"));
            }
            for (remainder, quotient) in [("urem", "udiv"), ("srem", "sdiv")] {
                unary(format!(
                    "%rest = {remainder} {ty} %a, {constant}\n%whole = sub {ty} %a, %rest\n\
                     %r = {quotient} exact {ty} %whole, {constant}"
                ));
            }
        }
        let mut amounts = [1, width / 2, width - 1].map(|amount| ty.splat(amount)).to_vec();
        amounts.push(ty.constant(|_| Int::new(32, random.u64(..u64::from(width)))));
        for amount in amounts {
            for opcode in ["shl", "lshr", "ashr"] {
                cases.push(Case::new(&[ty], ty, format!("%r = {opcode} {ty} %a, {amount}")));
            }
            for (name, low) in [("fshl", "%a"), ("fshl", "%b"), ("fshr", "%b")] {
                let body = format!("%r = call {ty} @llvm.{name}({ty} %a, {ty} {low}, {ty} {amount})");
                cases.push(Case::new(&[ty, ty], ty, body));
            }
        }
    }
    check(cases, 12);
}

#[test]
fn every_divisor_of_a_byte() {
    let ty = int(8).times(32);
    let dividends = ty.constant(|lane| Int::new(8, (8 * lane).into()));
    let mut cases = Vec::new();
    for (divisor, opcode) in (1..255).flat_map(|divisor| [(divisor, "udiv"), (divisor, "sdiv")]) {
        let body = format!("%all = xor {ty} %copies, {dividends}\n%r = {opcode} {ty} %all, {}", ty.splat(divisor));
        let copies = "%copies = shufflevector <1 x i8> %a, <1 x i8> poison, <32 x i32> zeroinitializer\n";
        cases.push(Case::new(&[int(8).times(1)], ty, format!("{copies}{body}")));
    }
    check(cases, 8);
}

#[test]
fn intrinsics() {
    let mut cases = Vec::new();
    for ty in all_ints() {
        let call = |name: &str, arguments: String| format!("%r = call {ty} @llvm.{name}({ty} %a{arguments})");
        let swaps_bytes = ty.bits().is_multiple_of(16);
        for name in &["ctpop", "bitreverse", "bswap"][..if swaps_bytes { 3 } else { 2 }] {
            cases.push(Case::new(&[ty], ty, call(name, String::new())));
        }
        for (name, is_poison) in ["abs", "ctlz", "cttz"].into_iter().flat_map(|name| [(name, false), (name, true)]) {
            cases.push(Case::new(&[ty], ty, call(name, format!(", i1 {is_poison}"))));
        }
        for name in ["smin", "smax", "umin", "umax", "sadd.sat", "uadd.sat", "ssub.sat", "usub.sat"] {
            cases.push(Case::new(&[ty, ty], ty, call(name, format!(", {ty} %b"))));
        }
        for name in ["sshl.sat", "ushl.sat"] {
            cases.push(Case::new(&[ty, ty], ty, amount(ty) + &call(name, format!(", {ty} %amount"))));
        }
        for (name, low) in [("fshl", "%a"), ("fshr", "%a"), ("fshl", "%b"), ("fshr", "%b")] {
            cases.push(Case::new(&[ty, ty, ty], ty, call(name, format!(", {ty} {low}, {ty} %c"))));
        }
        for (name, width) in [("scmp", 8), ("ucmp", 32), ("scmp", 2)] {
            let result = ty.of(int(width));
            cases.push(Case::new(&[ty, ty], result, format!("%r = call {result} @llvm.{name}({ty} %a, {ty} %b)")));
        }
        for name in ["sadd", "uadd", "ssub", "usub", "smul", "umul"] {
            let results = [ty, ty.mask()];
            let body = format!("%r = call {} @llvm.{name}.with.overflow({ty} %a, {ty} %b)", struct_of(&results));
            cases.push(Case::with_results(&[ty, ty], &results, body));
        }
    }
    check(cases, 16);
}

#[test]
fn fixed_point_and_carryless_products() {
    let mut cases = Vec::new();
    for ty in [int(8), int(16), int(24), int(32), int(64), int(16).times(8), int(32).times(3)] {
        for scale in [0, 3, ty.bits() - 1] {
            let call =
                |name: &str, right: &str| format!("%r = call {ty} @llvm.{name}({ty} %a, {ty} {right}, i32 {scale})");
            for name in ["smul.fix", "umul.fix", "smul.fix.sat", "umul.fix.sat"] {
                cases.push(Case::new(&[ty, ty], ty, call(name, "%b")));
            }
            for name in ["sdiv.fix.sat", "udiv.fix.sat"].into_iter().filter(|_| ty.lanes.is_none() && ty.bits() <= 32) {
                cases.push(Case::new(&[ty, ty], ty, divisor(ty) + &call(name, "%divisor")).judged_by_llc());
            }
        }
        cases.push(Case::new(&[ty, ty], ty, format!("%r = call {ty} @llvm.clmul({ty} %a, {ty} %b)")).judged_by_llc());
    }
    check(cases, 24);
}

#[test]
fn casts() {
    let mut pairs: Vec<(Ty, Ty)> = Vec::new();
    for from in scalar_ints() {
        pairs.extend(scalar_ints().into_iter().map(|to| (from, to)));
    }
    for from in [int_vectors(), vec![int(16).times(32), int(32).times(32), int(64).times(8)]].concat() {
        pairs.extend([1, 8, 12, 16, 32, 64, 70].map(|width| (from, from.of(int(width)))));
    }
    let mut cases = Vec::new();
    for (from, to) in pairs.into_iter().filter(|(from, to)| from != to) {
        for opcode in if from.bits() > to.bits() { &["trunc"][..] } else { &["zext", "sext"] } {
            let body = format!("%sum = add {from} %a, %b\n%r = {opcode} {from} %sum to {to}");
            cases.push(Case::new(&[from, from], to, body));
        }
        for (flag, shift) in [("nuw", "lshr"), ("nsw", "ashr")].into_iter().filter(|_| from.bits() > to.bits()) {
            let amount = from.splat(from.bits() - to.bits());
            let body = format!("%fits = {shift} {from} %a, {amount}\n%r = trunc {flag} {from} %fits to {to}");
            cases.push(Case::new(&[from], to, body));
        }
    }
    check(cases, 8);
}

#[test]
fn switches() {
    let (mut cases, mut random) = (Vec::new(), Rng::with_seed(2));
    for ty in scalar_ints() {
        for spread in [0, 1, 2] {
            let number = |index: i64| match spread {
                0 => Int::from_i64(ty.bits(), index),
                1 => Int::from_i64(ty.bits(), index - 2),
                _ => ty.sample(&mut random),
            };
            let mut numbers: Vec<String> = (0..5).map(number).map(|number| number.to_unsigned_string()).collect();
            numbers.sort();
            numbers.dedup();
            let (mut arms, mut blocks, mut entries) = (String::new(), String::new(), String::new());
            for (index, number) in numbers.iter().enumerate() {
                arms += &format!("{ty} {number}, label %case{index} ");
                blocks += &format!("case{index}:\nbr label %end\n");
                entries += &format!(", [{index}, %case{index}]");
            }
            let body = format!(
                "%key = select i1 %b, {ty} %a, {ty} {}\nswitch {ty} %key, label %end [{arms}]\n{blocks}\
                 end:\n%r = phi i8 [-1, %entry]{entries}",
                numbers[numbers.len() / 2]
            );
            cases.push(Case::new(&[ty, int(1)], int(8), body));
        }
    }
    check(cases, 48);
}
