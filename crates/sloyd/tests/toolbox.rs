//! What scripts for `opt` and `llvm-extract` expect besides optimization: printers, graphs, lowerings and their options.

mod common;

use common::{Folder, files, opt, output_of, product};

const COUNTING: &str = "define i32 @f(ptr %p, i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %old = load i32, ptr %p
  store i32 %i, ptr %p
  %next = add nuw i32 %i, 1
  %more = icmp ne i32 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i32 %old
}";

fn said(arguments: &str, input: &str) -> String {
    let ran = opt(&format!("-disable-output {arguments}").split(' ').collect::<Vec<_>>(), input);
    assert_eq!(ran.status, Some(0), "{}", ran.err);
    ran.err
}

#[test]
fn printers_show_what_the_analyses_find() {
    for (printer, expected) in [
        ("domtree", "  [1] %entry\n    [2] %loop\n      [3] %exit\n"),
        ("postdomtree", "  [1] <<exit node>>\n    [2] %exit\n      [3] %loop\n        [4] %entry\n"),
        ("loops", "Loop at depth 1 containing: %loop<header><latch><exiting>\n"),
        ("scalar-evolution", "  -->  {0,+,1}<nuw><%loop> U: "),
        ("scalar-evolution", "Loop %loop: backedge-taken count is (-1 + %n)\n"),
        ("memoryssa", "; MemoryUse(1)\n  %old = load i32, ptr %p, align 4\n; 2 = MemoryDef(1)\n"),
        ("memoryssa", "; 1 = MemoryPhi({%loop,2},{%entry,liveOnEntry})\n"),
        ("block-freq", " - %exit: float = 1.0000\n"),
    ] {
        let printed = said(&format!("-passes=print<{printer}>"), COUNTING);
        assert!(printed.contains(expected), "{printer}: {printed}");
    }
    assert_eq!(said("-passes=print", COUNTING), opt(&["-S"], COUNTING).ok());
    assert_eq!(said("-passes=function(print,print)", COUNTING).matches("define").count(), 2);
    assert!(said("-passes=instcount -stats", COUNTING).contains(" 8 instcount - all instructions\n"));
}

#[test]
fn graphs_go_to_the_files_that_opt_names() {
    let folder = Folder::new();
    folder.write("in.ll", format!("{COUNTING}\ndefine void @g() {{\n call i32 @f(ptr null, i32 1)\n ret void\n}}"));
    folder.shell("sloyd opt -disable-output -passes=dot-callgraph,dot-cfg-only,dot-dom,dot-post-dom-only in.ll").ok();
    for (file, line) in [
        ("in.ll.callgraph.dot", "f1 -> f0;"),
        (".f.dot", "b1 [label=\"loop:\\l\"];"),
        ("dom.f.dot", "b0 -> b1 "),
        ("postdomonly.f.dot", "b2 -> b1 "),
    ] {
        assert!(String::from_utf8(folder.read(file)).unwrap().contains(line), "{file}");
    }
}

#[test]
fn lint_names_what_is_plainly_wrong() {
    let lint = |body: &str| {
        let head = "@c = constant i32 0\ndeclare fastcc void @fast()\ndeclare void @g(ptr)";
        said("-passes=lint", &format!("{head}\ndefine void @f(i32 %x) {{\n%s = alloca i32\n{body}\nret void\n}}"))
    };
    for (body, complaint) in [
        ("load i8, ptr null", "null or undefined pointer"),
        ("store i32 1, ptr @c", "write to a constant"),
        ("load i64, ptr %s, align 4", "beyond the bounds"),
        ("load i32, ptr %s, align 8", "less aligned"),
        ("udiv i32 %x, 0", "division by zero"),
        ("shl i32 %x, 32", "shift is too large"),
        ("call void @fast()", "calling conventions"),
        ("tail call void @g(ptr %s)", "tail call"),
    ] {
        assert!(lint(body).contains(complaint), "{body}: {}", lint(body));
    }
    assert_eq!(lint("store i32 %x, ptr %s\nshl i32 %x, 31\nudiv i32 1, %x\ncall void @g(ptr %s)"), "");
}

#[test]
fn tuning_options_take_effect() {
    let optimized =
        |arguments: &str, input: &str| opt(&format!("-S {arguments}").split(' ').collect::<Vec<_>>(), input).ok();
    let unrolled = optimized("-passes=loop-unroll -unroll-count=3", &COUNTING.replace("%next, %n", "%next, 3000"));
    assert_eq!(unrolled.matches("store").count(), 3);

    let large = format!("declare void @x()\ndefine void @large() {{\n{}ret void\n}}", "call void @x()\n".repeat(20));
    let calling = large + "\ndefine void @f() {\n call void @large()\n ret void\n}";
    assert!(optimized("-O2", &calling).contains("call void @large"));
    assert!(!optimized("-O2 -inline-threshold=1000", &calling).contains("call void @large"));

    let source = "int f(int *p, float *q) { *p = 1; *q = 2; return *p; }";
    let tagged =
        product("clang-22", &["-O1", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-xc", "-"], source);
    let tagged = str::from_utf8(&tagged).unwrap();
    assert!(optimized("-O2 -aa-pipeline=basic-aa,tbaa", tagged).contains("ret i32 1"));
    assert!(!optimized("-O2 -aa-pipeline=basic-aa", tagged).contains("ret i32 1"));
}

#[test]
fn passes_are_announced_before_they_run() {
    let announced = said("-passes=globaldce,dce -debug-pass-manager", COUNTING);
    assert_eq!(announced, "Running pass: globaldce on [module]\nRunning pass: dce on f\n");
    let dumped = said("-passes=dce,reg2mem -print-before=reg2mem", COUNTING);
    assert!(dumped.starts_with("; *** IR Dump Before reg2mem on f ***") && dumped.contains("phi"), "{dumped}");
    assert!(opt(&["-print-passes"], "").ok().contains("\n  print<loops>\n"));
}

#[test]
fn what_only_llvm_has_is_called_that() {
    for (argument, message) in [
        ("-passes=newgvn", "LLVM has the pass 'newgvn', but Sloyd lacks it; use 'gvn'"),
        ("-passes=print<regions>", "LLVM has the pass 'print<regions>', but Sloyd lacks it"),
        ("-passes=asan<kernel>", "LLVM has the pass 'asan', but Sloyd lacks it; leave it out"),
        ("-passes=cgscc(devirt<4>(inline))", "LLVM has the pass 'devirt', but Sloyd lacks it; 'cgscc' itself"),
        ("-passes=coro-cond(coro-early)", "LLVM has the pass 'coro-cond', but Sloyd lacks it"),
        ("-mem2reg", "'mem2reg' is a pass, and not an option: write -passes=mem2reg"),
        ("-enable-load-pre=false", "opt has the option '-enable-load-pre', but Sloyd lacks it"),
        ("-print-module-scope", "use the pass 'print'"),
    ] {
        let ran = opt(&["-S", argument], "");
        assert!(ran.status == Some(1) && ran.err.contains(message), "{argument}: {ran:?}");
    }
}

#[test]
fn arguments_come_from_files() {
    let folder = Folder::new();
    folder.write("a b.ll", COUNTING);
    folder.write("outer", "\u{feff}-S\r\n@inner 'a b.ll'");
    folder.write("inner", "-passes=reg2mem -strip-debug -relocation-model=pic");
    folder.write("endless", "@endless");
    assert!(folder.quietly("sloyd opt @outer").contains("%i.reg2mem"));
    assert!(folder.shell("sloyd opt @endless").err.contains("endless includes itself"));
}

#[test]
fn extracted_parts_link_to_the_whole() {
    let folder = Folder::new();
    folder.write(
        "a.c",
        "static int count = 40; static int step(void) { return ++count; }
        int twice(void) { step(); return step(); } int main(void) { return twice(); }",
    );
    folder.quietly("clang-22 -g -fPIC -c -emit-llvm a.c");
    let defined = |options: &str| {
        let text = folder.quietly(&format!("sloyd extract -S {options} a.bc"));
        ["main", "step", "twice"].map(|name| text.lines().any(|line| line.starts_with("define") && line.contains(name)))
    };
    assert_eq!(defined("-func=twice"), [false, false, true]);
    assert_eq!(defined("-rfunc='^t' -recursive"), [false, true, true]);
    assert_eq!(defined("-func=twice -delete"), [true, true, false]);
    let parts = "sloyd extract -func=step a.bc -o one.bc && sloyd extract -func=step -delete a.bc -o rest.bc";
    assert_eq!(folder.quietly(&format!("{parts} && clang-22 one.bc rest.bc && ./a.out; echo $?")), "42\n");
    assert_eq!(
        folder.shell("sloyd extract -func=count a.bc").err,
        "sloyd: error: a.bc: no function is called 'count'\n"
    );
}

#[test]
fn extracted_parts_agree_on_comdats_and_numbered_globals() {
    let folder = Folder::new();
    folder.write(
        "a.ll",
        "$c = comdat any
        @0 = private constant i32 1
        @1 = private constant i32 40
        @labels = global [1 x ptr] [ptr blockaddress(@main, %last)]
        define linkonce_odr i32 @c() comdat {\n ret i32 2\n}
        define linkonce_odr i32 @d() comdat($c) {\n %x = load i32, ptr @1\n ret i32 %x\n}
        define i32 @main() {
          %x = call i32 @c()
          %y = call i32 @d()
          %sum = add i32 %x, %y
          br label %last
        last:
          ret i32 %sum
        }",
    );
    let parts = "sloyd extract -func=d a.ll -o one.bc && sloyd extract -func=d -delete a.ll -o rest.bc";
    assert_eq!(folder.quietly(&format!("{parts} && clang-22 -w one.bc rest.bc && ./a.out; echo $?")), "42\n");
    assert_eq!(
        folder.shell("sloyd extract -S -glob=labels a.ll").err,
        "sloyd: error: a.ll: this part cannot stand alone: it has the address of a block of '@main'\n"
    );
}

#[test]
fn programs_run_the_same_after_each_lowering() {
    for source in files("programs", &["c", "cpp"]) {
        let optimized = product("clang-22", &["-w", "-O2", "-g", "-c", "-emit-llvm", source.to_str().unwrap()], "");
        let expected = output_of("clang++-22", &[], &optimized);
        for passes in [
            "mergefunc,scalarizer,lower-switch,mergereturn,instnamer,loop-reduce",
            "break-crit-edges,lower-atomic,reg2mem,strip",
        ] {
            let lowered = product(common::SLOYD, &["opt", "-verify-each", "-p", passes], &optimized);
            assert_eq!(output_of("clang++-22", &[], &lowered), expected, "{source:?}, {passes}");
        }
    }
}
