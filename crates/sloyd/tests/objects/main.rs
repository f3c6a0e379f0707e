//! `sloyd llc`, and `sloyd cc` with Sloyd's code generator: objects, text, unwind tables and DWARF.

#[path = "../common/mod.rs"]
mod common;

mod commands;
mod data;
mod debug_info;
mod programs;

use common::Folder;

const ROUTES: [Route; 2] = [Route::Object, Route::Text];
const LINKERS: [&str; 2] = ["-fuse-ld=bfd", "-fuse-ld=lld"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Object,
    /// Through `-filetype=asm` and the GNU assembler.
    Text,
}

impl Folder {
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
