//! What crates do must still work.

use super::Project;

#[test]
fn each_command_of_cargo_works() {
    let project = Project::with_library("[[bench]]\nname = 'speed'\nharness = false");
    project.write("benches/speed.rs", "fn main() { println!(\"bench {}\", part::answer(2)) }");
    project.write("src/lib.rs", "/// ```\n/// assert_eq!(app::two(), 2);\n/// ```\npub fn two() -> u8 { 2 }");
    project.write("tests/one.rs", "#[test] #[should_panic] fn fails() { assert_eq!(part::answer(1), 0) }");
    assert_eq!(project.quietly("sloyd cargo run -q --release"), "42\n");
    assert!(project.is_sloyds("target/release/deps/libpart-*.rlib"));
    assert_eq!(project.quietly("sloyd cargo test -q --release").matches("ok. 1 passed").count(), 2);
    assert!(project.quietly("sloyd cargo bench -q --bench speed").contains("bench 84"));
    assert_eq!(project.quietly("PATH=$PWD/root/bin:$PATH; sloyd cargo install -q --path . --root root && app"), "42\n");
    assert!(project.is_sloyds("root/bin/app"));
    project.quietly("sloyd cargo check -q");
}

#[test]
fn build_scripts_macros_and_c_work() {
    let project = Project::new(
        "[dependencies]\nseven.path = 'seven'\nnative.path = 'native'",
        "fn main() { println!(\"{}\", native::triple(seven::seven!())) }",
    );
    project.library(
        "seven",
        "[lib]\nproc-macro = true",
        "use proc_macro::TokenStream;\n#[proc_macro] pub fn seven(_: TokenStream) -> TokenStream { \"7\".parse().unwrap() }",
    );
    project.library(
        "native",
        "",
        "extern \"C\" { fn times_three(x: i32) -> i32; }\npub fn triple(x: i32) -> i32 { unsafe { times_three(x) } }",
    );
    project.write("native/three.c", "int times_three(int x) { return 3 * x; }");
    project.write(
        "native/build.rs",
        r#"fn main() {
            let line = "cc -fPIC -c three.c -o $OUT_DIR/three.o && ar crs $OUT_DIR/libthree.a $OUT_DIR/three.o &&
                echo 'pub fn f() {}' | $RUSTC_WRAPPER $RUSTC --crate-type lib --emit llvm-ir --out-dir $OUT_DIR -";
            assert!(std::process::Command::new("sh").args(["-c", line]).status().unwrap().success());
            println!("cargo:rustc-link-search={}", std::env::var("OUT_DIR").unwrap());
            println!("cargo:rustc-link-lib=static=three");
        }"#,
    );
    assert_eq!(project.quietly("sloyd cargo run -q --release"), "21\n");
    assert!(project.is_sloyds("target/release/deps/libseven-*.so"));
    assert!(project.is_sloyds("target/release/build/native-*/build-script-build"));
    assert_eq!(project.quietly("CARGO_PROFILE_RELEASE_LTO=true sloyd cargo run -q --release"), "21\n");
}

#[test]
fn libraries_for_c_work() {
    for (types, lto) in [("'rlib', 'cdylib', 'staticlib'", "false"), ("'cdylib', 'staticlib'", "true")] {
        let project = Project::with_library(&format!("[lib]\ncrate-type = [{types}]\n[profile.release]\nlto = {lto}"));
        project.write(
            "src/lib.rs",
            // The second name only starts as a mangled one does.
            "#[no_mangle] pub extern \"C\" fn digits(x: usize) -> usize { part::answer(x).to_string().len() }
             #[no_mangle] pub extern \"C\" fn _RNG_seed() -> usize { 100 }",
        );
        project
            .write("main.c", "#include <stdio.h>\nlong digits(long), _RNG_seed(void);\nint main() { printf(\"%ld\\n\", digits(_RNG_seed())); }");
        project.quietly("sloyd cargo build -q --release --lib");
        for library in ["$PWD/target/release/libapp.so", "target/release/libapp.a"] {
            assert_eq!(project.quietly(&format!("cc main.c {library} -o main && ./main")), "4\n");
            assert!(project.is_sloyds(library));
        }
        assert_eq!(project.quietly("nm -D --defined-only -j target/release/libapp.so"), "_RNG_seed\ndigits\n");
    }
}

#[test]
fn vector_intrinsics_and_assembly_work() {
    let project = Project::new(
        "",
        r#"use std::arch::{asm, global_asm, x86_64::*};
        global_asm!(".globl five", "five:", "mov eax, 5", "ret");
        extern "C" { fn five() -> u32; }
        static TABLE: [u64; 2] = [10, 20];
        #[target_feature(enable = "ssse3")]
        unsafe fn reversed(bytes: u128) -> u128 {
            let order = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
            std::mem::transmute(_mm_shuffle_epi8(std::mem::transmute(bytes), order))
        }
        fn main() {
            assert!(is_x86_feature_detected!("ssse3"));
            let mut x = std::hint::black_box(1u64);
            unsafe {
                asm!("2:", "add {x}, qword ptr [rip + {t} + 8]", "dec {n:e}", "jnz 2b",
                    x = inout(reg) x, n = inout(reg) 3 => _, t = sym TABLE);
                println!("{x} {} {}", five(), reversed(std::hint::black_box(9 << 120)));
            }
        }"#,
    );
    assert_eq!(project.quietly("sloyd cargo run -q --release; sloyd cargo run -q"), "61 5 9\n61 5 9\n");
}

#[test]
fn panics_unwind_and_have_backtraces() {
    let project = Project::with_library("[profile.release]\ndebug = 1");
    project.library("part", "", "#[inline(never)]\npub fn answer(one: usize) -> usize {\n    [1][one]\n}");
    project.write(
        "src/main.rs",
        r#"struct Loud;
        impl Drop for Loud { fn drop(&mut self) { println!("dropped") } }
        fn main() { let _loud = Loud; println!("{}", part::answer(std::env::args().count())) }"#,
    );
    for settings in ["", "CARGO_PROFILE_RELEASE_OPT_LEVEL=0", "CARGO_PROFILE_RELEASE_LTO=fat"] {
        let ran = project.shell(&format!("{settings} RUST_BACKTRACE=1 sloyd cargo run -q --release"));
        assert_eq!((ran.status, &*ran.out), (Some(101), "dropped\n"), "{}", ran.err);
        let trace = ran.err.split_once("stack backtrace:").unwrap().1;
        for expected in ["answer", "part/src/lib.rs:3:5", "main", "src/main.rs:3"] {
            assert!(trace.contains(expected) && !ran.err.contains("sloyd: "), "{expected}: {}", ran.err);
        }
    }
    let ran = project.shell("CARGO_PROFILE_RELEASE_PANIC=abort sloyd cargo run -q --release; echo $?");
    assert_eq!(ran.out, "134\n", "{}", ran.err);
}

#[test]
fn a_large_frame_meets_the_guard_page() {
    let project = Project::new(
        "",
        "#[inline(never)] fn large() { std::hint::black_box(&mut std::mem::MaybeUninit::<[u8; 1 << 26]>::uninit()); }
        fn main() { std::thread::spawn(large).join().unwrap() }",
    );
    let ran = project.shell("sloyd cargo run -q --release");
    assert!(ran.err.contains("has overflowed its stack") && !ran.err.contains("sloyd: "), "{}", ran.err);
}
