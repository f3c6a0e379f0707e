use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use sloyd_frames::{Optimized, Outcome, Report};
use tempfile::TempDir;

/// Runs a command that must succeed, and gives what it printed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}; see tools/test"));
    let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(output.status.success(), "{command:?}: {}\n{out}{errors}", output.status);
    out
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Runs a command line here. `$P` is the folder of test programs.
    pub fn shell(&self, line: &str) -> String {
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
        run(Command::new("sh").args(["-ec", line]).env("P", programs).current_dir(&self.0))
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Replaces a program with its rewritten form. The checker must have refused nothing.
    pub fn rewrite(&self, name: &str, profile: Option<&[u8]>) -> Optimized {
        let optimized = sloyd_frames::optimize(&self.read(name), profile).unwrap();
        for function in &optimized.report.functions {
            assert!(!matches!(function.outcome, Outcome::Rejected(_)), "{}: {:?}", function.name, function.outcome);
        }
        // By way of `cp`: a file that this process has open for writing may be busy in another test's child.
        fs::write(self.path("image"), &optimized.image).unwrap();
        fs::set_permissions(self.path("image"), fs::Permissions::from_mode(0o755)).unwrap();
        self.shell(&format!("cp image {name}"));
        optimized
    }
}

pub fn outcome(report: &Report, name: &str) -> Outcome {
    let function = report.functions.iter().find(|function| function.name == name);
    function.unwrap_or_else(|| panic!("there is no {name}")).outcome
}

pub fn is_copied(report: &Report, name: &str) -> bool {
    matches!(outcome(report, name), Outcome::Copied { .. })
}
