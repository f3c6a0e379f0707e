//! `sloyd cc -flto`, used as builds use it, with GNU ld and with lld.

use crate::common::Folder;

const LINKERS: [&str; 2] = ["bfd", "lld-22"];

const MAIN: &str = "int printf(const char *, ...); int twice(int);
int main(int count, char **words) { printf(\"%d\\n\", twice(20 + count)); }";
const TWICE: &str = "int twice(int x) { return 2 * x; }\nint unused(void) { return 7; }";

fn project(files: &[(&str, &str)]) -> Folder {
    let folder = Folder::new();
    [("main.c", MAIN), ("twice.c", TWICE)].iter().chain(files).for_each(|(name, text)| folder.write(name, text));
    folder
}

/// Those of the names that a program defines.
fn defined(folder: &Folder, program: &str, names: &[&str]) -> Vec<String> {
    let table = folder.quietly(&format!("nm --defined-only -j {program}"));
    names.iter().filter(|name| table.lines().any(|line| line == **name)).map(|&name| name.into()).collect()
}

#[test]
fn calls_are_inlined_across_files() {
    let folder = project(&[]);
    for flags in ["-flto", "-flto=thin", "-flto -ffat-lto-objects"] {
        folder.quietly(&format!("sloyd cc -O2 {flags} -c main.c twice.c"));
        for linker in LINKERS {
            assert_eq!(
                folder.quietly(&format!("sloyd cc {flags} -fuse-ld={linker} main.o twice.o && ./a.out")),
                "42\n"
            );
            assert_eq!(defined(&folder, "a.out", &["main", "twice", "unused"]), ["main"], "{flags} {linker}");
            assert!(folder.quietly("readelf -p .comment a.out").contains("sloyd"));
        }
    }
    assert_eq!(folder.quietly("clang-22 main.o twice.o && ./a.out"), "42\n", "fat objects have code too");
    assert_eq!(folder.quietly("SLOYD_CODEGEN=llvm sloyd cc -O2 -flto main.c twice.c && ./a.out"), "42\n");
    assert_eq!(defined(&folder, "a.out", &["main", "twice"]), ["main"]);
}

#[test]
fn the_objects_are_optimized_whoever_links_them() {
    let folder = project(&[]);
    folder.quietly("sloyd cc -O2 -flto -c main.c && sloyd cc -O2 -flto=thin -c twice.c && ar rcs libtwice.a twice.o");
    for link in ["clang-22 -flto", "clang-22 -fuse-ld=lld-22", "sloyd cc -fuse-ld=lld-22", "sloyd cc -O0 -flto"] {
        assert_eq!(folder.quietly(&format!("{link} main.o libtwice.a && ./a.out")), "42\n");
        assert_eq!(defined(&folder, "a.out", &["twice"]), [""; 0], "{link}");
    }
}

#[test]
fn two_definitions_name_both_files() {
    let folder = project(&[("again.c", TWICE)]);
    folder.quietly("sloyd cc -O2 -flto -c main.c twice.c again.c && clang-22 -c again.c -o native.o");
    folder.quietly("llvm-ar-22 rcs libagain.a again.o");
    for linker in LINKERS {
        for (input, name) in [
            ("again.o", "again.o"),
            ("native.o", "native.o"),
            ("-Wl,--whole-archive libagain.a -Wl,--no-whole-archive", "libagain.a"),
        ] {
            folder.write("a.out", "stale");
            let ran = folder.shell(&format!("sloyd cc -flto -fuse-ld={linker} main.o twice.o {input}"));
            assert_eq!(ran.status, Some(1));
            assert!(
                ran.err.contains(" twice.o") && ran.err.contains(name) && !ran.err.contains("sloyd-"),
                "{}",
                ran.err
            );
            assert!(!folder.has("a.out"));
        }
        let ran = folder.shell(&format!("sloyd cc -flto -fuse-ld={linker} main.o"));
        assert!(ran.status == Some(1) && ran.err.contains("undefined") && ran.err.contains("twice"), "{}", ran.err);
    }
}

#[test]
fn shared_libraries_export_and_call_back() {
    let library = "int back(void); int twice(int x) { return back() * x; } int inner(void) { return 1; }";
    let folder = project(&[
        ("library.c", library),
        ("back.c", "int back(void) { return 2; }"),
        ("map", "V1 { global: twice; local: *; };"),
    ]);
    for linker in LINKERS {
        let cc = format!("sloyd cc -O2 -flto -fuse-ld={linker}");
        folder.quietly(&format!("{cc} -fPIC -shared library.c -o libtwice.so"));
        assert_eq!(defined(&folder, "libtwice.so", &["twice", "inner"]), ["twice", "inner"]);
        folder.quietly(&format!("{cc} -fPIC -shared -Wl,--version-script=map library.c -o libtwice.so"));
        assert_eq!(defined(&folder, "libtwice.so", &["twice", "inner"]), ["twice"]);
        assert_eq!(folder.quietly(&format!("{cc} main.c back.c -L. -ltwice -Wl,-rpath,. && ./a.out")), "42\n");
    }
}

#[test]
fn what_options_and_scripts_name_stays() {
    let wrapper = "int __real_printf(const char *, ...); int __wrap_printf(const char *text, int x) { return __real_printf(text, -x); }";
    let folder = project(&[("wrapper.c", wrapper), ("script", "other = unused;"), ("words", "twice.o\n-u unused")]);
    folder.quietly("sloyd cc -O2 -flto -fno-builtin -c main.c twice.c wrapper.c");
    for linker in LINKERS {
        let cc = format!("sloyd cc -flto -fuse-ld={linker}");
        for inputs in [
            "twice.o -u unused",
            "twice.o -Wl,--defsym=other=unused",
            "twice.o script",
            "twice.o -rdynamic",
            "-Wl,@words",
        ] {
            assert_eq!(folder.quietly(&format!("{cc} main.o {inputs} && ./a.out")), "42\n");
            assert_eq!(defined(&folder, "a.out", &["unused"]), ["unused"], "{linker} {inputs}");
        }
        assert_eq!(folder.quietly(&format!("{cc} main.o twice.o wrapper.o -Wl,--wrap=printf && ./a.out")), "-42\n");
        assert_eq!(folder.quietly(&format!("{cc} -r main.o twice.o -o both.o && clang-22 both.o && ./a.out")), "42\n");
        assert_eq!(defined(&folder, "both.o", &["twice", "unused"]), ["twice", "unused"]);
        folder.quietly(&format!("{cc} main.o twice.o -Wl,--dependency-file=a.d"));
        let listed = folder.quietly("cat a.d");
        assert!(listed.starts_with("a.out:") && listed.contains(" twice.o") && !listed.contains("sloyd"), "{listed}");
    }
}

#[test]
fn assembly_defines_and_refers() {
    let assembly = r#"int helper(int x) { return 2 * x; } asm(".text\n.globl twice\ntwice: jmp helper");"#;
    let folder = project(&[("assembly.c", assembly)]);
    folder.quietly("sloyd cc -O2 -flto -c main.c assembly.c && llvm-ar-22 rcs libassembly.a assembly.o");
    for linker in LINKERS {
        assert_eq!(
            folder.quietly(&format!("sloyd cc -flto -fuse-ld={linker} main.o libassembly.a && ./a.out")),
            "42\n"
        );
    }
}

#[test]
fn what_works_only_with_thin_lto_still_does() {
    let part = |name: &str, value: u8| {
        format!(
            "__attribute__((used)) static int own = {value};
            int {name}(void) {{ int x; asm(\"movl own(%%rip), %0\" : \"=r\"(x)); return x; }}"
        )
    };
    let sum = "int first(void), second(void); int twice(int x) { return 10 * first() + second(); }";
    let folder = project(&[("first.c", &part("first", 4)), ("second.c", &part("second", 2)), ("sum.c", sum)]);
    let ran = folder.shell("sloyd cc -O2 -flto=thin main.c sum.c first.c second.c && ./a.out");
    assert!(ran.out == "42\n" && ran.err.contains("that names 'own', which another file has too"), "{ran:?}");
    folder.quietly("sloyd cc -O2 -flto=thin -fshort-wchar -c twice.c");
    assert_eq!(folder.quietly("sloyd cc -O2 -flto=thin main.c twice.o && ./a.out"), "42\n");
}

#[test]
fn a_native_member_stays_when_its_last_use_goes() {
    let folder = project(&[
        ("caller.c", "void noisy(void); void never(void) { noisy(); }"),
        (
            "noisy.c",
            "int puts(const char *); void noisy(void) {} __attribute__((constructor)) static void s(void) { puts(\"here\"); }",
        ),
    ]);
    folder.quietly("clang-22 -c noisy.c && ar rcs libnoisy.a noisy.o && sloyd cc -O2 -flto -c main.c twice.c caller.c");
    for linker in LINKERS {
        let line = format!("sloyd cc -flto -fuse-ld={linker} main.o twice.o caller.o libnoisy.a && ./a.out");
        assert_eq!(folder.quietly(&line), "here\n42\n");
    }
}

#[test]
fn a_native_member_stays_when_bitcode_overrides_what_it_was_loaded_for() {
    let weak = "int puts(const char *); __attribute__((weak)) int twice(int x) { return 0; }
        __attribute__((constructor)) static void start(void) { puts(\"here\"); }";
    let folder = project(&[("weak.c", weak)]);
    folder.quietly("clang-22 -c weak.c && ar rcs libweak.a weak.o && ar rcsT libthin.a weak.o");
    folder.quietly("sloyd cc -O2 -flto -c main.c twice.c");
    for linker in ["bfd", "gold", "lld-22"] {
        for library in ["libweak.a", "-L. -lthin", "-Wl,--whole-archive libweak.a -Wl,--no-whole-archive"] {
            let line = format!("sloyd cc -flto -fuse-ld={linker} main.o {library} twice.o && ./a.out");
            assert_eq!(folder.quietly(&line), "here\n42\n", "{line}");
        }
    }
}

#[test]
fn inline_functions_and_their_data_stay_single() {
    let header = r#"extern "C" int printf(const char *, ...);
        struct Error { int code; virtual ~Error() {} };
        inline int &counter() { static int count = printf("once\n"); return count; }
        inline int started = printf("start\n");
        template <class T> T bump(T by) { struct Local { T value; } local{by}; return counter() += local.value; }
        int first(); int second();"#;
    let folder = project(&[
        ("shared.h", header),
        ("first.cpp", "#include \"shared.h\"\nint first() { Error error; error.code = bump(1); throw error; }"),
        (
            "second.cpp",
            "#include \"shared.h\"\nint second() { try { first(); } catch (Error &error) { bump(error.code); } return bump(2); }",
        ),
        ("top.cpp", "#include \"shared.h\"\nint main() { second(); printf(\"%d\\n\", bump(3)); }"),
    ]);
    folder
        .quietly("sloyd c++ -O2 -g -flto -c first.cpp second.cpp top.cpp && clang++-22 -O1 -c second.cpp -o native.o");
    for linker in LINKERS {
        for objects in ["native.o first.o top.o", "first.o native.o top.o", "first.o second.o top.o"] {
            let line = format!("sloyd c++ -flto -fuse-ld={linker} {objects} && ./a.out");
            assert_eq!(folder.quietly(&line), "start\nonce\n17\n", "{line}");
        }
        // Only in the last has the linker discarded no code, which leaves addresses of zero behind.
        assert!(folder.quietly("llvm-dwarfdump-22 --verify a.out").ends_with("No errors.\n"));
    }
    let backtrace = folder.shell("gdb -batch -ex 'catch throw' -ex run -ex bt ./a.out").ok();
    assert!(backtrace.contains("first.cpp:2") && backtrace.contains("top.cpp:2"), "{backtrace}");
}

#[test]
fn a_call_that_the_code_generator_makes_loads_its_member() {
    let folder = project(&[
        ("floor.c", "double floor(double x) { return 42; }"),
        (
            "rounds.c",
            "int printf(const char *, ...); int main(int n, char **v) { printf(\"%g\", __builtin_floor(n / 3.)); }",
        ),
    ]);
    folder.quietly("sloyd cc -O2 -flto -c rounds.c floor.c && llvm-ar-22 rcs libfloor.a floor.o");
    for linker in LINKERS {
        assert_eq!(folder.quietly(&format!("sloyd cc -flto -fuse-ld={linker} rounds.o libfloor.a && ./a.out")), "42");
    }
}

#[test]
fn what_only_llvm_can_do_goes_there_with_one_note() {
    let folder = project(&[("wrapper.c", "int __wrap_twice(int x) { return 42; }")]);
    folder.quietly("sloyd cc -O2 -flto -c main.c twice.c wrapper.c");
    folder.quietly("clang-22 -O2 -flto -fsanitize=address -c twice.c -o checked.o");
    folder.write("group", "GROUP(twice.o)");
    for (arguments, reason) in [
        ("main.o twice.o -Wl,-plugin-opt=-inline-threshold=5", "-plugin-opt=-inline-threshold=5"),
        ("main.o twice.o wrapper.o -Wl,--wrap=twice", "--wrap=twice"),
        ("main.o group", "an error from the linker: "),
        ("-fuse-ld=lld-22 main.o group", "the bitcode in "),
    ] {
        let ran = folder.shell(&format!("sloyd cc -flto {arguments} && ./a.out"));
        assert!(
            ran.err.starts_with(&format!("sloyd: note: LLVM optimizes a.out at link time, because of {reason}")),
            "{ran:?}"
        );
        assert_eq!((ran.err.lines().count(), ran.out.as_str()), (1, "42\n"), "{ran:?}");
    }
    let ran = folder.shell("sloyd cc -flto -shared -fPIC checked.o");
    assert!(ran.status == Some(0) && ran.err.ends_with("because of a sanitizer in checked.o\n"), "{ran:?}");
    folder.quietly("sloyd cc -O2 -flto -mretpoline -c main.c");
    let ran = folder.shell("sloyd cc -flto main.o twice.o && ./a.out");
    assert!(
        ran.out == "42\n"
            && ran.err.starts_with("sloyd: note: LLVM generates the code of a.out, because of +retpoline"),
        "{ran:?}"
    );
}

#[test]
fn the_program_is_the_same_on_one_core() {
    let folder = project(&[]);
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/library.cpp");
    folder.quietly(&format!("sloyd c++ -w -O2 -g -flto -c {source} && sloyd cc -O2 -g -flto -c twice.c"));
    folder.quietly("sloyd c++ -flto library.o twice.o -o all && taskset -c 0 sloyd c++ -flto library.o twice.o -o one && cmp all one");
    assert_eq!(folder.quietly("./all"), folder.quietly(&format!("clang++-22 -w {source} && ./a.out")));
}

#[test]
fn a_name_has_the_value_that_the_linker_assigns() {
    let folder = project(&[("script.ld", "twice = unused;")]);
    folder.quietly("sloyd cc -O2 -flto -c main.c twice.c");
    for linker in LINKERS {
        for assignment in ["-Wl,--defsym=twice=unused", "script.ld"] {
            let line = format!("sloyd cc -flto -fuse-ld={linker} main.o twice.o {assignment} && ./a.out");
            assert_eq!(folder.quietly(&line), "7\n", "{linker} {assignment}");
        }
    }
}

#[test]
fn an_excluded_library_exports_nothing() {
    let inner = "int inner(void) { return 1; } int __reserved = 2; int placed __attribute__((section(\"s\"))) = 3;
        __asm__(\".globl by_assembly\\nby_assembly: ret\");";
    let folder = project(&[("inner.c", inner), ("api.c", "int inner(void); int api(void) { return inner(); }")]);
    folder
        .quietly("sloyd cc -O2 -fPIC -flto -c inner.c && llvm-ar-22 rcs libinner.a inner.o && clang-22 -fPIC -c api.c");
    for linker in LINKERS {
        folder.quietly(&format!("sloyd cc -flto -fuse-ld={linker} -shared api.o libinner.a -Wl,--exclude-libs,ALL"));
        assert_eq!(folder.quietly("nm -D --defined-only -j a.out"), "api\n", "{linker}");
    }
}

#[test]
fn options_may_name_what_is_not_exported() {
    let folder = project(&[("map", "{ global: twice; local: unused; };")]);
    folder.quietly("sloyd cc -O2 -fPIC -flto -c main.c twice.c");
    folder.quietly("sloyd cc -flto main.o twice.o -Wl,--require-defined,unused");
    assert_eq!(defined(&folder, "a.out", &["twice", "unused"]), ["unused"]);
    for linker in LINKERS {
        let flags = "-shared -Wl,--version-script=map,--no-undefined-version";
        folder.quietly(&format!("sloyd cc -flto -fuse-ld={linker} {flags} twice.o"));
        assert_eq!(defined(&folder, "a.out", &["twice", "unused"]), ["twice"]);
    }
}

#[test]
fn the_code_model_reaches_the_link() {
    let folder = project(&[("data.c", "char small[100], big[1000]; char *get(int i) { return i ? small : big; }")]);
    let flags = "-O2 -flto -mcmodel=medium -mlarge-data-threshold=500";
    folder.shell(&format!("sloyd cc {flags} -c data.c && sloyd cc -flto -r data.o -o all.o")).ok();
    let sections = folder.quietly("objdump -t all.o | awk '/ (small|big)$/ { print $NF, $4 }' | sort");
    assert_eq!(sections, "big .lbss\nsmall .bss\n");
    folder.shell("sloyd cc -O2 -flto -mcmodel=kernel -fno-pic -r data.c -o all.o").ok();
    assert!(folder.quietly("readelf -r all.o").contains("R_X86_64_32S"));
}

#[test]
fn the_assembly_of_one_file_does_not_reach_into_the_next() {
    let part = |name: &str| format!("asm(\"own: leal (%rdi,%rdi), %eax; ret\\n.globl {name}\\n{name}: jmp own\");");
    let folder = project(&[
        ("data.c", "asm(\".data\\n.long 1\\n.intel_syntax noprefix\");"),
        ("code.c", "asm(\".globl twice\\ntwice: leal (%rdi,%rdi), %eax\\nret\");"),
        ("first.c", &part("twice")),
        ("second.c", &part("other")),
    ]);
    assert_eq!(folder.quietly("sloyd cc -O2 -flto=thin main.c data.c code.c && ./a.out"), "42\n");
    let ran = folder.shell("sloyd cc -O2 -flto=thin main.c first.c second.c && ./a.out");
    assert!(ran.out == "42\n" && ran.err.contains("that names 'own', which another file has too"), "{ran:?}");
}

#[test]
fn an_archive_does_not_serve_the_modules_after_it() {
    let folder = project(&[
        ("twice.c", "int factor(void);\nint twice(int x) { return factor() * x; }"),
        ("early.c", "int factor(void) { return 1; }"),
        ("late.c", "int factor(void) { return 2; }"),
    ]);
    folder.quietly("clang-22 -c early.c late.c && ar rcs libearly.a early.o && ar rcs liblate.a late.o");
    folder.quietly("sloyd cc -O2 -flto -c main.c twice.c");
    for linker in ["bfd", "gold"] {
        let ran =
            folder.shell(&format!("sloyd cc -flto -fuse-ld={linker} main.o -L. -learly twice.o -llate && ./a.out"));
        assert_eq!(ran.out, "42\n", "{linker}");
        assert!(ran.err.contains("a definition of 'factor'"), "{}", ran.err);
    }
    assert_eq!(folder.quietly("sloyd cc -flto main.o liblate.a twice.o liblate.a && ./a.out"), "42\n");
}

#[test]
fn a_library_that_a_library_needs_sees_the_programs_definition() {
    let folder = project(&[
        ("inner.c", "__attribute__((weak)) int hook(void) { return 1; }\nint factor(void) { return hook(); }"),
        ("twice.c", "int factor(void);\nint twice(int x) { return factor() * x; }"),
        ("hook.c", "int hook(void) { return 2; }"),
    ]);
    folder.quietly("clang-22 -fPIC -shared inner.c -o libinner.so");
    folder.quietly("clang-22 -fPIC -shared twice.c -L. -linner -Wl,-rpath,$PWD -o libtwice.so");
    assert_eq!(folder.quietly("sloyd cc -O2 -flto main.c hook.c ./libtwice.so && ./a.out"), "42\n");
}

#[test]
fn an_explicit_instantiation_is_exported_though_an_implicit_one_comes_first() {
    let folder = project(&[
        ("sum.h", "int work(int);\ntemplate <class T> T sum(T x) { while (work(x)) x++; return x + work(-x); }"),
        ("user.cpp", "#include \"sum.h\"\nint one(int x) { return sum(x); }\nint two(int x) { return sum(x + 1); }"),
        ("instance.cpp", "#include \"sum.h\"\ntemplate int sum<int>(int);"),
    ]);
    folder.quietly("sloyd c++ -O2 -flto -fPIC -shared user.cpp instance.cpp -o libsum.so");
    assert_eq!(defined(&folder, "-D libsum.so", &["_Z3sumIiET_S0_"]), ["_Z3sumIiET_S0_"]);
}
