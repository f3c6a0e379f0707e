//! Programs that an optimizer easily breaks. Each returns 0, and must still do so after each pipeline on its `; passes:`
//! lines, or when it is built with the flags on its `// flags:` lines.

mod common;

use common::{SLOYD, files, opt, run};

#[test]
fn modules_still_return_zero() {
    for file in files("traps", &["ll"]) {
        let source = std::fs::read_to_string(&file).unwrap();
        let pipelines: Vec<&str> = source.lines().filter_map(|line| line.strip_prefix("; passes: ")).collect();
        assert!(!pipelines.is_empty(), "{file:?} has no `; passes:` line");
        for passes in pipelines {
            let optimized = opt(&["-S", "-verify-each", "-p", passes], &source).ok();
            let ran = run("timeout", &["20", "lli-22"], &optimized);
            assert_eq!(ran.status, Some(0), "{file:?} after {passes}\n{}\n{optimized}", ran.err);
        }
    }
}

#[test]
fn programs_link_and_return_zero() {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    for file in files("traps", &["c", "cpp"]) {
        let source = std::fs::read_to_string(&file).unwrap();
        let driver = if file.extension().unwrap() == "c" { "cc" } else { "c++" };
        let builds: Vec<&str> = source.lines().filter_map(|line| line.strip_prefix("// flags: ")).collect();
        assert!(!builds.is_empty(), "{file:?} has no `// flags:` line");
        for flags in builds {
            let mut arguments = vec![driver, "-w", file.to_str().unwrap(), "-o", program.to_str().unwrap()];
            arguments.extend(flags.split(' '));
            let built = run(SLOYD, &arguments, "");
            assert_eq!((built.status, built.err.as_str()), (Some(0), ""), "{file:?} with {flags}");
            assert_eq!(run("timeout", &["20", program.to_str().unwrap()], "").status, Some(0), "{file:?} with {flags}");
        }
    }
}
