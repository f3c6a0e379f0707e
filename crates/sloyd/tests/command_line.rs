//! `sloyd opt` as people call it.

mod common;

use common::{SLOYD, opt, run};

const EXAMPLE: &str = include_str!("../../../examples/distance.ll");

#[test]
fn every_spelling_of_a_pipeline_means_the_same() {
    let expected = opt(&["-S", "-passes=mem2reg,instcombine"], EXAMPLE).ok();
    assert!(!expected.contains("alloca") && !expected.contains("udiv"), "{expected}");
    for arguments in [
        &["--S", "--passes", "mem2reg,instcombine", "-", "-o", "-", "-f"][..],
        &["-S", "-p", "module(function(mem2reg),cgscc(function<eager-inv>(instcombine,verify)))", "-j", "3"],
        &["-S", "-p=mem2reg,repeat<2>(instcombine<no-verify-fixpoint>)", "-verify-each", "-disable-verify"],
        &["-S", "-p=require<domtree>,mem2reg,instcombine<max-iterations=2>", "-verify-each=true", "-disable-output=0"],
        &["-S=TRUE", "-disable-output", "-p=dce", "--p=mem2reg,instcombine", "-disable-output=False", "-j2"],
    ] {
        assert_eq!(opt(arguments, EXAMPLE).ok(), expected, "{arguments:?}");
    }
}

#[test]
fn mistakes_on_the_command_line_are_errors() {
    for (argument, message) in [
        ("-passes=openmp-opt-cgscc", "LLVM has the pass 'openmp-opt-cgscc', but Sloyd lacks it"),
        ("-passes=dce,mem2rag", "-passes:1:5: error: unknown pass 'mem2rag'; the nearest name is 'mem2reg'"),
        ("-passes=hot-cold-splitting", "no pass has a name like it"),
        ("-passes=require<luck>", "write 'require<analysis>'"),
        ("-passes=dce<fast>", "unknown option 'fast' of the pass 'dce'"),
        ("-passes=function(dce", "expected ')'"),
        ("-passes=function(module(dce))", "cannot be inside"),
        ("-print-nothing", "unexpected argument '--print-nothing'"),
        ("-data-layout=e-i8:16", "i8 must be aligned to 8 bits"),
        ("-mtriple=pdp11", "names no known architecture"),
        ("-O2 -O2 -O1", "-O2 and -O1 exclude each other"),
        ("-stats=perhaps", "unexpected value 'perhaps'"),
        ("-unroll=3", "not provided:\n  --check"),
        ("-no-solver", "--check"),
        ("missing.ll", "cannot read missing.ll"),
    ] {
        let ran = opt(&format!("-S {argument}").split(' ').collect::<Vec<_>>(), EXAMPLE);
        assert!(ran.status == Some(1) && ran.err.contains(message) && ran.out.is_empty(), "{argument}: {ran:?}");
    }
}

#[test]
fn an_error_has_one_status_in_each_command() {
    let commands = [("opt", 1), ("as", 1), ("dis", 1), ("frames --report", 1), ("completions", 1), ("check", 2)];
    for (command, status) in commands.into_iter().chain([("rules prove", 2), ("rules lint", 2), ("chek", 2)]) {
        for mistake in ["--no-such-option", "missing"] {
            let words: Vec<_> = command.split(' ').chain([mistake]).collect();
            assert_eq!(run(SLOYD, &words, "").status, Some(status), "{words:?}");
        }
    }
}

#[test]
fn an_internal_error_names_the_pass_and_the_function() {
    // Passes rely on the verifier, which refuses a branch to the entry.
    let module = "define void @spin() {\ntop:\n  br label %top\n}";
    let ran = opt(&["-S", "-disable-verify", "-p", "dce,loop-simplify"], module);
    assert!(ran.status == Some(101) && ran.out.is_empty() && ran.err.contains("in loop-simplify on @spin"), "{ran:?}");
}

#[test]
fn the_version_names_llvms() {
    for words in [&["--version"][..], &["-version"], &["opt", "-version"]] {
        assert!(run(SLOYD, words, "").ok().ends_with(concat!(env!("CARGO_PKG_VERSION"), " (LLVM 22 IR)\n")));
    }
}

#[test]
fn the_manual_has_every_option_and_pass() {
    let page =
        |name: &str| std::fs::read_to_string(format!("{}/../../docs/{name}.md", env!("CARGO_MANIFEST_DIR"))).unwrap();
    for (command, pages) in [
        ("opt", &["opt"][..]),
        ("check", &["check"]),
        ("llc", &[]),
        ("run", &["jit"]),
        ("extract", &["toolbox"]),
        ("frames", &["frames"]),
        ("rules prove", &["proofs", "check"]),
    ] {
        let manual: String = pages.iter().copied().chain(["commands"]).map(page).collect();
        let help = run(SLOYD, &command.split(' ').chain(["-h"]).collect::<Vec<_>>(), "").ok();
        let words = help.split(|letter: char| !letter.is_alphanumeric() && letter != '-');
        let options: Vec<_> = words.filter_map(|word| word.strip_prefix("--")).collect();
        let missing: Vec<_> = options.iter().filter(|option| !manual.contains(&format!("-{option}"))).collect();
        assert!(options.len() > 3 && missing.is_empty(), "{command}: {missing:?}");
    }
    let manual = page("passes") + &page("toolbox");
    sloyd_pipeline::PASSES
        .iter()
        .for_each(|pass| assert!(manual.contains(&format!("`{}`", pass.name)), "{}", pass.name));
}

#[test]
fn a_file_can_have_any_name() {
    let folder = tempfile::tempdir().unwrap();
    let line = r#"cd "$1" && cat >$'caf\xe9 a.bc' && $0 opt caf* --o=$'\xff b.ll' && $0 opt -S <(cat $'\xff b.ll')"#;
    let printed = run("bash", &["-c", line, SLOYD, folder.path().to_str().unwrap()], EXAMPLE).ok();
    let expected = opt(&["-S"], EXAMPLE).ok().replace("<stdin>", "caf\\E9 a.bc");
    assert_eq!(printed.split_once('\n').unwrap().1, expected.split_once('\n').unwrap().1);
}

#[test]
fn an_error_shows_its_line_and_leaves_the_output_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("out put.ll");
    std::fs::write(&output, "precious").unwrap();
    let ran = opt(&["-S", "-o", output.to_str().unwrap()], "define void @f() {\n  ret i32 %x\n}\n");
    assert_eq!(ran.status, Some(1));
    assert_eq!(ran.err, "<stdin>:2:11: error: '%x' is not defined\n  ret i32 %x\n          ^\n");
    assert_eq!(std::fs::read_to_string(&output).unwrap(), "precious");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn the_output_can_replace_the_input() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("module.ll");
    std::fs::write(&file, EXAMPLE).unwrap();
    let path = file.to_str().unwrap();
    let expected = opt(&["-S", "-p", "mem2reg", path], "").ok();
    opt(&["-S", "-p", "mem2reg", path, "-o", path], "").ok();
    assert_eq!(std::fs::read_to_string(&file).unwrap(), expected);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_large_file_is_not_cut_inside_a_string() {
    let lines = "\n!0 = !{}\ndefine void @f()\n@g = external global i8".repeat(50_000);
    let module = |text: &str| format!("!a = !{{!0}}\n!0 = !{{!\"{text}\"}}\n");
    let printed = opt(&["-S"], module(&lines)).ok();
    assert!(printed.ends_with(&format!("!0 = !{{!\"{}\"}}\n", lines.replace('\n', "\\0A"))));
}

#[test]
fn attributes_that_start_alike_stay_apart() {
    let calls = [r#"noundef "a%"="1""#, r#"noundef "a%"="2""#, "noundef byval(%a)", "noundef byval(%b)", "noundef"]
        .map(|attributes| format!("  call void @g(ptr {attributes} %p)\n"))
        .concat();
    let module = format!(
        "%a = type {{ i8 }}\n%b = type {{ i16 }}\ndeclare void @g(ptr)\ndefine void @f(ptr %p) {{\n{calls}ret void }}"
    );
    assert!(opt(&["-S"], module).ok().contains(&calls));
}

#[test]
fn files_as_editors_save_them_read_alike() {
    let expected = opt(&["-S"], EXAMPLE).ok();
    let one_line = EXAMPLE.lines().filter(|line| !line.starts_with(';')).collect::<Vec<_>>().join(" ");
    for variant in [EXAMPLE.replace('\n', "\r\n"), format!("\u{feff}{EXAMPLE}"), EXAMPLE.replace("  ", "\t"), one_line]
    {
        assert_eq!(opt(&["-S"], variant).ok(), expected);
    }
}

#[test]
fn a_file_of_another_kind_is_named_for_what_it_is() {
    let wide: Vec<u8> = EXAMPLE.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mistakes: [(&[u8], &str); 5] = [
        (&wide, "is UTF-16 text"),
        (b"\x7fELF\x02\x01", "is an object file or a program"),
        (b"!<arch>\n", "is a static library"),
        (b"\x1f\x8b\x08", "is compressed"),
        (b"#include <stdio.h>\nint main(void) {}", "looks like C or C++ source"),
    ];
    for (bytes, cause) in mistakes {
        let ran = opt(&["-S"], bytes);
        assert!(ran.status == Some(1) && ran.err.contains(cause), "{}", ran.err);
    }
}

#[test]
fn rules_as_editors_save_them_read_alike() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my rules");
    let lint = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        let ran = run(SLOYD, &["rules", "lint", path.to_str().unwrap()], "");
        ran.out + &ran.err
    };
    let expected = lint(b"# Zero.\nmine: x + 0 => x\n");
    assert!(expected.contains("is shadowed by `mine`"), "{expected}");
    assert_eq!(lint(b"\xef\xbb\xbf# Z\xe9ro.\r\nmine:\tx + 0 => x"), expected);
    assert!(lint(b"\xff\xfe#\0").contains("is UTF-16 text"));
    assert!(lint(b"BC\xc0\xde5\x14").contains("is LLVM bitcode, not a file of rules"));
    assert!(lint(EXAMPLE.as_bytes()).contains("looks like LLVM IR, not a file of rules"));
    assert!(lint(b"#include <stdio.h>\nint x;").contains("looks like C or C++ source, not a file of rules"));
    assert!(run(SLOYD, &["rules", "list", "-"], "mine: x + 0 => x").ok().starts_with("mine\t<stdin>:1:1\t"));
}

#[test]
fn the_shell_completes_options() {
    let script = run(SLOYD, &["completions", "bash"], "").ok();
    let ask = "COMP_WORDS=(sloyd opt --verify-e); COMP_CWORD=2; _sloyd sloyd --verify-e opt; echo $COMPREPLY";
    assert_eq!(run("bash", &[], script + ask).ok(), "--verify-each\n");
}

#[test]
fn target_flags_act_as_llvms() {
    for flags in [
        &["-mtriple=aarch64-linux-gnu"][..],
        &["-mtriple=x86_64-unknown-linux-gnu", "-mcpu=znver3", "-mattr=+avx2,-sse4a"],
        &["-mtriple", "x86_64-unknown-linux-gnu", "-mattr", "-avx2"],
        &["-mtriple=i686-pc-win32"],
        &["-data-layout=E-p:32:32-i32:64"],
    ] {
        let arguments = [&["-S"], flags].concat();
        assert_eq!(opt(&arguments, EXAMPLE).ok(), run("opt-22", &arguments, EXAMPLE).ok(), "{flags:?}");
    }
}

#[test]
fn llc_names_what_it_does_not_know() {
    for (flag, message) in [
        ("-mattr=+avx2,avx22", "-mattr: unknown feature 'avx22'"),
        ("-mcpu=haswel", "-mcpu: unknown processor 'haswel'"),
        ("-Os", "the levels are 0 to 3"),
    ] {
        let ran = run(SLOYD, &["llc", flag], "");
        assert!(ran.status == Some(1) && ran.err.contains(message), "{flag}: {ran:?}");
    }
    assert!(run(SLOYD, &["llc", "-mattr=+AVX2,-slow-shld", "-mcpu=native"], EXAMPLE).ok().contains("ret"));
}

#[test]
fn reports_go_to_standard_error() {
    let ran = opt(&["-disable-output", "-p", "mem2reg", "-stats", "-time-passes"], EXAMPLE);
    assert!(ran.err.contains("3 mem2reg - allocas promoted") && ran.err.contains("ms mem2reg"), "{}", ran.err);
    assert_eq!(ran.ok(), "");
}

#[cfg(unix)]
#[test]
fn under_the_name_of_a_tool_of_llvm_it_is_that_command() {
    let folder = tempfile::tempdir().unwrap();
    let [as_opt, as_dis] = ["opt", "llvm-dis"].map(|name| folder.path().join(name));
    for link in [&as_opt, &as_dis] {
        std::os::unix::fs::symlink(SLOYD, link).unwrap();
    }
    assert_eq!(run(as_opt, &["-S"], EXAMPLE).ok(), opt(&["-S"], EXAMPLE).ok());
    let bitcode = common::product(SLOYD, &["as"], EXAMPLE);
    assert_eq!(run(as_dis, &[], &bitcode).ok(), run(SLOYD, &["dis"], &bitcode).ok());
}

#[cfg(unix)]
#[test]
fn a_link_as_output_stays_and_its_target_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let [link, target, ring] = ["link", "target", "ring"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink("target", &link).unwrap();
    std::os::unix::fs::symlink("ring", &ring).unwrap();
    for passes in ["-p=dce", "-p=mem2reg"] {
        opt(&["-S", passes, "-o", link.to_str().unwrap()], EXAMPLE).ok();
        assert_eq!(std::fs::read_to_string(&target).unwrap(), opt(&["-S", passes], EXAMPLE).ok());
    }
    assert!(opt(&["-S", "-o", ring.to_str().unwrap()], EXAMPLE).err.contains("links never end"));
    assert!(link.is_symlink() && ring.is_symlink());
}

#[test]
fn remarks_name_the_rule_and_the_place() {
    let source = r#"
define i32 @"a\22b\0A\E2\80\A8"(i32 %x) !dbg !2 {
  %twice = mul i32 %x, 2, !dbg !4
  ret i32 %twice
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!3}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "twice.c", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1, type: !DISubroutineType(types: !{}), unit: !0, spFlags: DISPFlagDefinition)
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !DILocation(line: 7, column: 12, scope: !2)
"#;
    let shown = |pattern: &str| opt(&["-disable-output", "-p=instcombine", "-pass-remarks", pattern], source).err;
    assert_eq!(shown("inst.*"), "remark: twice.c:7:12: mul %twice: rule mul_pow2\n");
    assert_eq!(shown("inline"), "");
    let expected = r#"--- !Passed
Pass:            instcombine
Name:            "mul_pow2"
DebugLoc:        { File: "twice.c", Line: 7, Column: 12 }
Function:        "a\"b\x0a\u2028"
Args:
  - String:          "mul %twice: rule mul_pow2"
...
"#;
    assert_eq!(opt(&["-disable-output", "-p=instcombine", "-pass-remarks-output=-"], source).ok(), expected);
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn frames_writes_a_program_that_runs_or_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["in", "out", "profile"].map(|name| folder.path().join(name));
    let [input, output, profile] = paths.each_ref().map(|path| path.to_str().unwrap());
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../frames/tests/programs/shapes.c");
    run("clang-22", &["-O2", source, "-o", input], "").ok();
    std::fs::write(profile, "1 other 4 1 other 9 0 7\n").unwrap();
    for (arguments, message) in [
        (&[input, "-o", output, "--profile", profile][..], "profile:1: error: the profile is of some other program"),
        (&[input, "-o", output, "--profile", source], "looks like C or C++ source, not a profile"),
        (&[input, "-o", output, "--profile", input], "is an object file or a program, not a profile"),
        (&[profile, "-o", output], "profile: it is not an ELF file"),
        (&[input, "-o", input], "is an input"),
    ] {
        let ran = run(SLOYD, &[&["frames"], arguments].concat(), "");
        assert!(ran.status == Some(1) && ran.err.contains(message) && !paths[1].exists(), "{ran:?}");
    }
    let report = run(SLOYD, &["frames", input, "-o", output, "--report"], "").ok();
    assert!(report.lines().any(|line| line.contains(" copied ") && line.contains(" early: ")), "{report}");
    assert_eq!(run(output, &[], "").ok(), run(input, &[], "").ok());

    std::fs::remove_file(output).unwrap();
    run(SLOYD, &["frames", "-", "-o", output], std::fs::read(input).unwrap()).ok();
    assert_eq!(run(output, &[], "").ok(), run(input, &[], "").ok());

    run("objcopy", &["--redefine-sym", "early=a\"b\\c\td", input, output], "").ok();
    assert!(run(SLOYD, &["frames", output, "--report=json"], "").ok().contains(r#""a\u0022b\u005cc\u0009d""#));

    let with_profile = |text: &str| run(SLOYD, &["frames", input, "--report=json", "--profile", "-"], text).ok();
    let expected = with_profile("0 [unknown] 0 1 early 0 0 900\n0 [unknown] 0 1 main 0 0 1\n");
    assert!(expected.contains(r#""calls": 900"#), "{expected}");
    assert_eq!(with_profile("\u{feff}0\t[unknown] 0 1 early 0 0 900\r\n  \r0 [unknown] 0 1 main 0 0\t1"), expected);
}

#[test]
fn levels_are_pipelines_that_can_be_printed_and_read_back() {
    for level in ["O0", "O1", "O2", "O3", "Os", "Oz"] {
        let spelled = opt(&[&format!("-{level}"), "-print-pipeline-passes"], "").ok();
        assert_eq!(opt(&["-p", spelled.trim(), "-print-pipeline-passes"], "").ok(), spelled);
        let optimized = opt(&["-S", &format!("-{level}")], EXAMPLE).ok();
        assert_eq!(opt(&["-S", "-p", &format!("default<{level}>")], EXAMPLE).ok(), optimized);
        assert_eq!(optimized.contains("alloca"), level == "O0");
    }
}

#[test]
fn a_pipeline_can_be_watched_and_cut_short() {
    let source = "define i8 @f(i8 %x) {\n  %unused = add i8 %x, 1\n  ret i8 %x\n}\n";
    let run = |option: &str| opt(&["-S", "-passes=sink,dce", option], source);
    let changes = run("-print-changed=diff").err;
    assert!(
        changes.starts_with("; *** IR Dump After dce on f ***\n") && changes.contains("\n-  %unused = "),
        "{changes}"
    );
    assert!(run("-print-after=sink").err.contains("%unused"));
    assert_eq!(run("-print-after-all").err.matches("IR Dump").count(), 2);
    let cut = run("-opt-bisect-limit=1");
    assert_eq!(cut.err, "BISECT: running pass (1) sink on f\nBISECT: NOT running pass (2) dce on f\n");
    assert!(cut.out.contains("%unused"));
}

#[test]
fn drawings_stay_in_the_directory_and_keep_names_as_text() {
    let (folder, source) = (
        tempfile::tempdir().unwrap(),
        "define void @\"../a\\22\"(i1 %c) {\ntop:\n  br i1 %c, label %x, label %x\nx:\n  ret void\n}",
    );
    let script =
        format!("cd '{}' && '{SLOYD}' opt -disable-output -p dot-cfg && cat ./.*.dot", folder.path().display());
    let drawing = run("sh", &["-c", &script], source).ok();
    assert!(drawing.starts_with("digraph \"CFG for '../a\\\"' function\" {\n"), "{drawing}");
    assert!(drawing.contains("b0 -> b1 [label=\"false\"];") && drawing.contains("ret void\\l"), "{drawing}");
}

#[test]
fn every_kind_of_summary_entry_is_dropped() {
    let summary = r#"@table = external global i8
^0 = module: (path: "a.o", hash: (0, 0, 0, 0, 0))
^1 = gv: (name: "table")
^2 = typeidCompatibleVTable: (name: "_ZTS1B", summary: ((offset: 16, ^1)))
^3 = typeid: (name: "a)", summary: (typeTestRes: (kind: single, sizeM1BitWidth: 0)))
^4 = flags: 8
^5 = blockcount: 0
"#;
    for text in [summary.to_owned(), summary.replace('\n', " "), summary.replace("= module", "=\nmodule")] {
        run("llvm-as-22", &["-disable-output"], &text).ok();
        assert!(opt(&["-S"], &text).ok().ends_with("\n@table = external global i8\n"), "{text}");
    }
    let wrong = opt(&["-S"], summary.replace("typeid:", "typo:"));
    assert!(wrong.err.starts_with("<stdin>:5:6: error: expected a kind of summary entry"), "{wrong:?}");
}

#[test]
fn another_hard_link_of_the_output_keeps_the_old_contents() {
    let folder = tempfile::tempdir().unwrap();
    let [output, snapshot] = ["output", "snapshot"].map(|name| folder.path().join(name));
    std::fs::write(&output, "precious").unwrap();
    std::fs::hard_link(&output, &snapshot).unwrap();
    opt(&["-S", "-o", output.to_str().unwrap()], EXAMPLE).ok();
    assert_eq!(std::fs::read_to_string(output).unwrap(), opt(&["-S"], EXAMPLE).ok());
    assert_eq!(std::fs::read_to_string(snapshot).unwrap(), "precious");
}
