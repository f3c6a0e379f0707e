//! Generated C programs, whose files are bitcode or native, loose or in archives. Each must do what it does when all of
//! them are native.

use std::fmt::Write;

use rayon::prelude::*;

use crate::common::{Folder, seeds};

const NAMES: usize = 9;

/// Of the shared names, a third each are functions, variables and thread-local variables. Each value tells whose
/// definition it is, and each constructor that its file is in the link.
fn source(random: &mut fastrand::Rng, file: usize, count: usize, owners: &[usize]) -> String {
    let mut text = String::from("int printf(const char *, ...);\nextern int loaded;\n");
    let mut uses = String::new();
    for (name, &owner) in owners.iter().enumerate() {
        let (storage, call) = [("", "()"), ("", ""), ("__thread", "")][name % 3];
        let value = 100 * file + name;
        let definition = if call.is_empty() { format!("= {value};") } else { format!("(void) {{ return {value}; }}") };
        let hidden = if random.u8(..5) == 0 { "__attribute__((visibility(\"hidden\")))" } else { "" };
        // The first file defines what none owns, so that no name is undefined.
        _ = match random.u8(..8) {
            _ if owner == file => writeln!(text, "{hidden} {storage} int g{name} {definition}"),
            kind if kind < 3 || file == 0 && owner >= count => {
                _ = writeln!(text, "__attribute__((weak)) {hidden} {storage} int g{name} {definition}");
                if name % 3 == 0 {
                    _ = writeln!(text, "int own{file}_{name}(void) __attribute__((alias(\"g{name}\")));");
                    _ = writeln!(uses, "  printf(\"%d \", own{file}_{name}());");
                }
                Ok(())
            }
            3 => writeln!(text, "static {storage} int g{name} {definition}"),
            4..6 => writeln!(text, "extern {hidden} {storage} int g{name}{call};"),
            _ => continue,
        };
        let change = if call.is_empty() { "++" } else { "" };
        _ = writeln!(uses, "  printf(\"%d \", g{name}{call}{change});");
    }
    _ = writeln!(text, "__attribute__((common)) int tentative[{}];", random.u8(1..5));
    _ = writeln!(text, "__attribute__((constructor)) static void start(void) {{ loaded += 1 << {file}; }}");
    for later in (file + 1..count).filter(|_| random.bool()) {
        _ = writeln!(text, "void run{later}(void);");
        _ = writeln!(uses, "  run{later}();");
    }
    _ = writeln!(text, "void run{file}(void) {{\n{uses}  printf(\"%d\\n\", tentative[0]++);\n}}");
    if file == 0 {
        text.push_str("int loaded;\nint main(void) { run0(); printf(\"%d\\n\", loaded); }\n");
    }
    text
}

#[test]
fn programs_do_what_they_do_without_lto() {
    seeds(0..16).into_par_iter().for_each(|seed| {
        let (mut random, folder) = (fastrand::Rng::with_seed(seed), Folder::new());
        let count = random.usize(3..6);
        let owners: Vec<usize> = (0..NAMES).map(|_| random.usize(..2 * count)).collect();
        let mut script = String::from("set -e; mkdir plain mixed\n");
        let (mut loose, mut archived) = (String::new(), String::new());
        for file in 0..count {
            folder.write(&format!("{file}.c"), source(&mut random, file, count, &owners));
            let compilers = [
                "clang-22 -O0",
                "clang-22 -O0",
                "sloyd cc -O2 -flto",
                "sloyd cc -O1 -g -flto=thin",
                "sloyd cc -O2 -flto -ffat-lto-objects",
                "clang-22 -O2 -flto=thin",
                "clang-22 -O0 -flto",
            ];
            let compiler = random.choice(compilers).unwrap();
            _ = writeln!(script, "clang-22 -c {file}.c -o plain/{file}.o; {compiler} -c {file}.c -o mixed/{file}.o");
            _ = write!(if file > 0 && random.bool() { &mut archived } else { &mut loose }, " {file}.o");
        }
        let linker = random.choice(["bfd", "lld-22", "gold"]).unwrap();
        let flags = random.choice(["", "", "-no-pie", "-static", "-rdynamic", "-s -Wl,--gc-sections"]).unwrap();
        let rest = format!("-fuse-ld={linker} {flags} {loose} -L. -lrest");
        for (side, compiler) in [("plain", "clang-22"), ("mixed", "sloyd cc -O2 -flto -ffat-lto-objects")] {
            _ = writeln!(
                script,
                "(cd {side}; llvm-ar-22 rcs librest.a {archived}; {compiler} {rest}; ./a.out > ../{side}.txt)"
            );
        }
        let ran = folder.shell(&script);
        let inputs = || format!("seed {seed}:\n{script}{}", folder.quietly("tail -n +1 ?.c"));
        assert_eq!((ran.status, ran.err.as_str()), (Some(0), ""), "{}", inputs());
        assert_eq!(folder.quietly("cat mixed.txt"), folder.quietly("cat plain.txt"), "{}", inputs());
    });
}
