//! Programs that each lean on one thing which is easily got wrong. A line `prints: TEXT` says what is right.

use crate::common::{Folder, files};

#[test]
fn programs_print_what_they_should() {
    for file in files("machine_code/programs", &["c", "ll"]) {
        let text = std::fs::read_to_string(&file).unwrap();
        let expected = text.lines().find_map(|line| Some(line.split_once(" prints: ")?.1)).unwrap();
        let (folder, path) = (Folder::new(), file.display());
        for level in ["-O0", "-O2"] {
            let module = match file.extension().unwrap() == "c" {
                true => format!("clang-22 {level} -emit-llvm -c '{path}' -o -"),
                false => format!("cat '{path}'"),
            };
            let printed = folder.quietly(&format!(
                "{module} | sloyd llc {level} -verify-machineinstrs -relocation-model=pic -filetype=obj -o program.o && \
                 cc -Wl,--no-warn-execstack program.o -lm && ./a.out"
            ));
            assert_eq!(printed, expected, "{path} at {level}");
        }
    }
}
