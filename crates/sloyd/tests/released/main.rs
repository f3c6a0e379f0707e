//! What users of earlier releases have stored and written. Each folder is named for the commit of a release, and its
//! files never change: they are that release's examples, and files that it wrote.
#![allow(dead_code, reason = "each example has its own `main`")]

#[path = "4896574/call_graph.rs"]
mod call_graph;
#[path = "../common/mod.rs"]
mod common;
#[path = "4896574/count_calls.rs"]
mod count_calls;
#[path = "4896574/tiny_language.rs"]
mod tiny_language;

use common::{Folder, output_of, product};
use sloyd::Module;

fn stored_files() -> Folder {
    let folder = Folder::new();
    folder.write("squares.ll", include_bytes!("4896574/squares.ll"));
    folder.write("squares.bc", include_bytes!("4896574/squares.bc"));
    folder.write("mine.rules", include_bytes!("4896574/mine.rules"));
    folder.write("mine.proofs", include_bytes!("4896574/mine.proofs"));
    folder
}

#[test]
fn text_and_bitcode_open_whole() {
    let folder = stored_files();
    for file in ["squares.ll", "squares.bc"] {
        assert_eq!(folder.quietly(&format!("sloyd opt -S < {file}")), include_str!("4896574/squares.ll"));
        assert_eq!(folder.quietly(&format!("sloyd opt -O2 {file} -o new.bc && sloyd run new.bc")), "41.50\n");
    }
}

#[test]
fn rules_keep_their_proofs_and_fire() {
    let folder = stored_files();
    let prove = folder.shell("XDG_CACHE_HOME=$PWD sloyd rules prove --no-solver mine.rules --record mine.proofs");
    assert_eq!(prove.status, Some(0), "{}", prove.err);
    assert!((prove.out + &prove.err).contains("6 of 6 rules proved, 6 of them earlier"));
    assert_eq!(folder.read("mine.proofs"), include_bytes!("4896574/mine.proofs"));

    folder.write("in.ll", "define i8 @f(i8 %x, i8 %y) {\n %o = or i8 %x, %y\n %r = and i8 %x, %o\n ret i8 %r\n}");
    let options = "-disable-output -passes=instcombine --rules mine.rules --trust-rules --print-rules";
    assert_eq!(folder.quietly(&format!("sloyd opt {options} in.ll 2>&1")), "@f: and %r: rule own_absorbs\n");
}

#[test]
fn the_small_language_compiles_a_program() {
    let source = "fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2); main() = fib(20)";
    assert_eq!(output_of("clang-22", &[], &tiny_language::compile(source).unwrap()), "6765\n");
}

#[test]
fn the_call_graph_names_rust_functions() {
    let source = "fn leaf() {} fn main() { leaf() }";
    let bitcode = product("rustc", &["-g", "--emit=llvm-bc", "--crate-name=demo", "-"], source);
    let edges = call_graph::edges(&Module::parse(bitcode).unwrap());
    assert!(edges.iter().any(|(caller, callee)| caller == "demo::main" && callee == "demo::leaf"), "{edges:?}");
}

#[test]
fn the_instrumentation_counts_calls() {
    let source = "void f(void) {} int main(void) { f(); f(); }";
    let mut module = Module::parse(product("clang-22", &["-c", "-emit-llvm", "-xc", "-"], source)).unwrap();
    count_calls::instrument(&mut module).unwrap();
    assert_eq!(output_of("clang-22", &[], &module.to_bitcode().unwrap()), "2 f\n1 main\n");
}
