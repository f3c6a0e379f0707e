//! The pipelines of `-O0` to `-Oz`, as one table, and those of link-time optimization, which share its rows.
//!
//! Before a link, a module gets only the first rows, which make it small. All else is done once, on the whole program.

/// The names that `default<...>` takes.
pub const LEVELS: [&str; 6] = ["O0", "O1", "O2", "O3", "Os", "Oz"];

const ALL: &str = "123sz";
const ANY: &str = "0123sz";

/// Each row has the levels at which it runs. A row that opens or closes a group is at every level that has one.
type Rows = &'static [(&'static str, &'static str)];

/// What needs no knowledge of other modules, and loses nothing that they could have told.
#[rustfmt::skip]
const CLEANUP: Rows = &[
    (ANY,    "coro-early"),
    ("0",    "coro-split,always-inline"),
    // Clear away what the front end left, so that costs mean something. Most functions are inlined here, and go.
    (ALL,    "inferattrs"),
    (ALL,    "cgscc("),
    ("123",      "inline<early>"),
    ("s",        "inline<early;threshold=50>"),
    ("z",        "inline<early;threshold=5>"),
    (ALL,        "function(lower-expect,simplifycfg,sroa,early-cse<changes-only>)"),
    (ALL,    ")"),
    // A coroutine's variables are values by now. Its parts go through the main passes as any function does.
    (ALL,    "coro-split"),
];

const DEAD_GLOBALS: Rows = &[(ALL, "globaldce")];

#[rustfmt::skip]
const MAIN: Rows = &[
    ("0",    "function(lower-constant-intrinsics)"),
    (ALL,    "ipsccp"),
    (ALL,    "globalopt"),
    // Each function is finished before its callers decide whether to inline it.
    (ALL,    "cgscc("),
    (ALL,        "function(instcombine,simplifycfg)"),
    ("12",       "inline"),
    ("3",        "inline<threshold=250>"),
    ("s",        "inline<threshold=50>"),
    ("z",        "inline<threshold=5>"),
    (ALL,        "function("),
    (ALL,            "sroa,early-cse<memssa;changes-only>,coro-elide"),
    ("23sz",         "jump-threading"),
    ("3",            "correlated-propagation"),
    (ALL,            "simplifycfg<switch-range-to-icmp>,instcombine<changes-only>"),
    ("23sz",         "aggressive-instcombine"),
    (ALL,            "tailcallelim<recursion-only>,reassociate"),
    ("23sz",         "constraint-elimination"),
    (ALL,            "loop-rotate,licm"),
    ("12sz",         "simple-loop-unswitch"),
    ("3",            "simple-loop-unswitch<nontrivial>"),
    (ALL,            "simplifycfg"),
    ("3",            "instcombine<changes-only>"),
    (ALL,            "loop-idiom,indvars,loop-deletion"),
    ("12",           "loop-unroll-full,sroa"),
    ("3",            "loop-unroll-full<O3>,sroa"),
    ("23sz",         "mldst-motion,gvn<changes-only>"),
    ("13",           "sccp,instcombine<changes-only>"),
    ("23sz",         "jump-threading,correlated-propagation"),
    (ALL,            "coro-elide,adce,memcpyopt"),
    ("23sz",         "dse,licm"),
    (ALL,            "simplifycfg<switch-range-to-icmp;hoist-common-insts;sink-common-insts>,instcombine<changes-only>"),
    (ALL,        ")"),
    (ALL,        "function-attrs"),
    (ALL,    ")"),
    (ANY,    "coro-cleanup"),
    (ALL,    "globalopt,elim-avail-extern"),
    ("23s",  "argpromotion"),
    (ALL,    "deadargelim"),
    // Forms that suit the code generator, and would have hindered the passes above.
    (ALL,    "function("),
    (ALL,        "lower-constant-intrinsics,sroa,float2int"),
    ("23sz",     "bdce"),
    ("23s",      "loop-rotate"),
    ("3",        "indvars<exits-only>,loop-deletion"),
    ("23s",      "simple-loop-unswitch"),
    ("3",        "simplifycfg"),
    (ALL,        "loop-distribute"),
    ("23",       "loop-interchange,loop-load-elim"),
    ("1z",       "loop-vectorize<vectorize-forced-only>"),
    ("23s",      "loop-vectorize"),
    ("3",        "instcombine<changes-only>"),
    (ALL,        "simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-arithmetic;switch-to-lookup;no-keep-loops>"),
    ("23",       "loop-load-elim"),
    ("23sz",     "slp-vectorizer"),
    (ALL,        "vector-combine"),
    ("12sz",     "loop-unroll"),
    ("3",        "loop-unroll<O3>"),
    (ALL,        "transform-warning,instcombine<changes-only>"),
    ("3",        "licm"),
    ("23",       "loop-sink"),
    (ALL,        "simplifycfg<switch-range-to-icmp;no-keep-loops>"),
    (ALL,        "sroa<freeze-copies>,div-rem-pairs"),
    ("23sz",     "tailcallelim"),
    (ALL,    ")"),
    (ALL,    "globaldce,constmerge"),
];

/// The names that take a level.
pub(crate) const PIPELINES: [&str; 5] = ["default", "lto", "lto-pre-link", "thinlto", "thinlto-pre-link"];

/// Whether what that pipeline gives is for a linker of modules, and not yet for the code generator.
fn is_pre_link(name: &str) -> bool {
    name.ends_with("-pre-link")
}

/// The text of the pipeline that `name<level>` stands for.
pub(crate) fn text(name: &str, level: &str) -> Option<String> {
    let letter = level.strip_prefix('O')?;
    if !LEVELS.contains(&level) {
        return None;
    }
    let table = match name {
        "default" => [CLEANUP, MAIN].concat(),
        _ if is_pre_link(name) => [CLEANUP, DEAD_GLOBALS].concat(),
        _ => [DEAD_GLOBALS, CLEANUP, MAIN].concat(),
    };
    let rows: Vec<&str> = table.iter().filter(|(levels, _)| levels.contains(letter)).map(|&(_, row)| row).collect();
    Some(rows.join(",").replace("(,", "(").replace(",)", ")"))
}
