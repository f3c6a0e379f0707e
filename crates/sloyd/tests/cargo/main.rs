//! `sloyd cargo` on small crates that need no registry.

#[path = "../common/mod.rs"]
mod common;

mod caching;
mod fallback;
mod programs;
mod settings;

use std::os::unix::fs::PermissionsExt;

use common::{Folder, Ran};

/// Nothing of the build that runs the tests may reach theirs.
const ISOLATION: &str = "unset RUSTFLAGS CARGO_ENCODED_RUSTFLAGS RUSTC_WRAPPER SLOYD_RUSTC_WRAPPER CARGO_TARGET_DIR \
    CARGO_INCREMENTAL CARGO_MAKEFLAGS RUST_BACKTRACE; export CARGO_HOME=\"$PWD/home\" CARGO_TERM_COLOR=never";

/// The package `app`, with any others in folders of their names.
struct Project(Folder);

impl Project {
    /// `rest` goes at the end of the manifest.
    fn new(rest: &str, main: &str) -> Self {
        let project = Self(Folder::new());
        project.write("Cargo.toml", &manifest("app", &format!("[workspace]\n{rest}")));
        project.write("src/main.rs", main);
        project
    }

    /// A program that prints 42, which it has from the library `part`.
    fn with_library(rest: &str) -> Self {
        let project = Self::new(
            &format!("[dependencies]\npart.path = 'part'\n{rest}"),
            "fn main() { println!(\"{}\", part::answer(std::env::args().count())) }",
        );
        project.library("part", "", "#[inline(never)] pub fn answer(one: usize) -> usize { one * 42 }");
        project
    }

    fn library(&self, name: &str, rest: &str, source: &str) {
        self.write(&format!("{name}/Cargo.toml"), &manifest(name, rest));
        self.write(&format!("{name}/src/lib.rs"), source);
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    fn script(&self, name: &str, text: &str) {
        self.write(name, &format!("#!/bin/sh\n{text}\n"));
        std::fs::set_permissions(self.0.0.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
    }

    fn shell(&self, line: &str) -> Ran {
        self.0.shell(&format!("{ISOLATION}; {line}"))
    }

    /// What a line prints. It must succeed with no note, so nothing was left to LLVM.
    #[track_caller]
    fn quietly(&self, line: &str) -> String {
        self.0.quietly(&format!("{ISOLATION}; {line}"))
    }

    /// Whether Sloyd has made any code of the files.
    #[track_caller]
    fn is_sloyds(&self, files: &str) -> bool {
        self.shell(&format!("readelf -p .comment {files}")).ok().contains("sloyd ")
    }
}

fn manifest(name: &str, rest: &str) -> String {
    format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n{rest}\n")
}

/// The crates that cargo says it has compiled.
#[track_caller]
fn compiled(ran: &Ran) -> Vec<&str> {
    assert_eq!(ran.status, Some(0), "{}", ran.err);
    ran.err.lines().filter_map(|line| line.trim().strip_prefix("Compiling ")?.split(' ').next()).collect()
}

fn notes(ran: &Ran) -> Vec<&str> {
    ran.err.lines().filter_map(|line| line.strip_prefix("sloyd: note: ")).collect()
}
