//! What `opt` has and Sloyd lacks, so that it is not called unknown.

/// Each has one name a line, from `tools/generate_tables.py`.
const PASSES: &str = include_str!("generated/passes.txt");
const ANALYSES: &str = include_str!("generated/analyses.txt");
const OPTIONS: &str = include_str!("generated/options.txt");

/// Passes that hold others, which `opt` does not list.
const GROUPS: [&str; 2] = ["devirt", "coro-cond"];

/// The starts of names, and what to use instead.
#[rustfmt::skip]
const ADVICE: &[(&str, &str)] = &[
    ("devirt", "'cgscc' itself repeats its passes where a call has become direct"),
    ("newgvn", "use 'gvn'"),
    ("gvn-", "'gvn' and 'simplifycfg<hoist-common-insts;sink-common-insts>' do most of that"),
    ("nary-reassociate", "use 'reassociate'"),
    ("lnicm", "use 'licm'"),
    ("attributor", "use 'function-attrs'"),
    ("module-inline", "use 'inline'"),
    ("scc-oz-module-inliner", "use 'inline'"),
    ("inliner-wrapper", "use 'inline'"),
    ("loop-versioning", "'loop-vectorize' makes its own run-time checks"),
    ("dfa-jump-threading", "use 'jump-threading'"),
    ("speculative-execution", "'simplifycfg' speculates short arms"),
    ("strip-", "use 'strip-debug'"),
    ("view-", "use 'dot-cfg' or 'dot-dom', and a viewer for Graphviz"),
    ("dot-", "there are 'dot-cfg', 'dot-dom', 'dot-post-dom' and 'dot-callgraph'"),
    ("print<", "-print-passes lists the analyses that can be printed"),
    ("coro-", "'coro-early', 'coro-split' and 'coro-cleanup' lower coroutines"),
    ("load-pass-plugin", "use --rules, or write the pass with the library"),
    ("passes-ep-", "spell the pipeline out with -passes, starting from -print-pipeline-passes"),
    ("print-module-scope", "use the pass 'print', since functions go through passes side by side"),
    ("preserve-bc-uselistorder", "leave it out, as no order of uses is written"),
    ("preserve-ll-uselistorder", "leave it out, as no order of uses is written"),
    ("module-summary", "leave it out, as `sloyd cc -flto` needs no summary"),
    ("thinlto-bc", "leave it out, as `sloyd cc -flto` needs no summary"),
    ("march", "use -mtriple"),
];

fn is_in(list: &str, name: &str) -> bool {
    list.lines().any(|known| known == name)
}

fn advice(name: &str) -> &'static str {
    let known = ADVICE.iter().find(|(start, _)| name.starts_with(start));
    known.map_or("leave it out, or give that step to opt, which reads and writes the same files", |&(_, advice)| advice)
}

pub(crate) fn is_analysis(name: &str) -> bool {
    name == "all" || is_in(ANALYSES, name)
}

/// What to say of a pass that Sloyd does not have, if `opt` has it.
pub(crate) fn explain_pass(name: &str) -> Option<String> {
    (is_in(PASSES, name) || GROUPS.contains(&name))
        .then(|| format!("LLVM has the pass '{name}', but Sloyd lacks it; {}", advice(name)))
}

/// The same for an option, without its dashes.
pub fn explain_option(name: &str) -> Option<String> {
    if crate::PASSES.iter().any(|pass| pass.name == name) {
        return Some(format!("'{name}' is a pass, and not an option: write -passes={name}"));
    }
    explain_pass(name).or_else(|| {
        is_in(OPTIONS, name).then(|| format!("opt has the option '-{name}', but Sloyd lacks it; {}", advice(name)))
    })
}
