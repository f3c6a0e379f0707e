//! Loops over arrays on the stack: fills, copies and recurrences, with invariant choices, side exits and hints.

use fastrand::Rng;

use crate::loops::with_mistake;
use crate::{Case, pick};

const BYTES: usize = 256;
const TARGET: &str = "target datalayout = \"e-n8:16:32:64\"\ntarget triple = \"x86_64-unknown-linux-gnu\"\n";

/// Writes the body of a loop, whose counter `%i` is below 24.
struct Writer<'a> {
    random: &'a mut Rng,
    ty: &'static str,
    text: String,
    block: String,
    sum: String,
    /// The entries of the exit's phi.
    results: Vec<String>,
    names: usize,
}

impl Writer<'_> {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn value(&mut self, text: String) -> String {
        let name = self.name();
        self.text += &format!("  %{name} = {text}\n");
        format!("%{name}")
    }

    fn start(&mut self, block: &str) {
        self.text += &format!("{block}:\n");
        self.block = block.into();
    }

    fn address(&mut self, array: &str, scale: u8, offset: u8) -> String {
        let scaled = self.value(format!("mul nuw nsw i32 %i, {scale}"));
        let index = self.value(format!("add nuw nsw i32 {scaled}, {offset}"));
        self.value(format!("getelementptr inbounds {}, ptr {array}, i32 {index}", self.ty))
    }

    fn any_address(&mut self) -> String {
        let array = pick(self.random, &["%p", "%p", "%q", "%q", "%either", "%row"]);
        let (scale, offset) = (pick(self.random, &[1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2]), self.random.u8(..3));
        self.address(array, scale, offset)
    }

    fn load(&mut self) -> String {
        let address = self.any_address();
        self.value(format!("load {}, ptr {address}", self.ty))
    }

    fn store(&mut self, value: &str, address: &str) {
        self.text += &format!("  store {} {value}, ptr {address}\n", self.ty);
    }

    fn accumulate(&mut self, value: &str) {
        let tripled = self.value(format!("mul i32 {}, 3", self.sum));
        self.sum = self.value(format!("add i32 {tripled}, {value}"));
    }

    fn condition(&mut self) -> String {
        let invariant = pick(self.random, &["%c", "%d"]);
        let predicate = pick(self.random, &["eq", "ne", "ult", "ugt", "slt", "sge"]);
        let bound = pick(self.random, &["0", "1", "2", "5", "%m"]);
        let choice = self.random.u8(..8);
        if choice < 3 {
            return invariant.into();
        }
        let varying = self.value(format!("icmp {predicate} i32 %i, {bound}"));
        match choice {
            3 => self.value(format!("or i1 {invariant}, {varying}")),
            4 => self.value(format!("select i1 {varying}, i1 {invariant}, i1 false")),
            _ => varying,
        }
    }

    fn exit_edge(&mut self) {
        let result = if self.random.bool() { self.sum.clone() } else { self.names.to_string() };
        self.results.push(format!("[ {result}, %{} ]", self.block));
    }

    fn memory_statement(&mut self) {
        match self.random.u8(..8) {
            0 | 7 => {
                let (value, address) = (pick(self.random, &["0", "0", "-1", "-1", "7"]), self.any_address());
                self.store(value, &address);
            }
            1 => {
                for offset in [pick(self.random, &[0, 0, 0, 2, 1]), 1] {
                    let (value, address) = (pick(self.random, &["0", "0", "0", "-1"]), self.address("%p", 2, offset));
                    self.store(value, &address);
                }
            }
            2 | 3 => {
                let (value, address) = (self.load(), self.any_address());
                self.store(&value, &address);
            }
            4 | 5 => {
                let [from, to] =
                    pick(self.random, &[[0, 1], [0, 1], [0, 1], [1, 0]]).map(|offset| self.address("%p", 1, offset));
                let old = self.value(format!("load {}, ptr {from}", self.ty));
                let new = self.value(format!("mul {} {old}, 5", self.ty));
                self.store(&new, &to);
            }
            _ => {
                let loaded = self.load();
                let cast = if self.ty == "i32" { "bitcast" } else { "zext" };
                let wide = self.value(format!("{cast} {} {loaded} to i32", self.ty));
                self.accumulate(&wide);
            }
        }
    }

    fn control_statement(&mut self) {
        let (side, join) = (self.name(), self.name());
        let (before, old) = (self.block.clone(), self.sum.clone());
        match self.random.u8(..7) {
            0 | 1 => {
                let condition = self.condition();
                let targets = if self.random.bool() { ["exit", &join] } else { [&join, "exit"] };
                self.text += &format!("  br i1 {condition}, label %{}, label %{}\n", targets[0], targets[1]);
                self.exit_edge();
                return self.start(&join);
            }
            2 => {
                let condition = self.condition();
                let chosen = self.value(format!("select i1 {condition}, i32 %i, i32 %first"));
                return self.accumulate(&chosen);
            }
            3 => {
                let mut targets = ["exit", &side, &join];
                self.random.shuffle(&mut targets);
                let [default, one, two] = targets;
                self.text +=
                    &format!("  switch i32 %b, label %{default} [ i32 1, label %{one} i32 2, label %{two} ]\n");
                self.exit_edge();
            }
            _ => {
                let condition = self.condition();
                self.text += &format!("  br i1 {condition}, label %{side}, label %{join}\n");
            }
        }
        self.start(&side);
        self.memory_statement();
        self.accumulate("%i");
        self.text += &format!("  br label %{join}\n");
        self.start(&join);
        self.sum = self.value(format!("phi i32 [ {old}, %{before} ], [ {}, %{side} ]", self.sum));
    }
}

/// Fills both arrays with numbers, and gives the code that sums them up into `%hash`.
fn arrays(random: &mut Rng) -> (String, String) {
    let mut before = String::new();
    let mut after = String::new();
    let bits = 8 * BYTES;
    for array in ["p", "q"] {
        let lanes: Vec<String> = (0..BYTES / 8).map(|_| format!("i64 {}", random.i64(..))).collect();
        before += &format!("  %{array} = alloca [{BYTES} x i8], align 8\n");
        before += &format!("  store <{} x i64> <{}>, ptr %{array}, align 8\n", BYTES / 8, lanes.join(", "));
        after += &format!("  %{array}.all = load i{bits}, ptr %{array}, align 8\n");
        after += &format!("  %{array}.rest = urem i{bits} %{array}.all, 1000000007\n");
        after += &format!("  %{array}.hash = trunc i{bits} %{array}.rest to i32\n");
    }
    (before, after + "  %hash = xor i32 %p.hash, %q.hash\n")
}

/// `control` in eight statements branch. It is in simplify and LCSSA form, so that a change is one of substance.
fn program(random: &mut Rng, control: u8) -> Case {
    let (before, after) = arrays(random);
    let ty = pick(random, &["i8", "i16", "i32"]);
    let end = pick(random, &["%n", "%n", "%n", "%n", "%few", "3", "20", "23"]);
    let (start, step, test) = match random.u8(..12) {
        0 | 2 => (end, "add nsw i32 %i, -1", "icmp ne i32 %next, 0".into()),
        1 => ("0", "add nuw nsw i32 %i, 2", format!("icmp ult i32 %next, {end}")),
        _ => ("0", "add nuw nsw i32 %i, 1", format!("icmp ne i32 %next, {end}")),
    };
    let hint = match random.u8(..12) {
        0 | 1 => format!("count\", i32 {}", random.u8(2..6)),
        2 => "enable\"".into(),
        3 => "full\"".into(),
        _ => "nothing\"".into(),
    };
    let repeats = pick(random, &["1", "2", "%few"]);
    let (block, sum) = ("loop".into(), "%sum".into());
    let mut writer = Writer { random, ty, text: String::new(), block, sum, results: Vec::new(), names: 0 };
    writer.accumulate("%i");
    let statements = if control == 0 { pick(writer.random, &[1, 1, 1, 1, 1, 2, 2, 3]) } else { writer.random.u8(1..4) };
    for _ in 0..statements {
        if writer.random.u8(..8) < control { writer.control_statement() } else { writer.memory_statement() }
    }
    writer.exit_edge();
    let Writer { text, block, sum, results, .. } = writer;
    let results = results.join(", ");
    with_mistake(&format!(
        "{TARGET}define i32 @f(i32 %a, i32 %b, i32 %e) {{\nentry:\n{before}  %mixed = mul i32 %a, 5
  %spread = add i32 %mixed, %e\n  %below = urem i32 %spread, 23\n  %n = add nuw nsw i32 %below, 1\n  %m = and i32 %mixed, 15
  %low = and i32 %e, 3\n  %few = add nuw nsw i32 %low, 1\n  %c = icmp sgt i32 %b, 1\n  %d = trunc i32 %e to i1
  %either = select i1 %d, ptr %p, ptr %q\n  br label %outer
outer:\n  %round = phi i32 [ 0, %entry ], [ %rounds, %exit ]\n  %carried = phi i32 [ 1, %entry ], [ %result, %exit ]
  %rows = mul i32 %round, %few\n  %row = getelementptr i32, ptr %p, i32 %rows
  br label %loop\nloop:\n  %i = phi i32 [ {start}, %outer ], [ %next, %{block} ]
  %sum = phi i32 [ %carried, %outer ], [ {sum}, %{block} ]\n  FIRST\n{text}  %next = {step}\n  %more = {test}
  br i1 %more, label %loop, label %exit, !llvm.loop !0\nexit:\n  %result = phi i32 {results}
  %rounds = add nuw i32 %round, 1\n  %again = icmp ne i32 %rounds, {repeats}\n  br i1 %again, label %outer, label %done
done:\n  %last = phi i32 [ %result, %exit ]\n{after}  %both = xor i32 %hash, %last\n  %all = add i32 %both, ERROR\n  ret i32 %all\n}}
!0 = distinct !{{!0, !1}}\n!1 = !{{!\"llvm.loop.unroll.{hint}}}\n"
    )
    .replace("FIRST", &if text.contains("%first") { format!("%first = phi i32 [ 9, %outer ], [ %b, %{block} ]") } else { String::new() }))
}

pub(crate) fn straight(random: &mut Rng) -> Case {
    program(random, 0)
}

pub(crate) fn branching(random: &mut Rng) -> Case {
    program(random, 6)
}

/// A loop that counts the steps in which a number loses its bits.
pub(crate) fn bit_count(random: &mut Rng) -> Case {
    let step = pick(random, &["lshr i4 %x, 1", "lshr i4 %x, 1", "ashr i4 %x, 1", "shl i4 %x, 1", "and i4 %x, %less"]);
    let tested = pick(random, &["%x", "%next"]);
    let (test, targets) = match random.u8(..4) {
        0 => (format!("ugt i4 {tested}, {}", random.u8(..4)), ["loop", "exit"]),
        1 => (format!("ult i4 {tested}, {}", random.u8(1..5)), ["exit", "loop"]),
        2 => (format!("eq i4 {tested}, 0"), ["exit", "loop"]),
        _ => (format!("ne i4 {tested}, 0"), ["loop", "exit"]),
    };
    let (mask, used) = (pick(random, &[7, -1]), pick(random, &["0", "0", "0", "0", "0", "0", "%x", "%next"]));
    with_mistake(&format!(
        "{TARGET}define i4 @f(i4 %a) \"target-features\"=\"+popcnt\" {{\nentry:\n  %start = and i4 %a, {mask}\n  br label %loop
loop:\n  %x = phi i4 [ %start, %entry ], [ %next, %loop ]\n  %count = phi i4 [ 0, %entry ], [ %more, %loop ]
  %less = add i4 %x, -1\n  %next = {step}\n  %more = add i4 %count, 1\n  %test = icmp {test}
  br i1 %test, label %{}, label %{}\nexit:\n  %steps = phi i4 [ %more, %loop ]\n  %rest = phi i4 [ {used}, %loop ]
  %both = xor i4 %steps, %rest\n  %result = add i4 %both, ERROR\n  ret i4 %result\n}}\n",
        targets[0], targets[1]
    ))
}
