//! Small named cases: IR in, instructions out.
//!
//! A line `; llc: FLAGS` says how a file is compiled. `UPDATE_EXPECTED=1` writes the expected outputs.

use crate::common::{SLOYD, assert_same_text, files, run};

#[test]
fn cases_give_the_expected_instructions() {
    for file in files("machine_code/cases", &["ll"]) {
        let text = std::fs::read_to_string(&file).unwrap();
        let flags = text.lines().find_map(|line| line.strip_prefix("; llc: ")).unwrap_or("-O2");
        let arguments: Vec<&str> = ["llc", "-verify-machineinstrs"].into_iter().chain(flags.split(' ')).collect();
        let ran = run(SLOYD, &arguments, &text);
        let is_code = |line: &&str| !line.is_empty() && (!line.starts_with("\t.") || line.starts_with("\t.p2align"));
        let code =
            ran.out.lines().take_while(|line| !line.contains(".rodata") && !line.contains(".comment")).filter(is_code);
        let actual: String = code.chain(ran.err.lines()).map(|line| format!("{}\n", line.replace('\t', " "))).collect();
        let expected = file.with_extension("s");
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            std::fs::write(&expected, &actual).unwrap();
        }
        assert_same_text(&actual, &std::fs::read_to_string(expected).unwrap(), &file);
    }
}
