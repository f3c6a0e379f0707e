//! The files of built-in rules.

macro_rules! rule_files {
    ($($name:literal)*) => {
        &[$((concat!("crates/combine/rules/", $name, ".rules"), include_str!(concat!("../rules/", $name, ".rules"))),)*]
    };
}

/// The path and the text of each, in the order in which their rules are tried.
pub const RULE_FILES: &[(&str, &str)] = rule_files! {
    "undefined" "order" "add" "sub" "mul" "div" "shift" "shift_amounts" "overflow" "conditions" "condition_pairs"
    "bitwise" "bitwise_constant" "complement" "bool_masks" "bitwise_through" "rotate" "distribute" "cast"
    "compare_constant" "equal_constant" "order_constant" "cast_constant" "compare" "select" "select_min_max"
    "select_saturation" "select_bits" "select_operands" "min_max" "bit_intrinsics" "saturation" "float"
    "float_compare" "float_select" "lanes" "address" "negation" "freeze" "unseen_bits" "flags"
};
