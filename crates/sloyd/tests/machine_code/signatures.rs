//! C functions with generated signatures call between our code and clang's, in both directions.

use std::fmt::Write;

use fastrand::Rng;

use crate::common::Folder;
use crate::{for_seeds, has_v3};

const FUNCTIONS: usize = 60;

const PRELUDE: &str = "#include <stdarg.h>
typedef short v4s __attribute__((vector_size(8)));
typedef float v2f __attribute__((vector_size(8)));
typedef int v4i __attribute__((vector_size(16)));
typedef double v2d __attribute__((vector_size(16)));
typedef float v8f __attribute__((vector_size(32)));
typedef long v4l __attribute__((vector_size(32)));
void fail(int);
";

const SCALARS: [&str; 15] = [
    "_Bool",
    "signed char",
    "unsigned char",
    "short",
    "unsigned short",
    "int",
    "unsigned",
    "long",
    "__int128",
    "_Float16",
    "float",
    "double",
    "long double",
    "__float128",
    "_BitInt(37)",
];
const COMPLEX: [&str; 3] = ["float _Complex", "double _Complex", "long double _Complex"];
const VECTORS: [(&str, usize); 6] = [("v4s", 4), ("v2f", 2), ("v4i", 4), ("v2d", 2), ("v8f", 8), ("v4l", 4)];

/// A type, and the ways to its scalars: each is a format, with `@` for the whole.
#[derive(Clone)]
struct Type {
    name: String,
    leaves: Vec<String>,
}

struct Generator {
    random: Rng,
    header: String,
}

impl Generator {
    fn any_type(&mut self, depth: u32) -> Type {
        let (name, leaves) = match self.random.u32(..if depth == 0 { 7 } else { 11 }) {
            0..5 => (self.random.choice(SCALARS).unwrap(), vec!["@".into()]),
            5 => (self.random.choice(COMPLEX).unwrap(), vec!["__real__ @".into(), "__imag__ @".into()]),
            6 => {
                let (name, lanes) = self.random.choice(VECTORS).unwrap();
                (name, (0..lanes).map(|lane| format!("@[{lane}]")).collect())
            }
            _ => return self.record(depth),
        };
        Type { name: name.into(), leaves }
    }

    fn record(&mut self, depth: u32) -> Type {
        let is_union = self.random.u32(..6) == 0;
        let (mut fields, mut leaves) = (String::new(), Vec::new());
        for index in 0..self.random.usize(1..4) {
            let field = self.any_type(depth - 1);
            let length = [1, 1, 1, 1, 2, 3, 9][self.random.usize(..7)];
            write!(fields, "{} f{index}[{length}]; ", field.name).unwrap();
            for element in (0..length).filter(|_| index == 0 || !is_union) {
                leaves.extend(field.leaves.iter().map(|leaf| leaf.replace('@', &format!("@.f{index}[{element}]"))));
            }
        }
        let attribute = ["packed", "aligned(16)", "aligned(64)"].get(self.random.usize(..14)).unwrap_or(&"");
        let name = format!("t{}", self.header.len());
        let keyword = if is_union { "union" } else { "struct" };
        writeln!(self.header, "typedef {keyword} __attribute__(({attribute})) {{ {fields}}} {name};").unwrap();
        Type { name, leaves }
    }

    /// Statements that give a variable its value, and those that check it. The numbers fit every type.
    fn value(&mut self, ty: &Type, variable: &str, function: usize) -> (String, String) {
        let (mut set, mut check) = (format!("{} {variable};\n", ty.name), String::new());
        for leaf in ty.leaves.iter().map(|leaf| leaf.replace('@', variable)) {
            let number = format!("(__typeof__({leaf})){}", self.random.i32(-100..100));
            writeln!(set, "{leaf} = {number};").unwrap();
            writeln!(check, "if ({leaf} != {number}) fail({function});").unwrap();
        }
        (set, check)
    }

    /// A function, and the statements that call it.
    fn function(&mut self, number: usize) -> (String, String) {
        let types: Vec<Type> = (0..self.random.usize(1..18)).map(|_| self.any_type(2)).collect();
        let is_variadic = self.random.u32(..4) == 0;
        let is_promoted = |ty: &Type| SCALARS[..5].contains(&&*ty.name) || ty.name == "float" || ty.name == "_Float16";
        let named = if is_variadic { types.iter().rposition(is_promoted).unwrap_or(0) + 1 } else { types.len() };
        let result = self.any_type(2);
        let (make_result, check_result) = self.value(&result, "r", number);
        let (mut body, mut call) = (String::new(), String::new());
        if is_variadic {
            writeln!(body, "va_list list; va_start(list, a{});", named - 1).unwrap();
        }
        for (index, ty) in types.iter().enumerate() {
            let (set, check) = self.value(ty, &format!("a{index}"), number);
            if index >= named {
                writeln!(body, "{0} a{index} = va_arg(list, {0});", ty.name).unwrap();
            }
            call += &set;
            body += &check;
        }
        let mut params: Vec<String> =
            types[..named].iter().enumerate().map(|(index, ty)| format!("{} a{index}", ty.name)).collect();
        params.extend(is_variadic.then(|| "...".into()));
        let is_plain = SCALARS[..8].contains(&&*result.name) && !is_variadic;
        let convention =
            ["preserve_most", "preserve_all"].get(self.random.usize(..4)).filter(|_| is_plain).unwrap_or(&"");
        let prototype = format!("__attribute__(({convention})) {} f{number}({})", result.name, params.join(", "));
        writeln!(self.header, "{prototype};").unwrap();
        let arguments = (0..types.len()).map(|index| format!("a{index}")).collect::<Vec<_>>().join(", ");
        // The numbers that live across the call show whether the callee keeps what it must.
        let caller = format!(
            "long c{number}(long x) {{ long k[9]; for (int i = 0; i < 9; i++) {{ k[i] = x + i; __asm__(\"\" : \"+r\"(k[i])); }}\n\
             {call}{} r = f{number}({arguments});\n{check_result}\
             for (int i = 0; i < 9; i++) if (k[i] != x + i) fail({number});\nreturn 1; }}\n",
            result.name
        );
        (format!("{prototype} {{\n{body}fail(-1);\n{make_result}return r; }}\n"), caller)
    }
}

#[test]
fn generated_signatures_call_between_our_code_and_clangs() {
    for_seeds(0..4, |seed| {
        let mut generator = Generator { random: Rng::with_seed(seed), header: PRELUDE.into() };
        let (callees, callers): (String, String) = (0..FUNCTIONS).map(|number| generator.function(number)).unzip();
        let calls: String =
            (0..FUNCTIONS).map(|number| format!("long c{number}(long); done += c{number}(count);")).collect();
        let folder = Folder::new();
        folder.write("callees.c", format!("{}{callees}", generator.header));
        folder.write("callers.c", format!("{}{callers}", generator.header));
        folder.write(
            "main.c",
            format!(
                "#include <stdio.h>\nvoid fail(int f) {{ if (f >= 0) printf(\"f%d \", f); }}\n\
                 int main(int count) {{ long done = 0; {calls} printf(\"%ld\", done); }}"
            ),
        );
        let flags = format!(
            "-w {} {}",
            ["-O2", "-O0"][seed as usize % 2],
            if seed % 4 >= 2 && has_v3() { "-mavx2" } else { "" }
        );
        folder.quietly(&format!(
            "cc -w -c main.c && for side in callees callers; do clang-22 {flags} -emit-llvm -c $side.c && \
             clang-22 {flags} -Xclang -disable-llvm-passes -c $side.bc -o $side.theirs.o && \
             sloyd llc {} -verify-machineinstrs -relocation-model=pic -filetype=obj $side.bc -o $side.ours.o || exit; done",
            &flags[3..6]
        ));
        let run = |callees: &str, callers: &str| {
            folder.shell(&format!("cc main.o callees.{callees}.o callers.{callers}.o -o program && ./program")).out
        };
        // Where clang's two sides disagree with each other, ours must do as each of them does.
        let expected = run("theirs", "theirs");
        assert!(expected.ends_with(&FUNCTIONS.to_string()) && expected.len() < 200, "seed {seed}: {expected}");
        for (callees, callers) in [("ours", "theirs"), ("theirs", "ours"), ("ours", "ours")] {
            assert_eq!(run(callees, callers), expected, "seed {seed}: {callers} calls {callees}");
        }
    });
}
