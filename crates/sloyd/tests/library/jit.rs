//! The JIT, and `sloyd run`.
#![allow(unsafe_code)]

use std::sync::Mutex;

use sloyd::{Error, Jit, Module};

use crate::common::{Folder, SLOYD, files, product, run};

fn module(text: &str) -> Module {
    Module::parse(text).unwrap()
}

fn compiled(language: &str, source: &str) -> Module {
    Module::parse(product("clang-22", &["-O1", "-c", "-emit-llvm", "-x", language, "-"], source)).unwrap()
}

fn call(jit: &Jit, name: &str) -> i32 {
    unsafe { jit.function::<fn() -> i32>(name).unwrap().call() }
}

#[test]
fn modules_call_each_other_and_the_host() {
    static SCALE: f64 = 0.5;
    let jit = Jit::new();
    jit.define("scale", (&raw const SCALE).cast()).unwrap();
    jit.add(compiled("c", "int count = 40; int next(void) { return ++count; }")).unwrap();
    let source = "extern __attribute__((visibility(\"hidden\"))) int count; extern double scale;
        int next(void); double fmod(double, double); long strlen(const char *);
        double mix(const char *text, float x) { next(); return fmod(count + strlen(text), x) * scale; }";
    jit.add(compiled("c", &format!("#pragma clang diagnostic ignored \"-Weverything\"\n{source}"))).unwrap();
    let mix = jit.function::<fn(*const std::ffi::c_char, f32) -> f64>("mix").unwrap();
    assert_eq!(unsafe { mix.call(c"four".as_ptr(), 10.0) }, 2.5);
    assert_eq!(unsafe { *jit.address("count").unwrap().cast::<i32>() }, 41);
}

#[test]
fn a_module_that_cannot_be_bound_is_not_added_and_does_not_run() {
    let jit = Jit::new();
    let source = "void abort(void), absent(void); int f(void) { absent(); return 1; }
        __attribute__((constructor)) void first(void) { abort(); }";
    assert!(matches!(jit.add(compiled("c", source)), Err(Error::Unresolved { symbol, .. }) if symbol == "absent"));
    assert!(matches!(jit.function::<fn() -> i32>("f"), Err(Error::Unresolved { symbol, .. }) if symbol == "f"));
    let source = "__attribute__((weak)) void absent(void); int f(void) { return absent ? 1 : 2; }";
    jit.add(compiled("c", source)).unwrap();
    assert_eq!(call(&jit, "f"), 2);
    assert!(matches!(jit.add(compiled("c", source)), Err(Error::DefinedTwice { symbol, .. }) if symbol == "f"));
    let error = jit.add(module("define void @g() safestack {\n ret void\n}")).unwrap_err();
    assert!(matches!(error, Error::CannotCompile { .. }) && error.to_string().contains("'@g'"), "{error}");
}

#[test]
fn a_function_is_found_only_under_its_own_type() {
    let jit = Jit::new();
    let text = "@v = global i32 0
        define i32 @f(i64 %x) {\n ret i32 0\n}
        define fastcc void @fast() {\n ret void\n}
        define void @copies(ptr byval(i64) %x) {\n ret void\n}
        @also_fast = alias void (), ptr @fast
        @also_f = alias i32 (i64), ptr @f
        define void @narrow(ptr %p, i8 zeroext %x, i16 signext %y, i8 %z) {\n ret void\n}
        define internal void @hidden() {\n ret void\n}";
    jit.add(module(text)).unwrap();
    assert!(jit.function::<fn(u64) -> u32>("f").is_ok());
    let error = jit.function::<fn(i32) -> i32>("f").unwrap_err().to_string();
    assert_eq!(error, "looking up a function: expected a value of type 'i32 (i32)', not 'i32 (i64)'");
    assert!(jit.function::<fn(*const u8)>("copies").is_err());
    assert!(jit.function::<fn(u64) -> u32>("also_f").is_ok());
    assert!(jit.function::<fn(*const u8, u8, i16, i8)>("narrow").is_ok());
    assert!(jit.function::<fn(*const u8, i8, i16, i8)>("narrow").is_err());
    assert!(jit.function::<fn(*const u8, u8, u16, u8)>("narrow").is_err());
    assert!(["v", "fast", "also_fast", "hidden"].iter().all(|name| jit.function::<fn()>(name).is_err()));
}

#[test]
fn a_module_goes_only_after_those_that_need_it() {
    let mut jit = Jit::new();
    let inline = "inline int &shared() { static int count; return count; }";
    let first = jit.add(compiled("c++", &format!("{inline} extern \"C\" int a() {{ return ++shared(); }}"))).unwrap();
    let second = jit.add(compiled("c++", &format!("{inline} extern \"C\" int b() {{ return ++shared(); }}"))).unwrap();
    assert_eq!((call(&jit, "a"), call(&jit, "b")), (1, 2));
    assert!(matches!(jit.remove(first), Err(Error::InUse)));
    jit.remove(second).unwrap();
    jit.remove(first).unwrap();
    jit.add(compiled("c", "int a(void) { return 7; }")).unwrap();
    assert_eq!(call(&jit, "a"), 7);
}

#[test]
fn constructors_wait_for_the_first_call_and_destructors_for_removal() {
    static EVENTS: Mutex<String> = Mutex::new(String::new());
    extern "C" fn note(event: u8) {
        EVENTS.lock().unwrap().push(event.into());
    }
    let source = r#"extern "C" { void note(char); int atexit(void (*)()); }
        struct Global { Global() { note('b'); } ~Global() { note('y'); } } global;
        __attribute__((constructor(101))) void early() { note('a'); }
        __attribute__((destructor)) void late() { note('z'); }
        extern "C" {
            static int chosen() { return atexit([] { note('x'); }) + 5; }
            void *resolve() { return (void *)chosen; }
            __attribute__((ifunc("resolve"))) int pick();
            int f() { return pick(); }
        }"#;
    let mut jit = Jit::new();
    jit.define("note", note as *const ()).unwrap();
    let unused = jit.add(compiled("c++", source)).unwrap();
    jit.remove(unused).unwrap();
    let used = jit.add(compiled("c++", source)).unwrap();
    assert_eq!(*EVENTS.lock().unwrap(), "");
    assert_eq!((call(&jit, "f"), EVENTS.lock().unwrap().clone()), (5, "ab".into()));
    jit.remove(used).unwrap();
    assert_eq!(*EVENTS.lock().unwrap(), "abxyz");
}

#[test]
fn exceptions_and_panics_unwind_through_generated_code() {
    extern "C-unwind" fn fail() {
        std::panic::resume_unwind(Box::new(3));
    }
    let jit = Jit::new();
    jit.define("fail", fail as *const ()).unwrap();
    jit.add(compiled("c++", "#include <stdexcept>\nvoid thrower() { throw std::length_error(\"A\"); }")).unwrap();
    let source = r#"#include <stdexcept>
        void thrower();
        extern "C" {
            void fail();
            int cleaned;
            int catches() { try { thrower(); } catch (std::logic_error &error) { return *error.what(); } return 0; }
            int passes() { struct Guard { ~Guard() { cleaned++; } } guard; fail(); return 0; }
            int count() { return cleaned; }
        }"#;
    jit.add(compiled("c++", source)).unwrap();
    assert_eq!(call(&jit, "catches"), 65);
    let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| call(&jit, "passes"))).unwrap_err();
    assert_eq!((panic.downcast_ref(), call(&jit, "count")), (Some(&3), 1));
}

#[test]
fn each_thread_has_its_own_variables() {
    let jit = Jit::new();
    jit.add(compiled("c", "_Alignas(256) _Thread_local int shared = 10;")).unwrap();
    let source = "extern _Thread_local int shared; static _Thread_local int turn, own[2] = {0, 100};
        int f(void) { return (long)&shared % 256 + ++shared + own[turn++ % 2]; }";
    jit.add(compiled("c", source)).unwrap();
    jit.add(compiled(
        "c++",
        "#include <mutex>\nextern \"C\" int once() { std::once_flag flag; int x = 0;
        std::call_once(flag, [&] { x = 4; }); return x; }",
    ))
    .unwrap();
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| assert_eq!([call(&jit, "f"), call(&jit, "f"), call(&jit, "once")], [11, 112, 4]));
        }
    });
}

#[test]
fn variables_last_until_the_handlers_of_a_thread_or_a_process_have_run() {
    let source = "#include <pthread.h>\n#include <stdio.h>\n#include <stdlib.h>
        _Thread_local int n; pthread_key_t key;
        void show(void) { printf(\"%d \", n); }
        void ends(void *value) { show(); }
        void *work(void *unused) { n = 5; pthread_setspecific(key, &key); return 0; }
        int main(void) {
            pthread_t thread;
            n = 7; atexit(show); pthread_key_create(&key, ends);
            pthread_create(&thread, 0, work, 0); pthread_join(thread, 0);
        }";
    assert_eq!(run(SLOYD, &["run"], compiled("c", source).to_bitcode().unwrap()).out, "5 7 ");
}

#[test]
fn no_destructor_of_a_thread_local_outlasts_its_module() {
    static ENDED: Mutex<Vec<i32>> = Mutex::new(Vec::new());
    extern "C" fn note(number: i32) {
        ENDED.lock().unwrap().push(number);
    }
    let source = r#"extern "C" void note(int);
        int count;
        struct Own { int number = ++count; ~Own() { note(number); } };
        extern "C" int f() { thread_local Own own; return own.number; }"#;
    let jit = Jit::new();
    jit.define("note", note as *const ()).unwrap();
    let module = jit.add(compiled("c++", source)).unwrap();
    let (jit, barrier) = (std::sync::RwLock::new(jit), std::sync::Barrier::new(2));
    let touch = || call(&jit.read().unwrap(), "f");
    std::thread::scope(|threads| {
        assert_eq!(threads.spawn(touch).join().unwrap(), 1);
        let survivor = threads.spawn(|| (touch(), barrier.wait(), barrier.wait()).0);
        barrier.wait();
        let own = touch();
        let removal = jit.write().unwrap().remove(module);
        barrier.wait();
        assert_eq!((survivor.join().unwrap(), own, removal.is_ok()), (2, 3, true));
    });
    assert_eq!(*ENDED.lock().unwrap(), [1, 3]);
}

#[test]
fn modules_that_share_only_a_personality_go_in_any_order() {
    let mut jit = Jit::new();
    let source =
        |name: &str| format!("extern \"C\" int {name}() {{ try {{ throw 4; }} catch (int x) {{ return x; }} }}");
    let first = jit.add(compiled("c++", &source("a"))).unwrap();
    jit.add(compiled("c++", &source("b"))).unwrap();
    jit.remove(first).unwrap();
    assert_eq!(call(&jit, "b"), 4);
}

#[test]
fn code_is_not_writable_and_data_is_not_executable() {
    let jit = Jit::new();
    jit.add(module("@v = global i32 1\n@c = constant ptr @v\ndefine void @f() {\n ret void\n}")).unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let rights = |name: &str| {
        let address = jit.address(name).unwrap().addr();
        let number = |text| usize::from_str_radix(text, 16).unwrap();
        let mut lines =
            maps.lines().map(|line| line.split(['-', ' ']).take(2).map(number).collect::<Vec<_>>()).zip(maps.lines());
        lines.find(|(range, _)| (range[0]..range[1]).contains(&address)).unwrap().1.split(' ').nth(1).unwrap()
    };
    assert_eq!([rights("f"), rights("c"), rights("v")], ["r-xp", "r--p", "rw-p"]);
}

#[test]
fn run_gives_the_program_its_arguments_and_takes_its_status() {
    let folder = Folder::new();
    folder.write(
        "a.c",
        "int puts(const char *), seven(void);
        int main(int count, char **words) { while (*words) puts(*words++); return count + seven(); }",
    );
    folder.write("b.ll", "define i32 @seven() {\n ret i32 7\n}");
    folder.quietly("clang-22 -c -emit-llvm a.c && clang-22 -w -shared b.ll -o b.so");
    for option in ["-extra-module b.ll", "-O0 -dlopen=./b.so"] {
        let ran = folder.shell(&format!("sloyd run {option} a.bc -O3 --help=x"));
        assert_eq!((ran.status, &*ran.out, &*ran.err), (Some(10), "a.bc\n-O3\n--help=x\n", ""));
    }
    let ran = folder.shell("sloyd run a.bc");
    assert_eq!((ran.status, &*ran.out), (Some(1), ""));
    assert_eq!(ran.err, "sloyd: error: a.bc: nothing defines the symbol 'seven'\n");
    assert!(folder.shell("sloyd run b.ll").err.contains("no function '@main' is defined"));
    let map = folder
        .shell("sloyd run -perf-map -entry-function=seven b.ll & wait; cat /tmp/perf-$!.map; rm /tmp/perf-$!.map");
    assert!(map.out.ends_with(" 6 seven\n"), "{map:?}");
}

#[test]
fn run_agrees_with_native_programs() {
    for source in files("programs", &["c", "cpp"]) {
        let bitcode = product("clang-22", &["-w", "-O1", "-g", "-c", "-emit-llvm", source.to_str().unwrap()], "");
        let expected = crate::common::output_of("clang++-22", &[], &bitcode);
        assert_eq!(run(SLOYD, &["run"], bitcode).ok(), expected, "{source:?}");
    }
}

#[test]
fn run_starts_a_program_as_the_c_library_does() {
    let source = r#"#include <errno.h>
        #include <stdio.h>
        static int first_errno;
        static void early(void) { first_errno = errno; printf("early "); }
        __attribute__((used, section(".preinit_array"))) static void (*listed)(void) = early;
        __attribute__((constructor)) static void start(int count, char **words) { printf("%d %s ", count, words[1]); }
        __attribute__((used, section("table"))) static int entries[] = {3, 4};
        extern int __start_table[] __attribute__((weak)), __stop_table[] __attribute__((weak));
        int main(void) { printf("%d %d", first_errno, (int)(__stop_table - __start_table)); }"#;
    let module = compiled("c", source).to_bitcode().unwrap();
    assert_eq!(run(SLOYD, &["run", "-", "word"], module).ok(), "early 2 word 0 2");
}
