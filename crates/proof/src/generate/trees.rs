//! Random expressions that move lanes or compute with floats. They are grown from the result down, so that each
//! instruction feeds the next, as the folds of such code need.

use fastrand::Rng;

const INTEGERS: [(&str, u32); 5] = [("i1", 1), ("i2", 2), ("i4", 4), ("i8", 8), ("i16", 16)];
const FLOATS: [(&str, u32); 2] = [("half", 16), ("float", 32)];

/// What an expression is mostly made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subject {
    Lanes,
    Floats,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    /// Zero for a scalar.
    lanes: u32,
    element: (&'static str, u32),
}

impl Shape {
    fn of(self, element: (&'static str, u32)) -> Self {
        Self { element, ..self }
    }

    fn with(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    fn bits(self) -> u32 {
        self.lanes.max(1) * self.element.1
    }

    fn is_float(self) -> bool {
        FLOATS.contains(&self.element)
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.lanes {
            0 => f.write_str(self.element.0),
            lanes => write!(f, "<{lanes} x {}>", self.element.0),
        }
    }
}

/// A module with one function.
pub fn module(seed: u64, subject: Subject) -> String {
    let mut grower =
        Grower { rng: Rng::with_seed(seed), subject, values: Vec::new(), params: Vec::new(), body: String::new() };
    let shape = match subject {
        Subject::Lanes => Shape {
            lanes: grower.pick(&[0, 1, 2, 2, 4, 4]),
            element: grower.pick(&[&INTEGERS[..], &FLOATS[..1]].concat()),
        },
        Subject::Floats => Shape { lanes: 0, element: grower.pick(&[FLOATS[0], FLOATS[0], INTEGERS[0], INTEGERS[4]]) },
    };
    let depth = grower.rng.i32(2..5);
    let (result, order) = (grower.typed(shape, depth), grower.pick(&["e", "E"]));
    let Grower { params, body, .. } = grower;
    format!(
        "target datalayout = \"{order}-n8:16:32\"\ndefine {shape} @seed{seed}({}) {{\n{body}  ret {result}\n}}\n",
        params.join(", ")
    )
}

struct Grower {
    rng: Rng,
    subject: Subject,
    values: Vec<(Shape, String)>,
    params: Vec<String>,
    body: String,
}

impl Grower {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn word(&mut self, options: &'static str) -> &'static str {
        self.pick(&options.split(',').collect::<Vec<_>>())
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn number(&mut self, shape: Shape) -> String {
        match shape.element.1 {
            _ if self.one_in(20) => self.word("poison,undef").into(),
            _ if shape.is_float() => self.word("0.0,0.0,-0.0,1.0,-1.0,2.0,0.5,3.0,65504.0,0x7FF0000000000000").into(),
            1 => self.word("true,false").into(),
            width if self.one_in(3) => self.rng.u32(..1 << (width - 1)).to_string(),
            _ => self.word("0,1,-1").into(),
        }
    }

    fn constant(&mut self, shape: Shape) -> String {
        let element = shape.element.0;
        match self.rng.u32(..4) {
            _ if shape.lanes == 0 => self.number(shape),
            0 => self.word("poison,poison,undef").into(),
            1 => format!("splat ({element} {})", self.number(shape)),
            _ => format!(
                "<{}>",
                (0..shape.lanes).map(|_| format!("{element} {}", self.number(shape))).collect::<Vec<_>>().join(", ")
            ),
        }
    }

    fn leaf(&mut self, shape: Shape) -> String {
        let known: Vec<usize> = (0..self.values.len()).filter(|&index| self.values[index].0 == shape).collect();
        if self.one_in(3) {
            return self.constant(shape);
        }
        if !known.is_empty() && !self.one_in(3) {
            let index = self.pick(&known);
            return self.values[index].1.clone();
        }
        let (name, promise) = (format!("%a{}", self.params.len()), self.word(",noundef "));
        self.params.push(format!("{shape} {promise}{name}"));
        self.values.push((shape, name.clone()));
        name
    }

    fn typed(&mut self, shape: Shape, depth: i32) -> String {
        format!("{shape} {}", self.value(shape, depth))
    }

    fn value(&mut self, shape: Shape, depth: i32) -> String {
        if depth <= 0 || self.one_in(9) {
            return self.leaf(shape);
        }
        let instruction = match self.rng.u32(..10) {
            0 => self.cast(shape, depth - 1),
            1 => {
                let condition = shape.of(INTEGERS[0]).with(self.pick(&[0, shape.lanes]));
                let (flags, condition) = (self.flags(shape), self.typed(condition, depth - 1));
                format!("select {flags}{condition}, {}, {}", self.typed(shape, depth - 1), self.typed(shape, depth - 2))
            }
            2 if self.subject == Subject::Lanes => self.cast(shape, depth - 1),
            5.. if self.subject == Subject::Lanes => self.move_lanes(shape, depth - 1),
            _ => self.arithmetic(shape, depth - 1),
        };
        let name = format!("%v{}", self.values.len());
        self.body += &format!("  {name} = {instruction}\n");
        self.values.push((shape, name.clone()));
        name
    }

    fn flags(&mut self, shape: Shape) -> &'static str {
        if shape.is_float() { self.word(",,,nnan ,ninf ,nsz ,nnan nsz ,nnan ninf ") } else { "" }
    }

    fn cast(&mut self, to: Shape, depth: i32) -> String {
        let elements = [&INTEGERS[..], &FLOATS[..]].concat();
        let lanes: &[u32] = if self.subject == Subject::Lanes { &[0, 1, 2, 4, 8] } else { &[0] };
        let shapes = lanes.iter().flat_map(|&lanes| elements.iter().map(move |&element| Shape { lanes, element }));
        let alike: Vec<Shape> = shapes.filter(|shape| shape.bits() == to.bits()).collect();
        let from = to.of(self.pick(if self.subject == Subject::Lanes { &INTEGERS[..] } else { &elements[3..] }));
        let opcode = match (from.is_float(), to.is_float(), from.bits() < to.bits()) {
            _ if from == to || alike.len() > 1 && self.rng.bool() => {
                let from = if alike.is_empty() { to } else { self.pick(&alike) };
                return format!("bitcast {} to {to}", self.typed(from, depth));
            }
            (false, false, widens) => self.word(if widens { "zext,sext" } else { "trunc" }),
            (true, true, widens) => self.word(if widens { "fpext" } else { "fptrunc" }),
            (false, true, _) => self.word("sitofp,uitofp"),
            (true, false, _) => self.word("fptosi,fptoui"),
        };
        format!("{opcode} {} to {to}", self.typed(from, depth))
    }

    fn arithmetic(&mut self, shape: Shape, depth: i32) -> String {
        let (flags, other_depth) = (self.flags(shape), self.pick(&[depth, 0]));
        let (opcode, operand) = match shape.element.1 {
            1 if self.subject == Subject::Floats && !self.one_in(4) => {
                let (operand, predicate) =
                    (shape.of(FLOATS[0]), self.word("oeq,one,ogt,oge,olt,ole,ord,uno,ueq,une,ugt,uge,ult,ule"));
                (format!("fcmp {}{predicate}", self.flags(operand)), operand)
            }
            1 if self.rng.bool() => (format!("icmp {}", self.word("eq,ne,ult,sgt")), shape.of(self.pick(&INTEGERS))),
            _ if shape.is_float() => {
                match self.word("fadd,fsub,fmul,fdiv,fneg,fneg,fabs,fabs,floor,copysign,minnum,maximum") {
                    "fneg" => return format!("fneg {flags}{}", self.typed(shape, depth)),
                    name @ ("fabs" | "floor") => {
                        return format!("call {flags}{shape} @llvm.{name}({})", self.typed(shape, depth));
                    }
                    opcode if opcode.starts_with('f') => (format!("{opcode} {flags}"), shape),
                    name => {
                        return format!(
                            "call {flags}{shape} @llvm.{name}({}, {})",
                            self.typed(shape, depth),
                            self.typed(shape, other_depth)
                        );
                    }
                }
            }
            _ if self.subject == Subject::Floats && self.rng.bool() => return self.cast(shape, depth),
            _ => (
                self.word("add,add nsw,sub,sub nuw,mul,mul nsw,and,or,or disjoint,xor,shl nsw,lshr,udiv,srem").into(),
                shape,
            ),
        };
        format!("{opcode} {}, {}", self.typed(operand, depth), self.value(operand, other_depth))
    }

    fn index(&mut self, lanes: u32) -> String {
        if self.one_in(10) {
            self.typed(Shape { lanes: 0, element: INTEGERS[1] }, 0)
        } else {
            format!("i64 {}", self.rng.u32(..lanes))
        }
    }

    fn move_lanes(&mut self, shape: Shape, depth: i32) -> String {
        let count = self.pick(&[1, 2, 4, shape.lanes.max(2), shape.lanes.max(3)]);
        let source = shape.with(count);
        if shape.lanes == 0 && !shape.is_float() && self.one_in(4) {
            let step = self.word("add,mul,and,or,xor,smin,smax,umin,umax");
            return format!("call {shape} @llvm.vector.reduce.{step}({})", self.typed(source, depth));
        }
        if shape.lanes == 0 {
            return format!("extractelement {}, {}", self.typed(source, depth), self.index(count));
        }
        if self.rng.u32(..5) < 2 {
            let (vector, scalar) = (self.typed(shape, depth), self.typed(shape.with(0), depth));
            return format!("insertelement {vector}, {scalar}, {}", self.index(shape.lanes));
        }
        let (style, offset) = (self.rng.u32(..8), self.rng.u32(..count));
        let mut lane = |lane: u32| {
            let picked = match style {
                0 => 0,
                1 => offset,
                2 => lane + offset,
                3 => lane.min(count - 1) + 2 * count * u32::from(lane >= count),
                4 | 5 => lane % count + count * self.rng.u32(..2),
                6 => (count - 1).wrapping_sub(lane),
                _ => self.rng.u32(..2 * count),
            };
            if picked >= 2 * count || self.one_in(16) { "i32 poison".into() } else { format!("i32 {picked}") }
        };
        let mask = (0..shape.lanes).map(&mut lane).collect::<Vec<String>>().join(", ");
        let second = if self.rng.bool() { self.typed(source, depth - 1) } else { format!("{source} poison") };
        format!("shufflevector {}, {second}, <{} x i32> <{mask}>", self.typed(source, depth), shape.lanes)
    }
}
