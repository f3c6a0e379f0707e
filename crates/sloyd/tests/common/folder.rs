//! A temporary folder in which lines of the shell are run.

use std::path::Path;
use std::process::Command;

use super::{Ran, SLOYD};

/// A folder to work in, where `$INPUTS` names the folder of source files.
pub struct Folder(pub tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.0.path().join(name)).unwrap()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.path().join(name).exists()
    }

    /// Runs a line of the shell, in which `sloyd` is the program under test.
    pub fn shell(&self, line: &str) -> Ran {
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
    pub fn quietly(&self, line: &str) -> String {
        let ran = self.shell(line);
        assert_eq!((ran.status, ran.err.as_str()), (Some(0), ""), "{line}\n{}", ran.out);
        ran.out
    }
}
