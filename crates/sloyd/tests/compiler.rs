//! `sloyd cc` and `sloyd c++`, used as a build uses them.

mod common;

use std::path::Path;
use std::process::Command;

use common::{Ran, SLOYD, files, run};
use rayon::prelude::*;

const SQUARES: &str = "#include <stdio.h>
#include \"size.h\"
static int square(int x) {
  printf(\"%d\\n\", x * x);
  return x * x;
}
int main(int count, char **words) {
  return square(count + SIZE) != 49;
}
";

/// A folder with a small program in it.
struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.write("squares.c", SQUARES);
        project.write("size.h", "#define SIZE 6\n");
        project
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&std::fs::read(self.0.path().join(name)).unwrap()).into_owned()
    }

    /// Runs a line of the shell, in which `sloyd` is the program under test.
    fn shell(&self, line: &str) -> Ran {
        let path = format!("{}:{}", Path::new(SLOYD).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let output =
            Command::new("sh").args(["-c", line]).env("PATH", path).current_dir(self.0.path()).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { status: output.status.code(), out, err }
    }
}

#[test]
fn sloyd_is_the_optimizer() {
    let project = Project::new();
    let bodies = |line: &str| {
        let module = sloyd_text::parse(project.shell(line).ok()).unwrap();
        module.functions().map(sloyd_text::print_function).collect::<Vec<_>>()
    };
    let compiled = bodies("sloyd cc -O2 -S -emit-llvm squares.c -o -");
    assert_eq!(compiled.len(), 1, "square is inlined");
    assert_eq!(
        compiled,
        bodies("clang-22 -O2 -Xclang -disable-llvm-passes -c -emit-llvm squares.c -o - | sloyd opt -O2 -S")
    );
    assert_eq!(project.shell("sloyd cc -O2 -x c - < squares.c && ./a.out").ok(), "49\n");
}

#[test]
fn make_builds_with_dependency_files_and_a_jobserver() {
    let project = Project::new();
    project.write("Makefile", "CFLAGS = -O2 -MMD\nsquares: squares.o\n-include squares.d\n");
    let ran = project.shell("make -s -j2 CC='sloyd cc' && ./squares");
    assert_eq!((ran.out.as_str(), ran.err.as_str()), ("49\n", ""));
    assert_eq!(project.read("squares.d"), "squares.o: squares.c size.h\n");
}

#[test]
fn diagnostics_and_exit_codes_are_clangs() {
    let project = Project::new();
    project.write("odd name \"$.c", "int f(int unused) { int x; return x; }\n");
    project.write("wrong.c", "int f( {\n");
    for arguments in [
        "-O2 -Wall -Wno-such-warning -c odd*.c -lm",
        "-O2 -c wrong.c squares.c",
        "-O2 -c absent.c",
        "--version",
        "-O2 -E squares.c",
    ] {
        let [ours, theirs] = ["sloyd cc", "clang-22"].map(|compiler| project.shell(&format!("{compiler} {arguments}")));
        assert_eq!((ours.status, ours.out, ours.err), (theirs.status, theirs.out, theirs.err), "{arguments}");
    }
    let unlinked = project.shell("sloyd cc -O2 -w odd*.c -o program; echo $?; ls program");
    assert!(unlinked.out == "1\n" && unlinked.err.contains("main"), "{unlinked:?}");
    let missing = project.shell("SLOYD_CLANG=no-such-clang sloyd cc squares.c");
    assert!(missing.status == Some(1) && missing.err.contains("cannot find no-such-clang"), "{missing:?}");
}

#[test]
fn the_code_generator_names_places_in_the_source() {
    let project = Project::new();
    project.write("slow.c", "void slow(void) __attribute__((warning(\"slow\")));\nint f(void) { slow(); }\n");
    project.write("asm.c", "void f(void) { __asm__(\"nonsense\"); }\n");
    for file in ["slow.c", "asm.c"] {
        let [ours, theirs] =
            ["sloyd cc", "clang-22"].map(|compiler| project.shell(&format!("{compiler} -O2 -c {file}")));
        let note =
            format!("sloyd: note: clang optimizes {file} itself, because of a message from the code generator\n");
        assert_eq!((ours.status, ours.err), (theirs.status, note + &theirs.err));
    }
    let piped = project.shell("cat asm.c | sloyd cc -O2 -c -x c -");
    assert!(piped.status == Some(1) && piped.err.contains("'nonsense'"), "{piped:?}");
}

#[test]
fn fortified_code_knows_sizes_that_are_not_constant() {
    let project = Project::new();
    project.write(
        "sizes.c",
        r#"#include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        #define LEFT(p) __builtin_dynamic_object_size(p, 0)
        char small[10], large[20], *volatile unknown = large;
        volatile int three = 3;
        int main(void) {
          int n = three, row[n + 2];
          char *heap = calloc(n, 4), *either = n > 5 ? small : large + 1, *walked = small;
          while (walked < small + 6 && printf(".") == 1 && three) walked += n;
          printf("%zu %zu %zu %zu %zu ", LEFT(heap + n), LEFT(heap - n), LEFT(row + n), LEFT(either - 1), LEFT(walked));
          printf("%zu %zu ", __builtin_object_size(either, 0), __builtin_object_size(either, 2));
          printf("%zd", LEFT(n > 5 ? heap + n : unknown));
          fflush(stdout);
          return puts(strcpy(heap, "thirteen long"));
        }"#,
    );
    let ran = project.shell("sloyd cc -O2 -D_FORTIFY_SOURCE=3 sizes.c && ./a.out");
    assert!(ran.out == "..9 0 8 20 4 19 10 -1" && ran.err.contains("buffer overflow detected"), "{ran:?}");
}

#[test]
fn a_virtual_table_from_clang_can_be_stepped_into() {
    let project = Project::new();
    project.write(
        "shape.cpp",
        "struct Shape { virtual int sides(); };\nvoid *slot() { Shape s; return *(char **)&s + 8; }",
    );
    let module = project.shell("sloyd c++ -O2 -S -emit-llvm shape.cpp -o -").ok();
    assert!(module.contains("inrange(-24, 0) (i8, ptr @_ZTV5Shape, i64 24)"), "{module}");
}

#[test]
fn instrumentation_is_never_lost() {
    let project = Project::new();
    let marks = [
        ("-fsanitize=address", "__asan_init"),
        ("-fsanitize-coverage=func,trace-pc", "__sanitizer_cov_trace_pc"),
        ("--coverage", "__llvm_gcov_writeout"),
        ("-fprofile-generate", "__llvm_prf_cnts"),
        ("-finstrument-functions", "__cyg_profile_func_enter"),
        ("-flto=thin -fsplit-lto-unit", "BC\u{fffd}"),
    ];
    for (flag, mark) in marks {
        let ran = project.shell(&format!("sloyd cc -O2 {flag} -c squares.c"));
        assert!(ran.err.starts_with("sloyd: note: clang optimizes squares.c itself, because of -"), "{flag}: {ran:?}");
        assert!(project.read("squares.o").contains(mark), "{flag}");
    }
}

#[test]
fn gdb_shows_inlined_frames_at_their_lines() {
    let session = "sloyd cc -O2 -g squares.c && gdb -batch -ex 'break square' -ex run -ex backtrace ./a.out";
    let shown = Project::new().shell(session).ok();
    let frames: Vec<&str> = shown.lines().filter(|line| line.starts_with('#')).collect();
    assert!(
        matches!(frames[..], [inner, outer] if inner.contains("square (x=7) at squares.c:4") && outer.ends_with("squares.c:8")),
        "{shown}"
    );
}

#[test]
fn programs_print_the_same_at_every_level() {
    for source in files("programs", &["c", "cpp"]) {
        let command = if source.extension().unwrap() == "c" { "cc" } else { "c++" };
        let printed = |level: &str| {
            Project::new().shell(&format!("sloyd {command} -w {level} '{}' -lm && ./a.out", source.display())).ok()
        };
        let expected = printed("-O0");
        assert!(!expected.is_empty());
        ["-O1", "-O2", "-Oz"]
            .into_par_iter()
            .for_each(|level| assert_eq!(printed(level), expected, "{source:?} {level}"));
    }
}

/// `SLOYD_FUZZ=FIRST..LAST` sets the seeds, for a longer run.
#[test]
fn generated_programs_keep_their_checksums() {
    let compare = |&seed: &u64| {
        let (project, build) = (Project::new(), "-w -I/usr/include/csmith random.c && timeout");
        project.shell(&format!("csmith --seed {seed} --max-funcs 5 -o random.c")).ok();
        // Some of these programs run for ever.
        let plain = project.shell(&format!("clang-22 {build} 2 ./a.out"));
        let has_ended = plain.status == Some(0);
        assert!(
            !has_ended || project.shell(&format!("sloyd cc -O2 {build} 60 ./a.out")).ok() == plain.out,
            "seed {seed}"
        );
        has_ended
    };
    let seeds = common::seeds(0..12);
    let compared = seeds.clone().into_par_iter().filter(compare).count();
    assert!(2 * compared > seeds.count(), "only {compared} programs ended");
}

#[test]
fn an_interrupt_leaves_no_temporary_files_unless_it_is_ignored() {
    let project = Project::new();
    project.write("clang", "#!/bin/sh\nkill -INT $PPID\nexec clang-22 \"$@\"");
    project.shell("chmod +x clang && mkdir scratch").ok();
    // With `-x`, the driver is first asked for its plan.
    let cases = [("default", "-x c", "130\n"), ("default", "", "130\n"), ("ignore", "", "0\nsquares.o\n")];
    for (disposition, flag, expected) in cases {
        let build = format!(
            "TMPDIR=scratch SLOYD_CLANG=./clang env --{disposition}-signal=INT sloyd cc -O2 -c {flag} squares.c"
        );
        let ran = project.shell(&format!("{build}; echo $?; ls -A scratch; find squares.* -name '*.o'"));
        assert_eq!((ran.out.as_str(), ran.err.as_str()), (expected, ""));
    }
}

#[test]
fn a_link_is_a_compiler_of_one_word() {
    let project = Project::new();
    let links = format!("ln -s '{SLOYD}' sloyd-cc && ln -s '{SLOYD}' sloyd-c++");
    let answers =
        project.shell(&format!("{links} && ./sloyd-cc -O1 squares.c && ./a.out && ./sloyd-c++ -### squares.c"));
    assert!(answers.out == "49\n" && answers.err.contains("\"-lstdc++\""), "{answers:?}");
}

#[test]
fn the_help_names_both_commands() {
    let help = run(SLOYD, &["--help"], "").ok();
    assert!(help.contains("\n  cc ") && help.contains("\n  c++ "), "{help}");
}

impl Project {
    /// The same in bash, which can name a pipe.
    fn bash(&self, line: &str) -> Ran {
        self.write("script", line);
        self.shell("bash script")
    }

    /// Makes `./clang`, whose plan is one compilation by `./compiler`, which runs these commands.
    fn mock_compiler(&self, commands: &str) {
        let plan = r#" "./compiler" "-cc1" "-O2" "-emit-obj" "-o" "squares.o" "-x" "c" "squares.c""#;
        self.write("clang.txt", &format!("#!/bin/sh\necho '{plan}' >&2"));
        let find_output = "for word; do [ \"$last\" != -o ] || output=$word; last=$word; done";
        self.write("compiler.txt", &format!("#!/bin/sh\n{find_output}\n{commands}"));
        self.shell("mkdir scratch && install clang.txt clang && install compiler.txt compiler").ok();
    }
}

#[test]
fn a_response_file_may_be_a_pipe() {
    let project = Project::new();
    project.write("answer.c", "int main(void) { return sizeof ANSWER - 4; }");
    project.write("flags", r#"'-DANSWER="a b"'"#);
    for level in ["-O0", "-O2"] {
        for line in [
            "$cc @<(cat flags)",
            "cat flags | $cc @/dev/stdin",
            "$cc @/dev/stdin < flags",
            "echo @/dev/fd/7 > outer; $cc @outer 7< <(cat flags)",
            "rm -f named; mkfifo named; cat flags > named & timeout 60 $cc @named",
        ] {
            let ran = project.bash(&format!("cc='sloyd cc {level} answer.c'; {line} && ./a.out"));
            assert_eq!((ran.status, ran.err.as_str()), (Some(0), ""), "{level} {line}");
        }
    }
    project.write("ring", "@ring");
    assert!(project.shell("sloyd cc -O2 answer.c @ring").err.contains("recursive expansion"));
}

#[test]
fn a_pipe_that_the_compiler_reads_is_opened_once() {
    let project = Project::new();
    project.write("asm.c", "void f(void) { __asm__(TEXT); }");
    let ran = project.bash(r#"sloyd cc -O2 -c asm.c -include <(echo '#define TEXT "nonsense"')"#);
    assert!(ran.status == Some(1) && ran.err.contains("'nonsense'"), "{ran:?}");
    let ran = project.bash(r#"sloyd cc -O2 -c squares.c -ivfsoverlay <(echo '{"version": 0, "roots": []}')"#);
    assert!(ran.status == Some(0) && ran.err.ends_with("a pipe among its arguments\n"), "{ran:?}");
}

#[test]
fn arguments_may_be_too_long_for_a_command_line() {
    let project = Project::new();
    project.write("long.c", "int main(void) { return sizeof LONG != 140004; }");
    let long = "x".repeat(140_000);
    project.write("flags", &format!(r#"'-DLONG="{long} \\"$"' -Wl,--defsym={long}=0"#));
    let ran = project.shell("sloyd cc -O2 long.c @flags && ./a.out");
    assert_eq!((ran.status, ran.err.as_str()), (Some(0), ""));
}

#[test]
fn what_the_driver_writes_itself_is_never_lost() {
    for (line, reason) in [
        ("$cc -MJ made", "-MJ"),
        ("echo '-M\"J\" made' > inner; echo @inner > outer; $cc @outer", "-MJ"),
        ("echo -MJmade | iconv -t utf-16 > wide; $cc @wide", "-MJ"),
        ("echo -MJmade > a.cfg; $cc --config ./a.cfg", "-MJ"),
        ("CCC_OVERRIDE_OPTIONS='#+-MJmade' $cc", "-MJ"),
        ("$cc -gen-cdb-fragment-path made", "-gen-cdb-fragment-path"),
        ("$cc -fproc-stat-report=made", "-fproc-stat-report"),
        ("CC_PRINT_PROC_STAT=1 CC_PRINT_PROC_STAT_FILE=made $cc", "CC_PRINT_PROC_STAT"),
        ("CC_PRINT_OPTIONS=1 CC_PRINT_OPTIONS_FILE=made $cc", "CC_PRINT_OPTIONS"),
        ("$cc -lm --serialize-diagnostics all && grep -a unused all > made", "--serialize-diagnostics"),
    ] {
        let ran =
            Project::new().shell(&format!("cc='sloyd cc -O2 -c squares.c'; {line} && test -s made -a -s squares.o"));
        let note = format!("sloyd: note: clang optimizes squares.c itself, because of {reason}\n");
        assert!(ran.status == Some(0) && ran.err.starts_with(&note), "{line}: {ran:?}");
    }
}

#[test]
fn the_driver_is_obeyed_from_a_response_file_too() {
    let project = Project::new();
    for (flags, is_built) in [("'-###'", false), ("-fdriver-only -v", false), ("-v", true)] {
        let ran = project.shell(&format!("echo {flags} > flags; sloyd cc -O2 -c squares.c @flags && ls"));
        assert!(ran.err.contains("clang version") && ran.err.contains("-cc1"), "{flags}: {ran:?}");
        assert_eq!(ran.out.contains("squares.o"), is_built, "{flags}");
    }
    let elsewhere = "mkdir away && cd away && sloyd cc -O2 -working-directory \"$OLDPWD\" squares.c && ../a.out";
    assert_eq!(project.shell(elsewhere).ok(), "49\n");
}

#[test]
fn messages_have_colour_on_a_terminal() {
    let project = Project::new();
    project.write("wrong.c", "int f( {\n");
    for (flags, has_colour) in [("", true), ("-fno-color-diagnostics", false)] {
        let [ours, theirs] = ["sloyd cc", "clang-22"].map(|compiler| {
            project
                .shell(&format!("env -u NO_COLOR TERM=xterm script -qc '{compiler} -O2 -c wrong.c {flags}' /dev/null"))
                .out
        });
        assert_eq!((ours.contains('\x1b'), ours), (has_colour, theirs));
    }
}

#[test]
fn work_inside_llvms_pipeline_is_never_lost() {
    let project = Project::new();
    project.write("hidden", "-fmerge-functions");
    for flags in [
        "-fexperimental-loop-fusion",
        "-fdevirtualize-speculatively",
        "-fveclib=libmvec",
        "-save-stats",
        "-Xclang -fdebug-pass-manager",
        "-Xclang -llvm-verify-each",
        "-Xclang -fverify-debuginfo-preserve",
        "-Wp,@hidden",
    ] {
        let ran = project.shell(&format!("sloyd cc -O2 {flags} -c squares.c"));
        assert!(ran.status == Some(0) && ran.err.starts_with("sloyd: note: clang optimizes"), "{flags}: {ran:?}");
    }
    let unoptimized = project.shell("sloyd cc -O2 -Xclang -disable-llvm-optzns -S -emit-llvm squares.c -o -").ok();
    assert!(unoptimized.contains("alloca"), "{unoptimized}");
}

#[test]
fn assembly_may_include_a_file_from_the_include_path() {
    let project = Project::new();
    project.shell("mkdir data && printf '*' > data/byte").ok();
    project.write("byte.c", r#"asm("byte: .incbin \"byte\""); extern char byte; int main() { return byte; }"#);
    assert_eq!(project.shell("sloyd cc -O2 -Idata byte.c && ./a.out").status, Some(42));
    let ran = project.shell("sloyd cc -O2 -c byte.c");
    assert!(ran.status == Some(1) && ran.err.contains("Could not find incbin file"), "{ran:?}");
}

#[test]
fn the_folder_for_temporary_files_may_be_missing_or_full() {
    let project = Project::new();
    for level in ["-O0", "-O2"] {
        let ran = project.shell(&format!("TMPDIR=absent sloyd cc {level} -c squares.c && rm squares.o"));
        assert_eq!((ran.status, ran.err.as_str()), (Some(0), ""));
    }
    project.mock_compiler(
        "[ $output != squares.o ] || exec touch $output\n\
         echo 'fatal error: error in backend: IO failure on output stream: No space left on device' >&2; exit 1",
    );
    let ran = project.shell("SLOYD_CLANG=./clang sloyd cc && rm squares.o");
    assert!(ran.status == Some(0) && ran.err.ends_with("a lack of room for temporary files\n"), "{ran:?}");
}

#[test]
fn a_signal_ends_the_running_step_too() {
    for (signal, status) in [("HUP", 129), ("INT", 130), ("TERM", 143)] {
        let project = Project::new();
        project.mock_compiler(&format!("echo $$ > child; kill -{signal} $PPID; exec sleep 600"));
        let build = "TMPDIR=scratch SLOYD_CLANG=./clang env --default-signal sloyd cc > /dev/null";
        let ran = project.shell(&format!("{build}; echo $?; ls -A scratch; kill $(cat child) && echo alive"));
        assert_eq!(ran.out, format!("{status}\n"));
    }
}

/// The module is a pipe, so Sloyd waits for it with the slot in hand.
#[test]
fn make_gets_its_job_slot_back_however_the_run_ends() {
    let has_spare_core = std::thread::available_parallelism().unwrap().get() > 1;
    for (ending, expected) in [("kill -TERM $job", "143 +\n"), ("yes >&4", "1 +\n")] {
        let project = Project::new();
        project.mock_compiler("mkfifo $output; echo $output > announced");
        let ran = project.bash(&format!(
            "mkfifo slots announced; exec 3<> slots; printf + >&3
            export TMPDIR=scratch SLOYD_CLANG=./clang MAKEFLAGS=' -j2 --jobserver-auth=fifo:slots'
            (ulimit -d 500000; exec sloyd cc) & job=$!
            exec 4> $(cat announced)
            read -t 0 -u 3 || echo taken
            {ending}; wait $job; status=$?
            read -t 1 -n 1 -u 3 slot; echo $status $slot; ls -A scratch"
        ));
        assert_eq!(ran.out, format!("{}{expected}", if has_spare_core { "taken\n" } else { "" }), "{ran:?}");
    }
}

#[test]
fn an_interrupted_linker_leaves_no_half_of_a_program() {
    let project = Project::new();
    project.write("ld.txt", "#!/bin/sh\necho half > a.out; kill -TERM $PPID; exec sleep 600");
    let ran = project.shell("install ld.txt ld; sloyd cc -O2 --ld-path=./ld squares.c; echo $?; ls a.out");
    assert_eq!(ran.out, "143\n");
}

const LOOPS: &str = "void g(int);
static int twice(int x) { return 2 * x; }
void doubled(int *restrict a, int *restrict b, int n) {
  for (int i = 0; i < n; i++) a[i] = twice(b[i]);
}
__attribute__((noinline)) void pair(double *restrict a, double *restrict b) { a[0] = b[0] * 3; a[1] = b[1] * 3; }
void calls(double *a, double *b, int n) {
  for (int i = 0; i < n; i++) g(i);
  pair(a, b);
}
void three(void) { for (int i = 0; i < 3; i++) g(i); }
";

#[test]
fn flags_turn_vectors_and_unrolling_off() {
    let project = Project::new();
    project.write("loops.c", LOOPS);
    for (flags, expected) in [
        ("-O2", [true, true, true]),
        ("-O1", [false, false, false]),
        ("-O2 -fno-vectorize", [false, true, true]),
        ("-O2 -fno-slp-vectorize", [true, false, true]),
        ("-O2 -fno-unroll-loops", [true, true, false]),
    ] {
        let text = project.shell(&format!("sloyd cc {flags} -S -emit-llvm loops.c -o -")).ok();
        assert_eq!(["x i32>", "x double>", "@g(i32 noundef 2)"].map(|sign| text.contains(sign)), expected, "{flags}");
    }
}

#[test]
fn remarks_say_what_was_done_and_why_not() {
    let project = Project::new();
    project.write("loops.c", LOOPS);
    let told =
        project.shell("sloyd cc -O2 -Rpass='inline|loop-vec' -Rpass-missed='inline|loop-vec' -c loops.c -o told.o");
    let lines: Vec<&str> = told.err.lines().filter(|line| !line.starts_with("loops.c:11:")).collect();
    assert_eq!(
        lines,
        [
            "loops.c:4:38: remark: 'twice' inlined into 'doubled': this is its only call [-Rpass=inline]",
            "loops.c:9:3: remark: 'pair' not inlined into 'calls': it is `noinline`, an allocator, replaceable, or \
             compiled with other options [-Rpass-missed=inline]",
            "loops.c:4:3: remark: vectorized loop (vectorization width: 4, interleaved count: 2) [-Rpass=loop-vectorize]",
            "loops.c:8:3: remark: loop not vectorized: it has a call with no form for vectors [-Rpass-missed=loop-vectorize]",
        ]
    );
    let code = "objcopy -O binary -j .text";
    project.shell(&format!("sloyd cc -O2 -c loops.c && {code} loops.o a && {code} told.o b && cmp a b")).ok();
}

#[test]
fn a_pragma_is_honoured_or_gets_a_warning() {
    let project = Project::new();
    let compile = |pragma: &str, body: &str, flags: &str| {
        let head = "void g(int); void f(int *a, int *b, int n) {";
        project.write("pragma.c", &format!("{head}\n#pragma {pragma}\nfor (int i = 0; i < n; i++) {body};\n}}\n"));
        project.shell(&format!("sloyd cc -O1 -fopenmp-simd {flags} -S -emit-llvm pragma.c -o -"))
    };
    for (pragma, sign) in [
        ("clang loop vectorize(enable)", "x i32>"),
        ("clang loop vectorize_width(16) interleave_count(1)", "<16 x i32>"),
        ("omp simd simdlen(8)", "x i32>"),
        ("unroll 4", "xtraiter"),
    ] {
        let ran = compile(pragma, "a[i] += b[i]", "-fno-discard-value-names");
        assert!(ran.out.contains(sign) && ran.err.is_empty(), "{pragma}: {ran:?}");
    }
    let failing = |flags: &str| compile("clang loop vectorize(enable)", "g(i)", flags).err;
    let warning = "loop not vectorized, though a pragma asks for it [-Wpass-failed=transform-warning]\n";
    assert_eq!(failing("-g"), format!("pragma.c:3:1: warning: {warning}"));
    assert_eq!(failing(""), format!("pragma.c: warning: in function 'f': {warning}"));
    assert_eq!(failing("-Wno-pass-failed"), "");
    assert!(
        project
            .shell("sloyd cc -O1 -Werror -c pragma.c")
            .err
            .starts_with("sloyd: note: clang optimizes pragma.c itself")
    );
}

#[test]
fn a_plain_compilation_starts_clang_once_and_gives_the_same() {
    let project = Project::new();
    project.write("clang", "#!/bin/sh\necho >> starts\nexec clang-22 \"$@\"\n");
    project.write("warns.c", "#include \"size.h\"\nint f(void) { int idle; return SIZE; }\n");
    project.shell("chmod +x clang && mkdir 'a b'").ok();
    for flags in
        ["-O2 -g -Wall -MMD -MP", "-O0 -MD -MT other -fexpensive-optimizations", "-Os -flto -MD -MF 'a b/x.y.d'"]
    {
        // A response file takes the long way, on which the driver is first asked for its plan.
        let build = |more: &str| {
            let compile =
                format!("SLOYD_CODEGEN=sloyd SLOYD_CLANG=./clang sloyd cc {flags} {more} -c warns.c -o 'a b/x.y.o'");
            let ran = project.shell(&format!("rm -f starts 'a b'/*; : > none; {compile} && cksum 'a b'/*"));
            assert!(ran.status == Some(0) && ran.out.lines().count() == 2, "{ran:?}");
            (ran.out, ran.err)
        };
        let usual = build("@none");
        assert_eq!(build(""), usual, "{flags}");
        assert_eq!(project.read("starts"), "\n", "{flags}");
    }
}

#[test]
fn an_action_or_a_folder_that_only_the_front_end_is_given_holds() {
    let project = Project::new();
    project.write("m.cpp", "export module m;\nexport int seven() { return 7; }\n");
    project.write("user.cpp", "import m;\nint main() { return seven(); }\n");
    project.shell("sloyd c++ -std=c++20 -O2 -c m.cpp -Xclang -emit-module-interface -o m.pcm").ok();
    project.shell("sloyd c++ -std=c++20 -O2 -fmodule-file=m=m.pcm -c user.cpp").ok();
    let moved =
        "mkdir away && sloyd cc -O2 -Xclang -working-directory=$PWD/away -c $PWD/squares.c -o x.o; ls x.o away/x.o";
    assert_eq!(project.shell(moved).out, "away/x.o\n");
}

#[test]
fn a_failure_stops_only_the_jobs_that_need_its_output() {
    let project = Project::new();
    project.write("bad.c", "int f(void) { return missing; }\n");
    project.write("good.s", "nop\n");
    let ran = project.shell("sloyd cc -O2 -c bad.c good.s; echo $?; ls *.o");
    assert_eq!(ran.out, "1\ngood.o\n");
    let ran = project.shell("sloyd cc -O2 -save-temps bad.c");
    assert_eq!((ran.status, ran.err.matches("error:").count()), (Some(1), 1), "{}", ran.err);
    assert_eq!(project.shell("sloyd cc -O2 -MD -MF - -c bad.c").out, "bad.o: bad.c\n");
}
