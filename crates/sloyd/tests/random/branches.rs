//! Structured programs as a front end writes them: variables in slots, branches, switches, short loops and copies.

use std::fmt::Write;

use fastrand::Rng;

use crate::{Case, pick};

const VARIABLES: [&str; 4] = ["%a", "%b", "%c", "%d"];
/// Each has eight bytes. `%p` is one of the last two.
const OBJECTS: [&str; 6] = ["%s", "%s", "%t", "%p", "%u", "%w"];

struct Program<'r> {
    random: &'r mut Rng,
    text: String,
    names: usize,
    /// Tests that were made, so that later ones can repeat them.
    tests: Vec<(&'static str, &'static str, i8)>,
}

impl Program<'_> {
    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn line(&mut self, text: String) {
        writeln!(self.text, "  {text}").unwrap();
    }

    fn value(&mut self, text: String) -> String {
        let name = self.name("%v");
        self.line(format!("{name} = {text}"));
        name
    }

    fn enter(&mut self, label: &str) {
        writeln!(self.text, "{label}:").unwrap();
    }

    fn address(&mut self, bytes: u8) -> String {
        let (object, offset) = (pick(self.random, &OBJECTS), self.random.u8(..8 / bytes) * bytes);
        self.value(format!("getelementptr inbounds i8, ptr {object}, i64 {offset}"))
    }

    fn variable(&mut self) -> String {
        let variable = pick(self.random, &VARIABLES);
        self.value(format!("load i8, ptr {variable}"))
    }

    fn expression(&mut self, depth: u32) -> String {
        match self.random.u8(..if depth == 0 { 6 } else { 15 }) {
            0 | 1 => pick(self.random, &[0, 1, 2, 3, 7, -1, 127, -128]).to_string(),
            2..=4 => self.variable(),
            5 => {
                let address = self.address(1);
                self.value(format!("load i8, ptr {address}"))
            }
            6 => {
                let (test, [if_true, if_false]) = (self.test(), [(); 2].map(|()| self.address(1)));
                let address = self.value(format!("select i1 {test}, ptr {if_true}, ptr {if_false}"));
                self.value(format!("load i8, ptr {address}"))
            }
            7 => {
                let name = pick(self.random, &["umin", "umax", "smin", "smax", "uadd.sat", "ssub.sat"]);
                let [left, right] = [(); 2].map(|()| self.expression(depth - 1));
                self.value(format!("call i8 @llvm.{name}.i8(i8 {left}, i8 {right})"))
            }
            8 => {
                let name = pick(self.random, &["uadd", "sadd", "usub", "ssub", "umul", "smul"]);
                let [left, right] = [(); 2].map(|()| self.expression(depth - 1));
                let pair =
                    self.value(format!("call {{ i8, i1 }} @llvm.{name}.with.overflow.i8(i8 {left}, i8 {right})"));
                let [result, overflow] =
                    [0, 1].map(|field| self.value(format!("extractvalue {{ i8, i1 }} {pair}, {field}")));
                self.value(format!("select i1 {overflow}, i8 9, i8 {result}"))
            }
            9 => {
                let narrow = self.expression(depth - 1);
                let extension = pick(self.random, &["sext", "zext"]);
                let wide = self.value(format!("{extension} i8 {narrow} to i32"));
                let operation = pick(self.random, &["sdiv", "urem", "ashr", "shl", "mul"]);
                let result = self.value(format!("{operation} i32 {wide}, 3"));
                self.value(format!("trunc i32 {result} to i8"))
            }
            _ => {
                let operations = ["add", "add", "sub", "mul", "and", "or", "xor", "add nsw", "add nuw", "udiv", "srem"];
                let (operation, [left, right]) =
                    (pick(self.random, &operations), [(); 2].map(|()| self.expression(depth - 1)));
                let right =
                    if ["udiv", "srem"].contains(&operation) { self.value(format!("or i8 {right}, 1")) } else { right };
                self.value(format!("{operation} i8 {left}, {right}"))
            }
        }
    }

    fn test(&mut self) -> String {
        let first = self.comparison();
        if self.random.u8(..4) > 0 {
            return first;
        }
        let second = self.comparison();
        let forms = [
            format!("and i1 {first}, {second}"),
            format!("select i1 {first}, i1 true, i1 {second}"),
            format!("xor i1 {first}, true"),
        ];
        let form = forms[self.random.usize(..forms.len())].clone();
        self.value(form)
    }

    fn comparison(&mut self) -> String {
        let predicate = pick(self.random, &["eq", "ne", "ult", "ugt", "slt", "sgt"]);
        self.tests.push((pick(self.random, &VARIABLES), predicate, self.random.i8(-1..5)));
        let (variable, predicate, bound) = pick(self.random, &self.tests[self.tests.len().saturating_sub(2)..]);
        let mut left = self.value(format!("load i8, ptr {variable}"));
        if self.random.u8(..5) == 0 {
            left = self.value(format!("add i8 {left}, -2"));
        }
        let right = if self.random.u8(..4) == 0 { self.variable() } else { bound.to_string() };
        self.value(format!("icmp {predicate} i8 {left}, {right}"))
    }

    /// A block of statements that goes on to `next`.
    fn arm(&mut self, label: &str, depth: u32, next: &str) {
        self.enter(label);
        (0..self.random.u8(..3)).for_each(|_| self.statement(depth));
        self.line(format!("br label %{next}"));
    }

    fn statement(&mut self, depth: u32) {
        match self.random.u8(..if depth == 0 { 10 } else { 17 }) {
            kind @ 0..=5 => {
                let value = self.expression(u32::from(kind % 3));
                let address = if kind < 4 { pick(self.random, &VARIABLES).into() } else { self.address(1) };
                self.line(format!("store i8 {value}, ptr {address}"));
            }
            6 => {
                let ([from, to], ty) =
                    ([(); 2].map(|()| self.address(2)), pick(self.random, &["i16", "<2 x i8>", "{ i8, i8 }"]));
                let value = self.value(format!("load {ty}, ptr {from}, align 1"));
                self.line(format!("store {ty} {value}, ptr {to}, align 1"));
            }
            7 => {
                let bytes = pick(self.random, &[2, 4, 8]);
                let [from, to] = [(); 2].map(|()| self.address(bytes));
                self.line(format!("call void @llvm.memmove.p0.p0.i64(ptr {to}, ptr {from}, i64 {bytes}, i1 false)"));
            }
            8 => {
                let (byte, to) = (self.expression(0), self.address(4));
                self.line(format!("call void @llvm.memset.p0.i64(ptr {to}, i8 {byte}, i64 4, i1 false)"));
            }
            9 => {
                let (value, index) = (self.variable(), self.variable());
                let index = self.value(format!("and i8 {index}, 7"));
                let address = self.value(format!("getelementptr i8, ptr %w, i8 {index}"));
                self.line(format!("store i8 {value}, ptr {address}"));
            }
            10..=13 => self.fork(depth - 1),
            14 => self.switch(depth - 1),
            _ => self.repeat(depth - 1),
        }
    }

    fn fork(&mut self, depth: u32) {
        let (test, [then, otherwise, end]) = (self.test(), ["then", "else", "end"].map(|word| self.name(word)));
        self.line(format!("br i1 {test}, label %{then}, label %{otherwise}"));
        let after = pick(self.random, &[&end[..], &end, &end, &end, &otherwise, "return"]).to_owned();
        // With the same seed the two arms come out alike, or nearly.
        let seed = self.random.get_seed();
        self.arm(&then, depth, &after);
        if self.random.u8(..4) == 0 {
            self.random.seed(seed);
        }
        self.arm(&otherwise, depth, &end);
        self.enter(&end);
    }

    fn switch(&mut self, depth: u32) {
        let (subject, first) = (self.variable(), self.random.i8(-2..2));
        let labels: Vec<String> = (0..self.random.u8(3..7)).map(|_| self.name("case")).collect();
        let (end, arms) = labels.split_last().unwrap();
        let case = |value: i8| format!(" i8 {value}, label %{}", labels[self.random.usize(..labels.len())]);
        let cases: String = (first..).step_by(1 + usize::from(first == 0)).take(arms.len()).map(case).collect();
        self.line(format!("switch i8 {subject}, label %{} [{cases} ]", arms[0]));
        let chosen = self.random.bool().then(|| pick(self.random, &VARIABLES));
        for label in arms {
            let Some(variable) = chosen else {
                self.arm(label, depth, end);
                continue;
            };
            let constant = if first < 0 { self.random.i8(..) } else { self.random.i8(4..6) };
            self.enter(label);
            self.line(format!("store i8 {constant}, ptr {variable}\n  br label %{end}"));
        }
        self.enter(end);
    }

    fn repeat(&mut self, depth: u32) {
        let [head, body, step, end] = ["head", "body", "step", "end"].map(|word| self.name(word));
        let limit = self.expression(0);
        let limit = self.value(format!("and i8 {limit}, 3"));
        self.line(format!("store i8 0, ptr %counter{depth}\n  br label %{head}\n{head}:"));
        let count = self.value(format!("load i8, ptr %counter{depth}"));
        let goes_on = self.value(format!("icmp ult i8 {count}, {limit}"));
        self.line(format!("br i1 {goes_on}, label %{body}, label %{end}"));
        self.arm(&body, depth, &step);
        self.enter(&step);
        let next = self.value(format!("add nuw i8 {count}, 1"));
        self.line(format!("store i8 {next}, ptr %counter{depth}\n  br label %{head}\n{end}:"));
    }
}

pub fn case(random: &mut Rng) -> Case {
    let mut program = Program { random, text: String::new(), names: 0, tests: Vec::new() };
    for slot in VARIABLES.into_iter().chain(["%counter0", "%counter1"]) {
        program.line(format!("{slot} = alloca i8"));
    }
    for (slot, source) in [("%u", None), ("%w", None), ("%s", Some("%u")), ("%t", Some("%s"))] {
        program.line(format!("{slot} = alloca [8 x i8]"));
        let start = match source.filter(|_| program.random.bool()) {
            Some(source) => format!("call void @llvm.memcpy.p0.p0.i64(ptr {slot}, ptr {source}, i64 8, i1 false)"),
            None => format!("store i64 {}, ptr {slot}, align 1", program.random.i64(..)),
        };
        program.line(start);
    }
    program.line("%p = select i1 %which, ptr %u, ptr %w".into());
    for (variable, start) in VARIABLES.into_iter().zip(["%x", "%y", "%z", "1"]) {
        program.line(format!("store i8 {start}, ptr {variable}"));
    }
    (0..program.random.u8(2..6)).for_each(|_| program.statement(2));
    program.line("br label %return\nreturn:".into());
    let bytes = [(); 6].map(|()| program.address(1));
    let parts = VARIABLES.into_iter().chain(bytes.iter().map(String::as_str));
    let parts: Vec<String> = parts.map(|address| program.value(format!("load i8, ptr {address}"))).collect();
    let result = parts.into_iter().reduce(|sum, part| program.value(format!("xor i8 {sum}, {part}"))).unwrap();
    let text = format!(
        "target datalayout = \"e-n8:16:32:64\"\n\
         define i8 @f(i8 %x, i8 %y, i8 %z, i1 %which) {{\n{}  ret i8 {result}\n}}\n",
        program.text
    );
    Case { mistaken: text.replace("store i8 %y, ptr %b", "store i8 %x, ptr %b"), text }
}
