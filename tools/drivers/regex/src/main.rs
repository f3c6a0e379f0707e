//! Compiles patterns, and searches a generated log with them.

use std::fmt::Write;

use regex::Regex;

const PATTERNS: [&str; 4] = [
    r"(\d+)\.(\d+)\.(\d+)\.(\d+) GET",
    r"(?i)/(\w+)/(\w*7\w*)\.HTML",
    r"\b(?<status>[45]\d\d) (?<size>\d{4,})\b",
    r"(POST|PUT) /\p{L}+/[a-f]{3}",
];

fn main() {
    let mut log = String::new();
    let mut state: u32 = 1;
    for _ in 0..400_000 {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let [a, b, c, d] = state.to_be_bytes();
        let (method, status) = (["GET", "POST", "PUT"][a as usize % 3], 200 + 100 * u32::from(b % 4));
        writeln!(log, "{a}.{b}.{c}.{d} {method} /café/{:x}.html {status} {}", state >> 9, state % 20_000).unwrap();
    }
    for pattern in PATTERNS {
        let regex = Regex::new(pattern).unwrap();
        println!("{}", regex.captures_iter(&log).map(|found| found[1].len()).sum::<usize>());
    }
}
