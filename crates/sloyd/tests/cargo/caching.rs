//! What is compiled again, and what is not.

use super::{Project, compiled};

#[test]
fn an_edit_compiles_what_cargo_would() {
    let project = Project::with_library("");
    assert_eq!(compiled(&project.shell("sloyd cargo build --release")), ["part", "app"]);
    assert_eq!(compiled(&project.shell("sloyd cargo build --release")), [""; 0]);
    project.write("src/main.rs", "fn main() { println!(\"{}\", part::answer(2)) }");
    let ran = project.shell("sloyd cargo run --release");
    assert_eq!((compiled(&ran), &*ran.out), (vec!["app"], "84\n"));
}

#[test]
fn plain_cargo_keeps_its_own_results() {
    let project = Project::with_library("");
    // A shared library's files have no hash in their names.
    project.library(
        "part",
        "[lib]\ncrate-type = ['rlib', 'cdylib']",
        "pub fn answer(one: usize) -> usize { one * 42 }",
    );
    for cargo in ["cargo", "sloyd cargo", "cargo", "sloyd cargo"] {
        assert_eq!(project.quietly(&format!("{cargo} build -q --release --workspace && target/release/app")), "42\n");
        for file in ["app", "libpart.so", "libpart.rlib"] {
            let is_sloyds = project.is_sloyds(&format!("target/release/{file}"));
            assert_eq!(is_sloyds, cargo != "cargo", "{file} by {cargo}");
        }
    }
}

#[test]
fn an_incremental_build_keeps_unchanged_objects() {
    let source = |n| format!("mod a {{ pub fn f() -> u8 {{ {n} }} }}\nfn main() {{ println!(\"{{}}\", a::f()) }}");
    let project = Project::new("", &source(1));
    let list = "ls -i target/debug/incremental/sloyd-app-*";
    assert_eq!(project.quietly("sloyd cargo run -q"), "1\n");
    let before = project.quietly(list);
    project.write("src/main.rs", &source(2));
    assert_eq!(project.quietly("sloyd cargo run -q"), "2\n");
    let after = project.quietly(list);
    let kept = after.lines().filter(|line| before.contains(line)).count();
    assert!(kept > 0 && kept < after.lines().count(), "{before}\n{after}");
    assert_eq!(before.lines().count(), after.lines().count());
}

#[test]
fn a_dependent_starts_before_the_code_is_made() {
    let project = Project::new("[dependencies]\nupper.path = 'upper'", "fn main() { println!(\"{}\", upper::f()) }");
    project.library("upper", "[dependencies]\nlower.path = '../lower'", "pub fn f() -> u8 { lower::f() }");
    project.library("lower", "", "#[inline(never)] pub fn f() -> u8 { unsafe { std::arch::asm!(\"nop\") }; 7 }");
    // The code of `lower` is held up in the assembler until `upper` is there.
    let wait = "for _ in $(seq 300); do ls target/release/deps/libupper-*.rlib 2>&- && exec as \"$@\"; sleep 0.1; done; exit 1";
    project.script("waiting-as", wait);
    assert_eq!(project.quietly("SLOYD_AS=$PWD/waiting-as sloyd cargo run -q --release -j 2"), "7\n");
}

#[test]
fn an_interrupted_build_is_not_taken_for_finished() {
    let project = Project::with_library("");
    let source =
        |n| format!("#[inline(never)] pub fn answer(_: usize) -> u8 {{ unsafe {{ std::arch::asm!(\"nop\") }}; {n} }}");
    project.library("part", "", &source(0));
    assert_eq!(project.quietly("sloyd cargo run -q --release"), "0\n");
    for signal in [2, 9] {
        project.write("part/src/lib.rs", &source(signal));
        // By then rustc has written the rlib. The signal goes to the build's own group of processes.
        project.script("fatal-as", &format!("kill -{signal} 0"));
        // A shell's background jobs, as this test may be, start with SIGINT ignored.
        let line = "mkdir -p tmp; env --default-signal=INT TMPDIR=$PWD/tmp SLOYD_AS=$PWD/fatal-as \
                    setsid -w sloyd cargo build -q --release";
        assert_ne!(project.shell(line).status, Some(0));
        assert_eq!(project.quietly("sloyd cargo run -q --release"), format!("{signal}\n"));
        assert!(project.is_sloyds("target/release/deps/libpart-*.rlib"));
    }
}

#[test]
fn the_number_of_jobs_does_not_show() {
    let project = Project::with_library("");
    project.write(
        "src/main.rs",
        "fn main() { println!(\"{:?}\", std::env::vars().collect::<std::collections::BTreeMap<_, _>>()) }",
    );
    project.quietly("sloyd cargo build -q --release -j 1 && mv target one && sloyd cargo build -q --release -j 4");
    project.quietly("cmp one/release/app target/release/app");
}
