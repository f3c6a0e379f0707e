//! Coroutines: C++ programs, written and generated, that are compiled and run.

#[path = "../common/mod.rs"]
mod common;
mod generator;

use common::{Folder, assert_same_text, files, opt, run, seeds};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/coroutines/programs");
const FRONT_END: &str = "clang++-22 -w -std=c++20 -Xclang -disable-llvm-passes -emit-llvm";

/// The levels split early. This lets the other passes see a coroutine first.
const LATE_SPLIT: &str = "coro-early,cgscc(inline,function(sroa,early-cse<memssa>,instcombine,simplifycfg,\
    jump-threading,correlated-propagation,tailcallelim,reassociate,loop-rotate,licm,\
    simple-loop-unswitch<nontrivial>,loop-idiom,indvars,loop-unroll-full,sroa,mldst-motion,gvn,sccp,adce,memcpyopt,dse,\
    licm,sink,simplifycfg<hoist-common-insts;sink-common-insts>,instcombine,loop-vectorize,slp-vectorizer,loop-unroll,\
    lcssa),function-attrs),deadargelim,argpromotion,coro-split,default<O2>";

#[test]
fn programs_print_what_is_expected() {
    for source in files("coroutines/programs", &["cpp"]) {
        let expected = std::fs::read_to_string(source.with_extension("out")).unwrap();
        let folder = Folder::new();
        for flags in ["-O0 -g", "-O2 -g", "-Oz -flto"] {
            let printed = folder.quietly(&format!("sloyd c++ -std=c++20 {flags} {} && ./a.out", source.display()));
            assert_same_text(&printed, &expected, (&source, flags));
            folder.quietly("llvm-dwarfdump-22 --verify a.out");
        }
    }
}

#[test]
fn generated_coroutines_do_as_clangs_do() {
    for seed in seeds(0..4) {
        let program = generator::generate(seed);
        let folder = Folder::new();
        folder.write("source.cpp", &program.source);
        let expected = folder.quietly("clang++-22 -w -std=c++20 source.cpp && ./a.out");
        assert!(expected.lines().all(|line| line.ends_with(" 0 0")), "seed {seed} leaks:\n{expected}");
        let optimized = |front_end: &str, passes: &str| {
            format!(
                "{front_end} -g -O2 -c source.cpp -o in.bc && sloyd opt -verify-each '-passes={passes}' in.bc -o out.bc \
                 && opt-22 -disable-output out.bc && sloyd llc -relocation-model=pic -filetype=obj out.bc -o out.o \
                 && clang++-22 out.o"
            )
        };
        let mut builds = vec![
            "sloyd c++ -w -std=c++20 -g source.cpp".to_owned(),
            optimized(FRONT_END, "default<O2>"),
            optimized(FRONT_END, LATE_SPLIT),
        ];
        if !program.rethrows {
            // LLVM optimizes these coroutines, and leaves them to the link to split.
            builds.push(optimized("clang++-22 -w -std=c++20 -flto=thin", "lto<O2>"));
        }
        for build in builds {
            let ran = folder.shell(&format!("{build} && ./a.out"));
            if (ran.status, &*ran.err, &*ran.out) != (Some(0), "", &*expected) {
                panic!("seed {seed}, in {:?}: {build}\n{ran:?}\nexpected:\n{expected}", folder.0.keep());
            }
        }
    }
}

#[test]
fn neither_debug_information_nor_threads_change_the_code() {
    for level in ["-O0", "-O2"] {
        let folder = Folder::new();
        folder.write("source.cpp", generator::generate(5).source);
        let module = folder.quietly(&format!("{FRONT_END} {level} -g -S source.cpp -o -"));
        let optimized = opt(&["-S", level, "-j1"], &module).ok();
        assert!(optimized.contains(".resume(") && !optimized.contains("llvm.coro"));
        assert_eq!(run("opt-22", &["-disable-output"], &optimized).err, "");
        assert_same_text(&opt(&["-S", level, "-j8"], &module).ok(), &optimized, level);

        let code = |text: &str| {
            let mut module = sloyd_text::parse(text).unwrap();
            sloyd_ir::strip_debug_info(&mut module);
            module.functions().map(sloyd_text::print_function).collect::<String>()
        };
        let without = opt(&["-S", level], opt(&["-S", "-passes=strip-debug"], &module).ok()).ok();
        assert_same_text(&code(&optimized), &code(&without), level);
    }
}

#[test]
fn objects_of_clang_and_of_sloyd_share_coroutines() {
    let folder = Folder::new();
    let header =
        "#include \"tasks.h\"\nTask<long> even(long);\nTask<long> odd(long);\nGenerator<long double> halves();\n";
    folder.write(
        "even.cpp",
        header.to_owned()
            + "Task<long> even(long left) { co_return left ? 2 + co_await odd(left - 1) : 0; }
            Generator<long double> halves() { for (long double part = 1;; part /= 2) co_yield part; }",
    );
    folder.write(
        "odd.cpp",
        header.to_owned()
            + "Task<long> odd(long left) { co_return 1 + co_await even(left - 1); }
            int main() {
              auto parts = halves();
              parts.next(), parts.next();
              printf(\"%ld %Lg\", even(400000).run(), parts.value());
            }",
    );
    for (even, odd, link) in [
        ("sloyd c++ -O2", "clang++-22 -O0", "clang++-22"),
        ("clang++-22 -O2", "sloyd c++ -O0", "clang++-22"),
        ("clang++-22 -O2 -flto=thin", "sloyd c++ -O2 -flto", "sloyd c++ -flto"),
        ("sloyd c++ -O2 -flto", "clang++-22 -O2 -flto", "clang++-22 -flto -fuse-ld=lld"),
    ] {
        let flags = format!("-std=c++20 -I {PROGRAMS} -c");
        let line = format!("{even} {flags} even.cpp && {odd} {flags} odd.cpp && {link} even.o odd.o && ./a.out");
        assert_eq!(folder.quietly(&line), "600000 0.5", "{line}");
    }
}

#[test]
fn a_generator_that_is_used_up_in_its_caller_becomes_a_loop() {
    let folder = Folder::new();
    folder.write(
        "sum.cpp",
        "#include \"tasks.h\"
        Generator<int> range(int end) { for (int number = 0; number < end; number++) co_yield number; }
        extern \"C\" int sum(int end) {
          int sum = 0;
          for (auto numbers = range(end); numbers.next();) sum += numbers.value();
          return sum;
        }",
    );
    let module = folder.quietly(&format!("sloyd c++ -std=c++20 -O2 -I {PROGRAMS} -S -emit-llvm sum.cpp -o -"));
    let sum = module.split_once("@sum(").unwrap().1.split_once("\n}").unwrap().0;
    assert!(!["alloca", "invoke", "call void", "call fastcc", "@_Znwm"].iter().any(|word| sum.contains(word)), "{sum}");
}

#[test]
fn gdb_shows_the_variables_in_a_frame() {
    let folder = Folder::new();
    folder.write(
        "walk.cpp",
        "#include \"tasks.h\"
        struct Walker {
          int stride;
          Generator<int> walk(int start) {
            int unused_later = 77;
            for (int step = 0; step < 3; step++) {
              co_yield start + step * stride;
              puts(\"resumed\");
            }
          }
        };
        int main() {
          Walker walker{5};
          for (auto places = walker.walk(40); places.next();) {}
        }",
    );
    let in_ramp = ["tbreak _ZN6Walker4walkEi", "run", "print this->stride", "print start"];
    let in_loop = ["break walk.cpp:8", "continue", "continue"];
    let variables =
        ["start", "step", "unused_later", "this->stride", "__promise.current"].map(|name| format!("print {name}"));
    let commands = in_ramp.into_iter().chain(in_loop).chain(variables.iter().map(String::as_str));
    let commands = commands.map(|command| format!("-ex '{command}'")).collect::<Vec<_>>().join(" ");
    let shown =
        folder.shell(&format!("sloyd c++ -std=c++20 -g -I {PROGRAMS} walk.cpp && gdb -batch {commands} a.out")).ok();
    assert!(shown.contains("$1 = 5\n$2 = 40\n"), "{shown}");
    assert!(shown.ends_with("$3 = 40\n$4 = 1\n$5 = 77\n$6 = 5\n$7 = 45\n"), "{shown}");
}

#[test]
fn other_forms_are_refused_by_name_and_left_to_llvm() {
    let module = "target triple = \"x86_64-pc-linux-gnu\"
        declare ptr @next(ptr, i1)
        declare ptr @malloc(i64)
        declare void @free(ptr)
        define ptr @continued(ptr %buffer) presplitcoroutine {
          %id = call token @llvm.coro.id.retcon(i32 8, i32 8, ptr %buffer, ptr @next, ptr @malloc, ptr @free)
          %frame = call ptr @llvm.coro.begin(token %id, ptr null)
          %unwinds = call i1 (...) @llvm.coro.suspend.retcon.i1()
          call void @llvm.coro.end(ptr %frame, i1 false, token none)
          unreachable
        }";
    let ran = opt(&["-S", "-O2"], module);
    let message = "'@continued' makes or uses a coroutine that Sloyd cannot lower: it has 'llvm.coro.id.retcon'";
    assert!(ran.status == Some(1) && ran.err.contains(message), "{ran:?}");
    let untouched = opt(&["-S", "-passes=coro-early,cgscc(coro-split),coro-elide,coro-cleanup"], module).ok();
    assert_eq!(untouched, opt(&["-S"], module).ok());

    let folder = Folder::new();
    folder.write("continued.ll", module);
    let ran = folder.shell("sloyd cc -O2 -c continued.ll && llvm-nm-22 continued.o");
    assert_eq!(ran.err, "sloyd: note: clang optimizes continued.ll itself, because of its coroutines\n");
    assert!(ran.ok().contains("continued.resume"));
}
