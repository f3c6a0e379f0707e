//! Loops with counters, exits and sums. The counters are narrow, so that they wrap within few rounds.

use fastrand::Rng;

use crate::{Case, pick};

const PREDICATES: [&str; 10] = ["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"];

struct Writer<'a> {
    random: &'a mut Rng,
    ty: &'static str,
}

impl Writer<'_> {
    fn invariant(&mut self) -> String {
        if self.random.bool() { pick(self.random, &["%a", "%b"]).into() } else { self.random.i8(-4..4).to_string() }
    }

    fn flags(&mut self) -> &'static str {
        pick(self.random, &["", "", "nsw", "nsw", "nuw", "nuw nsw"])
    }

    fn counter(&mut self, name: &str) -> (String, String) {
        let (ty, start, flags) = (self.ty, self.invariant(), self.flags());
        let operation = pick(self.random, &["add", "add", "add", "sub"]);
        let step = pick(self.random, &["1", "1", "1", "1", "-1", "-1", "2", "3", "-2", "%b"]);
        let next = if self.random.u8(..10) == 0 {
            let (sign, pair) = (pick(self.random, &["s", "u"]), format!("{{ {ty}, i1 }}"));
            format!(
                "  %{name}.pair = call {pair} @llvm.{sign}{operation}.with.overflow.{ty}({ty} %{name}, {ty} {step})
  %{name}.next = extractvalue {pair} %{name}.pair, 0\n"
            )
        } else {
            format!("  %{name}.next = {operation} {flags} {ty} %{name}, {step}\n")
        };
        (format!("  %{name} = phi {ty} [ {start}, %before ], [ %{name}.next, %latch ]\n"), next)
    }

    fn varying(&mut self) -> &'static str {
        pick(self.random, &["%i", "%i", "%i.next", "%i.next", "%j", "%j.next", "%derived"])
    }

    fn extended(&mut self, name: &str, value: &str) -> String {
        format!("  %{name} = {} {} {value} to i8\n", pick(self.random, &["sext", "zext", "zext nneg"]), self.ty)
    }

    fn test(&mut self, name: &str, subject: &str) -> String {
        let predicate = pick(self.random, &PREDICATES);
        let bound = if self.random.u8(..8) == 0 && name != "guard" { self.varying().into() } else { self.invariant() };
        if self.random.u8(..5) == 0 {
            let wide =
                self.extended(&format!("{name}.subject"), subject) + &self.extended(&format!("{name}.bound"), &bound);
            return format!("{wide}  %{name} = icmp {predicate} i8 %{name}.subject, %{name}.bound\n");
        }
        let (a, b) = if self.random.u8(..4) == 0 { (&bound[..], subject) } else { (subject, &bound[..]) };
        format!("  %{name} = icmp {predicate} {} {a}, {b}\n", self.ty)
    }

    fn branch(&mut self, name: &str, stay: &str, leave: &str) -> String {
        let subject = if name == "guard" { self.invariant() } else { self.varying().into() };
        let (first, second) = if self.random.bool() { (stay, leave) } else { (leave, stay) };
        let test = if name != "guard" && self.random.u8(..6) == 0 {
            let other = self.varying();
            let join = pick(
                self.random,
                &["and i1 A, B", "or i1 A, B", "select i1 A, i1 B, i1 false", "select i1 A, i1 true, i1 B"],
            );
            let join = join.replace('A', &format!("%{name}.a")).replace('B', &format!("%{name}.b"));
            self.test(&format!("{name}.a"), &subject)
                + &self.test(&format!("{name}.b"), other)
                + &format!("  %{name} = {join}\n")
        } else {
            self.test(name, &subject)
        };
        test + &format!("  br i1 %{name}, label %{first}, label %{second}\n")
    }

    fn exit(&mut self, name: &str, error: &str) -> String {
        let value = self.varying();
        let combined = match self.random.u8(..4) {
            0 => "i8 0, 0".into(),
            1 => format!("i8 %{name}.last, 0"),
            2 => "i8 %sum, 0".into(),
            _ => format!("i8 %{name}.last, %sum"),
        };
        let last = self.extended(&format!("{name}.last"), value);
        format!(
            "{name}:\n{last}  %{name}.both = xor {combined}\n  %{name}.result = add i8 %{name}.both, {error}\n  ret i8 %{name}.result\n"
        )
    }
}

pub(crate) fn with_mistake(text: &str) -> Case {
    Case { text: text.replace("ERROR", "0"), mistaken: text.replace("ERROR", "1") }
}

/// Two counters, up to two exits and a sum.
pub(crate) fn case(random: &mut Rng) -> Case {
    let ty = pick(random, &["i3", "i3", "i4"]);
    let mut writer = Writer { random, ty };
    let ((i, i_next), (j, j_next)) = (writer.counter("i"), writer.counter("j"));
    let guard =
        if writer.random.bool() { writer.branch("guard", "before", "skip") } else { "  br label %before\n".into() };
    let derived =
        match pick(writer.random, &["add", "sub", "mul", "shl", "udiv", "sdiv", "urem", "srem", "ashr", "and"]) {
            operation @ ("add" | "sub" | "mul" | "shl") => format!("{operation} {}", writer.flags()),
            operation => operation.into(),
        };
    let (counter, amount) = (pick(writer.random, &["%i", "%j"]), writer.invariant());
    let derived = match writer.random.u8(..12) {
        0 => format!("  %not = xor {ty} {counter}, -1\n  %derived = add {} {ty} %not, {amount}\n", writer.flags()),
        1 => format!("  %high = shl {ty} {counter}, 1\n  %derived = ashr {ty} %high, 1\n"),
        _ => format!("  %derived = {derived} {ty} {counter}, {amount}\n"),
    };
    let early =
        if writer.random.bool() { writer.branch("first", "latch", "early") } else { "  br label %latch\n".into() };
    let (tested, added) = (writer.varying(), writer.varying());
    let body = writer.test("inner", tested) + &writer.extended("wide", added);
    let addend = pick(writer.random, &["%wide", "%wide", "%chosen", "3"]);
    let latch = writer.branch("second", "header", "late");
    let exits = writer.exit("early", "ERROR") + &writer.exit("late", "ERROR");
    let progress = pick(writer.random, &["", "mustprogress"]);
    let text = format!(
        "target datalayout = \"n3:4:8\"\ndefine i8 @f({ty} %a, {ty} %b) {progress} {{\n{guard}skip:\n  ret i8 0\nbefore:
  br label %header\nheader:\n{i}{j}  %sum = phi i8 [ 0, %before ], [ %sum.next, %latch ]\n{i_next}{j_next}{derived}{early}latch:
{body}  %chosen = select i1 %inner, i8 %wide, i8 5\n  %sum.next = add i8 %sum, {addend}\n{latch}{exits}}}\n"
    );
    with_mistake(&text)
}

/// Sums of sums and of products of a counter, in a loop that does nothing else.
pub(crate) fn polynomial(random: &mut Rng) -> Case {
    let ty = pick(random, &["i3", "i3", "i4"]);
    let mut writer = Writer { random, ty };
    let (mut phis, mut body) = writer.counter("i");
    let wide = pick(writer.random, &[ty, ty, "i2", "i8"]);
    let cast = match wide {
        "i2" => "trunc",
        "i8" => pick(writer.random, &["sext", "zext"]),
        _ => "bitcast",
    };
    let mut terms = vec![if wide == ty { "%i" } else { "%x" }.to_string()];
    body += &format!("  %x = {cast} {ty} %i to {wide}\n");
    let sums = writer.random.usize(1..4);
    for index in 0..sums {
        let mut amount = terms[writer.random.usize(terms.len().saturating_sub(2)..terms.len())].clone();
        if writer.random.u8(..3) == 0 {
            let factor = pick(writer.random, &[&terms[0], &terms[0], "-2", "%k"]);
            body += &format!("  %m{index} = mul {} {wide} {amount}, {factor}\n", writer.flags());
            amount = format!("%m{index}");
        }
        let start = pick(writer.random, &["0", "0", "1", "%k"]);
        let operation = pick(writer.random, &["add", "add", "sub"]);
        let flags = pick(writer.random, &["", "", "", "nsw", "nuw"]);
        let own = format!("%s{index}");
        let (a, b) = if operation == "add" && writer.random.bool() { (&amount, &own) } else { (&own, &amount) };
        phis += &format!("  {own} = phi {wide} [ {start}, %before ], [ {own}.next, %latch ]\n");
        body += &format!("  {own}.next = {operation} {flags} {wide} {a}, {b}\n");
        terms.push(if writer.random.bool() { own + ".next" } else { own });
    }
    let predicate = pick(writer.random, &["ne", "ne", "ult", "slt", "sle", "ule", "sgt", "ugt"]);
    let (tested, bound) = (pick(writer.random, &["%i", "%i.next"]), writer.invariant());
    let (last, defined) = (&terms[sums], pick(writer.random, &["", "noundef"]));
    with_mistake(&format!(
        "target datalayout = \"n3:4:8\"\ndefine {wide} @f({ty} {defined} %a, {ty} {defined} %b, {wide} %k) {{
before:\n  br label %latch\nlatch:\n{phis}{body}  %go = icmp {predicate} {ty} {tested}, {bound}
  br i1 %go, label %latch, label %exit\nexit:\n  %result = add {wide} {last}, ERROR\n  ret {wide} %result\n}}\n"
    ))
}

/// A counter that runs to an end, and a bounds check of an offset from it.
pub(crate) fn range_check(random: &mut Rng) -> Case {
    let mut writer = Writer { random, ty: "i3" };
    let (phi, next) = writer.counter("i");
    let (end, bound, offset) = (writer.invariant(), writer.invariant(), writer.random.i8(-2..3));
    let (first, second) =
        (pick(writer.random, &["ne", "ne", "ugt", "sgt", "ult", "slt"]), pick(writer.random, &PREDICATES[2..]));
    let (index, counter) = (writer.extended("index", "%offset"), writer.extended("counter", "%i"));
    with_mistake(&format!(
        "target datalayout = \"n3:8\"\ndefine i8 @f(i3 %a, i3 %b, i8 %stop) {{\nbefore:\n  br label %header\nheader:\n{phi}  \
%sum = phi i8 [ 0, %before ], [ %sum.next, %latch ]\n  %more = icmp {first} i3 %i, {end}
  br i1 %more, label %check, label %done\ncheck:\n  %offset = add i3 %i, {offset}\n  %ok = icmp {second} i3 %offset, {bound}
  br i1 %ok, label %latch, label %failed\nlatch:\n{index}{counter}{next}  %term = mul i8 %index, %counter
  %sum.next = xor i8 %sum, %term\n  %again = icmp ne i8 %sum.next, %stop\n  br i1 %again, label %header, label %done
done:\n  %result = add i8 %sum, ERROR\n  ret i8 %result\nfailed:\n  %code = sub i8 ERROR, %sum\n  ret i8 %code\n}}\n"
    ))
}

/// A `half` that counts, at times up to 2048, where it stops being exact.
pub(crate) fn float_counter(random: &mut Rng) -> Case {
    let base = pick(random, &[0, 0, 0, 2040, -2040]);
    let (start, step) = (base + random.i32(-6..7), pick(random, &[1, 1, 2, 3, -1, -1, -2]));
    let bound = (start + step * random.i32(-1..6) + pick(random, &[0, 0, 1])).clamp(-2048, 2048);
    let predicate = pick(random, &["olt", "ole", "ugt", "uge", "une", "oeq"]);
    let (first, second) = if random.bool() { ("loop", "exit") } else { ("exit", "loop") };
    with_mistake(&format!(
        "define i16 @f() {{\nentry:\n  br label %loop\nloop:\n  %x = phi half [ {start}.0, %entry ], [ %next, %loop ]
  %next = fadd half %x, {step}.0\n  %test = fcmp {predicate} half %next, {bound}.0\n  br i1 %test, label %{first}, label %{second}
exit:\n  %bits = bitcast half %x to i16\n  %result = add i16 %bits, ERROR\n  ret i16 %result\n}}\n"
    ))
}

/// A sum over two nested counters, of which the inner may step by an argument, and end at the outer.
pub(crate) fn nested_sum(random: &mut Rng) -> Case {
    let term = pick(random, &["add i3 %i, %j", "mul i3 %i, %j", "mul i3 %i, %b", "sub i3 %j, %b", "mul i3 %i, %i"]);
    let (step, flags) = (pick(random, &["1", "1", "%step"]), pick(random, &["", "nuw", "nsw"]));
    let test = if step == "1" { pick(random, &["ne", "ult", "slt"]) } else { pick(random, &["ult", "slt", "ule"]) };
    let (end, defined) = (pick(random, &["%a", "%i.next", "3"]), pick(random, &["", "noundef"]));
    with_mistake(&format!(
        "define i3 @f(i3 noundef %a, i3 {defined} %b) {{\nentry:\n  %low = and i3 %b, 1\n  %step = add i3 %low, 1\n  br label %outer
outer:\n  %i = phi i3 [ 0, %entry ], [ %i.next, %latch ]\n  %total = phi i3 [ 0, %entry ], [ %sum.next, %latch ]
  %i.next = add i3 %i, 1\n  br label %inner\ninner:\n  %j = phi i3 [ 0, %outer ], [ %j.next, %inner ]
  %sum = phi i3 [ %total, %outer ], [ %sum.next, %inner ]\n  %term = {term}\n  %sum.next = add i3 %sum, %term
  %j.next = add {flags} i3 %j, {step}\n  %more = icmp {test} i3 %j.next, {end}\n  br i1 %more, label %inner, label %latch
latch:\n  %again = icmp ult i3 %i.next, %a\n  br i1 %again, label %outer, label %exit
exit:\n  %result = add i3 %sum.next, ERROR\n  ret i3 %result\n}}\n"
    ))
}

/// Stores at strides through an array, beside a wide counter that nothing needs, and that is often poison.
pub(crate) fn strided(random: &mut Rng) -> Case {
    let mut writer = Writer { random, ty: "i64" };
    let start = pick(writer.random, &["0", "-2", "9223372036854775806", "%a", "%unknown", "poison"]);
    let (flags, step) = (writer.flags(), pick(writer.random, &[1, 1, 1, 2, -1]));
    let (first, by, end) = pick(writer.random, &[(0, 1, 4), (0, 1, 4), (1, 2, 7), (5, -1, 1)]);
    let mut stores = String::new();
    for n in 0..writer.random.u8(1..4) {
        let (element, factor) = (pick(writer.random, &["i8", "i16", "i32"]), pick(writer.random, &[1, 1, 1, 2]));
        let (offset, cast) = (writer.random.u8(..3), pick(writer.random, &["sext", "zext", "zext nneg"]));
        stores += &format!(
            "  %scaled{n} = mul nsw i32 %i, {factor}\n  %moved{n} = add nsw i32 %scaled{n}, {offset}
  %index{n} = {cast} i32 %moved{n} to i64\n  %at{n} = getelementptr {element}, ptr %array, i64 %index{n}
  store {element} {}, ptr %at{n}, align 1\n",
            n + 1
        );
    }
    with_mistake(&format!(
        "target datalayout = \"e-i64:64-n8:16:32:64\"\ndefine i512 @f(i64 %a) {{\nbefore:\n  %array = alloca i512
  store i512 0, ptr %array\n  %unknown = sub nuw i64 %a, 2\n  br label %loop
loop:\n  %j = phi i64 [ {start}, %before ], [ %j.next, %loop ]\n  %i = phi i32 [ {first}, %before ], [ %i.next, %loop ]
{stores}  %j.next = add {flags} i64 %j, {step}\n  %i.next = add nsw i32 %i, {by}\n  %more = icmp ne i32 %i.next, {end}
  br i1 %more, label %loop, label %exit\nexit:\n  %all = load i512, ptr %array\n  %result = add i512 %all, ERROR
  ret i512 %result\n}}\n"
    ))
}
