//! Profiles, flags, wrappers, and the ways to switch Sloyd on.

use super::{Project, compiled};

#[test]
fn the_level_and_the_processor_are_honoured() {
    let project = Project::with_library("");
    project.library(
        "part",
        "",
        "#[inline(never)] pub fn answer(x: usize) -> u32 { x.count_ones() + (1..=8).sum::<u32>() }",
    );
    let code = |settings: &str| {
        let build = format!("rm -rf target; {settings} sloyd cargo build -q --release -p part");
        project.quietly(&format!("{build} && objdump -d target/release/libpart.rlib"))
    };
    let plain = code("");
    assert!(!plain.contains("call") && !plain.contains("popcnt"), "{plain}");
    assert!(code("CARGO_PROFILE_RELEASE_OPT_LEVEL=0").contains("call"));
    assert!(!code("CARGO_PROFILE_RELEASE_OPT_LEVEL=s").is_empty());
    assert!(code("RUSTFLAGS=-Ctarget-cpu=x86-64-v2").contains("popcnt"));
    assert!(code("RUSTFLAGS='-C target-feature=+popcnt'").contains("popcnt"));
}

#[test]
fn lto_inlines_across_crates() {
    let project = Project::with_library("");
    let terms: String = (1..40).map(|n| format!("+ std::hint::black_box({n})")).collect();
    let library = format!(
        "/// ```\n/// assert_eq!(part::answer(1), 781);\n/// ```
        pub fn answer(one: usize) -> usize {{ if one == 9 {{ panic!(\"nine\") }} one {terms} }}"
    );
    project.library("part", "", &library);
    for (lto, has_function) in [("false", true), ("'thin'", false), ("'fat'", false)] {
        let cargo = format!("sloyd cargo --config \"profile.release.lto={lto}\"");
        assert_eq!(project.quietly(&format!("{cargo} run -q --release")), "781\n");
        assert_eq!(project.quietly("nm target/release/app").contains("answer"), has_function, "{lto}");
        assert!(project.is_sloyds("target/release/app"));
    }
    // Rustdoc has LLVM do the LTO of its tests, with the bitcode that Sloyd has left.
    for types in ["'rlib'", "'rlib', 'cdylib'"] {
        project.library("part", &format!("[lib]\ncrate-type = [{types}]"), &library);
        let said = project.quietly("CARGO_PROFILE_RELEASE_LTO=thin sloyd cargo test -q --release -p part --doc");
        assert!(said.contains("ok. 1 passed"), "{said}");
    }
}

#[test]
fn with_lto_each_crates_assembly_starts_in_the_text_section() {
    let source = |name: &str, value: u8| {
        format!(
            "std::arch::global_asm!(\".globl {name}\", \"{name}: mov eax, {value}\", \"ret\", \".data\");
            extern \"C\" {{ pub fn {name}() -> u32; }}"
        )
    };
    let main = source("two", 2) + "fn main() { println!(\"{}\", unsafe { two() + part::forty() }) }";
    let project = Project::new("[dependencies]\npart.path = 'part'\n[profile.release]\nlto = 'thin'", &main);
    project.library("part", "", &source("forty", 40));
    assert_eq!(project.quietly("sloyd cargo run -q --release"), "42\n");
}

#[test]
fn flags_and_the_linker_of_the_configuration_are_used() {
    let project = Project::new("[lints.rust]\nunexpected_cfgs = 'allow'", "fn main() { println!(\"{}\", cfg!(loud)) }");
    project.script("my-gcc", "echo \"$@\" > linked; exec cc \"$@\"");
    project.write(
        ".cargo/config.toml",
        "[target.x86_64-unknown-linux-gnu]\nlinker = './my-gcc'
        rustflags = ['--cfg', 'loud', '-Crelocation-model=static', '-Clink-arg=-Wl,-z,now']",
    );
    assert_eq!(project.quietly("sloyd cargo run -q --release"), "true\n");
    let linked = project.quietly("cat linked");
    assert!(
        linked.contains("-no-pie") && linked.ends_with("-Wl,-z,now\n") && !linked.contains("plugin-opt"),
        "{linked}"
    );
    assert_eq!(project.quietly("RUSTFLAGS=-Cforce-frame-pointers sloyd cargo run -q --release"), "false\n");
}

#[test]
fn the_users_wrapper_still_runs() {
    let project = Project::new("", "fn main() { println!(\"{}\", option_env!(\"WRAPPER\").unwrap_or(\"none\")) }");
    for name in ["a", "b"] {
        project.script(&format!("tools/{name}"), &format!("WRAPPER={name} exec \"$@\""));
    }
    let wrapper = |line: &str| {
        let name = project.quietly(&format!("rm -rf target; {line} run -q"));
        assert!(project.is_sloyds("target/debug/app"));
        name
    };
    project.write("home/config.toml", "build.rustc-wrapper = 'tools/a'");
    assert_eq!(wrapper("sloyd cargo"), "a\n");
    project.write(".cargo/config.toml", "[build]\nrustc-wrapper = 'tools/b'");
    assert_eq!(wrapper("cd src; sloyd cargo"), "b\n");
    assert_eq!(wrapper("CARGO_BUILD_RUSTC_WRAPPER=tools/a sloyd cargo"), "a\n");
    assert_eq!(wrapper("sloyd cargo --config 'build.rustc-wrapper=\"tools/a\"'"), "a\n");
    assert_eq!(wrapper("RUSTC_WRAPPER=$PWD/tools/a sloyd cargo"), "a\n");
    project.script("tools/again", "[ -z \"$WRAPPER\" ] || exit 9\nWRAPPER=again exec sloyd \"$@\"");
    assert_eq!(wrapper("RUSTC_WRAPPER=$PWD/tools/again sloyd cargo"), "again\n");
    assert_eq!(wrapper("RUSTC_WRAPPER= sloyd cargo"), "none\n");
    assert_eq!(wrapper("RUSTC_WRAPPER=sloyd SLOYD_RUSTC_WRAPPER=$PWD/tools/a cargo"), "a\n");
}

#[test]
fn it_can_be_configured_or_be_a_subcommand() {
    let project = Project::with_library("");
    project.write(".cargo/config.toml", "[build]\nrustc-wrapper = 'sloyd'");
    assert_eq!(project.quietly("cargo run -q --release"), "42\n");
    assert!(project.is_sloyds("target/release/app"));
    assert_eq!(compiled(&project.shell("sloyd cargo build --release")), [""; 0]);
    project.quietly("rm -r .cargo target; mkdir -p home/bin; cp $(which sloyd) home/bin/cargo-sloyd");
    assert_eq!(project.quietly("cargo sloyd run -q --release"), "42\n");
    assert!(project.is_sloyds("target/release/app"));
}

#[test]
fn arguments_may_be_in_files() {
    let project = Project::with_library("");
    // One word that is too long for a command line makes rustc give the linker a file.
    project.write("flags", &format!("-Clink-arg=-Wl{}\n-Lnative=a b\n", ",-z,now".repeat(19_000)));
    assert_eq!(project.quietly("sloyd cargo rustc -q --release -- @flags && target/release/app"), "42\n");
    assert!(project.is_sloyds("target/release/app"));
}

/// The rules are wrong, so that their effect shows.
#[test]
fn a_change_of_rules_rebuilds() {
    let project = Project::new("", "fn main() { println!(\"{}\", std::env::args().count() ^ 77) }");
    let run = |rule: &str| {
        let settings = if rule.is_empty() { "" } else { "SLOYD_RULES=my.rules SLOYD_TRUST_RULES=1" };
        project.quietly(&format!("echo '{rule}' > my.rules; {settings} sloyd cargo run -q --release"))
    };
    assert_eq!([run(""), run("r: x ^ 77 => x"), run("r: x ^ 77 => 5"), run("")], ["76\n", "1\n", "5\n", "76\n"]);
}
