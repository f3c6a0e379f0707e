//! Real programs: compiled by clang, optimized by Sloyd, and run.

mod common;

use std::path::{Path, PathBuf};

use common::{assert_same_text, files, opt, run};

const PASSES: &str = "-passes=mem2reg,instsimplify,instcombine,sink,indvars,separate-const-offset-from-gep<lower-gep>,\
    early-cse<memssa>,dce";

fn sources_and_pipelines() -> impl Iterator<Item = (PathBuf, &'static str)> {
    files("programs", &["c", "cpp"])
        .into_iter()
        .flat_map(|source| [PASSES, "-O2"].map(|passes| (source.clone(), passes)))
}

fn front_end(source: &Path, debug: &str) -> String {
    let flags = ["-O2", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names", "-S", "-emit-llvm", "-o", "-"];
    run("clang-22", &[&flags[..], &[debug, source.to_str().unwrap()]].concat(), "").ok()
}

fn output_of(module: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let program = folder.path().join("program");
    run("clang++-22", &["-w", "-x", "ir", "-", "-o", program.to_str().unwrap()], module).ok();
    run(program, &[], "").ok()
}

#[test]
fn optimized_programs_print_the_same() {
    for source in files("programs", &["c", "cpp"]) {
        let plain = front_end(&source, "-g0");
        let optimized = opt(&["-S", PASSES], &plain).ok();
        assert!(optimized.matches(" alloca ").count() < plain.matches(" alloca ").count() / 2);
        let expected = output_of(&plain);
        assert!(!expected.is_empty());
        assert_same_text(&output_of(&optimized), &expected, &source);
    }
}

#[test]
fn output_is_llvms_and_the_same_at_any_thread_count() {
    for (source, passes) in sources_and_pipelines() {
        let module = front_end(&source, "-g");
        let (printed, optimized) = (run("opt-22", &["-S"], &module).ok(), opt(&["-S", "-j1", passes], &module).ok());
        assert_eq!(run("opt-22", &["-disable-output"], &optimized).err, "");
        for threads in ["-j1", "-j2", "-j8"] {
            assert_same_text(&opt(&["-S", threads], &module).ok(), &printed, (&source, threads));
            assert_same_text(&opt(&["-S", threads, passes], &module).ok(), &optimized, (&source, threads));
        }
    }
}

#[test]
fn debug_information_does_not_change_the_code() {
    for (source, passes) in sources_and_pipelines() {
        let module = front_end(&source, "-g");
        let strip = |text: &str| {
            let mut module = sloyd_text::parse(text).unwrap();
            sloyd_ir::strip_debug_info(&mut module);
            module.functions().map(sloyd_text::print_function).collect::<String>()
        };
        let mut stripped = sloyd_text::parse(&module).unwrap();
        sloyd_ir::strip_debug_info(&mut stripped);
        let [with, without] =
            [module, sloyd_text::print_to_string(&stripped)].map(|text| opt(&["-S", passes], text).ok());
        assert_same_text(&strip(&with), &strip(&without), &source);
    }
}
