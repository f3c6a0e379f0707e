//! Random functions with many live values of mixed types, under branches, switches, loops and calls.
//!
//! A function is a structured program over a fixed set of variables, written in SSA form as it goes, and returns them
//! all. No operation is undefined or gives poison, so every bit of every variable is checked.

use std::fmt::Write;

use fastrand::Rng;
use sloyd_ir::Predicate;

use crate::case::{Case, chosen, compare, struct_of};
use crate::oracle::trials;
use crate::program::{Compiler, LEVELS};
use crate::types::{DOUBLE, FLOAT, HALF, QUAD, Ty, X87, int};

const USUAL_SEEDS: u64 = 1500;
/// How many functions share an executable, and with it a level of features.
const BATCH: u64 = 250;
const INPUTS: usize = 3;
/// The bytes that loads and stores may start in.
const BUFFER: u32 = 64;

struct Writer {
    random: Rng,
    /// The lines so far, and their form for the interpreter, which follows no call.
    lines: Vec<(String, Option<String>)>,
    support: Vec<String>,
    /// Each variable's type, and the name of its value.
    variables: Vec<(Ty, String)>,
    block: String,
    names: u32,
}

impl Writer {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn line(&mut self, line: String) {
        self.lines.push((line, None));
    }

    fn define(&mut self, instruction: String) -> String {
        let name = self.name("%v");
        self.line(format!("{name} = {instruction}"));
        name
    }

    fn start_block(&mut self, label: &str) {
        self.line(format!("{label}:"));
        self.block = label.into();
    }

    fn any_variable(&mut self) -> (Ty, String) {
        self.variables[self.random.usize(..self.variables.len())].clone()
    }

    /// A variable of this type, or now and then a constant or another one converted.
    fn operand(&mut self, ty: Ty) -> String {
        if ty.format().is_none() && self.random.u32(..7) == 0 {
            let (random, is_uniform) = (&mut self.random, ty.lanes.is_none() || self.names.is_multiple_of(2));
            let first = ty.sample(random);
            return ty.constant(|_| if is_uniform { first.clone() } else { ty.sample(random) });
        }
        for _ in 0..8 {
            let (found, name) = self.any_variable();
            if found == ty {
                return name;
            }
        }
        let (from, value) = self.any_variable();
        self.convert(from, value, ty)
    }

    fn convert(&mut self, mut from: Ty, mut value: String, to: Ty) -> String {
        if from.lanes != to.lanes && from.lanes.is_some() {
            let lane = self.random.u32(..from.count());
            (from, value) = (from.scalar(), self.define(format!("extractelement {from} {value}, i32 {lane}")));
        }
        let shaped = from.of(to);
        let sign = self.pick(&["s", "u"]);
        value = match (from.format(), to.format()) {
            _ if from == shaped => value,
            (None, None) if from.bits() > to.bits() => self.define(format!("trunc {from} {value} to {shaped}")),
            (None, None) => self.define(format!("{}ext {from} {value} to {shaped}", sign.replace('u', "z"))),
            // Small numbers seldom lead to a NaN, whose bits would be open.
            (None, Some(_)) if from.bits() > 8 && to.bits() < 64 => {
                let short = from.of(int(8));
                let value = self.convert(from, value, short);
                return self.convert(short, value, to);
            }
            (None, Some(_)) => self.define(format!("{sign}itofp {from} {value} to {shaped}")),
            (Some(_), None) => self.define(format!("call {shaped} @llvm.fpto{sign}i.sat({from} {value})")),
            _ if from.bits() > to.bits() => self.define(format!("fptrunc {from} {value} to {shaped}")),
            _ => self.define(format!("fpext {from} {value} to {shaped}")),
        };
        if shaped == to {
            return value;
        }
        let first = self.define(format!("insertelement {to} zeroinitializer, {shaped} {value}, i32 0"));
        let order =
            to.of(int(32)).constant(|_| sloyd_ir::Int::new(32, u64::from(to.count() > 1 && self.random.u32(..4) == 0)));
        self.define(format!("shufflevector {to} {first}, {to} poison, {} {order}", to.of(int(32))))
    }

    /// A comparison that has the lanes of `shape`.
    fn condition(&mut self, shape: Ty) -> String {
        let ty = shape.of(self.any_variable().0);
        let (mut a, mut b) = (self.operand(ty), self.operand(ty));
        let predicate = if ty.format().is_some() { self.pick(&Predicate::FLOAT) } else { self.pick(&Predicate::INT) };
        // An operation on the same operands may leave the flags that it needs.
        if ty.format().is_none() && self.random.u32(..3) == 0 {
            let opcode = self.pick(&["add", "sub", "sub", "and"]);
            let result = self.define(format!("{opcode} {ty} {a}, {b}"));
            if let Some(variable) = self.variables.iter_mut().rfind(|variable| variable.0 == ty) {
                variable.1.clone_from(&result);
            }
            (a, b) = match self.random.u32(..3) {
                0 => (result, a),
                1 => (result, "zeroinitializer".into()),
                _ => (a, b),
            };
        }
        let test = self.define(format!("{} {predicate} {ty} {a}, {b}", predicate.opcode()));
        if self.random.u32(..5) != 0 {
            return test;
        }
        let (other, opcode) = (self.condition(shape), self.pick(&["and", "or", "xor"]));
        self.define(format!("{opcode} {} {test}, {other}", shape.mask()))
    }

    fn integer_operation(&mut self, ty: Ty, a: &str, b: &str) -> String {
        match self.random.u32(..if ty.bits() < 4 { 6 } else { 14 }) {
            12 if ty.lanes.is_none() && matches!(ty.bits(), 16 | 32 | 64) => self.byte_by_byte(ty, a),
            13 => {
                let mask = ty.splat(
                    self.pick(&[1, 0x7f, 0xff, 0x100, 0x7fff, 0xffff, 0x7fff_ffff, 0xffff_ffff_i64])
                        & i64::MAX >> 64_u32.saturating_sub(ty.bits()),
                );
                format!("{} {ty} {a}, {mask}", self.pick(&["and", "and", "or", "mul"]))
            }
            0..6 => format!("{} {ty} {a}, {b}", self.pick(&["add", "add", "sub", "mul", "and", "or", "xor"])),
            6 | 7 => {
                let amount = match self.random.bool() {
                    true => ty.splat(self.random.u32(..ty.bits())),
                    false => self.define(format!("and {ty} {b}, {}", ty.splat((1 << ty.bits().ilog2()) - 1))),
                };
                format!("{} {ty} {a}, {amount}", self.pick(&["shl", "lshr", "ashr"]))
            }
            8 => {
                let divisor = if self.random.bool() {
                    ty.splat(self.random.u32(1..8))
                } else {
                    let positive = self.define(format!("lshr {ty} {b}, {}", ty.splat(1)));
                    self.define(format!("or {ty} {positive}, {}", ty.splat(1)))
                };
                format!("{} {ty} {a}, {divisor}", self.pick(&["udiv", "sdiv", "urem", "srem"]))
            }
            9 => match self
                .pick(&["smin", "umax", "uadd.sat", "ssub.sat", "ctlz", "cttz", "abs", "ctpop", "fshl", "fshr"])
            {
                name @ ("ctlz" | "cttz" | "abs") => format!("call {ty} @llvm.{name}({ty} {a}, i1 false)"),
                "ctpop" => format!("call {ty} @llvm.ctpop({ty} {a})"),
                name @ ("fshl" | "fshr") => {
                    format!("call {ty} @llvm.{name}({ty} {a}, {ty} {b}, {ty} {})", self.operand(ty))
                }
                name => format!("call {ty} @llvm.{name}({ty} {a}, {ty} {b})"),
            },
            10 => {
                let (name, pair) =
                    (self.pick(&["sadd", "uadd", "ssub", "usub", "smul", "umul"]), struct_of(&[ty, ty.mask()]));
                let both = self.define(format!("call {pair} @llvm.{name}.with.overflow({ty} {a}, {ty} {b})"));
                let [value, overflows] =
                    [0, 1].map(|field| self.define(format!("extractvalue {pair} {both}, {field}")));
                format!("select {} {overflows}, {ty} {b}, {ty} {value}", ty.mask())
            }
            _ if ty.bits().is_multiple_of(8) && ty.bytes() <= BUFFER as usize => {
                let pointer = self.address();
                if self.random.bool() {
                    let old = self.define(format!("load {ty}, ptr {pointer}, align 1"));
                    let opcode = self.pick(&["add", "sub", "and", "or", "xor"]);
                    let new = self.define(format!("{opcode} {ty} {old}, {a}"));
                    self.line(format!("store {ty} {new}, ptr {pointer}, align 1"));
                }
                let pointer = self.address();
                let loaded = self.define(format!("load {ty}, ptr {pointer}, align 1"));
                if self.random.bool() {
                    self.line(format!("store {ty} {b}, ptr {pointer}, align 1"));
                }
                format!("{} {ty} {a}, {loaded}", self.pick(&["add", "sub", "xor", "mul"]))
            }
            _ => format!("sub {ty} zeroinitializer, {a}"),
        }
    }

    /// Stores bytes of a value and constants in a row, and puts an integer together from another row, with a flaw now and then.
    fn byte_by_byte(&mut self, ty: Ty, value: &str) -> String {
        let mut whole = "0".to_string();
        for is_store in [true, false] {
            let (start, count) = (self.address(), self.random.u32(1..=ty.bits() / 8));
            let (lowest, is_reversed) = (self.random.u32(..=ty.bits() / 8 - count), self.random.bool());
            let (mut order, is_constant): (Vec<u32>, bool) = ((0..count).collect(), self.random.u32(..3) == 0);
            self.random.shuffle(&mut order);
            for index in order {
                let offset = if self.random.u32(..12) == 0 { self.random.u32(..8) } else { index };
                let pointer = self.define(format!("getelementptr i8, ptr {start}, i64 {offset}"));
                let shift = 8 * (lowest + if is_reversed { count - 1 - index } else { index });
                if is_store {
                    let shifted = self.define(format!("lshr {ty} {value}, {shift}"));
                    let byte = self.define(format!("trunc {ty} {shifted} to i8"));
                    let byte = if is_constant { self.pick(&["0", "0", "-1", "77"]) } else { &byte };
                    self.line(format!("store i8 {byte}, ptr {pointer}"));
                    if self.random.u32(..12) != 0 {
                        continue;
                    }
                }
                let byte = self.define(format!("load i8, ptr {pointer}"));
                let wide = self.define(format!("zext i8 {byte} to {ty}"));
                let shifted = self.define(format!("shl {ty} {wide}, {shift}"));
                whole = if whole == "0" { shifted } else { self.define(format!("or {ty} {whole}, {shifted}")) };
                if self.random.u32(..20) == 0 {
                    self.line(format!("store i8 5, ptr {pointer}"));
                }
            }
        }
        format!("freeze {ty} {whole}")
    }

    /// A local that holds a variable while other statements run. Its lifetime may open long before it is used.
    fn local(&mut self, depth: u32) {
        let (slot, index) = (self.name("%slot"), self.random.usize(..self.variables.len()));
        let (ty, value) = self.variables[index].clone();
        self.lines[0].0 += &format!("\n{slot} = alloca {ty}");
        self.lines.push((format!("call void @llvm.lifetime.start(ptr {slot})"), Some(String::new())));
        let counts = [self.random.u32(..3), self.random.u32(..4)];
        self.statements(counts[0], depth);
        self.line(format!("store {ty} {value}, ptr {slot}"));
        self.statements(counts[1], depth);
        self.variables[index].1 = self.define(format!("load {ty}, ptr {slot}"));
        self.lines.push((format!("call void @llvm.lifetime.end(ptr {slot})"), Some(String::new())));
    }

    fn address(&mut self) -> String {
        let index = self.operand(int(32));
        let bounded = self.define(format!("and i32 {index}, 7"));
        let (stride, offset) = (self.pick(&[1, 2, 3, 4, 8]), self.random.u32(..8));
        self.define(format!("getelementptr [{stride} x i8], ptr %buffer, i32 {bounded}, i64 {offset}"))
    }

    /// A call of a function that overwrites what registers it may, and gives back one of its arguments.
    fn call(&mut self, ty: Ty, value: String) -> String {
        let mut arguments: Vec<(Ty, String)> = (0..self.random.usize(..10)).map(|_| self.any_variable()).collect();
        let returned = self.random.usize(..=arguments.len());
        arguments.insert(returned, (ty, value.clone()));
        let list = |names: &dyn Fn(usize) -> String| {
            (0..arguments.len()).map(|at| format!("{} {}", arguments[at].0, names(at))).collect::<Vec<_>>().join(", ")
        };
        let convention = self.pick(&["", "", "fastcc", "coldcc"]);
        let callee = format!("@callee{}", self.random.u64(..));
        self.support.push(format!(
            "define internal {convention} {ty} {callee}({}) {{\ncall void @clobber()\nret {ty} %p{returned}\n}}\n",
            list(&|at| format!("%p{at}"))
        ));
        let name = self.name("%v");
        let call = format!("{name} = call {convention} {ty} {callee}({})", list(&|at| arguments[at].1.clone()));
        self.lines.push((call, Some(format!("{name} = freeze {ty} {value}"))));
        name
    }

    fn assignment(&mut self) {
        let target = self.random.usize(..self.variables.len());
        let (ty, old) = self.variables[target].clone();
        let (a, b) = (if self.random.bool() { old } else { self.operand(ty) }, self.operand(ty));
        let instruction = match self.random.u32(..20) {
            0 => return self.variables[target].1 = b,
            1 => return self.variables[target].1 = self.call(ty, b),
            2 | 3 => {
                let shape = if self.random.bool() { ty } else { ty.scalar() };
                let is_biased = shape.lanes.is_none() && self.random.u32(..4) == 0;
                let weights = if is_biased { ", !prof !{!\"branch_weights\", i32 1, i32 2000}" } else { "" };
                format!("select {} {}, {ty} {a}, {ty} {b}{weights}", shape.mask(), self.condition(shape))
            }
            4 => {
                let test = self.condition(ty);
                return self.variables[target].1 = self.convert(ty.mask(), test, ty);
            }
            5 | 6 if ty.lanes.is_some() => {
                let order =
                    ty.of(int(32)).constant(|_| sloyd_ir::Int::new(32, self.random.u64(..u64::from(2 * ty.count()))));
                format!("shufflevector {ty} {a}, {ty} {b}, {} {order}", ty.of(int(32)))
            }
            7 if ty.lanes.is_some() => {
                let (scalar, lane) = (self.operand(ty.scalar()), self.random.u32(..ty.count()));
                format!("insertelement {ty} {a}, {} {scalar}, i32 {lane}", ty.scalar())
            }
            _ if ty.format().is_none() => self.integer_operation(ty, &a, &b),
            8 => format!("fneg {ty} {a}"),
            9 => format!("call {ty} @llvm.{}({ty} {a})", self.pick(&["fabs", "floor", "rint"])),
            10 => format!("call {ty} @llvm.{}({ty} {a}, {ty} {b})", self.pick(&["copysign", "minnum", "maximum"])),
            _ => format!("{} {ty} {a}, {b}", self.pick(&["fadd", "fadd", "fsub", "fsub", "fmul"])),
        };
        self.variables[target].1 = self.define(instruction);
    }

    fn statements(&mut self, count: u32, depth: u32) {
        for _ in 0..count {
            match self.random.u32(..if depth == 0 { 1 } else { 12 }) {
                1 | 2 => self.choice(depth - 1),
                3 => self.repetition(depth - 1),
                4 => self.local(depth - 1),
                _ => self.assignment(),
            }
        }
    }

    /// Takes one from a small count in memory, and compares what that was or is.
    fn lowered_count(&mut self) -> String {
        let (ty, pointer) = (self.pick(&[8, 16, 32, 64].map(int)), self.address());
        let value = self.operand(ty);
        let small = self.define(format!("srem {ty} {value}, 4"));
        self.line(format!("store {ty} {small}, ptr {pointer}, align 1"));
        let old = self.define(format!("load {ty}, ptr {pointer}, align 1"));
        let new = self.define(format!("add {ty} {old}, -1"));
        self.line(format!("store {ty} {new}, ptr {pointer}, align 1"));
        let (predicate, tested, bound) =
            (self.pick(&Predicate::INT), self.pick(&[&old, &old, &new]), self.random.u32(..3));
        self.define(format!("icmp {predicate} {ty} {tested}, {bound}"))
    }

    /// A branch or a switch. An arm with no statements is an edge straight to the join.
    fn choice(&mut self, depth: u32) {
        let (join, is_switch) = (self.name("join"), self.random.u32(..3) == 0);
        let count = if is_switch { self.random.usize(2..7) } else { 2 };
        let labels: Vec<String> =
            (0..count).map(|_| if self.random.u32(..4) == 0 { join.clone() } else { self.name("arm") }).collect();
        if is_switch {
            let (ty, step) = (self.pick(&[8, 32, 64].map(int)), self.pick(&[1, 1, 2, 9]));
            let value = self.operand(ty);
            let key = self.define(format!("urem {ty} {value}, {}", step * count));
            let cases: String = (1..count).map(|arm| format!("{ty} {}, label %{} ", step * arm, labels[arm])).collect();
            let weights = (0..count).map(|_| format!(", i32 {}", self.pick(&[1, 1, 1, 500]))).collect::<String>();
            let profile =
                if self.random.bool() { format!(", !prof !{{!\"branch_weights\"{weights}}}") } else { String::new() };
            self.line(format!("switch {ty} {key}, label %{} [{cases}]{profile}", labels[0]));
        } else {
            let condition = if self.random.u32(..6) == 0 { self.lowered_count() } else { self.condition(int(1)) };
            self.line(format!("br i1 {condition}, label %{}, label %{}", labels[0], labels[1]));
        }
        let (before, start, mut ends) = (self.variables.clone(), self.block.clone(), Vec::new());
        for label in &labels {
            (self.variables, self.block) = (before.clone(), start.clone());
            if *label != join {
                self.start_block(label);
                let count = self.random.u32(..5);
                self.statements(count, depth);
                self.line(format!("br label %{join}"));
            }
            ends.push((self.variables.clone(), self.block.clone()));
        }
        self.start_block(&join);
        for (index, (ty, value)) in before.iter().enumerate() {
            if ends.iter().any(|(variables, _)| variables[index].1 != *value) {
                let entries: Vec<String> =
                    ends.iter().map(|(values, from)| format!("[{}, %{from}]", values[index].1)).collect();
                self.variables[index].1 = self.define(format!("phi {ty} {}", entries.join(", ")));
            }
        }
    }

    /// A loop of two or three turns. Half of the variables leave it with the values that they had at its head.
    fn repetition(&mut self, depth: u32) {
        let (header, exit, counter) = (self.name("loop"), self.name("exit"), self.name("%turn"));
        let (before, entry) = (self.variables.clone(), self.block.clone());
        self.line(format!("br label %{header}"));
        self.start_block(&header);
        let position = self.lines.len();
        let heads: Vec<String> = before.iter().map(|_| self.name("%v")).collect();
        self.variables.iter_mut().zip(&heads).for_each(|(variable, head)| variable.1.clone_from(head));
        let count = self.random.u32(1..8);
        self.statements(count, depth);
        let (next, turns) = (self.define(format!("add i32 {counter}, 1")), self.random.u32(2..4));
        let again = self.define(format!("icmp ult i32 {next}, {turns}"));
        self.line(format!("br i1 {again}, label %{header}, label %{exit}"));
        let mut phis = format!("{counter} = phi i32 [0, %{entry}], [{next}, %{}]", self.block);
        for (((ty, first), head), (_, last)) in before.iter().zip(heads).zip(&mut self.variables) {
            write!(phis, "\n{head} = phi {ty} [{first}, %{entry}], [{last}, %{}]", self.block).unwrap();
            if self.random.bool() {
                *last = head;
            }
        }
        self.lines.insert(position, (phis, None));
        self.start_block(&exit);
    }
}

/// The types of one function: mostly those that machines have, and in some functions vectors or rare ones.
fn palette(random: &mut Rng) -> Vec<Ty> {
    let common = [int(8), int(16), int(32), int(32), int(64), int(64), int(64), FLOAT, DOUBLE, int(1), int(128)];
    let rare = [int(5), int(24), int(40), int(96), int(200), HALF, X87, X87, QUAD];
    let (has_vectors, has_rare) = (random.u32(..3) == 0, random.u32(..3) == 0);
    let one = |_| {
        let ty = if has_rare && random.u32(..3) == 0 { random.choice(rare) } else { random.choice(common) }.unwrap();
        if has_vectors && ty.bits() <= 64 && random.bool() {
            ty.times(random.choice([2, 3, 4, 4, 8, 16]).unwrap())
        } else {
            ty
        }
    };
    (0..5).map(one).collect()
}

fn function(seed: u64) -> Case {
    let mut random = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mut types = palette(&mut random);
    types.truncate(random.usize(1..=5));
    let params: Vec<Ty> = (0..8).map(|index| types[index % types.len()]).map(|ty| ty.of(int(ty.bits()))).collect();
    let variables = params.iter().zip('a'..).map(|(&ty, name)| (ty, format!("%{name}"))).collect();
    let support = vec!["declare void @clobber()\n".into()];
    let mut writer = Writer { random, lines: Vec::new(), support, variables, block: "entry".into(), names: 0 };
    let buffer = int(64).times(BUFFER / 4);
    writer.line(format!("; seed {seed}\n%buffer = alloca {buffer}, align 16"));
    writer.line(format!("store {buffer} {}, ptr %buffer, align 16", buffer.splat(0x0123_4567_89ab_cdef_i64)));
    for _ in 0..writer.random.usize(2..28) {
        let ty = writer.pick(&types);
        let (a, b) = (writer.operand(ty), writer.operand(ty));
        let value = writer.define(format!("{} {ty} {a}, {b}", if ty.format().is_some() { "fsub" } else { "add" }));
        writer.variables.push((ty, value));
    }
    let count = writer.random.u32(4..24);
    writer.statements(count, 2);
    let results: Vec<Ty> = writer.variables.iter().map(|variable| variable.0).collect();
    let (all, mut aggregate) = (struct_of(&results), "poison".to_string());
    for (field, (ty, value)) in writer.variables.clone().into_iter().enumerate() {
        aggregate = writer.define(format!("insertvalue {all} {aggregate}, {ty} {value}, {field}"));
    }
    writer.line(format!("%r = freeze {all} {aggregate}"));
    let body = writer.lines.iter().map(|(line, _)| &line[..]).collect::<Vec<_>>().join("\n");
    let reference = writer.lines.iter().map(|(line, other)| &other.as_ref().unwrap_or(line)[..]).collect::<Vec<_>>();
    Case { support: writer.support, ..Case::with_results(&params, &results, body).meaning(reference.join("\n")) }
}

#[test]
fn functions_behave_as_interpreted() {
    let seeds = match std::env::var("SLOYD_FUZZ") {
        Ok(seeds) => {
            let (first, last) = seeds.split_once("..").expect("SLOYD_FUZZ has the form FIRST..LAST");
            first.parse().unwrap()..last.parse().unwrap()
        }
        Err(_) => 0..USUAL_SEEDS,
    };
    let levels: Vec<_> = LEVELS.iter().filter(|level| level.is_available()).collect();
    let (mut written, mut checked) = (0, 0);
    for batch in seeds.start / BATCH..seeds.end.div_ceil(BATCH) {
        let cases =
            chosen((seeds.start.max(batch * BATCH)..seeds.end.min((batch + 1) * BATCH)).map(function).collect());
        let trials = trials(&cases, INPUTS);
        for optimization in [0, 2] {
            compare(&cases, &trials, levels[batch as usize % levels.len()], [Compiler::Sloyd(optimization); 2]);
        }
        written += cases.len();
        checked += trials.iter().filter(|trials| !trials.is_empty()).count();
    }
    println!("{checked} of {written} functions had a known result");
    assert!(10 * checked >= 9 * written, "only {checked} of {written} functions had a known result");
}
