//! What Sloyd cannot handle goes through LLVM, and what is wrong with a crate is told by rustc.

use super::{Project, notes};

/// The GNU assembler has no `.lto_discard`.
const ONLY_FOR_LLVM: &str = "unsafe { std::arch::asm!(\".lto_discard\") };";

#[test]
fn a_flag_gets_one_note_for_all_crates() {
    let project = Project::with_library("");
    let ran = project.shell("RUSTFLAGS=-Ccode-model=large sloyd cargo run --release");
    assert_eq!(notes(&ran), ["LLVM compiles `part` and any crate like it, because of -C code-model=large"]);
    assert_eq!(ran.ok(), "42\n");
    assert!(!project.is_sloyds("target/release/app"));
}

#[test]
fn another_compiler_or_target_gets_one_note() {
    let cases = [
        ("s/^LLVM version.*/LLVM version: 99.0.1/", "which has LLVM 99.0.1"),
        ("/^LLVM version/d", "a compiler that names no version of LLVM"),
        ("s/^host.*/host: x86_64-unknown-freebsd/", "the target x86_64-unknown-freebsd"),
    ];
    for (edit, reason) in cases {
        let project = Project::with_library("");
        project.script("other", &format!("[ \"$1\" = -vV ] || exec rustc \"$@\"\nrustc -vV | sed '{edit}'"));
        let ran = project.shell("RUSTC=$PWD/other sloyd cargo run --release");
        assert!(matches!(notes(&ran)[..], [note] if note.ends_with(reason)), "{}", ran.err);
        assert_eq!(ran.ok(), "42\n");
        assert!(!project.is_sloyds("target/release/app"));
    }
}

/// A library in the middle is compiled against the metadata of the refused one.
fn with_refused_library() -> Project {
    let project = Project::new("[dependencies]\nupper.path = 'upper'", "fn main() { println!(\"{}\", upper::f(6)) }");
    project.library(
        "upper",
        "[dependencies]\nlower.path = '../lower'",
        "pub fn f(x: u8) -> u8 { lower::f(x) + lower::g(x) }",
    );
    let lower = "pub fn g<T: Into<u8>>(x: T) -> u8 { h(x.into()) } fn h(x: u8) -> u8 { x } fn unused() {}";
    project.library(
        "lower",
        "",
        &format!("#[inline(never)] pub fn f(x: u8) -> u8 {{ {ONLY_FOR_LLVM} x * 6 }} {lower}"),
    );
    project
}

#[track_caller]
fn assert_only_lower_is_refused(project: &Project, line: &str) {
    let ran = project.shell(line);
    let is_expected = |note: &str| note.starts_with("LLVM compiles `lower`, because") && note.contains(".lto_discard");
    assert!(matches!(notes(&ran)[..], [note] if is_expected(note)), "{}", ran.err);
    assert_eq!(ran.err.matches("`unused` is never used").count(), 1, "{}", ran.err);
    assert_eq!(ran.ok(), "42\n");
}

#[test]
fn a_refused_module_is_compiled_by_llvm() {
    let project = with_refused_library();
    assert_only_lower_is_refused(&project, "sloyd cargo run --release");
    assert!(!project.is_sloyds("target/release/deps/liblower-*.rlib"));
    assert!(project.is_sloyds("target/release/deps/libupper-*.rlib"));
    assert_only_lower_is_refused(&project, "sloyd cargo run");
}

#[test]
fn without_the_toolchains_linker_rustc_runs_again() {
    let project = with_refused_library();
    project.script("other", "[ \"$2\" = target-libdir ] && echo /nowhere/lib || exec rustc \"$@\"");
    assert_only_lower_is_refused(&project, "RUSTC=$PWD/other sloyd cargo run --release");
    assert!(!project.is_sloyds("target/release/deps/liblower-*.rlib"));
    assert_only_lower_is_refused(&project, "RUSTC=$PWD/other sloyd cargo run");
}

#[test]
fn a_refused_program_is_compiled_by_llvm() {
    let project = Project::with_library("");
    project.write("src/main.rs", &format!("fn main() {{ {ONLY_FOR_LLVM} println!(\"{{}}\", part::answer(1)) }}"));
    for lto in ["false", "thin"] {
        let ran = project.shell(&format!("CARGO_PROFILE_RELEASE_LTO={lto} sloyd cargo run --release"));
        assert!(matches!(notes(&ran)[..], [note] if note.starts_with("LLVM compiles `app`, because")), "{}", ran.err);
        assert_eq!(ran.ok(), "42\n");
    }
}

#[test]
fn a_crate_without_builtins_is_still_optimized() {
    let project = Project::with_library("");
    project.library("part", "", "#![no_builtins]\n#[inline(never)] pub fn answer(x: usize) -> usize { x.max(42) }");
    let ran = project.shell("sloyd cargo run --release");
    assert_eq!(notes(&ran), ["LLVM compiles `part`, because of #![no_builtins]"]);
    assert_eq!(ran.ok(), "42\n");
    assert!(!project.quietly("objdump -d target/release/deps/libpart-*.rlib").contains("call"));
}

#[test]
fn errors_are_rustcs_own() {
    let cases = [
        ("fn main() { let _: u8 = \"\"; }", "mismatched types"),
        ("fn main() {\n unsafe { std::arch::asm!(\"bogus\") } }", "src/main.rs:2:"),
        ("extern \"C\" { fn missing(); } fn main() { unsafe { missing() } }", "linking with `cc` failed"),
    ];
    for (source, message) in cases {
        let project = Project::new("", source);
        let ran = project.shell("sloyd cargo build --release");
        assert_eq!((ran.status, ran.err.matches(message).count()), (Some(101), 1), "{}", ran.err);
        assert!(notes(&ran).is_empty() && !project.0.has("target/release/app"), "{}", ran.err);
    }
}

#[test]
fn a_missing_cargo_is_named() {
    let ran = Project::new("", "").shell("sloyd=$(which sloyd); PATH=/nowhere $sloyd cargo build");
    assert_eq!(ran.status, Some(1));
    assert!(ran.err.starts_with("sloyd: error: cannot run cargo: No such file"), "{}", ran.err);
}
