//! A program of local functions that call the earlier ones and themselves, with pointers that may alias or be null.

use fastrand::Rng;

use crate::pick;

pub(crate) const FUNCTIONS: usize = 120;
const CONSTANTS: usize = 6;

/// `%n` bounds the depth of calls. `%q` is null if `%n` is zero.
fn function(random: &mut Rng, index: usize) -> String {
    let mut values = vec!["%n".to_string(), pick(random, &["%a", "%b", "5"]).to_string()];
    let value = |random: &mut Rng, values: &[String]| values[random.usize(..values.len())].clone();
    let mut text = format!(
        "define internal i32 @f{index}(i32 %n, i32 %a, i32 %b, ptr %p, ptr %q) {{\nentry:\n  %own = alloca [2 x i32]
  %first = {}\n  %stops = icmp eq i32 %n, 0\n  br i1 %stops, label %exit, label %body
body:\n  %less = sub i32 %n, 1\n",
        pick(random, &["load i32, ptr %p", "load i32, ptr %p", "add i32 %a, 3", "add i32 %n, 1"])
    );
    let call = |random: &mut Rng, callee: usize, values: &[String], pointers: &[&str]| {
        let a = if random.bool() { "%a".to_string() } else { value(random, values) };
        let b = if random.bool() { "%b".to_string() } else { value(random, values) };
        let [p, q] = [pick(random, pointers), pick(random, pointers)];
        format!("call i32 @f{callee}(i32 %less, i32 {a}, i32 {b}, ptr {p}, ptr {q})")
    };
    for n in 0..random.usize(..4) {
        let pointer = pick(random, &["%p", "%q", "@shared"]);
        let field = format!("  %g{n} = getelementptr i32, ptr {pointer}, i64 {}\n", random.u8(..2));
        text += &match random.u8(..6) {
            0 => format!("{field}  store i32 {}, ptr %g{n}\n  %v{n} = add i32 %first, 1\n", value(random, &values)),
            1 if index > 0 => {
                let callee = random.usize(..index);
                format!("  %v{n} = {}\n", call(random, callee, &values, &["%p", "%q", "@shared"]))
            }
            2 if index > 0 => {
                let callee = random.usize(..index);
                format!(
                    "  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %own, ptr align 4 {pointer}, i64 8, i1 false)
  %v{n} = {}\n",
                    call(random, callee, &values, &["%own", "%own", "%p"])
                )
            }
            3 => format!("  %v{n} = load i32, ptr @constant{}\n", random.usize(..CONSTANTS)),
            _ => format!("{field}  %v{n} = load i32, ptr %g{n}\n"),
        };
        values.push(format!("%v{n}"));
    }
    let last = match random.bool() {
        true => call(random, index, &values, &["%p", "%q", "@shared"]),
        false => format!("mul i32 {}, 7", values[values.len() - 1]),
    };
    let operation = pick(random, &["add", "mul", "xor", "or", "and", "sub"]);
    let (between, result) = match random.u8(..5) {
        0 => (String::new(), "%last"),
        1 => (String::new(), "%n"),
        2 => (format!("  %late = load i32, ptr @shared\n  %r = {operation} i32 %last, %late\n"), "%r"),
        _ => (format!("  %r = {operation} i32 {}, %last\n", value(random, &values)), "%r"),
    };
    text + &format!(
        "  %last = {last}\n{between}  br label %exit\nexit:
  %result = phi i32 [ %first, %entry ], [ {result}, %body ]\n  ret i32 %result\n}}\n"
    )
}

pub(crate) fn program(random: &mut Rng) -> String {
    let mut text = "@shared = global [2 x i32] [i32 3, i32 4]\n@other = global [2 x i32] [i32 5, i32 6]
@format = constant [10 x i8] c\"%d %d %d\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n"
        .to_string();
    for n in 0..CONSTANTS {
        text += &format!("@constant{n} = private unnamed_addr constant i32 {}\n", random.u8(1..4));
    }
    let mut main = "define i32 @main() norecurse {\n".to_string();
    for index in 0..FUNCTIONS {
        text += &function(random, index);
        let depth = random.u8(..4);
        let [p, q] = [(); 2].map(|()| pick(random, &["@shared", "@other"]));
        main += &format!(
            "  %r{index} = call i32 @f{index}(i32 {depth}, i32 {}, i32 {}, ptr {p}, ptr {})
  %s{index} = load i32, ptr @shared\n  %o{index} = load i32, ptr @other
  call i32 (ptr, ...) @printf(ptr @format, i32 {}, i32 %s{index}, i32 %o{index})\n",
            random.u8(..),
            random.u8(..),
            if depth == 0 { "null" } else { q },
            if random.u8(..4) > 0 { format!("%r{index}") } else { "0".to_string() }
        );
    }
    text + &main + "  ret i32 0\n}\n"
}
