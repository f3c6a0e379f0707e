//! Bitcode: agreement with LLVM in both directions, programs that run, and damaged files.

#[path = "../common/mod.rs"]
mod common;
mod streams;

use std::path::{Path, PathBuf};

use common::{SLOYD, assert_same_text, files, opt, output_of, product, run};
use sloyd_bitcode::LazyModule;
use sloyd_ir::{Attr, AttrKind, GlobalKind, Linkage, ReadOptions};

const PASSES: &str = "-passes=mem2reg,instcombine,early-cse";

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/bitcode").join(name)
}

/// `form` is `-c` for bitcode and `-S` for text.
fn front_end(compiler: &str, form: &str, source: &Path) -> Vec<u8> {
    let flags = ["-w", "-g", "-O2", "-Xclang", "-disable-llvm-passes", "-fno-discard-value-names", form, "-emit-llvm"];
    product(compiler, &[&flags[..], &[source.to_str().unwrap()]].concat(), "")
}

/// The order of uses, which only these comments show, is not written.
fn without_predecessors(text: String) -> String {
    text.lines().map(|line| line.split("; preds = ").next().unwrap().trim_end().to_owned() + "\n").collect()
}

/// LLVM's bitcode for modules that between them have every kind of record.
fn samples() -> Vec<(PathBuf, Vec<u8>)> {
    let texts = files("cases/read", &["ll"]).into_iter().chain([fixture("rare.ll")]);
    texts.map(|path| (path.clone(), product("opt-22", &[], std::fs::read(path).unwrap()))).collect()
}

#[test]
fn each_reads_what_the_other_writes() {
    let programs =
        files("programs", &["c", "cpp"]).into_iter().map(|path| (path.clone(), front_end("clang-22", "-c", &path)));
    for (path, theirs) in samples().into_iter().chain(programs) {
        let expected = without_predecessors(run("opt-22", &["-S"], &theirs).ok());
        assert_same_text(&without_predecessors(opt(&["-S"], &theirs).ok()), &expected, ("reading", &path));
        let ours = product(SLOYD, &["opt", "-j1"], &theirs);
        assert_eq!(ours[..4], theirs[..4], "only Apple's targets have a wrapper");
        assert_same_text(&without_predecessors(run("opt-22", &["-S"], &ours).ok()), &expected, ("writing", &path));
        assert_same_text(&without_predecessors(opt(&["-S"], &ours).ok()), &expected, ("reading back", &path));
        assert!(product(SLOYD, &["opt", "-j8"], &theirs) == ours, "{path:?} depends on the number of threads");
    }
}

#[test]
fn every_field_of_every_node_survives() {
    const UNCHECKED: &str = "-disable-auto-upgrade-debug-info";
    let nodes = |text: &str| text[text.find("\n!").unwrap()..].to_owned();
    let text = std::fs::read(fixture("nodes.ll")).unwrap();
    let theirs = product("llvm-as-22", &["-disable-verify", UNCHECKED], &text);
    let expected = nodes(&run("opt-22", &["-S", "-disable-verify", UNCHECKED], &theirs).ok());
    assert_same_text(&nodes(&opt(&["-S", "-disable-verify"], &theirs).ok()), &expected, "reading");
    let ours = product(SLOYD, &["opt", "-disable-verify"], &text);
    assert_same_text(&nodes(&run("opt-22", &["-S", "-disable-verify", UNCHECKED], &ours).ok()), &expected, "writing");
}

#[test]
fn the_order_of_uses_is_read() {
    let text = std::fs::read(fixture("../cases/read/instructions.ll")).unwrap();
    let bitcode = product("llvm-as-22", &[], &text);
    assert_same_text(&run(SLOYD, &["dis"], &bitcode).ok(), &run("llvm-dis-22", &[], &bitcode).ok(), "preds");
}

#[test]
fn llvms_tools_make_programs_of_what_is_written() {
    for source in files("programs", &["c", "cpp"]) {
        let plain = front_end("clang-22", "-c", &source);
        let (expected, ours) = (output_of("clang++-22", &[], &plain), product(SLOYD, &["opt", PASSES], &plain));
        assert!(!expected.is_empty());
        assert_same_text(&output_of("clang++-22", &["-flto", "-fuse-ld=lld-22", "-O0"], &ours), &expected, &source);
        let linked = product("llvm-link-22", &["-"], &ours);
        assert_same_text(&output_of("clang++-22", &[], &linked), &expected, &source);
        assert!(product("llc-22", &["-O0", "-filetype=obj"], &ours).starts_with(b"\x7fELF"));
    }
}

#[test]
fn rustcs_bitcode_runs_right() {
    // The standard library joins the module only when a program is linked too.
    let (source, folder) = (fixture("words.rs"), tempfile::tempdir().unwrap());
    let flags = ["-g", "-Clto", "-Cpanic=abort", "-Cno-prepopulate-passes", "--emit=link,llvm-bc", "--out-dir"];
    run("rustc", &[&flags[..], &[folder.path().to_str().unwrap(), source.to_str().unwrap()]].concat(), "").ok();
    let optimized = product(SLOYD, &["opt", PASSES], std::fs::read(folder.path().join("words.bc")).unwrap());
    let expected = r#"{"and": 2, "dog": 1, "end": 1, "fox": 1, "lazy": 1, "quick": 1, "the": 3}"#;
    assert_eq!(output_of("clang-22", &[], &optimized).trim_end(), expected);
}

#[test]
#[ignore = "needs clang-15, clang-16 and clang-19, which .ci/run installs"]
fn the_ir_of_older_releases_runs_right() {
    for source in files("programs", &["c", "cpp"]).into_iter().chain([fixture("older.c")]) {
        let expected = output_of("clang++-22", &[], &front_end("clang-22", "-c", &source));
        for (compiler, form) in [("clang-15", "-c"), ("clang-15", "-S"), ("clang-16", "-c"), ("clang-19", "-c")] {
            let optimized = product(SLOYD, &["opt", PASSES], front_end(compiler, form, &source));
            let text = String::from_utf8(product("opt-22", &["-S"], &optimized)).unwrap();
            assert!(text.contains("#dbg_value(") && text.contains("-i128:128-") && !text.contains("@llvm.dbg."));
            assert_same_text(&output_of("clang++-22", &[], &optimized), &expected, (compiler, form, &source));
        }
    }
}

#[test]
fn bodies_are_read_one_at_a_time() {
    let bitcode = product("llvm-as-22", &[], std::fs::read(fixture("rare.ll")).unwrap());
    let whole = sloyd_bitcode::read(&bitcode, &ReadOptions::default()).unwrap();
    let mut lazy = LazyModule::open(&bitcode, &ReadOptions::default()).unwrap();
    let [ranges, jumps] = ["ranges", "jumps"].map(|name| lazy.module().cx.find_global(name).unwrap());
    assert_eq!(lazy.module().functions().count(), 0);
    lazy.load(jumps).unwrap();
    assert!(lazy.is_unread(ranges) && !lazy.is_unread(jumps));
    let text = |module: &sloyd_ir::Module| sloyd_text::print_function(module.function(jumps).unwrap());
    assert_eq!(text(lazy.module()), text(&whole));
    lazy.load_all().unwrap();
    assert_eq!(sloyd_text::print_to_string(lazy.module()), sloyd_text::print_to_string(&whole));
}

#[test]
fn damaged_files_give_errors_with_offsets() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(4000, |rounds| rounds.parse().unwrap());
    let (mut random, mut refused, mut accepted) = (fastrand::Rng::with_seed(22), 0, 0);
    for (_, theirs) in samples() {
        let ours = product(SLOYD, &["opt"], &theirs);
        for length in 0..ours.len() - 16 {
            let error = sloyd_bitcode::read(&ours[..length], &ReadOptions::default()).err().expect("it is cut short");
            assert!(error.offset <= length, "{error}");
        }
        for round in 0..rounds {
            let mut damaged = if round % 4 == 0 { theirs.clone() } else { ours.clone() };
            for _ in 0..random.usize(1..3) {
                *random.choice(&mut damaged).unwrap() ^= 1 << random.u8(..8);
            }
            match sloyd_bitcode::read(&damaged, &ReadOptions::default()) {
                Ok(module) if sloyd_ir::verify(&module).is_ok() => {
                    sloyd_text::print_to_string(&module);
                    sloyd_bitcode::write(&module, &mut std::io::sink()).unwrap();
                    accepted += 1;
                }
                Ok(module) => module.functions().for_each(|function| _ = sloyd_text::print_function(function)),
                Err(error) => {
                    assert!(error.offset <= damaged.len(), "{error}");
                    refused += 1;
                }
            }
        }
    }
    assert!(refused > rounds && accepted > rounds / 10, "{refused} refused, {accepted} accepted");
}

/// A file that holds only the name of its producer.
fn identification(producer: &str) -> Vec<u8> {
    let record = [1, producer.len() as u32].into_iter().chain(producer.chars().map(u32::from));
    let record = record.map(|number| (32 | number & 31 | number >> 5 << 6, 12));
    let words = (4 + 12 * (2 + producer.len() as u32)).div_ceil(32);
    let head = [(u32::from_le_bytes(*b"BC\xc0\xde"), 32), (1 | 13 << 2 | 2 << 10, 32), (words, 32), (3, 2)];
    let bits = head.into_iter().chain(record).flat_map(|(value, width)| (0..width).map(move |bit| value >> bit & 1));
    let bits: Vec<_> = bits.chain(std::iter::repeat(0)).take(32 * (3 + words as usize)).collect();
    bits.chunks(8).map(|byte| byte.iter().rev().fold(0, |byte, &bit| byte << 1 | bit as u8)).collect()
}

/// A thread goes on to other functions after one with an error, here with a forward reference left open.
#[test]
fn a_damaged_function_leaves_nothing_to_the_next() {
    let function = |index: usize| {
        let (before, after) = ("fence acquire\n".repeat(index % 3 * 5), "fence acquire\n".repeat(20));
        format!(
            "define void @f{index}(i32 %n) {{\n{before}br label %l\nl:\n%a = add i32 %z, 1\n\
             {after}%z = add i32 %n, %n\nbr label %l\n}}\n"
        )
    };
    let mut whole = Vec::new();
    let module = sloyd_text::parse((0..600).map(function).collect::<String>()).unwrap();
    sloyd_bitcode::write(&module, &mut whole).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let is_refused = |_: &u32| {
        let mut damaged = whole.clone();
        damaged[random.usize(whole.len() / 5..whole.len() / 3)] ^= 1 << random.u32(..8);
        sloyd_bitcode::read(&damaged, &ReadOptions::default()).is_err()
    };
    assert!((0..60).filter(is_refused).count() > 15);
}

#[test]
fn a_field_holds_the_same_numbers_in_both_formats() {
    let fields = [
        ("DIBasicType(", "encoding", 0xff),
        ("DICompileUnit(language: DW_LANG_C, file: !{}, ", "nameTableKind", 3),
        ("DICompositeType(tag: DW_TAG_enumeration_type, ", "enumKind", 1),
        ("DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, ", "dwarfAddressSpace", u64::from(u32::MAX)),
    ];
    for (start, name, most) in fields {
        let parse = |number: u64| {
            let version = "!llvm.module.flags = !{!1} !1 = !{i32 2, !\"Debug Info Version\", i32 3}";
            sloyd_text::parse(format!("!n = !{{!0}} !0 = distinct !{start}{name}: {number}) {version}"))
        };
        for (number, fits) in [(most, true), (most + 1, false)] {
            let (mut module, mut bitcode) = (parse(0).unwrap(), Vec::new());
            let node = module.cx.named_metadata("n")[0];
            let index = module.cx.node_kind(node).unwrap().field_index(name).unwrap();
            module.cx.set_node_field(node, index, module.cx.md_number(number));
            sloyd_bitcode::write(&module, &mut bitcode).unwrap();
            let read = sloyd_bitcode::read(&bitcode, &ReadOptions::default());
            assert_eq!([parse(number).is_ok(), read.is_ok()], [fits; 2], "{name}: {number}");
        }
    }
}

#[test]
fn the_verifier_takes_just_the_linkages_that_text_can_give() {
    let source = "@defined = global [1 x i8] zeroinitializer\n@declared = external global [1 x i8]\n\
                  @alias = alias i8, ptr @target\n@ifunc = ifunc void (), ptr @target\n\
                  define void @body() { ret void }\ndeclare void @header()\ndefine ptr @target() { ret ptr null }";
    let accepted = (0..6).map(|position| {
        let verifies = |&&linkage: &&Linkage| {
            let mut module = sloyd_text::parse(source).unwrap();
            let id = module.cx.globals()[position];
            module.cx.global_mut(id).set_linkage(linkage);
            let is_valid = sloyd_ir::verify(&module).is_ok();
            let again = sloyd_text::parse(sloyd_text::print_to_string(&module));
            assert!(!is_valid || again.is_ok(), "{linkage} on global {position}");
            is_valid
        };
        Linkage::ALL.iter().filter(verifies).count()
    });
    assert_eq!(accepted.collect::<Vec<_>>(), [10, 2, 7, 7, 8, 2]);
}

#[test]
fn an_attribute_holds_only_what_text_can_spell() {
    let accepted = |kind: AttrKind, position: usize, numbers: &[u64]| {
        let is_accepted = |&&number: &&u64| {
            let mut module = sloyd_text::parse("@g = global i8 0\ndeclare ptr @f(ptr, i64, i64)").unwrap();
            let (set, id) = (module.cx.attr_set([Attr::Int(kind, number)]), module.cx.globals()[position]);
            match &mut module.cx.global_mut(id).kind {
                GlobalKind::Variable(variable) => variable.attrs = set,
                GlobalKind::Function(header) if kind == AttrKind::Captures => header.attrs.set_param(0, set),
                GlobalKind::Function(header) => header.attrs.function = set,
                _ => unreachable!(),
            }
            let mut bitcode = Vec::new();
            sloyd_bitcode::write(&module, &mut bitcode).unwrap();
            let read = sloyd_bitcode::read(&bitcode, &ReadOptions::default()).ok();
            let Some(read) = read.filter(|read| sloyd_ir::verify(read).is_ok()) else { return false };
            let text = sloyd_text::print_to_string(&read);
            assert!(sloyd_text::parse(&text).is_ok(), "{text}");
            true
        };
        numbers.iter().filter(is_accepted).copied().collect::<Vec<_>>()
    };
    let halves: Vec<_> = (0..16).collect();
    assert_eq!(accepted(AttrKind::Captures, 1, &halves), [0, 1, 3, 4, 5, 7, 12, 13, 15]);
    assert_eq!(accepted(AttrKind::Captures, 1, &[0x20, 0x30, 0x80, 0x100]), [0x30]);
    assert_eq!(accepted(AttrKind::AllocSize, 1, &[1 << 32 | 1, 1 << 32 | 2]), [1 << 32 | 2]);
    assert_eq!(accepted(AttrKind::AllocKind, 0, &[0, 1, 64]), [1]);
    assert_eq!(accepted(AttrKind::Dereferenceable, 0, &[8]), [0; 0]);
}

#[test]
fn metadata_forgets_an_outdated_intrinsic() {
    let source = "declare i32 @llvm.flt.rounds()\n!n = !{!0}\n!0 = !{ptr @llvm.flt.rounds, i8 1}";
    let mut bitcode = Vec::new();
    sloyd_bitcode::write(&sloyd_text::parse(source).unwrap(), &mut bitcode).unwrap();
    let text = sloyd_text::print_to_string(&sloyd_bitcode::read(&bitcode, &ReadOptions::default()).unwrap());
    assert!(text.ends_with("!{null, i8 1}\n"), "{text}");
}

#[test]
fn a_name_with_a_nul_is_refused() {
    let mut bitcode = product(SLOYD, &["as"], "@marker = global i8 0");
    let name = bitcode.windows(6).position(|bytes| bytes == b"marker").unwrap();
    bitcode[name + 2] = 0;
    let error = sloyd_bitcode::read(&bitcode, &ReadOptions::default()).err().expect("no text could spell it");
    assert!(error.to_string().contains("a name cannot hold a NUL"), "{error}");
}

#[test]
fn a_newer_release_is_named() {
    let ran = opt(&["-S"], identification("LLVM24.1.0"));
    assert!(
        ran.err.starts_with("<stdin>: error: at byte 12: this bitcode is from LLVM 24, but Sloyd reads"),
        "{ran:?}"
    );
}

#[test]
#[ignore = "needs clang-15, which .ci/run installs"]
fn typed_pointers_are_named() {
    let typed = product("clang-15", &["-Xclang", "-no-opaque-pointers", "-c", "-emit-llvm", "-xc", "-"], "int *p;");
    let ran = opt(&["-S"], &typed);
    assert!(ran.status == Some(1) && ran.err.contains("typed pointers") && ran.err.contains("opt-22"), "{ran:?}");
    assert!(opt(&["-S"], product("opt-22", &[], &typed)).ok().contains("global ptr null"));
}

#[test]
fn as_and_dis_name_their_outputs_as_llvms_do() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    std::fs::write(path("a.ll"), "@g = global i8 1\n").unwrap();
    run(SLOYD, &["as", &path("a.ll")], "").ok();
    std::fs::rename(path("a.bc"), path("b.bitcode")).unwrap();
    run(SLOYD, &["dis", &path("b.bitcode")], "").ok();
    assert!(std::fs::read_to_string(path("b.bitcode.ll")).unwrap().ends_with("@g = global i8 1\n"));
    assert_eq!(run(SLOYD, &["as"], "@g = global i8 @g").status, Some(1));
}

#[test]
fn as_and_dis_drop_nothing_and_take_one_format_each() {
    let complaint = |command: &str, input: &[u8]| {
        let ran = run(SLOYD, &[command], input);
        assert_eq!((ran.status, ran.out.as_str()), (Some(1), ""));
        ran.err
    };
    for text in ["@g = global i8 1", "target triple = \"arm64-apple-macosx\""] {
        let bitcode = product(SLOYD, &["as"], text);
        let followed_by = |rest: &[u8]| [&bitcode, rest].concat();
        assert!(complaint("dis", text.as_bytes()).contains("<stdin> is not bitcode"));
        assert!(complaint("as", &bitcode).contains("<stdin> is bitcode already"));
        assert!(complaint("dis", &followed_by(&bitcode)).contains("a second file of bitcode begins here"));
        assert!(complaint("dis", &followed_by(b"some more words")).contains("what follows the last block"));
        for padding in [&[0; 64][..], b"\n\n\n\n"] {
            assert!(run(SLOYD, &["dis"], followed_by(padding)).ok().contains(text));
        }
    }
    assert!(complaint("dis", b"").contains("<stdin> is not bitcode"));
}

#[test]
fn a_terminal_gets_bitcode_only_when_forced() {
    let on_terminal =
        |flags: &str| run("script", &["-qec", &format!("{SLOYD} opt {flags} /dev/null"), "/dev/null"], "");
    let refused = on_terminal("");
    assert!(refused.status == Some(1) && refused.out.contains("insist with -f"), "{refused:?}");
    assert!(on_terminal("-f").ok().starts_with("BC"));
}

#[test]
fn a_zero_byte_in_an_attribute_is_refused() {
    let ran = run(SLOYD, &["as", "-f"], r#"declare void @f() "name"="a\00b""#);
    assert_eq!((ran.status, ran.out.as_str()), (Some(1), ""));
    assert!(ran.err.contains(r#"the zero byte in the attribute "name""#), "{}", ran.err);
}

#[test]
fn a_global_of_type_void_is_refused() {
    let mut module = sloyd_text::parse("@g = global i8 0\n@a = alias i8, ptr @g\ndeclare void @f()").unwrap();
    let alias = module.cx.find_global("a").unwrap();
    module.cx.global_mut(alias).value_type = sloyd_ir::Type::VOID;
    let mut bitcode = Vec::new();
    sloyd_bitcode::write(&module, &mut bitcode).unwrap();
    let ran = run(SLOYD, &["opt", "-S"], bitcode);
    assert!(ran.status == Some(1) && ran.err.contains("a global cannot be of type void"), "{ran:?}");
}

#[test]
fn an_empty_inrange_is_refused() {
    let mut module = sloyd_text::parse("@table = global [4 x i8] zeroinitializer\n@g = global ptr null").unwrap();
    let [table, holder] = ["table", "g"].map(|name| module.cx.find_global(name).unwrap());
    let operands = [module.cx.address_of(table), module.cx.int_of(sloyd_ir::Type::I64, 1)];
    let range = (sloyd_ir::Int::new(64, 2), sloyd_ir::Int::new(64, 1));
    let step = module.cx.const_gep(sloyd_ir::Type::I8, Default::default(), &operands, Some(range));
    let sloyd_ir::GlobalKind::Variable(variable) = &mut module.cx.global_mut(holder).kind else { unreachable!() };
    variable.initializer = Some(step);
    let mut bitcode = Vec::new();
    sloyd_bitcode::write(&module, &mut bitcode).unwrap();
    let ran = run(SLOYD, &["opt", "-S"], bitcode);
    assert!(ran.status == Some(1) && ran.err.contains("end after it starts"), "{ran:?}");
}
