//! The examples, and the programs that they make.
#![allow(dead_code, reason = "each example has its own `main`")]

#[path = "../../examples/call_graph.rs"]
mod call_graph;
#[path = "../../examples/count_calls.rs"]
mod count_calls;
#[path = "../../examples/tiny_language.rs"]
mod tiny_language;

use sloyd::Module;

use crate::common::{output_of, product};

#[test]
fn the_small_language_compiles_to_a_native_program() {
    let source = "fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2);
                  gcd(a, b) = if b then gcd(b, a % b) else a;
                  main() = gcd(fib(30), fib(20)) * 100 / (7 - 5)";
    assert_eq!(output_of("clang-22", &[], &tiny_language::compile(source).unwrap()), "2750\n");
    let wrong = tiny_language::compile("f(x) = x; main() = f(1, 2)").unwrap_err().to_string();
    assert!(wrong.contains("the arguments do not fit"), "{wrong}");
}

#[test]
fn the_call_graph_of_a_rust_program() {
    let source = "mod inner { pub fn leaf() {} pub fn apply(f: fn()) { f() } } fn main() { inner::apply(inner::leaf) }";
    let bitcode = product("rustc", &["-g", "--emit=llvm-bc", "--crate-name=demo", "-"], source);
    let edges = call_graph::edges(&Module::parse(bitcode).unwrap());
    let own: Vec<_> =
        edges.iter().filter(|(caller, _)| caller.starts_with("demo::")).map(|(a, b)| (&**a, &**b)).collect();
    assert_eq!(own, [("demo::inner::apply", "(indirect)"), ("demo::main", "demo::inner::apply")]);
}

#[test]
fn an_instrumented_program_counts_its_calls() {
    let source = "int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); } int main() { return fib(10) != 55; }";
    let mut module = Module::parse(product("clang-22", &["-g", "-c", "-emit-llvm", "-xc", "-"], source)).unwrap();
    count_calls::instrument(&mut module).unwrap();
    assert_eq!(output_of("clang-22", &[], &module.to_bitcode().unwrap()), "177 fib\n1 main\n");
}
