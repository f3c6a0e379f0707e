//! A compiler for a small language of functions on integers.
//!
//!     cargo run --example tiny_language -- 'fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2); main() = fib(30)' fib.bc
//!     clang-22 fib.bc -o fib && ./fib

use std::collections::HashMap;
use std::iter::Peekable;

use sloyd::{Builder, Global, Linkage, Module, Opcode, Pipeline, Predicate, Type, Value};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

enum Expression<'s> {
    Number(i64),
    Variable(&'s str),
    Call(&'s str, Vec<Self>),
    Binary(&'s str, Box<[Self; 2]>),
    If(Box<[Self; 3]>),
}

struct Definition<'s> {
    name: &'s str,
    params: Vec<&'s str>,
    body: Expression<'s>,
}

/// Words and numbers, and each other character that is no space.
fn tokens(mut source: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = source.trim_start();
        let word = rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len());
        let token;
        (token, source) = rest.split_at(word.max(rest.chars().next()?.len_utf8()));
        Some(token)
    })
}

struct Parser<I: Iterator>(Peekable<I>);

impl<'s, I: Iterator<Item = &'s str>> Parser<I> {
    fn next(&mut self) -> Result<&'s str> {
        Ok(self.0.next().ok_or("the program ends too soon")?)
    }

    fn eat(&mut self, token: &str) -> bool {
        self.0.next_if(|&next| next == token).is_some()
    }

    fn expect(&mut self, token: &str) -> Result<&mut Self> {
        if self.eat(token) { Ok(self) } else { Err(format!("expected '{token}'").into()) }
    }

    /// The rest of a list in parentheses.
    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(")") {
            items.push(item(if items.is_empty() { self } else { self.expect(",")? })?);
        }
        Ok(items)
    }

    fn program(&mut self) -> Result<Vec<Definition<'s>>> {
        let mut definitions = Vec::new();
        while definitions.is_empty() || self.eat(";") {
            let (name, params) = (self.next()?, self.expect("(")?.list(Self::next)?);
            definitions.push(Definition { name, params, body: self.expect("=")?.expression(0)? });
        }
        self.0.next().map_or(Ok(definitions), |token| Err(format!("unexpected '{token}'").into()))
    }

    fn expression(&mut self, level: usize) -> Result<Expression<'s>> {
        let Some(operators) = ["<", "+-", "*/%"].get(level) else { return self.atom() };
        let mut left = self.expression(level + 1)?;
        while let Some(operator) = self.0.next_if(|token| operators.contains(token)) {
            left = Expression::Binary(operator, Box::new([left, self.expression(level + 1)?]));
        }
        Ok(left)
    }

    fn atom(&mut self) -> Result<Expression<'s>> {
        Ok(match self.next()? {
            "(" => self.expression(0).and_then(|inner| self.expect(")").map(|_| inner))?,
            "if" => {
                let (condition, yes) = (self.expression(0)?, self.expect("then")?.expression(0)?);
                Expression::If(Box::new([condition, yes, self.expect("else")?.expression(0)?]))
            }
            name if self.eat("(") => Expression::Call(name, self.list(|parser| parser.expression(0))?),
            word => word.parse().map_or(Expression::Variable(word), Expression::Number),
        })
    }
}

struct Scope<'a> {
    functions: &'a HashMap<&'a str, Global>,
    variables: HashMap<&'a str, Value>,
}

impl Scope<'_> {
    fn compile(&self, b: &mut Builder<'_, '_>, expression: &Expression<'_>) -> sloyd::Result<Value> {
        let undefined = |name: &str| sloyd::Error::custom(format!("'{name}' is not defined"));
        match expression {
            Expression::Number(number) => Ok(b.context().i64(*number)),
            Expression::Variable(name) => self.variables.get(name).copied().ok_or_else(|| undefined(name)),
            Expression::Call(name, arguments) => {
                let arguments =
                    arguments.iter().map(|argument| self.compile(b, argument)).collect::<sloyd::Result<Vec<_>>>()?;
                b.call(*self.functions.get(name).ok_or_else(|| undefined(name))?, &arguments)
            }
            Expression::Binary(operator, operands) => {
                let (left, right) = (self.compile(b, &operands[0])?, self.compile(b, &operands[1])?);
                match *operator {
                    "+" => b.add(left, right),
                    "-" => b.sub(left, right),
                    "*" => b.mul(left, right),
                    "/" => b.sdiv(left, right),
                    "%" => b.srem(left, right),
                    _ => b.compare(Predicate::Slt, left, right).and_then(|less| b.cast(Opcode::ZExt, less, Type::I64)),
                }
            }
            Expression::If(parts) => {
                let (condition, zero) = (self.compile(b, &parts[0])?, b.context().i64(0));
                let (condition, result) = (b.compare(Predicate::Ne, condition, zero)?, b.alloca(Type::I64)?);
                let (yes, no, join) = (b.add_block("then")?, b.add_block("else")?, b.add_block("join")?);
                b.branch(condition, yes, no)?;
                for (block, arm) in [(yes, &parts[1]), (no, &parts[2])] {
                    b.switch_to(block);
                    let value = self.compile(b, arm)?;
                    b.store(value, result)?;
                    b.jump(join)?;
                }
                b.switch_to(join);
                b.load(Type::I64, result)
            }
        }
    }
}

/// C's `main`, which prints the result of the program's.
fn add_entry_point(module: &mut Module, program: Global) -> sloyd::Result<()> {
    let cx = module.context();
    let (main, printf) = (cx.function_type(Type::I32, &[])?, cx.variadic_type(Type::I32, &[Type::PTR])?);
    let format = module.add_constant("format", cx.bytes("%lld\n\0"))?;
    let (main, printf) = (module.add_function("main", main)?, module.add_function("printf", printf)?);
    module.edit(main, |f| {
        let (entry, success) = (f.add_block("entry")?, f.context().i32(0));
        let mut b = f.builder(entry);
        let result = b.call(program, &[])?;
        b.call(printf, &[format.into(), result])?;
        b.ret(success).map(drop)
    })
}

/// The program as optimized bitcode.
pub fn compile(source: &str) -> Result<Vec<u8>> {
    let definitions = Parser(tokens(source).peekable()).program()?;
    let (mut module, mut functions) = (Module::new("tiny"), HashMap::new());
    for Definition { name, params, .. } in &definitions {
        let ty = module.context().function_type(Type::I64, &vec![Type::I64; params.len()])?;
        let function = module.add_function(&format!("tiny.{name}"), ty)?;
        module.set_linkage(function, Linkage::Internal)?;
        if functions.insert(*name, function).is_some() {
            return Err(format!("'{name}' is defined twice").into());
        }
    }
    for Definition { name, params, body } in &definitions {
        module.edit(functions[name], |f| {
            let scope = Scope { functions: &functions, variables: params.iter().copied().zip(f.arguments()).collect() };
            let entry = f.add_block("entry")?;
            let mut b = f.builder(entry);
            let result = scope.compile(&mut b, body)?;
            b.ret(result)
        })?;
    }
    add_entry_point(&mut module, *functions.get("main").ok_or("there is no 'main'")?)?;
    Pipeline::parse("mem2reg,instcombine")?.run(&mut module)?;
    Ok(module.to_bitcode()?)
}

fn main() -> Result<()> {
    let [_, source, output] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: tiny_language PROGRAM OUTPUT.bc".into());
    };
    Ok(std::fs::write(output, compile(source)?)?)
}
