//! Packs the built-in rules into a table, so that starting up costs nothing.

#[path = "src/rule_files.rs"]
mod rule_files;

use std::path::PathBuf;

fn main() -> std::io::Result<()> {
    let mut rules = Vec::new();
    for (path, text) in rule_files::RULE_FILES {
        match sloyd_rules::parse(path, text) {
            Ok(parsed) => rules.extend(parsed),
            Err(error) => error.to_string().lines().for_each(|line| println!("cargo::error={line}")),
        }
    }
    println!("cargo::rerun-if-changed=rules");
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    std::fs::write(folder.join("rules.table"), sloyd_rules::Table::new(&rules).as_bytes())
}
