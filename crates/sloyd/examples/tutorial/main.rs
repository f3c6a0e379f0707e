//! A small language of functions on integers, with a prompt and a native compiler. `docs/tutorial.md` explains it.
//!
//!     cargo run --example tutorial                      # the prompt
//!     cargo run --example tutorial -- fib.toy fib.o     # an object; add -O2 to optimize

mod lower;
mod syntax;

use std::io::{IsTerminal, Write};
use std::path::Path;

use sloyd::{CodeGenerator, Jit, Module, Pipeline};
use syntax::{Definition, Expression, Parser, Token};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A native program's `print`, and the `main` that starts it.
const RUNTIME: &str = r#"
    @format = private constant [6 x i8] c"%lld\0A\00"
    declare i32 @printf(ptr, ...)
    declare i64 @top.level.0()
    define i64 @print.1(i64 %x) {
      call i32 (ptr, ...) @printf(ptr @format, i64 %x)
      ret i64 %x
    }
    define i32 @main() {
      %result = call i64 @top.level.0()
      call i64 @print.1(i64 %result)
      ret i32 0
    }"#;

/// The prompt's `print`.
extern "C" fn print(x: i64) -> i64 {
    println!("{x}");
    x
}

/// An expression outside any function gets one that no program can name.
fn top_level(body: Expression<'_>) -> Definition<'_> {
    Definition { name: Token { text: "top.level", line: 0, column: 0 }, params: Vec::new(), body }
}

fn evaluate(jit: &mut Jit, passes: &Pipeline<'_>, line: &str) -> Result<()> {
    let add = |definitions: &[Definition<'_>]| {
        let mut module = lower::module(Path::new("prompt"), definitions)?;
        passes.run(&mut module)?;
        jit.add(module)
    };
    let (definitions, expression) = Parser::new(line).program()?;
    if !definitions.is_empty() {
        add(&definitions)?;
    }
    let Some(expression) = expression else { return Ok(()) };
    let module = add(&[top_level(expression)])?;
    let function = jit.function::<fn() -> i64>(&lower::symbol("top.level", 0))?;
    // SAFETY: the language has no pointers and nothing that is undefined.
    #[allow(unsafe_code)]
    print(unsafe { function.call() });
    Ok(jit.remove(module)?)
}

fn prompt() -> Result<()> {
    let (mut jit, passes) = (Jit::new(), Pipeline::parse("default<O2>")?);
    jit.define(&lower::symbol("print", 1), print as *const ())?;
    loop {
        if std::io::stdin().is_terminal() {
            print!("> ");
            std::io::stdout().flush()?;
        }
        let mut line = String::new();
        if std::io::stdin().read_line(&mut line)? == 0 {
            return Ok(());
        }
        if let Err(error) = evaluate(&mut jit, &passes, &line) {
            println!("error: {error}");
        }
    }
}

fn compile(source: &Path, object: &Path, level: u8) -> Result<()> {
    let text = std::fs::read_to_string(source)?;
    let (mut definitions, expression) = Parser::new(&text).program()?;
    definitions.push(top_level(expression.ok_or("the program does not end in an expression")?));
    let program = lower::module(&std::path::absolute(source)?, &definitions)?;
    let mut module = Module::link([program, Module::parse(RUNTIME)?])?;
    Pipeline::parse(&format!("default<O{level}>"))?.run(&mut module)?;
    Ok(std::fs::write(object, CodeGenerator::default().level(level).object(&module)?)?)
}

fn main() -> Result<()> {
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => prompt(),
        [source, object] => compile(source.as_ref(), object.as_ref(), 0),
        [source, object, flag] if flag == "-O2" => compile(source.as_ref(), object.as_ref(), 2),
        _ => Err("usage: tutorial [SOURCE OBJECT [-O2]]".into()),
    }
}
