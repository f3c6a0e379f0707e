//! Inputs past each limit, long ones within them, and outputs that cannot be finished, under caps on memory and time.
#![cfg(target_os = "linux")]

mod common;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use common::{Ran, SLOYD, run};
use rustix::process::{Pid, Signal, kill_process};

/// Runs a line of the shell, where `$0` is Sloyd, with 1 GiB of data, a minute of processor time and a small stack.
fn capped(line: &str, input: impl AsRef<[u8]>) -> Ran {
    run("bash", &["-c", &format!("ulimit -d 1048576 -t 60 -s 2048; set -o pipefail; {line}"), SLOYD], input)
}

#[track_caller]
fn assert_refused(ran: Ran, status: i32, cause: &str) {
    let start: String = ran.err.chars().take(300).collect();
    assert!(ran.status == Some(status) && ran.err.contains(cause), "{cause}: {:?}, {start}", ran.status);
    assert!(ran.out.is_empty() && ran.err.len() < 2000, "{cause}: {} bytes of message", ran.err.len());
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    open.repeat(depth) + inside + &close.repeat(depth)
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

#[test]
fn modules_past_a_limit_are_refused() {
    let (deep, too_deep) = (100_000, "nested more than 256 deep");
    let aliases = lines(deep, |level| format!("%t{} = type [1 x %t{level}]", level + 1));
    let fences = lines(300, |scope| format!("fence syncscope(\"s{scope}\") acquire"));
    let shuffle = "shufflevector <1 x i8> poison, <1 x i8> poison, <4000000000 x i32> zeroinitializer";
    for (module, cause) in [
        (format!("@g = external global {}", nest("[1 x ", "i8", "]", deep)), too_deep),
        (format!("@g = external global {}", nest("{", "i8", "}", deep)), too_deep),
        (format!("@g = global ptr {}", nest("getelementptr (i8, ptr ", "@g", ", i64 1)", deep)), too_deep),
        (format!("!0 = {}", nest("!{", "", "}", deep)), too_deep),
        (format!("%t0 = type i8\n{aliases}@g = external global %t{deep}"), "nested too deeply"),
        ("@g = global i8388609 0".into(), "from 1 to 2^23 bits"),
        ("@g = addrspace(16777216) global i8 0".into(), "must fit 24 bits"),
        ("@g = global i8 0, align 8589934592".into(), "up to 2^32"),
        ("@g = external global <4294967296 x i8>".into(), "2^32 - 1 elements"),
        (format!("define void @f() {{\n  {shuffle}\n  ret void\n}}"), "2^20 lanes"),
        (format!("define void @f() {{\n{fences}ret void\n}}"), "at most 256 scopes"),
    ] {
        assert_refused(capped("$0 opt -S", module), 1, cause);
    }
}

#[test]
fn pipelines_and_rules_past_a_limit_are_refused() {
    for (pipeline, cause) in [
        (nest("function(", "dce", ")", 1000), "nested more than 32 deep"),
        (nest("repeat<1000>(", "dce", ")", 4), "more than 100000 passes"),
        ("repeat<100000>(function(repeat<100000>(dce)))".into(), "more than 100000 passes"),
        (nest("repeat<100000>(", "require<aa>", ")", 2), "more than 100000 passes"),
    ] {
        assert_refused(capped(&format!("$0 opt -S -p '{pipeline}'"), ""), 1, cause);
    }
    let choices: String = (0..40).map(|label| format!(" + {{a{label}: 1, 2}}")).collect();
    for (rule, cause) in [
        (format!("r: {} + 0 => x", nest("(", "x", ")", 100_000)), "nested more than 64 deep"),
        (format!("r: {}x => x", "~".repeat(100_000)), "nested more than 64 deep"),
        (format!("r: x{} => x", " + 0".repeat(100_000)), "nested more than 64 deep"),
        (format!("r: x{choices} => x"), "more than 1024 members"),
    ] {
        assert_refused(capped("$0 rules lint -", rule), 2, cause);
    }
}

#[test]
fn long_chains_and_huge_types_go_through() {
    let long = 50_000;
    let nodes = lines(long, |n| format!("!{n} = !{{!{}}}", n + 1));
    let aliases = lines(long, |n| format!("@a{} = alias i8, ptr @a{n}", n + 1));
    let calls =
        lines(long, |n| format!("define internal i8 @f{}() {{\n  %v = call i8 @f{n}()\n  ret i8 %v\n}}", n + 1));
    let sums = lines(long, |n| format!("  %v{} = add i32 %v{n}, 1", n + 1));
    let blocks = lines(long, |n| format!("  br label %b{n}\nb{n}:"));
    let huge = "<4000000000 x i8>";
    for (module, result) in [
        (format!("!chain = !{{!0}}\n{nodes}!{long} = !{{!\"end\"}}"), "!50000 = !{!\"end\"}"),
        (format!("@a0 = global i8 0\n{aliases}"), "@a50000 = alias"),
        (format!("define internal i8 @f0() {{\n  ret i8 7\n}}\n{calls}@last = global ptr @f{long}"), "ret i8 7"),
        (format!("define i32 @f(i32 %v0) {{\n{sums}  ret i32 %v{long}\n}}"), "add i32 %v0, 50000"),
        (format!("define i8 @f(i8 %x) {{\n{blocks}  ret i8 %x\n}}"), "{\nb0:\n  ret i8 %x"),
        (format!("define {huge} @f({huge} %x) {{\n  %y = xor {huge} %x, %x\n  ret {huge} %y\n}}"), "zeroinitializer"),
        ("@g = global [1000000000000 x i64] zeroinitializer".into(), "[1000000000000 x i64] zeroinitializer"),
    ] {
        assert!(capped("$0 opt -O2 | $0 dis", module).ok().contains(result), "{result}");
    }
}

#[test]
fn a_long_chain_of_tests_becomes_a_few_switches() {
    let long = 20_000;
    let test = |n| format!("  %c{n} = icmp eq i32 %x, {n}\n  br i1 %c{n}, label %t{n}, label %b{n}");
    let tests = lines(long, |n| format!("{}\nt{n}:\n  call void @g(i32 {n})\n  unreachable\nb{n}:", test(n)));
    let module = format!("declare void @g(i32)\ndefine void @f(i32 %x) {{\n{tests}  ret void\n}}");
    let result = capped("$0 opt -S -p simplifycfg", module).ok();
    assert!((1..=8).contains(&result.matches("switch i32 %x").count()));
    assert!([0, 777, long - 20].iter().all(|n| result.contains(&format!("i32 {n}, label %t{n}\n"))));
}

#[test]
fn a_block_of_very_many_calls_is_inlined_and_keeps_its_slots_in_the_entry() {
    let long = 20_000;
    let callee = "define internal void @g(i1 %c, ptr %p) {\n  br i1 %c, label %then, label %end\n\
        then:\n  store volatile i8 1, ptr %p\n  br label %end\nend:\n  ret void\n}";
    let kept = lines(200, |_| "  call void @g(i1 %c, ptr %p) noinline".into());
    let calls = lines(long, |_| "  call void @g(i1 %c, ptr %slot)".into());
    let module =
        format!("{callee}\ndefine void @f(i1 %c, ptr %p) {{\n{kept}  %slot = alloca i8\n{calls}  ret void\n}}");
    let result = capped("$0 opt -S -p inline,instcombine", module).ok();
    let caller = &result[result.find("define void @f").unwrap()..];
    assert!(caller.find("alloca") < caller.find("  br "));
    let counts = ["store volatile", "call void @g", "  br "].map(|text| caller.matches(text).count());
    assert_eq!(counts, [long, 200, 2 * long]);
}

fn many_globals() -> String {
    lines(20_000, |n| format!("@g{n} = global i32 {n}"))
}

#[track_caller]
fn assert_untouched(output: &Path) {
    assert_eq!(std::fs::read_to_string(output).unwrap(), "precious");
    assert_eq!(std::fs::read_dir(output.parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn a_write_that_fails_or_is_killed_halfway_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.ll");
    std::fs::write(&output, "precious").unwrap();
    for format in ["-S", "-f"] {
        let write = format!("ulimit -f 16; exec $0 opt {format} -o {}", output.display());
        assert_refused(capped(&format!("trap '' XFSZ; {write}"), many_globals()), 1, "out.ll: File too large");
        assert_untouched(&output);
        let killed = capped(&write, many_globals());
        assert_eq!((killed.status, killed.err.as_str()), (None, ""));
        assert_untouched(&output);
        assert_refused(capped(&format!("$0 opt {format} >/dev/full"), many_globals()), 1, "No space left");
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let ran = capped("$0 opt -S | head -1", many_globals());
    assert_eq!((ran.err.clone(), ran.ok()), (String::new(), "; ModuleID = '<stdin>'\n".into()));
    for command in ["--help", "completions bash", "rules lint -", "opt -O2 -print-pipeline-passes"] {
        // The reader of descriptor 3 has gone before Sloyd starts.
        let ran = capped(&format!("exec 3> >(:); wait $!; $0 {command} >&3"), "mine: x + 0 => x");
        assert_eq!((ran.err.as_str(), ran.status), ("", Some(command.contains("lint").into())), "{command}");
    }
}

#[test]
fn a_full_disk_is_an_error_for_what_is_only_printed() {
    for (command, status) in [("--version", 2), ("opt -help", 1), ("completions bash", 1)] {
        assert_refused(capped(&format!("$0 {command} >/dev/full"), ""), status, "No space left");
    }
}

#[test]
fn an_interrupt_ends_the_run_quietly() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.ll");
    std::fs::write(&output, "precious").unwrap();
    // A shell ignores the signal in what it starts in the background, as it may have started this test.
    let mut command = Command::new("env");
    command.args(["--default-signal=INT", SLOYD, "opt", "-S", "-o"]).arg(&output);
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so Sloyd is reading by the time that it is written.
    child.stdin.as_ref().unwrap().write_all(many_globals().as_bytes()).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    drop(child.stdin.take());
    let ended = child.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), ended.stderr), (None, Vec::new()));
    assert_untouched(&output);
}

#[test]
fn a_write_protected_output_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.ll");
    std::fs::write(&output, "precious").unwrap();
    // Root may write any file, unless it gives up that right.
    let user = if rustix::process::geteuid().is_root() { "setpriv --bounding-set -dac_override" } else { "" };
    let line = format!("chmod a-w {0}; {user} $0 opt -S -o {0}", output.display());
    assert_refused(capped(&line, ""), 1, "out.ll: Permission denied");
    assert_untouched(&output);
}

#[test]
fn running_out_of_memory_is_an_error_that_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out.ll");
    std::fs::write(&output, "precious").unwrap();
    let endless = "yes '@g = global i8 0' | (ulimit -d 200000; exec $0";
    let ran = capped(&format!("{endless} opt -j1 -o {})", output.display()), "");
    assert_refused(ran, 1, "sloyd: error: out of memory\n");
    assert_untouched(&output);
    assert_refused(capped(&format!("{endless} check -)"), ""), 2, "sloyd: error: out of memory\n");
}

#[test]
fn a_solver_and_its_children_end_with_sloyd() {
    let pair = "define i64 @src(i64 %x, i64 %y) {\n  %r = add i64 %x, %y\n  %s = sub i64 %r, %y\n  ret i64 %s\n}\n\
        define i64 @tgt(i64 %x, i64 %y) {\n  %r = xor i64 %x, %y\n  %s = xor i64 %r, %y\n  ret i64 %s\n}";
    for (signal, status) in [("INT", 130), ("TERM", 143), ("KILL", 137)] {
        let folder = tempfile::tempdir().unwrap();
        // The solver and its child hold the pipe open, so `cat` ends when both have.
        let solver = format!("#!/bin/sh\nsleep 100 & kill -{signal} $PPID; wait");
        let check = "env --default-signal $0 check --solver ./solver - 3>&1; echo $?";
        let install = format!("cd {}; echo '{solver}' > solver; chmod +x solver", folder.path().display());
        let ran = capped(&format!("{install}; ({check}) 2> /dev/null | timeout 60 cat"), pair);
        assert_eq!(ran.ok(), format!("{status}\n"));
    }
}
