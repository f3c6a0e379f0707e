//! Float instructions and intrinsics in every format, and conversions.

use sloyd_ir::Predicate;

use crate::case::{Case, check, struct_of};
use crate::types::{BFLOAT, DOUBLE, FLOAT, FLOATS, HALF, QUAD, Ty, X87, all_floats, int};

const ROUNDINGS: [&str; 7] = ["floor", "ceil", "trunc", "rint", "nearbyint", "round", "roundeven"];
const EXTREMA: [&str; 6] = ["minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"];

fn call(name: &str, ty: Ty, arity: usize) -> Case {
    let arguments: Vec<String> = ('a'..).take(arity).map(|name| format!("{ty} %{name}")).collect();
    Case::new(&vec![ty; arity], ty, format!("%r = call {ty} @llvm.{name}({})", arguments.join(", ")))
}

#[test]
fn arithmetic() {
    let mut cases = Vec::new();
    for ty in all_floats() {
        for opcode in ["fadd", "fsub", "fmul", "fdiv", "frem"] {
            cases.push(Case::new(&[ty, ty], ty, format!("%r = {opcode} {ty} %a, %b")));
        }
        cases.push(Case::new(&[ty], ty, format!("%r = fneg {ty} %a")));
        for predicate in Predicate::FLOAT {
            let comparison = format!("fcmp {predicate} {ty} %a, %b");
            cases.push(Case::new(&[ty, ty], ty.mask(), format!("%r = {comparison}")));
            let choice = format!("%holds = {comparison}\n%r = select {} %holds, {ty} %a, {ty} %b", ty.mask());
            cases.push(Case::new(&[ty, ty], ty, choice));
        }
        cases.extend(["fabs", "sqrt", "canonicalize"].into_iter().chain(ROUNDINGS).map(|name| call(name, ty, 1)));
        cases.extend(["copysign"].into_iter().chain(EXTREMA).map(|name| call(name, ty, 2)));
        cases.push(call("fma", ty, 3));
        // With a product that is exact, it does not matter whether it is fused.
        let (bytes, one) = (ty.of(int(4)), format!("%r = call {ty} @llvm.fmuladd({ty} %x, {ty} %x, {ty} %a)"));
        cases.push(Case::new(&[ty, bytes], ty, format!("%x = sitofp {bytes} %b to {ty}\n{one}")));
        for name in EXTREMA {
            let body = format!("%r = call {ty} @llvm.{name}({ty} zeroinitializer, {ty} %a)");
            cases.push(Case::new(&[ty], ty, body));
            let one = format!("%one = uitofp {} {} to {ty}\n", ty.mask(), ty.mask().splat(1));
            cases.push(Case::new(&[ty], ty, format!("{one}%r = call {ty} @llvm.{name}({ty} %a, {ty} %one)")));
        }
    }
    check(cases, 24);
}

#[test]
fn classes() {
    let mut cases = Vec::new();
    for ty in all_floats() {
        let mut tests = vec![0, 3, 0x3fc, 0x204, 0x1f8, 0x207, 0x60, 0x108, 0x3c0, 0x2aa, 0x3ff];
        if ty.lanes.is_none() {
            tests.extend((0..10).map(|class| 1 << class));
        }
        for test in tests {
            let body = format!("%r = call {} @llvm.is.fpclass({ty} %a, i32 {test})", ty.mask());
            cases.push(Case::new(&[ty], ty.mask(), body));
        }
    }
    check(cases, 48);
}

#[test]
fn conversions() {
    let mut cases = Vec::new();
    for ty in all_floats() {
        let widths: &[u32] =
            if ty.lanes.is_some() { &[1, 8, 16, 32, 64] } else { &[1, 8, 16, 25, 32, 54, 64, 65, 128, 129, 300] };
        for integer in widths.iter().map(|&width| ty.of(int(width))) {
            for sign in ["s", "u"] {
                cases.push(Case::new(&[integer], ty, format!("%r = {sign}itofp {integer} %a to {ty}")));
                cases.push(Case::new(&[ty], integer, format!("%r = fpto{sign}i {ty} %a to {integer}")));
                cases.push(Case::new(&[ty], integer, format!("%r = call {integer} @llvm.fpto{sign}i.sat({ty} %a)")));
            }
        }
        for other in FLOATS.map(|other| ty.of(other)).into_iter().filter(|other| other.bits() != ty.bits()) {
            let opcode = if other.bits() > ty.bits() { "fpext" } else { "fptrunc" };
            cases.push(Case::new(&[ty], other, format!("%r = {opcode} {ty} %a to {other}")));
        }
        let bits = ty.of(int(ty.bits()));
        cases.push(Case::new(&[ty], bits, format!("%r = bitcast {ty} %a to {bits}")));
        cases.push(Case::new(
            &[ty],
            ty,
            format!("%bits = bitcast {ty} %a to {bits}\n%r = bitcast {bits} %bits to {ty}"),
        ));
    }
    // Through any float of fewer bits, these are rounded to a tie, and from there the wrong way.
    for (width, ty) in [(32, BFLOAT), (64, BFLOAT), (64, FLOAT), (128, BFLOAT), (200, FLOAT), (200, DOUBLE), (200, X87)]
    {
        let (integer, precision) = (int(width), ty.format().unwrap().precision());
        let body = format!(
            "%base = zext i1 %a to {integer}\n%tie = shl {integer} {}, {}\n%above = or {integer} %tie, %base\n\
             %r = uitofp {integer} %above to {ty}",
            (1_u128 << precision) + 1,
            width - precision - 1
        );
        cases.push(Case::new(&[int(1)], ty, body));
    }
    check(cases, 40);
}

#[test]
fn library_functions() {
    let mut cases = Vec::new();
    for ty in [HALF, FLOAT, DOUBLE, X87, QUAD, FLOAT.times(3), DOUBLE.times(2)] {
        let unary = "sin cos tan asin acos atan sinh cosh tanh exp exp2 exp10 log log2 log10";
        cases.extend(unary.split(' ').map(|name| call(name, ty, 1).judged_by_llc()));
        cases.extend(["pow", "atan2"].map(|name| call(name, ty, 2).judged_by_llc()));
        let power = |exponent: &str| format!("%r = call {ty} @llvm.powi({ty} %a, i32 {exponent})");
        cases.push(Case::new(&[ty, int(4)], ty, format!("%n = sext i4 %b to i32\n{}", power("%n"))).judged_by_llc());
        if ty != HALF {
            cases.extend(["0", "1", "2", "3", "-2"].map(|exponent| Case::new(&[ty], ty, power(exponent))));
        }
        for name in ["sincos", "modf"].into_iter().filter(|_| ty.lanes.is_none() && ty != HALF) {
            let body = format!("%r = call {} @llvm.{name}({ty} %a)", struct_of(&[ty, ty]));
            cases.push(Case::with_results(&[ty], &[ty, ty], body).judged_by_llc());
        }
    }
    for ty in all_floats() {
        for exponent in [8, 32, 64].map(|width| ty.of(int(width))) {
            cases.push(Case::new(&[ty, exponent], ty, format!("%r = call {ty} @llvm.ldexp({ty} %a, {exponent} %b)")));
        }
        let results = [ty, ty.of(int(32))];
        let body = format!("%r = call {} @llvm.frexp({ty} %a)", struct_of(&results));
        cases.push(Case::with_results(&[ty], &results, body));
        let (long, short) = (ty.of(int(64)), ty.of(int(8)));
        for name in ["lrint", "llrint", "lround", "llround"].into_iter().filter(|_| ty.lanes.is_none()) {
            let body = format!(
                "%x = sitofp {short} %a to {ty}\n%two = sitofp {short} {} to {ty}\n%half = fdiv {ty} %x, %two\n\
                 %r = call {long} @llvm.{name}({ty} %half)",
                short.splat(2)
            );
            cases.push(Case::new(&[short], long, body));
        }
    }
    check(cases, 16);
}

/// A constrained operation, which also gives the exceptions that it raises, in the rounding mode that `%c` picks.
fn constrained(name: &str, params: &[Ty], result: Ty, options: &str) -> Case {
    let arguments: String = params.iter().zip('a'..).map(|(ty, name)| format!("{ty} %{name}, ")).collect();
    let (results, mode) = ([result, int(32)], ('a'..).nth(params.len()).unwrap());
    let pair = struct_of(&results);
    let body = format!(
        "%wide = zext i2 %{mode} to i32\n%mode = shl i32 %wide, 10\ncall i32 @fesetround(i32 %mode) strictfp\n\
         call i32 @feclearexcept(i32 61) strictfp\n\
         %value = call {result} @llvm.experimental.constrained.{name}({arguments}{options}metadata !\"fpexcept.strict\") strictfp\n\
         %raised = call i32 @fetestexcept(i32 61) strictfp\ncall i32 @fesetround(i32 0) strictfp\n\
         %first = insertvalue {pair} poison, {result} %value, 0\n%r = insertvalue {pair} %first, i32 %raised, 1"
    );
    let support = ["fesetround", "feclearexcept", "fetestexcept"].map(|name| format!("declare i32 @{name}(i32)\n"));
    let case = Case::with_results(&[params, &[int(2)]].concat(), &results, body).judged_by_llc();
    Case { support: support.into(), attributes: "strictfp", ..case }
}

#[test]
fn strict_operations() {
    const DYNAMIC: &str = "metadata !\"round.dynamic\", ";
    let mut cases = Vec::new();
    for ty in [FLOAT, DOUBLE, X87, QUAD, FLOAT.times(3), FLOAT.times(4), DOUBLE.times(2)] {
        cases.extend(["fadd", "fsub", "fmul", "fdiv"].map(|name| constrained(name, &[ty, ty], ty, DYNAMIC)));
        cases.extend(["sqrt", "rint", "nearbyint"].map(|name| constrained(name, &[ty], ty, DYNAMIC)));
        cases.extend(["floor", "ceil", "trunc"].map(|name| constrained(name, &[ty], ty, "")));
        cases.push(constrained("fma", &[ty, ty, ty], ty, DYNAMIC));
        for (name, predicate) in [("fcmp", "oeq"), ("fcmp", "une"), ("fcmps", "olt"), ("fcmps", "uge")] {
            cases.push(constrained(name, &[ty, ty], ty.mask(), &format!("metadata !\"{predicate}\", ")));
        }
        for width in [8, 32, 64] {
            // In rounding downwards, `llc` makes -0 of an unsigned lane that is zero.
            let names = &["sitofp", "uitofp"][..if ty.lanes.is_some() { 1 } else { 2 }];
            cases.extend(names.iter().map(|name| constrained(name, &[ty.of(int(width))], ty, DYNAMIC)));
        }
        if ty.bits() > 32 {
            cases.push(constrained("fptrunc", &[ty], ty.of(FLOAT), DYNAMIC));
            cases.push(constrained("fpext", &[ty.of(FLOAT)], ty, ""));
        }
    }
    check(cases, 24);
}
