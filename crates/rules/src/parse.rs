//! Turns the tokens of one rule or definition into a syntax tree. Operators become calls of named operations.

use crate::error::{Outcome, mistake};
use crate::lex::Token;

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub(crate) struct Expr<'a> {
    pub at: usize,
    pub kind: ExprKind<'a>,
}

#[derive(Clone, Debug)]
pub(crate) enum ExprKind<'a> {
    Name(&'a str),
    Int(i64),
    Float(f64),
    /// `name @ expr` or `name = expr`
    Bind(&'a str, Box<Expr<'a>>),
    /// `instruction.flag`
    Flag(&'a str, Token<'a>),
    /// `name.modifier[flags](arguments)`
    Call(Call<'a>),
}

#[derive(Clone, Debug)]
pub(crate) struct Call<'a> {
    pub name: &'a str,
    pub modifiers: Vec<Token<'a>>,
    pub flags: Vec<Grant<'a>>,
    pub arguments: Vec<Expr<'a>>,
}

/// `nsw & a & b if condition`: the flags that all the words, each a flag or an instruction, have in common.
#[derive(Clone, Debug)]
pub(crate) struct Grant<'a> {
    pub words: Vec<Token<'a>>,
    pub condition: Option<Expr<'a>>,
}

/// `if guards when profit => results`. All results but the last are bindings.
pub(crate) struct Arm<'a> {
    pub guards: Vec<Expr<'a>>,
    pub profit: Vec<Expr<'a>>,
    pub results: Vec<Expr<'a>>,
}

#[derive(Clone)]
pub(crate) struct Definition<'a> {
    pub parameters: Vec<&'a str>,
    pub body: Expr<'a>,
}

/// The binding strength and the name of a binary operator. Strengths are Rust's.
fn operator(text: &str) -> Option<(u8, &'static str)> {
    Some(match text {
        "||" => (1, "logical_or"),
        "&&" => (2, "logical_and"),
        "==" => (3, "eq"),
        "!=" => (3, "ne"),
        "<u" => (3, "ult"),
        "<=u" => (3, "ule"),
        ">u" => (3, "ugt"),
        ">=u" => (3, "uge"),
        "<s" => (3, "slt"),
        "<=s" => (3, "sle"),
        ">s" => (3, "sgt"),
        ">=s" => (3, "sge"),
        "|" => (4, "or"),
        "^" => (5, "xor"),
        "&" => (6, "and"),
        "<<" => (7, "shl"),
        ">>u" => (7, "lshr"),
        ">>s" => (7, "ashr"),
        "+" => (8, "add"),
        "-" => (8, "sub"),
        "*" => (9, "mul"),
        "/u" => (9, "udiv"),
        "/s" => (9, "sdiv"),
        "%u" => (9, "urem"),
        "%s" => (9, "srem"),
        _ => return None,
    })
}

fn call<'a>(at: usize, name: &'a str, flags: Vec<Grant<'a>>, arguments: Vec<Expr<'a>>) -> Expr<'a> {
    Expr { at, kind: ExprKind::Call(Call { name, modifiers: Vec::new(), flags, arguments }) }
}

pub(crate) struct Parser<'a, 't> {
    tokens: &'t [Token<'a>],
    /// The offset of the end of the item.
    end: usize,
    depth: usize,
}

impl<'a, 't> Parser<'a, 't> {
    pub fn new(tokens: &'t [Token<'a>], end: usize) -> Self {
        Self { tokens, end, depth: 0 }
    }

    /// A pattern and its arms.
    pub fn rule(mut self) -> Outcome<(Expr<'a>, Vec<Arm<'a>>)> {
        let pattern = self.expr()?;
        let mut arms = Vec::new();
        while arms.is_empty() || !self.tokens.is_empty() {
            let guards = if self.eat("if") { self.list(Self::clause)? } else { Vec::new() };
            let profit = if self.eat("when") { self.list(Self::clause)? } else { Vec::new() };
            self.expect("=>")?;
            arms.push(Arm { guards, profit, results: self.list(Self::clause)? });
        }
        Ok((pattern, arms))
    }

    /// `name(parameters) = body` or `name = body`
    pub fn definition(mut self) -> Outcome<(Token<'a>, Definition<'a>)> {
        let name = self.name()?;
        let mut parameters = Vec::new();
        if self.eat("(") {
            parameters = self.list(|parser| Ok(parser.name()?.text))?;
            self.expect(")")?;
        }
        self.expect("=")?;
        let body = self.expr()?;
        if self.tokens.is_empty() { Ok((name, Definition { parameters, body })) } else { self.expected("the end") }
    }

    fn peek(&self) -> Token<'a> {
        self.tokens.first().copied().unwrap_or(Token { text: "", at: self.end })
    }

    fn advance(&mut self) -> Token<'a> {
        let token = self.peek();
        self.tokens = self.tokens.get(1..).unwrap_or_default();
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        if found {
            self.advance();
        }
        found
    }

    fn expected<T>(&self, what: &str) -> Outcome<T> {
        match self.peek() {
            Token { text: "", at } => mistake(at, format!("expected {what}, but the rule ends here")),
            Token { text: text @ ("<" | ">" | "<=" | ">=" | ">>" | "/" | "%"), at } => {
                mistake(at, format!("`{text}` needs a signedness: write `{text}u` or `{text}s`"))
            }
            Token { text, at } => mistake(at, format!("expected {what}, found `{text}`")),
        }
    }

    fn expect(&mut self, text: &str) -> Outcome<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    fn name(&mut self) -> Outcome<Token<'a>> {
        if self.peek().is_name() { Ok(self.advance()) } else { self.expected("a name") }
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Outcome<T>) -> Outcome<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn clause(&mut self) -> Outcome<Expr<'a>> {
        match self.tokens {
            [name, equals, rest @ ..] if name.is_name() && equals.text == "=" => {
                self.tokens = rest;
                Ok(Expr { at: name.at, kind: ExprKind::Bind(name.text, Box::new(self.expr()?)) })
            }
            _ => self.expr(),
        }
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Outcome<Expr<'a>>) -> Outcome<Expr<'a>> {
        if self.depth == MAX_DEPTH {
            return mistake(self.peek().at, format!("this expression is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let expr = parse(self);
        self.depth -= 1;
        expr
    }

    fn expr(&mut self) -> Outcome<Expr<'a>> {
        let condition = self.binary(1)?;
        let at = self.peek().at;
        if !self.eat("?") {
            return Ok(condition);
        }
        let flags = self.flags()?;
        let if_true = self.nested(Self::expr)?;
        self.expect(":")?;
        Ok(call(at, "select", flags, vec![condition, if_true, self.nested(Self::expr)?]))
    }

    fn binary(&mut self, weakest: u8) -> Outcome<Expr<'a>> {
        let left = self.nested(Self::unary)?;
        self.chain(left, weakest)
    }

    fn chain(&mut self, left: Expr<'a>, weakest: u8) -> Outcome<Expr<'a>> {
        let Some((strength, name)) = operator(self.peek().text).filter(|&(strength, _)| strength >= weakest) else {
            return Ok(left);
        };
        let at = self.advance().at;
        let flags = self.flags()?;
        let joined = call(at, name, flags, vec![left, self.binary(strength + 1)?]);
        self.nested(|parser| parser.chain(joined, weakest))
    }

    fn unary(&mut self) -> Outcome<Expr<'a>> {
        let Token { text, at } = self.peek();
        if !matches!(text, "-" | "~" | "!") {
            return self.primary();
        }
        self.advance();
        let flags = self.flags()?;
        let operand = self.nested(Self::unary)?;
        let int = |value| Expr { at, kind: ExprKind::Int(value) };
        Ok(match (text, &operand.kind) {
            ("-", &ExprKind::Int(value)) => int(-value),
            ("-", &ExprKind::Float(value)) => Expr { at, kind: ExprKind::Float(-value) },
            ("-", _) => call(at, "sub", flags, vec![int(0), operand]),
            ("~", _) => call(at, "xor", flags, vec![operand, int(-1)]),
            _ => call(at, "xor", flags, vec![operand, Expr { at, kind: ExprKind::Name("true") }]),
        })
    }

    fn primary(&mut self) -> Outcome<Expr<'a>> {
        if self.eat("(") {
            let inner = self.expr()?;
            self.expect(")")?;
            return Ok(inner);
        }
        let token = self.peek();
        if !token.is_number() && !token.is_name() || matches!(token.text, "if" | "when") {
            return self.expected("an expression");
        }
        self.advance();
        let kind = if token.is_number() { number(token)? } else { self.named(token.text)? };
        Ok(Expr { at: token.at, kind })
    }

    fn named(&mut self, name: &'a str) -> Outcome<ExprKind<'a>> {
        if self.eat("@") {
            return Ok(ExprKind::Bind(name, Box::new(self.nested(Self::unary)?)));
        }
        let mut modifiers = Vec::new();
        while self.eat(".") {
            modifiers.push(self.name()?);
        }
        match (self.peek().text, &modifiers[..]) {
            ("(" | "[", _) | (_, [_, _, ..]) => {}
            (_, &[flag]) => return Ok(ExprKind::Flag(name, flag)),
            (_, []) => return Ok(ExprKind::Name(name)),
        }
        let flags = self.flags()?;
        self.expect("(")?;
        let arguments = self.list(Self::expr)?;
        self.expect(")")?;
        Ok(ExprKind::Call(Call { name, modifiers, flags, arguments }))
    }

    fn flags(&mut self) -> Outcome<Vec<Grant<'a>>> {
        let mut grants = Vec::new();
        while self.eat("[") {
            if !self.eat("]") {
                grants.extend(self.list(Self::grant)?);
                self.expect("]")?;
            }
        }
        Ok(grants)
    }

    fn grant(&mut self) -> Outcome<Grant<'a>> {
        let mut words = vec![self.name()?];
        while self.eat("&") {
            words.push(self.name()?);
        }
        let condition = if self.eat("if") { Some(self.nested(Self::expr)?) } else { None };
        Ok(Grant { words, condition })
    }
}

fn number<'a>(Token { text, at }: Token<'a>) -> Outcome<ExprKind<'a>> {
    // Eight bits of precision and a small exponent fit `half` and `bfloat`, and so every format.
    let is_exact =
        |value: f64| value.to_bits().trailing_zeros() >= 45 && (value == 0.0 || (1e-4..6e4).contains(&value));
    if text.contains('.') {
        return match text.parse() {
            Ok(value) if is_exact(value) => Ok(ExprKind::Float(value)),
            _ => mistake(at, format!("`{text}` is not a number that every float format holds exactly")),
        };
    }
    match text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i64::from_str_radix(digits, 16)) {
        Ok(value) => Ok(ExprKind::Int(value)),
        Err(_) => mistake(at, format!("`{text}` is not a number that fits 63 bits")),
    }
}
