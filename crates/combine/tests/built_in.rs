//! The built-in rules as a whole.

use std::collections::BTreeSet;

use sloyd_combine::RULE_FILES;
use sloyd_rules::Rule;

fn rules() -> Vec<Rule> {
    RULE_FILES.iter().flat_map(|(path, text)| sloyd_rules::parse(path, text).unwrap()).collect()
}

#[test]
fn every_rule_file_is_listed() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/rules")).unwrap();
    let found: BTreeSet<_> =
        files.map(|file| format!("crates/combine/rules/{}", file.unwrap().file_name().display())).collect();
    assert_eq!(found, RULE_FILES.iter().map(|(path, _)| path.to_string()).collect());
}

#[test]
fn names_are_unique_across_files() {
    let mut names = BTreeSet::new();
    for rule in rules() {
        assert!(names.insert(rule.name.clone()), "{}: a second `{}`", rule.place, rule.name);
    }
}

#[test]
fn no_rule_shadows_or_undoes_another() {
    let rules = rules();
    let overlaps: Vec<_> = sloyd_rules::overlaps(&rules).iter().map(ToString::to_string).collect();
    assert!(overlaps.is_empty(), "{}", overlaps.join("\n"));
}
