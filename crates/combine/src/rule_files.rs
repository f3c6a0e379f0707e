//! The files of built-in rules.

macro_rules! rule_files {
    ($($name:literal)*) => {
        &[$((concat!("crates/combine/rules/", $name, ".rules"), include_str!(concat!("../rules/", $name, ".rules"))),)*]
    };
}

/// The path and the text of each, in the order in which their rules are tried.
pub const RULE_FILES: &[(&str, &str)] = rule_files! {
    "undefined" "order" "add" "sub" "mul" "div" "shift" "shift_amounts" "overflow" "conditions" "bitwise" "distribute" "cast" "compare_constant" "compare"
    "select" "intrinsic" "float" "float_compare" "float_select" "flags"
};
