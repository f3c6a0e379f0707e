//! `sloyd llc`, and `sloyd cc` with Sloyd's code generator: objects, text, unwind tables and DWARF.

#[path = "../common/mod.rs"]
mod common;

mod commands;
mod data;
mod debug_info;
mod programs;

use std::path::Path;
use std::process::Command;

use common::{Ran, SLOYD};

const ROUTES: [Route; 2] = [Route::Object, Route::Text];
const LINKERS: [&str; 2] = ["-fuse-ld=bfd", "-fuse-ld=lld"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Object,
    /// Through `-filetype=asm` and the GNU assembler.
    Text,
}

/// A folder to work in, where `$INPUTS` names the folder of source files.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    /// Runs a line of the shell, in which `sloyd` is the program under test.
    fn shell(&self, line: &str) -> Ran {
        let path = format!("{}:{}", Path::new(SLOYD).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let inputs = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/objects/inputs");
        let mut command = Command::new("sh");
        command.args(["-c", line]).envs([
            ("PATH", &*path),
            ("INPUTS", inputs),
            ("SLOYD_CODEGEN", "sloyd"),
            ("LC_ALL", "C"),
        ]);
        let output = command.current_dir(self.0.path()).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { status: output.status.code(), out, err }
    }

    /// What a line prints. It must succeed without a word on standard error, so nothing was left to LLVM.
    #[track_caller]
    fn quietly(&self, line: &str) -> String {
        let ran = self.shell(line);
        assert_eq!((ran.status, ran.err.as_str()), (Some(0), ""), "{line}\n{}", ran.out);
        ran.out
    }

    #[track_caller]
    fn llc(&self, route: Route, arguments: &str, object: &str) {
        self.quietly(&match route {
            Route::Object => format!("sloyd llc {arguments} -filetype=obj -o {object}"),
            Route::Text => format!("sloyd llc {arguments} -o {object}.s && as {object}.s -o {object}"),
        });
    }

    #[track_caller]
    fn cc(&self, route: Route, arguments: &str, object: &str) {
        self.quietly(&match route {
            Route::Object => format!("sloyd cc {arguments} -c -o {object}"),
            Route::Text => format!("sloyd cc {arguments} -S -o {object}.s && as {object}.s -o {object}"),
        });
        assert!(
            self.quietly(&format!("readelf -p .comment {object}"))
                .contains(concat!("sloyd ", env!("CARGO_PKG_VERSION")))
        );
    }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
