//! Programs that are compiled, linked by both linkers, and run.

use crate::common::SLOYD;
use crate::{Folder, LINKERS, ROUTES, Route};

const LINKAGE_OUTPUT: &str = "tls 126 137 11
constructors 200 300 999
symbols 11 11 0 world
goto 24
130 one 4 14 2 10 -1 0 
section 42
bye
";

fn check_linkage(library_flags: &str, program_flags: &str, link: &str) {
    let folder = Folder::new();
    for route in ROUTES {
        folder.cc(route, &format!("-w -DLIBRARY {library_flags} $INPUTS/linkage.c"), "library.o");
        folder.cc(route, &format!("{program_flags} $INPUTS/linkage.c"), "program.o");
        for linker in LINKERS {
            let output = folder.quietly(&format!("CC='clang-22 {linker}' && {link} && ./a.out"));
            assert_eq!(output, LINKAGE_OUTPUT, "{route:?} {linker}");
        }
    }
}

#[test]
fn a_static_program() {
    check_linkage("-O2 -fno-pic", "-O0 -fno-pic", "$CC -static program.o library.o");
}

#[test]
fn a_position_independent_program_without_its_unused_sections() {
    let flags = "-O2 -fPIE -ffunction-sections -fdata-sections";
    check_linkage(flags, flags, "$CC -pie -Wl,--gc-sections,-z,text program.o library.o");
}

#[test]
fn code_for_a_library_in_a_program() {
    check_linkage("-O0 -fPIC", "-O2 -fPIC", "$CC program.o library.o");
}

#[test]
fn a_shared_library() {
    let link = "$CC -shared -Wl,-z,text library.o -o library.so && $CC program.o ./library.so";
    check_linkage("-O2 -fPIC", "-O1 -fPIE", link);
    check_linkage("-O2 -fPIC -fno-semantic-interposition -fno-plt", "-O1 -fPIC", link);
}

#[test]
fn exceptions_pass_through_comdats() {
    let folder = Folder::new();
    let source = "$INPUTS/exceptions.cpp";
    folder.quietly(&format!("clang++-22 -DSECOND -c {source} -o theirs.o && clang++-22 {source} theirs.o"));
    let expected = folder.quietly("./a.out");
    assert!(expected.starts_with("~raise again ~catches = 6~raise again ~catches , 8\n"), "{expected}");
    for (route, flags, link) in
        [(Route::Object, "-O2 -g -ffunction-sections", "-Wl,--gc-sections"), (Route::Text, "-O0 -fno-pic", "-no-pie")]
    {
        folder.cc(route, &format!("{flags} {source}"), "first.o");
        folder.cc(route, &format!("{flags} -DSECOND {source}"), "second.o");
        for linker in LINKERS {
            for objects in ["first.o second.o", "theirs.o first.o"] {
                let output = folder.quietly(&format!("clang++-22 {linker} {link} {objects} && ./a.out"));
                assert_eq!(output, expected, "{route:?} {linker} {objects}");
            }
        }
    }
}

#[test]
fn an_exception_specification_filters() {
    let folder = Folder::new();
    for route in ROUTES {
        folder.cc(route, "-O1 -std=c++98 -w $INPUTS/specification.cpp", "main.o");
        assert_eq!(folder.quietly("clang++-22 main.o && ./a.out"), "char int ");
    }
}

#[test]
fn inline_assembly_goes_through_the_assembler() {
    let folder = Folder::new();
    for level in ["-O0", "-O2 -g"] {
        folder.cc(Route::Object, &format!("{level} $INPUTS/assembly.c"), "main.o");
        assert_eq!(folder.quietly("clang-22 main.o && ./a.out"), "7 31 two 4 30 99 -1 ");
    }
}

#[test]
fn plain_instructions_are_assembled_apart_from_their_module() {
    let folder = Folder::new();
    folder.write("recording-as", "#!/bin/sh\ncat \"$2\" >> given\nexec as \"$@\"\n");
    for (first, second, is_apart) in [
        ("addl $3, %0", "1: incl %0; testb $7, %b0; jnz 1b # to 8", true),
        ("addl $7, %0; jmp 1f; ud2", "1:", false),
        (".macro bump to; addl $7, \\\\to; .endm", "bump %0", false),
        ("addl $4, %0", "addl three(%%rip), %0", false),
    ] {
        let statements = [first, second].map(|text| format!("__asm__ volatile(\"{text}\" : \"+a\"(x));")).concat();
        folder.write("main.c", format!("int three = 3; int main(void) {{ int x = 1; {statements} return x != 8; }}"));
        let given = folder.quietly(&format!(
            "chmod +x recording-as && : > given && clang-22 -O2 -c -emit-llvm main.c && \
             SLOYD_AS=./recording-as {SLOYD} llc -filetype=obj -relocation-model=pic main.bc && clang-22 main.o && ./a.out && cat given"
        ));
        assert_eq!(!given.contains("main"), is_apart, "{given}");
    }
}

#[test]
fn the_unwinder_finds_the_callers_at_every_instruction() {
    let folder = Folder::new();
    folder.quietly("clang-22 -O1 -c $INPUTS/stepper.c");
    for (route, flags) in [
        (Route::Object, "-O0"),
        (Route::Object, "-O2"),
        (Route::Text, "-O2"),
        (Route::Object, "-O2 -fno-omit-frame-pointer -fstack-protector-all -fcf-protection"),
        (Route::Object, "-Os -fstack-clash-protection -mno-red-zone"),
    ] {
        folder.cc(route, &format!("{flags} $INPUTS/frames.c"), "frames.o");
        let output = folder.quietly("clang-22 stepper.o frames.o && ./a.out");
        let numbers: Vec<u32> = output.split_whitespace().map(|word| word.parse().unwrap()).collect();
        assert!(
            matches!(numbers[..], [2, 12..=13, (400..)]),
            "{flags}: the result, the depth and the steps are {output}"
        );
    }
}
