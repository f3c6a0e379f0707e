//! What stands between the `<` and `>` of `simplifycfg`.

/// The later ones make code that other passes understand less well, so pipelines turn them on late.
#[derive(Clone, Copy)]
pub(super) struct Options {
    /// How many instructions may be speculated to join two branches, besides the test.
    pub bonus: u32,
    pub simplify_branches: bool,
    pub speculate: bool,
    pub keep_loops: bool,
    pub range_to_compare: bool,
    pub forward_switch: bool,
    pub to_arithmetic: bool,
    pub to_table: bool,
    pub hoist: bool,
    pub sink: bool,
}

impl Options {
    pub fn parse(words: &[String]) -> Result<Self, String> {
        let mut options = Self {
            bonus: 1,
            simplify_branches: true,
            speculate: true,
            keep_loops: true,
            range_to_compare: false,
            forward_switch: false,
            to_arithmetic: false,
            to_table: false,
            hoist: false,
            sink: false,
        };
        for word in words {
            let unknown = || format!("unknown option '{word}'");
            if let Some(count) = word.strip_prefix("bonus-inst-threshold=") {
                options.bonus = count.parse().map_err(|_| unknown())?;
                continue;
            }
            let (name, is_on) = word.strip_prefix("no-").map_or((&word[..], true), |name| (name, false));
            *match name {
                "simplify-cond-branch" => &mut options.simplify_branches,
                "speculate-blocks" => &mut options.speculate,
                "keep-loops" => &mut options.keep_loops,
                "switch-range-to-icmp" => &mut options.range_to_compare,
                "forward-switch-cond" => &mut options.forward_switch,
                "switch-to-arithmetic" => &mut options.to_arithmetic,
                "switch-to-lookup" => &mut options.to_table,
                "hoist-common-insts" => &mut options.hoist,
                "sink-common-insts" => &mut options.sink,
                // These are never done, so only their absence can be asked for.
                "hoist-loads-stores-with-cond-faulting" | "speculate-unpredictables" if !is_on => continue,
                _ => return Err(unknown()),
            } = is_on;
        }
        Ok(options)
    }
}
