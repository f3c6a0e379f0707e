//! Data layouts that older releases wrote. LLVM upgrades these when it reads bitcode, and leaves those in text alone.

use crate::{Arch, Triple};

/// The layout that code generators now use where `stated` was right for the triple. An empty one stays empty.
pub fn upgrade_layout(stated: &str, triple: &Triple) -> String {
    if stated.is_empty() {
        return String::new();
    }
    let (mut parts, name) = (Parts(stated.split('-').collect()), triple.arch_name());
    let is_wide = name.contains("64") || name == "sparcv9";
    match triple.arch() {
        Arch::X86 | Arch::X86_64 => {
            parts.add_mixed_pointers();
            if !parts.has("i128:128") && parts.0[0] == "e" && triple.os() != "elfiamcu" {
                let leading = parts.0[1..].iter().take_while(|part| part.starts_with(['m', 'p', 'i'])).count();
                if !parts.0[1 + leading..].iter().any(|part| part.starts_with(['m', 'p', 'i'])) {
                    parts.0.insert(1 + leading, "i128:128");
                }
            }
            if triple.is_msvc() && !is_wide {
                parts.replace("f80:32", "f80:128");
            }
        }
        Arch::AArch64 => {
            parts.append_unless("Fn32", "Fn32");
            parts.add_mixed_pointers();
        }
        Arch::AmdGpu => parts.upgrade_amdgpu(name == "amdgcn"),
        Arch::RiscV if is_wide => parts.replace("n64", "n32:64"),
        Arch::PowerPc => {
            if is_wide {
                parts.align_i128();
            }
            if triple.os().starts_with("aix") && !parts.has("f64:32:64") {
                let position = parts.0.iter().position(|&part| part == "S128").unwrap_or(parts.0.len());
                parts.0.insert(position, "f64:32:64");
            }
        }
        Arch::Mips if is_wide && !parts.has("m:m") => parts.align_i128(),
        Arch::Wasm => parts.align_i128(),
        _ if name.starts_with("sparc") => parts.align_i128(),
        _ if name == "loongarch64" => parts.replace("n64", "n32:64"),
        _ if name.starts_with("spir") && (is_wide || name.contains("32") || name == "spir") => {
            parts.append_unless("G", "G1")
        }
        _ => {}
    }
    parts.0.join("-")
}

struct Parts<'a>(Vec<&'a str>);

impl Parts<'_> {
    fn has(&self, prefix: &str) -> bool {
        self.0.iter().any(|part| part.starts_with(prefix))
    }

    fn append_unless(&mut self, prefix: &str, part: &'static str) {
        self.0.extend((!self.has(prefix)).then_some(part));
    }

    fn replace(&mut self, old: &str, new: &'static str) {
        self.0.iter_mut().filter(|part| **part == old).for_each(|part| *part = new);
    }

    fn align_i128(&mut self) {
        if let Some(position) = self.0.iter().position(|&part| part == "i64:64").filter(|_| !self.has("i128:128")) {
            self.0.insert(position + 1, "i128:128");
        }
    }

    /// The address spaces of Microsoft's `__ptr32` and `__ptr64`.
    fn add_mixed_pointers(&mut self) {
        let position = match self.0[..] {
            _ if self.has("p270:") => return,
            ["e" | "E", mangling, "p:32:32", _, ..] if mangling.starts_with("m:") => 3,
            ["e" | "E", mangling, _, ..] if mangling.starts_with("m:") => 2,
            _ => return,
        };
        self.0.splice(position..position, ["p270:32:32", "p271:32:32", "p272:64:64"]);
    }

    fn upgrade_amdgpu(&mut self, has_buffers: bool) {
        self.append_unless("G", "G1");
        if has_buffers {
            self.append_unless("ni", "ni:7:8:9");
            self.replace("ni:7", "ni:7:8:9");
            self.replace("ni:7:8", "ni:7:8:9");
            self.append_unless("p7:", "p7:160:256:256:32");
            self.append_unless("p8:", "p8:128:128:128:48");
            self.replace("p8:128:128", "p8:128:128:128:48");
            self.append_unless("p9:", "p9:192:256:256:32");
        }
        if !self.has("m:e") {
            self.0.insert(0, "m:e");
        }
    }
}
