//! Terms as SMT-LIB text, and values back.
//!
//! A term of one bit is a `Bool`; any other is a `BitVec`. What the standard cannot say cheaply (`frem`, and formats
//! that are not IEEE's) becomes an unknown function: that can only lose proofs, and each model is checked afterwards.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use sloyd_ir::{Float, FloatClass, FloatFormat, Int, Round};
use sloyd_semantics::{Binary, Bits, Comparison, FloatPrimitive};

use crate::term::{Digest, Node, Op, Term, TermId};

/// Expanding applications of unknown functions takes room for each pair of them.
const MOST_EXPANDED: usize = 150;

/// Declarations and one assertion.
pub struct Script {
    pub text: String,
    pub logic: String,
    /// The name of each symbol's value, in the order of [`Program::symbols`](crate::term::Program::symbols).
    pub symbols: Vec<String>,
}

/// Asserts `formula` for all values of the `universal` variables. `None` if the dialect cannot.
pub fn script(formula: &Term, universal: &[Term], is_z3: bool) -> Option<Script> {
    let order = Term::postorder([formula], |_| true);
    let applications = order.iter().filter(|term| matches!(term.parts(), Some((Op::Symbol(_), [_, ..])))).count();
    let quantified = !universal.is_empty();
    let keeps_functions = quantified || applications > MOST_EXPANDED;
    let mut writer = Writer { is_z3, quantified, keeps_functions, ..Writer::default() };
    let (mut symbols, mut binders) = (Vec::new(), String::new());
    for term in order {
        let node = term.as_node()?;
        let name = format!("t{}", writer.names.len());
        if universal.contains(term) {
            write!(binders, "({name} {})", sort(node.width)).ok()?;
        } else if term.is_variable() {
            writeln!(writer.declarations, "(declare-const {name} {})", sort(node.width)).ok()?;
        } else {
            writer.define_node(node, &name)?;
        }
        // Under a quantifier, only variables can be asked for.
        if matches!(node.op, Op::Symbol(_)) && !universal.contains(term) && (term.is_variable() || !writer.quantified) {
            symbols.push(name.clone());
        }
        writer.names.insert(node.id, name);
    }
    let body = format!("{}{}{}", writer.bindings, writer.name(formula), ")".repeat(writer.depth));
    let assertion = if binders.is_empty() { body } else { format!("(forall ({binders}) {body})") };
    let part = |present: bool, name: &'static str| if present { name } else { "" };
    let logic = [part(binders.is_empty(), "QF_"), part(keeps_functions, "UF"), "BV"].concat();
    let logic = if writer.has_floats { "ALL".into() } else { logic };
    Some(Script { text: format!("{}(assert {assertion})\n", writer.declarations), logic, symbols })
}

type Application = (Vec<Term>, String);

#[derive(Default)]
struct Writer {
    is_z3: bool,
    quantified: bool,
    keeps_functions: bool,
    has_floats: bool,
    declarations: String,
    /// Open `let`s, `depth` of them.
    bindings: String,
    depth: usize,
    names: FxHashMap<TermId, String>,
    /// For a node that computes a float, its format and its name in the floating-point sort.
    floats: FxHashMap<TermId, (FloatFormat, String)>,
    /// Each unknown function's name, and its applications so far with theirs.
    functions: FxHashMap<TermId, (String, Vec<Application>)>,
}

fn sort(width: u32) -> String {
    if width == 1 { "Bool".into() } else { format!("(_ BitVec {width})") }
}

fn literal(value: &Int) -> String {
    format!("(_ bv{} {})", value.to_unsigned_string(), value.width())
}

fn to_fp(format: FloatFormat) -> String {
    format!("(_ to_fp {} {})", format.exponent_bits(), format.precision())
}

fn rounding_mode(round: Round) -> &'static str {
    match round {
        Round::NearestTiesToEven => "RNE",
        Round::NearestTiesToAway => "RNA",
        Round::TowardPositive => "RTP",
        Round::TowardNegative => "RTN",
        Round::TowardZero => "RTZ",
    }
}

impl Writer {
    /// In the term's own sort.
    fn name(&self, term: &Term) -> String {
        match term {
            Term::Known(value) if value.width() == 1 => value.is_one().to_string(),
            Term::Known(value) => literal(value),
            Term::Node(node) => self.names[&node.id].clone(),
        }
    }

    /// As a `BitVec`, even at one bit.
    fn vector(&self, term: &Term) -> String {
        if term.width() == 1 { format!("(ite {} #b1 #b0)", self.name(term)) } else { self.name(term) }
    }

    fn float(&self, term: &Term, format: FloatFormat) -> String {
        match term.as_node().and_then(|node| self.floats.get(&node.id)) {
            Some((own, name)) if *own == format => name.clone(),
            _ => format!("({} {})", to_fp(format), self.name(term)),
        }
    }

    fn bind(&mut self, name: &str, sort: &str, expression: &str) {
        if self.quantified {
            self.bindings += &format!("(let (({name} {expression}))\n");
            self.depth += 1;
        } else {
            self.declarations += &format!("(define-fun {name} () {sort} {expression})\n");
        }
    }

    fn define_node(&mut self, node: &Node, name: &str) -> Option<()> {
        let expression = match node.op {
            Op::Symbol(_) => self.application(node.symbol_id(), node),
            Op::Float(op, format) if !is_expressible(op, format) => {
                self.application(Digest::of((&node.op, node.operands[0].width())), node)
            }
            Op::Float(op, format) => self.float_expression(node, name, op, format)?,
            _ => self.expression(node),
        };
        self.bind(name, &sort(node.width), &expression);
        Some(())
    }

    /// Without a quantifier, each application is a constant, equal to any earlier one whose arguments are equal:
    /// solvers are much faster on plain bits than on functions.
    fn application(&mut self, function: TermId, node: &Node) -> String {
        let count = self.functions.len();
        let (name, earlier) =
            self.functions.entry(function).or_insert_with(|| (format!("f{count}"), Vec::new())).clone();
        let arguments: Vec<_> = node.operands.iter().map(|operand| self.name(operand)).collect();
        let value = format!("{name}_{}", earlier.len());
        self.functions.entry(function).or_default().1.push((node.operands.clone(), value.clone()));
        if self.keeps_functions {
            let parameters: Vec<_> = node.operands.iter().map(|operand| sort(operand.width())).collect();
            if earlier.is_empty() {
                self.declarations += &format!("(declare-fun {name} ({}) {})\n", parameters.join(" "), sort(node.width));
            }
            return format!("({name} {})", arguments.join(" "));
        }
        self.declarations += &format!("(declare-const {value} {})\n", sort(node.width));
        for (others, other_value) in earlier {
            let pairs = || node.operands.iter().zip(&others);
            if !pairs().any(|(own, other)| own.equals(other).is_false()) {
                let equal: String = pairs().map(|(a, b)| format!(" (= {} {})", self.name(a), self.name(b))).collect();
                self.declarations += &format!("(assert (=> (and true{equal}) (= {value} {other_value})))\n");
            }
        }
        value
    }

    fn call(&self, head: &str, node: &Node, view: impl Fn(&Self, &Term) -> String) -> String {
        let arguments: Vec<_> = node.operands.iter().map(|operand| view(self, operand)).collect();
        format!("({head} {})", arguments.join(" "))
    }

    fn expression(&self, node: &Node) -> String {
        let (is_truth, operand_width) = (node.width == 1, node.operands[0].width());
        let on_vectors = |head: &str| from_vector(node.width, self.call(head, node, Self::vector));
        match node.op {
            Op::Not if is_truth => self.call("not", node, Self::name),
            Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) if is_truth => {
                self.call(&format!("{op:?}").to_lowercase(), node, Self::name)
            }
            Op::Not => on_vectors("bvnot"),
            Op::Binary(op) => on_vectors(&format!("bv{op:?}").to_lowercase()),
            Op::Comparison(Comparison::Equal) => self.call("=", node, Self::name),
            Op::Comparison(Comparison::UnsignedLess) => self.call("bvult", node, Self::vector),
            Op::Comparison(Comparison::SignedLess) => self.call("bvslt", node, Self::vector),
            Op::Comparison(op) => {
                let kind = if op == Comparison::SignedMulOverflows { "sign" } else { "zero" };
                let widen = |vector: String| format!("((_ {kind}_extend {operand_width}) {vector})");
                let exact = self.call("bvmul", node, |writer, operand| widen(writer.vector(operand)));
                format!("(distinct {exact} {})", widen(self.call("bvmul", node, Self::vector)))
            }
            Op::Select => self.call("ite", node, Self::name),
            Op::Extract(low) => on_vectors(&format!("(_ extract {} {low})", low + node.width - 1)),
            Op::Concat => on_vectors("concat"),
            Op::SignExtend => on_vectors(&format!("(_ sign_extend {})", node.width - operand_width)),
            Op::Symbol(_) | Op::Float(..) => unreachable!("handled by the caller"),
        }
    }

    fn float_expression(&mut self, node: &Node, name: &str, op: FloatPrimitive, format: FloatFormat) -> Option<String> {
        use FloatPrimitive::*;
        self.has_floats = true;
        let first = &node.operands[0];
        let call = |head: &str| self.call(head, node, |writer, operand| writer.float(operand, format));
        let number = match op {
            Add | Sub | Mul | Div | Sqrt => call(&format!("fp.{} RNE", format!("{op:?}").to_lowercase())),
            MulAdd => call("fp.fma RNE"),
            RoundToIntegral(round) => call(&format!("fp.roundToIntegral {}", rounding_mode(round))),
            Convert(to) => call(&format!("{} RNE", to_fp(to))),
            FromInt { signed: true } => format!("({} RNE {})", to_fp(format), self.vector(first)),
            FromInt { signed: false } => format!("({} RNE (concat #b0 {}))", to_fp(format), self.vector(first)),
            Less => return Some(call("fp.lt")),
            Equal => return Some(call("fp.eq")),
            FitsInt { signed, width } => return Some(self.fits_int(first, format, signed, width)),
            ToInt { signed, width } => {
                let converted = call(&format!("(_ fp.to_{}bv {width}) RTZ", if signed { 's' } else { 'u' }));
                let fits = self.fits_int(first, format, signed, width);
                return Some(from_vector(width, format!("(ite {fits} {converted} (_ bv0 {width}))")));
            }
            IsClass(classes) => return Some(self.is_class(first, format, classes)),
            ReplaceNan => {
                let is_nan = self.is_class(first, format, FloatClass::NAN);
                return Some(format!("(ite {is_nan} {} {})", self.name(&node.operands[1]), self.name(first)));
            }
            Rem => unreachable!("not expressible"),
        };
        self.bits_of(node, name, if let Convert(to) = op { to } else { format }, &number)
    }

    /// The bit pattern of a number in the floating-point sort, which has one NaN and no standard way to bits.
    fn bits_of(&mut self, node: &Node, name: &str, format: FloatFormat, number: &str) -> Option<String> {
        let float = format!("{name}f");
        self.bind(&float, &format!("(_ FloatingPoint {} {})", format.exponent_bits(), format.precision()), number);
        let bits = if self.is_z3 {
            format!("(fp.to_ieee_bv {float})")
        } else if self.quantified {
            return None;
        } else {
            self.declarations += &format!("(declare-const {name}b {})\n", sort(node.width));
            self.declarations += &format!("(assert (= ({} {name}b) {float}))\n", to_fp(format));
            format!("{name}b")
        };
        let expression = format!("(ite (fp.isNaN {float}) {} {bits})", literal(&Float::nan(format).to_int_bits()));
        self.floats.insert(node.id, (format, float));
        Some(expression)
    }

    fn fits_int(&self, value: &Term, format: FloatFormat, signed: bool, width: u32) -> String {
        let limit = Float::one(format).scale((width - u32::from(signed)) as i32);
        let lowest = if signed { limit.negate() } else { Float::zero(format) };
        let [limit, lowest] = [limit, lowest].map(|bound| self.float(&Term::Known(bound.to_int_bits()), format));
        let number = self.float(value, format);
        let whole = format!("(fp.roundToIntegral RTZ {number})");
        format!("(and (not (fp.isInfinite {number})) (fp.leq {lowest} {whole}) (fp.lt {whole} {limit}))")
    }

    fn is_class(&self, value: &Term, format: FloatFormat, classes: FloatClass) -> String {
        let number = self.float(value, format);
        if classes == FloatClass::NAN {
            return format!("(fp.isNaN {number})");
        }
        let quiet = format!("((_ extract {0} {0}) {1})", format.precision() - 2, self.name(value));
        let test = |class: FloatClass| {
            let kinds = [
                (FloatClass::NAN, "NaN"),
                (FloatClass::INFINITY, "Infinite"),
                (FloatClass::NORMAL, "Normal"),
                (FloatClass::SUBNORMAL, "Subnormal"),
            ];
            let kind = kinds.iter().find(|(kind, _)| kind.contains(class)).map_or("Zero", |(_, name)| name);
            let half = match class {
                FloatClass::QUIET_NAN => format!("(= {quiet} #b1)"),
                FloatClass::SIGNALING_NAN => format!("(= {quiet} #b0)"),
                _ if FloatClass::NEGATIVE.contains(class) => format!("(fp.isNegative {number})"),
                _ => format!("(fp.isPositive {number})"),
            };
            format!(" (and (fp.is{kind} {number}) {half})")
        };
        format!("(or false{})", classes.iter().map(test).collect::<String>())
    }
}

fn is_expressible(op: FloatPrimitive, format: FloatFormat) -> bool {
    match op {
        FloatPrimitive::Rem => false,
        FloatPrimitive::Convert(to) => format.is_ieee() && to.is_ieee(),
        _ => format.is_ieee(),
    }
}

fn from_vector(width: u32, vector: String) -> String {
    if width == 1 { format!("(= {vector} #b1)") } else { vector }
}

/// The values in a reply to `get-value`, which has the form `((name value) ...)`, for symbols of these widths.
pub fn parse_values(reply: &str, widths: impl Iterator<Item = u32>) -> Option<Vec<Int>> {
    let mut words = reply.split(|c: char| c.is_whitespace() || c == '(' || c == ')').filter(|word| !word.is_empty());
    let value = |width: u32| {
        words.next()?;
        let word = words.next()?;
        match word.split_at_checked(2) {
            _ if word == "true" || word == "false" => Some(Int::new(width, (word == "true").into())),
            _ if word == "_" => {
                let digits = words.next()?.strip_prefix("bv")?;
                words.next()?;
                Int::parse_radix(width, digits.as_bytes(), 10)
            }
            Some(("#b", digits)) => Int::parse_radix(width, digits.as_bytes(), 2),
            Some(("#x", digits)) => Int::parse_radix(width, digits.as_bytes(), 16),
            _ => None,
        }
    };
    widths.map(value).collect()
}

/// Whether the solver is told less about this node than its meaning.
pub fn is_approximated(term: &Term) -> bool {
    matches!(term.parts(), Some((&Op::Float(op, format), _)) if !is_expressible(op, format))
}
