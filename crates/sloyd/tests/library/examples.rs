//! The examples, and the programs that they make.
#![allow(dead_code, reason = "each example has its own `main`")]

#[path = "../../examples/call_graph.rs"]
mod call_graph;
#[path = "../../examples/count_calls.rs"]
mod count_calls;

use std::path::Path;

use sloyd::Module;

use crate::common::{Folder, SLOYD, output_of, product, run};

/// Cargo builds the examples before it runs all tests, but not before it runs only some.
fn tutorial() -> String {
    let program = Path::new(SLOYD).with_file_name("examples/tutorial");
    assert!(program.is_file(), "run `cargo build --example tutorial` first, with the same profile");
    program.display().to_string()
}

#[test]
fn the_tutorials_prompt_keeps_definitions_and_survives_errors() {
    let input =
        "def square(x) = x * x\nsquare(print(7)) + 1\nsquare(1, 2)\ndef square(y) = 0\nlet a = 3 in square(a)\n";
    let errors = "error: nothing defines the symbol 'square.2'\nerror: the symbol 'square.1' is defined twice\n";
    assert_eq!(run(tutorial(), &[], input).ok(), format!("7\n50\n{errors}9\n"));
}

#[test]
fn gdb_steps_through_the_tutorials_native_program() {
    let folder = Folder::new();
    folder.write("fib.toy", include_str!("../../examples/tutorial/fib.toy"));
    for flag in ["-O2", ""] {
        let build = format!("{} fib.toy fib.o {flag} && llvm-dwarfdump-22 --verify --quiet fib.o", tutorial());
        assert_eq!(folder.quietly(&format!("{build} && cc fib.o -o fib && ./fib")), "30\n832040\n");
    }
    let steps = "-ex 'break fib.toy:4 if n == 10' -ex run -ex delete -ex next -ex 'info locals'";
    let said = folder.shell(&format!("gdb -q -nx -batch {steps} ./fib")).ok();
    assert!(said.contains("fib (n=10) at") && said.ends_with("5\t    a + b\nb = 21\na = 34\n"), "{said}");
}

#[test]
fn gdb_stops_in_code_of_the_prompt() {
    let folder = Folder::new();
    folder.write("input", "def twice(x) = x + print(x)\ntwice(21)\n");
    let steps = "-ex 'set breakpoint pending on' -ex 'break twice' -ex 'run < input' -ex backtrace";
    let said = folder.shell(&format!("gdb -q -nx -batch {steps} {}", tutorial())).ok();
    assert!(said.contains("twice (x=21) at ./prompt:1") && said.contains("tutorial::"), "{said}");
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
