//! The options of `sloyd opt` that show a pipeline at work, or cut it short.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering};

use indicatif::{ProgressBar, ProgressStyle};
use sloyd_ir::{Function, GlobalId, Module};
use sloyd_pipeline::{PASSES, Report, Subject};
use sloyd_text::print_function;

use super::diagnostic::tell;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Changes {
    /// The whole function
    Quiet,
    /// All its lines, those that went marked with - and those that came with +
    #[value(alias = "diff-quiet")]
    Diff,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Looking inside")]
pub struct Watching {
    /// Show on standard error each function after each run of these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', hide_possible_values = true,
        value_parser = clap::builder::PossibleValuesParser::new(PASSES.iter().map(|pass| pass.name)))]
    print_after: Vec<String>,
    /// The same after every pass
    #[arg(long)]
    print_after_all: bool,
    /// The same before each run of these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', hide_possible_values = true,
        value_parser = clap::builder::PossibleValuesParser::new(PASSES.iter().map(|pass| pass.name)))]
    print_before: Vec<String>,
    /// The same before every pass
    #[arg(long)]
    print_before_all: bool,
    /// Name on standard error each pass and what it runs on
    #[arg(long)]
    debug_pass_manager: bool,
    /// Show each function after every pass that changes it
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true, default_missing_value = "quiet")]
    print_changed: Option<Changes>,
    /// Show only these functions
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    filter_print_funcs: Vec<String>,
    /// Run only the first N passes on a function or on the module, on one thread, and list them; -1 runs all
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub opt_bisect_limit: Option<i64>,
}

pub struct Watcher<'a> {
    options: &'a Watching,
    /// Each function as it last was, for `diff`.
    listings: Mutex<HashMap<GlobalId, String>>,
    passes_asked: AtomicI64,
    progress: ProgressBar,
}

impl Watching {
    /// `passes` is the length of the pipeline.
    pub fn start(&self, module: &Module, passes: usize) -> Watcher<'_> {
        /// With fewer instructions times passes, a run is over before a bar could be read.
        const LONG_RUN: usize = 5_000_000;
        let compared =
            module.functions().filter(|&function| self.print_changed == Some(Changes::Diff) && self.shows(function));
        let listings = Mutex::new(compared.map(|function| (function.id, print_function(function))).collect());
        let is_long = passes * module.functions().map(|function| function.inst_slots()).sum::<usize>() >= LONG_RUN;
        let progress = match is_long && self.opt_bisect_limit.is_none() {
            true => ProgressBar::new((passes * module.functions().count()) as u64),
            false => ProgressBar::hidden(),
        };
        progress.set_style(ProgressStyle::with_template("optimizing {wide_bar} {percent}%").expect("a valid template"));
        Watcher { options: self, listings, passes_asked: AtomicI64::new(0), progress }
    }

    fn shows(&self, function: Function<'_>) -> bool {
        let wanted = &self.filter_print_funcs;
        wanted.is_empty() || wanted.iter().any(|name| name.as_bytes() == function.cx.global_name(function.id))
    }
}

impl Watcher<'_> {
    pub fn is_watching(&self) -> bool {
        let Watching { print_after, print_after_all, print_changed, .. } = self.options;
        !print_after.is_empty() || *print_after_all || print_changed.is_some() || !self.progress.is_hidden()
    }

    pub fn is_watching_before(&self) -> bool {
        !self.options.print_before.is_empty() || self.options.print_before_all || self.options.debug_pass_manager
    }

    pub fn before_pass(&self, pass: &str, subject: Subject<'_>, report: &mut Report) {
        let options = self.options;
        let (name, functions): (_, Vec<Function<'_>>) = match subject {
            Subject::Function(function) => (name_of(function), vec![function]),
            Subject::Module(module) => ("[module]".into(), module.functions().collect()),
        };
        if options.debug_pass_manager {
            _ = writeln!(report.messages, "Running pass: {pass} on {name}");
        }
        if options.print_before_all || options.print_before.iter().any(|name| name == pass) {
            for function in functions.into_iter().filter(|&function| options.shows(function)) {
                _ = writeln!(report.messages, "; *** IR Dump Before {pass} on {} ***", name_of(function));
                report.messages.push_str(&print_function(function));
            }
        }
    }

    pub fn after_pass(&self, pass: &str, function: Function<'_>, has_changed: bool, report: &mut Report) {
        let options = self.options;
        self.progress.inc(1);
        let is_asked = options.print_after_all || options.print_after.iter().any(|name| name == pass);
        if !(is_asked || has_changed && options.print_changed.is_some()) || !options.shows(function) {
            return;
        }
        let (name, listing) = (name_of(function), print_function(function));
        _ = writeln!(report.messages, "; *** IR Dump After {pass} on {name} ***");
        if options.print_changed != Some(Changes::Diff) {
            return report.messages.push_str(&listing);
        }
        let earlier = self.listings.lock().expect("a panic ends the program").insert(function.id, listing.clone());
        for line in similar::TextDiff::from_lines(&earlier.unwrap_or_default(), &listing).iter_all_changes() {
            _ = write!(report.messages, "{}{line}", line.tag());
        }
    }

    pub fn may_run(&self, pass: &str, function: Option<Function<'_>>) -> bool {
        let number = self.passes_asked.fetch_add(1, Ordering::Relaxed) + 1;
        let runs = self.options.opt_bisect_limit.is_none_or(|limit| limit < 0 || number <= limit);
        let subject = function.map_or("[module]".into(), name_of);
        tell(&format!("BISECT: {}running pass ({number}) {pass} on {subject}\n", if runs { "" } else { "NOT " }));
        runs
    }

    pub fn finish(&self) {
        self.progress.finish_and_clear();
    }
}

fn name_of(function: Function<'_>) -> String {
    String::from_utf8_lossy(function.cx.global_name(function.id)).into_owned()
}
