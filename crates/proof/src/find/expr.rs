//! Integer expressions whose constants and widths can be varied, and their text in the rule language.

use std::sync::Arc;

use sloyd_ir::{Flags, Int, Opcode, Predicate};
use sloyd_semantics::{Bits, Effects, Operation, Scalar, Sort};

/// An index into a list of widths. The first is always 1.
pub type Class = usize;
pub const BOOL: Class = 0;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub class: Class,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Input(usize),
    /// One of the pattern's constants.
    Constant(usize),
    Literal(i64),
    Width,
    Apply(Operation, Flags, Arc<[Expr]>),
    /// A function of the rule language, with its arguments and what it means.
    Named(&'static str, Arc<[Expr]>, Arc<Expr>),
}

/// An expression as some program has it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub root: Expr,
    pub widths: Vec<u32>,
    pub inputs: Vec<Class>,
    pub constants: Vec<(Class, Int)>,
    /// The operations that have other users, and so stay.
    pub shared: Vec<Expr>,
}

/// What the leaves of an expression stand for.
pub struct Values<'a, B> {
    pub widths: &'a [u32],
    pub inputs: &'a [B],
    pub constants: &'a [B],
}

/// Undefined behaviour counts as poison: in a pattern either allows any result, and results do not divide.
struct Faults<B>(B);

impl<B: Bits> Effects<B> for Faults<B> {
    fn choose(&mut self, _: u32) -> B {
        unreachable!("integer operations make no choices")
    }

    fn undefined_if(&mut self, condition: B) {
        self.0 = self.0.or(&condition);
    }
}

pub fn apply<B: Bits>(operation: Operation, flags: Flags, operands: &[Scalar<B>], width: u32) -> Scalar<B> {
    let (sorts, mut faults) = ((Sort::Int(operands[0].bits.width()), Sort::Int(width)), Faults(B::truth(false)));
    operation.apply(&flags, operands, sorts, &mut faults).poison_if(&faults.0)
}

impl Expr {
    pub fn apply(operation: Operation, class: Class, operands: &[&Self]) -> Self {
        Self { class, form: Form::Apply(operation, Flags::empty(), operands.iter().copied().cloned().collect()) }
    }

    pub fn binary(&self, opcode: Opcode, other: &Self) -> Self {
        Self::apply(Operation::Opcode(opcode), self.class, &[self, other])
    }

    pub fn compare(&self, predicate: Predicate, other: &Self) -> Self {
        Self::apply(Operation::Compare(predicate), BOOL, &[self, other])
    }

    pub fn like(&self, value: i64) -> Self {
        Self { class: self.class, form: Form::Literal(value) }
    }

    pub fn named(self, name: &'static str, arguments: &[&Self]) -> Self {
        Self {
            class: self.class,
            form: Form::Named(name, arguments.iter().copied().cloned().collect(), Arc::new(self)),
        }
    }

    pub fn operands(&self) -> &[Self] {
        match &self.form {
            Form::Apply(_, _, operands) | Form::Named(_, operands, _) => operands,
            _ => &[],
        }
    }

    /// Each part as often as it occurs, operands first.
    pub fn parts(&self) -> Vec<&Self> {
        self.operands().iter().flat_map(Self::parts).chain([self]).collect()
    }

    pub fn is_constant(&self) -> bool {
        !matches!(self.form, Form::Input(_)) && self.operands().iter().all(Self::is_constant)
    }

    /// With each largest part for which `replacement` has one replaced.
    pub fn replaced(&self, replacement: &mut impl FnMut(&Self) -> Option<Self>) -> Self {
        replacement(self).unwrap_or_else(|| match &self.form {
            Form::Apply(operation, flags, operands) => {
                let operands = operands.iter().map(|operand| operand.replaced(replacement)).collect();
                Self { class: self.class, form: Form::Apply(*operation, *flags, operands) }
            }
            _ => self.clone(),
        })
    }

    pub fn evaluate<B: Bits>(&self, values: &Values<'_, B>) -> Scalar<B> {
        let width = values.widths[self.class];
        match &self.form {
            Form::Input(index) => Scalar::new(values.inputs[*index].clone()),
            Form::Constant(index) => Scalar::new(values.constants[*index].clone()),
            Form::Literal(value) => Scalar::new(B::number(width, *value)),
            Form::Width => Scalar::new(B::number(width, width.into())),
            Form::Named(_, _, meaning) => meaning.evaluate(values),
            Form::Apply(operation, flags, operands) => {
                let scalars: smallvec::SmallVec<[_; 3]> = operands.iter().map(|x| x.evaluate(values)).collect();
                apply(*operation, *flags, &scalars, width)
            }
        }
    }
}

impl Pattern {
    /// The distinct operations, operands first.
    pub fn instructions(&self) -> Vec<&Expr> {
        let mut instructions = Vec::new();
        for part in self.root.parts() {
            if !part.operands().is_empty() && !instructions.contains(&part) {
                instructions.push(part);
            }
        }
        instructions
    }

    pub fn operations(&self) -> usize {
        self.instructions().len()
    }

    /// The operations that stay when the root goes.
    pub fn kept(&self) -> Vec<&Expr> {
        let is_kept = |part: &&Expr| self.shared.iter().any(|shared| shared.parts().contains(part));
        self.instructions().into_iter().filter(is_kept).collect()
    }

    pub fn values_of_constants(&self) -> Vec<Int> {
        self.constants.iter().map(|(_, value)| value.clone()).collect()
    }
}

const INPUTS: [&str; 9] = ["x", "y", "z", "u", "v", "w", "p", "q", "r"];
const CONSTANTS: [&str; 9] = ["A", "B", "C", "D", "E", "F", "G", "H", "J"];
const INSTRUCTIONS: [&str; 4] = ["a", "b", "c", "d"];

/// Writes the parts of one rule, the pattern first.
pub struct Writer<'a> {
    pub pattern: &'a Pattern,
    /// Whether the rule is for the pattern's own widths alone.
    pub fixes_widths: bool,
    /// Whether each cast in the result says which type it gives.
    pub names_types: bool,
    /// The operations that need a name, and those that must have one use.
    pub named: Vec<&'a Expr>,
    pub single: Vec<&'a Expr>,
    pub written: Vec<&'a Expr>,
}

impl<'a> Writer<'a> {
    pub fn pattern(&mut self, expr: &'a Expr) -> String {
        let is_first = !self.written.contains(&expr);
        if !is_first || expr.is_constant() {
            return self.result(expr);
        }
        let operands: Vec<_> = expr.operands().iter().map(|operand| self.pattern(operand)).collect();
        let mut text = if operands.is_empty() { self.result(expr) } else { operation(expr, &operands) };
        let is_cast = matches!(expr.form, Form::Apply(Operation::Opcode(opcode), ..) if opcode.is_cast());
        if self.single.contains(&expr) {
            text = format!("one({})", bare(&text));
        }
        if let Some(index) = self.named.iter().position(|&named| named == expr) {
            text = format!("({} @ {text})", INSTRUCTIONS[index]);
        }
        self.written.push(expr);
        match self.pattern.widths[expr.class] {
            _ if !is_cast && !operands.is_empty() => text,
            1 => format!("bool({})", bare(&text)),
            width if self.fixes_widths => format!("i{width}({})", bare(&text)),
            _ => text,
        }
    }

    pub fn result(&self, expr: &Expr) -> String {
        if let Some(index) = self.named.iter().position(|&named| named == expr) {
            return INSTRUCTIONS[index].into();
        }
        let operands: Vec<_> = expr.operands().iter().map(|operand| self.result(operand)).collect();
        match expr.form {
            Form::Input(index) => INPUTS[index].into(),
            Form::Constant(index) => CONSTANTS[index].into(),
            Form::Literal(value) if expr.class == BOOL => (value != 0).to_string(),
            Form::Literal(value) => value.to_string(),
            Form::Width => format!("width({})", self.value_of_class(expr.class)),
            Form::Apply(Operation::Opcode(opcode), ..) if opcode.is_cast() && self.names_types => {
                format!("like({}, {})", self.value_of_class(expr.class), operation(expr, &operands))
            }
            _ => operation(expr, &operands),
        }
    }

    /// The name of something in the pattern that has this type.
    fn value_of_class(&self, class: Class) -> String {
        let has_name =
            |part: &&Expr| matches!(part.form, Form::Input(_) | Form::Constant(_)) || self.named.contains(part);
        let parts = self.written.iter().copied().flat_map(Expr::parts);
        parts.filter(|part| part.class == class).find(has_name).map_or("it".into(), |part| self.result(part))
    }
}

/// Without the parentheses around the whole.
pub fn bare(text: &str) -> &str {
    text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text)
}

fn operation(expr: &Expr, operands: &[String]) -> String {
    let call =
        |name: &str| format!("{name}({})", operands.iter().map(|text| bare(text)).collect::<Vec<_>>().join(", "));
    let (operation, flags) = match expr.form {
        Form::Apply(operation, flags, _) => (operation, flags),
        Form::Named(name, _, _) if operands.is_empty() => return name.into(),
        Form::Named(name, ..) => return call(name),
        _ => unreachable!("a leaf is no operation"),
    };
    let names: Vec<_> =
        Flags::SPELLINGS.into_iter().filter(|&(flag, _)| flags.contains(flag)).map(|(_, name)| name).collect();
    let flags = if names.is_empty() { String::new() } else { format!("[{}]", names.join(", ")) };
    let symbol = match operation {
        Operation::Builtin(builtin) => return call(&builtin.name().replace('.', "_")),
        Operation::Opcode(Opcode::Select) => return format!("({} ? {} : {})", operands[0], operands[1], operands[2]),
        Operation::Opcode(opcode) if opcode.is_cast() => return call(&format!("{opcode}{flags}")),
        Operation::Opcode(opcode) => opcode.name(),
        Operation::Compare(predicate) => predicate.name(),
    };
    let (_, symbol) = SYMBOLS.into_iter().find(|&(name, _)| name == symbol).expect("it has a symbol");
    format!("({} {symbol}{flags} {})", operands[0], operands[1])
}

#[rustfmt::skip]
const SYMBOLS: [(&str, &str); 23] = [
    ("add", "+"), ("sub", "-"), ("mul", "*"), ("and", "&"), ("or", "|"), ("xor", "^"), ("shl", "<<"), ("lshr", ">>u"),
    ("ashr", ">>s"), ("udiv", "/u"), ("sdiv", "/s"), ("urem", "%u"), ("srem", "%s"), ("eq", "=="), ("ne", "!="),
    ("ult", "<u"), ("ule", "<=u"), ("ugt", ">u"), ("uge", ">=u"), ("slt", "<s"), ("sle", "<=s"), ("sgt", ">s"), ("sge", ">=s"),
];
