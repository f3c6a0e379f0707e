//! Seeded C++ coroutines whose values, arrays and objects are live across suspends in loops, branches and handlers.

use std::fmt::Write;

const COROUTINES: usize = 5;
const SCALARS: [&str; 5] = ["u8", "u32", "u64", "u64", "u128"];

pub struct Program {
    pub source: String,
    /// Whether an exception may leave a coroutine. LLVM's optimizer then loses what the parameters hold.
    pub rethrows: bool,
}

pub fn generate(seed: u64) -> Program {
    let rethrows = seed % 2 == 1;
    let mut writer = Writer { random: fastrand::Rng::with_seed(seed), rethrows, ..Writer::default() };
    let mut main = String::new();
    for number in 0..COROUTINES {
        let kind = writer.pick(if rethrows {
            &["Task", "Thrower", "Thrower", "Detached"]
        } else {
            &["Task", "Task", "Detached"]
        });
        writer.coroutine(number, kind);
        writeln!(main, "drive<coroutine{number}>();").unwrap();
    }
    let (converts, header, coroutines) = (seed % 4 >= 2, include_str!("generated.h"), writer.text);
    let source = format!("constexpr bool converts = {converts};\n{header}\n{coroutines}int main() {{\n{main}}}\n");
    Program { source, rethrows }
}

#[derive(Default)]
struct Writer {
    random: fastrand::Rng,
    text: String,
    /// The integers in scope that can be assigned to.
    places: Vec<String>,
    /// The arrays in scope, each with its length.
    arrays: Vec<(String, usize)>,
    /// The coroutines that can be awaited.
    tasks: Vec<usize>,
    names: usize,
    loops: usize,
    may_await: bool,
    /// An exception that left a coroutine would end in an awaiter that had resumed it, so none then does.
    rethrows: bool,
}

impl Writer {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "{}", line.as_ref()).unwrap();
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    fn coroutine(&mut self, number: usize, kind: &str) {
        self.places = vec!["number".into(), "counted.value".into()];
        self.arrays = vec![("large.words".into(), 7)];
        self.may_await = true;
        self.line(format!("static {kind} coroutine{number}(u32 number, Counted counted, Large large) {{"));
        for _ in 0..self.random.usize(1..9) {
            self.statement(3);
        }
        let result = self.value(2);
        self.line(format!("co_return {result};\n}}\n"));
        if kind == "Task" {
            self.tasks.push(number);
        }
    }

    fn place(&mut self) -> String {
        if self.random.u8(..4) > 0 {
            return self.pick(&self.places.clone());
        }
        let (array, length) = self.pick(&self.arrays.clone());
        let index = if self.random.bool() { self.random.usize(..length).to_string() } else { self.place() };
        format!("{array}[{index} % {length}]")
    }

    fn value(&mut self, depth: usize) -> String {
        match self.random.u8(..if depth == 0 { 4 } else { 12 }) {
            0 => format!("{}ul", self.random.u8(..20)),
            1..4 => format!("u64({})", self.place()),
            4..7 => {
                let operator = self.pick(&["+", "-", "*", "^", "|"]);
                format!("({} {operator} {})", self.value(depth - 1), self.value(depth - 1))
            }
            7 => format!("({} & 2 ? {} : {})", self.value(0), self.value(depth - 1), self.value(depth - 1)),
            8 => format!("u64({}(u32({})).value)", self.pick(&["Counted", "Pinned"]), self.value(depth - 1)),
            9 => format!("note({})", self.value(depth - 1)),
            _ => self.awaited(depth - 1),
        }
    }

    fn awaited(&mut self, depth: usize) -> String {
        let value = self.value(depth);
        if !self.may_await {
            return value;
        }
        if !self.tasks.is_empty() && self.loops < 2 && self.random.u8(..6) == 0 {
            let task = self.pick(&self.tasks.clone());
            return format!("u64(co_await coroutine{task}({value}, 5, large))");
        }
        let last = if !self.rethrows { "Overtake" } else { "Pause" };
        format!(
            "u64(co_await {}{{{{u32({value})}}}})",
            self.pick(&["Pause", "Pause", "Maybe", "Risky", "Bounce", last])
        )
    }

    fn block(&mut self, depth: usize) {
        let (places, arrays) = (self.places.len(), self.arrays.len());
        self.line("{");
        for _ in 0..self.random.usize(1..4) {
            self.statement(depth);
        }
        self.line("}");
        self.places.truncate(places);
        self.arrays.truncate(arrays);
    }

    fn declaration(&mut self) {
        let (name, value) = (self.name(), self.value(2));
        match self.random.u8(..9) {
            0..3 => {
                let ty = self.pick(&SCALARS);
                self.line(format!("{ty} {name} = {value};"));
                self.places.push(name);
            }
            3 | 4 => {
                let ty = self.pick(&["Counted", "Pinned"]);
                self.line(format!("{ty} {name} = u32({value});"));
                self.places.push(format!("{name}.value"));
            }
            5 | 6 => {
                let length = self.random.usize(1..12);
                self.line(format!("u32 {name}[{length}] = {{u32({value})}};"));
                self.arrays.push((name, length));
            }
            7 => {
                let [(first, _), (second, _)] = [(); 2].map(|()| self.pick(&self.arrays.clone()));
                self.line(format!("u32 *{name} = {value} & 1 ? {first} : {second};"));
                self.arrays.push((name, 1));
            }
            _ => {
                let (awaited, place) = (self.awaited(0), self.place());
                self.line(format!("Lanes {name} = Lanes{{1, 2, 3, 4}} * u32({value});"));
                self.line(format!("long double {name}f = u8({place}) * 0.5;"));
                self.line(format!("{name} += u32({awaited});\nnote({name}[1] ^ {name}[3] ^ u32({name}f * 4));"));
            }
        }
    }

    fn statement(&mut self, depth: usize) {
        match self.random.u8(..if depth == 0 { 11 } else { 18 }) {
            0..3 => self.declaration(),
            3 | 4 => {
                let (place, operator, value) = (self.place(), self.pick(&["=", "+=", "^="]), self.value(2));
                self.line(format!("{place} {operator} {value};"));
            }
            5 | 6 => {
                let value = if self.random.bool() { self.value(2) } else { self.awaited(1) };
                self.line(format!("note({value});"));
            }
            7 => self.line("risk();"),
            8 => {
                let (array, length) = self.pick(&self.arrays.clone());
                self.line(format!("stir({array}, {length});"));
            }
            9 => {
                let value = self.awaited(0);
                self.line(format!("(void){value};"));
            }
            10 => {
                let leave =
                    if self.loops > 0 { self.pick(&["break", "continue", "co_return 1"]) } else { "co_return 2" };
                let value = self.value(1);
                self.line(format!("if ({value} % 8 == 3) {leave};"));
            }
            11 | 12 => {
                let value = self.value(1);
                self.line(format!("if ({value} & 1)"));
                self.block(depth - 1);
                if self.random.bool() {
                    self.line("else");
                    self.block(depth - 1);
                }
            }
            13..16 => {
                let (counter, limit) = (self.name(), self.value(0));
                self.line(format!("for (u32 {counter} = 0, limit = {limit} % 3; {counter} <= limit; {counter}++) {{"));
                self.line(format!("u32 {counter}c = {counter};"));
                self.places.push(format!("{counter}c"));
                self.loops += 1;
                self.block(depth - 1);
                self.loops -= 1;
                self.places.pop();
                self.line("}");
            }
            16 => {
                self.line("try");
                self.block(depth - 1);
                self.line("catch (u32)");
                let may_await = std::mem::replace(&mut self.may_await, false);
                self.block(depth - 1);
                self.may_await = may_await;
            }
            _ => self.block(depth - 1),
        }
    }
}
