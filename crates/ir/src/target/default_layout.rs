//! The data layout that a triple implies, for modules that state none.

use super::{Arch, Triple};

/// The address spaces of Microsoft's `__ptr32` and `__ptr64`.
const MIXED_POINTERS: &str = "p270:32:32-p271:32:32-p272:64:64";
const GPU_VECTORS: &str = "v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";

impl Triple {
    /// `None` where the architecture is unknown.
    pub fn default_layout(&self) -> Option<String> {
        let name = self.arch_name();
        let wide = name.contains("64");
        Some(match self.arch() {
            Arch::X86 | Arch::X86_64 => self.x86_layout(),
            Arch::AArch64 => self.aarch64_layout(),
            Arch::Arm => self.arm_layout(),
            Arch::PowerPc => self.power_layout(),
            Arch::RiscV => {
                let order = if name.ends_with("be") { 'E' } else { 'e' };
                let sizes = if wide { "p:64:64-i64:64-i128:128-n32:64" } else { "p:32:32-i64:64-n32" };
                format!("{order}-m:e-{sizes}-S128")
            }
            Arch::Mips => {
                let order = if name.ends_with("el") { 'e' } else { 'E' };
                let pointer = if self.environment().ends_with("abin32") { "-p:32:32" } else { "" };
                match wide {
                    true => format!("{order}-m:e{pointer}-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"),
                    false => format!("{order}-m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64"),
                }
            }
            Arch::Wasm => {
                let bits = if wide { 64 } else { 32 };
                let quad = if self.os() == "emscripten" { "-f128:64" } else { "" };
                format!("e-m:e-p:{bits}:{bits}-p10:8:8-p20:8:8-i64:64-i128:128{quad}-n32:64-S128-ni:1:10:20")
            }
            Arch::Nvptx => {
                let pointers = if wide { "p6:32:32" } else { "p:32:32-p6:32:32-p7:32:32" };
                format!("e-{pointers}-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64")
            }
            Arch::AmdGpu if name == "r600" => format!("e-m:e-p:32:32-i64:64-{GPU_VECTORS}-v2048:2048-n32:64-S32-A5-G1"),
            Arch::AmdGpu => format!(
                "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-\
                 p8:128:128:128:48-p9:192:256:256:32-i64:64-{GPU_VECTORS}-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
            ),
            Arch::Other | Arch::Unknown => return fixed(name),
        })
    }

    fn mangling(&self) -> char {
        match () {
            () if self.is_mach_o() => 'o',
            () if self.is_coff() && self.arch() == Arch::X86 => 'x',
            () if self.is_coff() => 'w',
            () => 'e',
        }
    }

    fn x86_layout(&self) -> String {
        let wide = self.arch() == Arch::X86_64;
        let pointer = if wide && !self.environment().ends_with("x32") { "" } else { "-p:32:32" };
        let scalars = if wide || self.is_windows() { "i64:64-i128:128" } else { "i128:128-f64:32:64" };
        let extended = if wide || self.is_darwin() || self.is_msvc() { 128 } else { 32 };
        let rest = match (wide, self.is_windows()) {
            (true, _) => "n8:16:32:64-S128",
            (false, true) => "n8:16:32-a:0:32-S32",
            (false, false) => "n8:16:32-S128",
        };
        format!("e-m:{}{pointer}-{MIXED_POINTERS}-{scalars}-f80:{extended}-{rest}", self.mangling())
    }

    fn aarch64_layout(&self) -> String {
        let name = self.arch_name();
        let order = if name.ends_with("_be") { 'E' } else { 'e' };
        let pointer = if name.ends_with("_32") || self.environment().ends_with("ilp32") { "-p:32:32" } else { "" };
        let mangling = self.mangling();
        let small = match mangling {
            'o' => "",
            'w' => "-p:64:64-i32:32",
            _ => "-i8:8:32-i16:16:32",
        };
        format!("{order}-m:{mangling}{pointer}-{MIXED_POINTERS}{small}-i64:64-i128:128-n32:64-S128-Fn32")
    }

    fn arm_layout(&self) -> String {
        let name = self.arch_name();
        let order = if name.contains("eb") { 'E' } else { 'e' };
        let is_embedded = name.ends_with('m') && name != "arm" || self.environment().starts_with("eabi");
        let rest = match () {
            () if self.is_mach_o() && name.ends_with("v7k") => "i64:64-a:0:32-n32-S128",
            () if self.is_darwin() && !is_embedded => "f64:32:64-v64:32:64-v128:32:128-a:0:32-n32-S32",
            () => "i64:64-v128:64:128-a:0:32-n32-S64",
        };
        format!("{order}-m:{}-p:32:32-Fi8-{rest}", self.mangling())
    }

    fn power_layout(&self) -> String {
        let (wide, little) = (self.arch_name().contains("64"), self.arch_name().ends_with("le"));
        let aix = self.os().starts_with("aix");
        let second_abi = little || self.os().contains("bsd") || self.environment().starts_with("musl");
        let (order, mangling) = (if little { 'e' } else { 'E' }, if aix { 'a' } else { 'e' });
        let sizes = match (wide, aix) {
            (true, _) if second_abi => "Fn32-i64:64-i128:128-n32:64",
            (true, _) => "Fi64-i64:64-i128:128-n32:64",
            (false, true) => "p:32:32-Fi32-i64:64-n32",
            (false, false) => "p:32:32-Fn32-i64:64-n32",
        };
        let double = if aix { "-f64:32:64" } else { "" };
        let vectors = if wide && (aix || self.is_linux()) { "-S128-v256:256:256-v512:512:512" } else { "" };
        format!("{order}-m:{mangling}-{sizes}{double}{vectors}")
    }
}

/// The layout of an architecture that has only one.
pub(super) fn fixed(arch: &str) -> Option<String> {
    let layout = match arch {
        "s390x" | "systemz" => "E-m:e-i1:8:16-i8:8:16-i64:64-f128:64-v128:64-a:8:16-n32:64",
        "sparc" => "E-m:e-p:32:32-i64:64-i128:128-f128:64-n32-S64",
        "sparcel" => "e-m:e-p:32:32-i64:64-i128:128-f128:64-n32-S64",
        "sparcv9" | "sparc64" => "E-m:e-i64:64-i128:128-n32:64-S128",
        "hexagon" => {
            "e-m:e-p:32:32:32-a:0-n16:32-i64:64:64-i32:32:32-i16:16:16-i1:8:8-f32:32:32-f64:64:64-v32:32:32-\
             v64:64:64-v512:512:512-v1024:1024:1024-v2048:2048:2048"
        }
        "avr" => "e-P1-p:16:8-i8:8-i16:8-i32:8-i64:8-f32:8-f64:8-n8:16-a:8",
        "msp430" => "e-m:e-p:16:16-i32:16-i64:16-f32:16-f64:16-a:8-n8:16-S16",
        "bpf" | "bpfel" | "loongarch64" => "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
        "bpfeb" => "E-m:e-p:64:64-i64:64-i128:128-n32:64-S128",
        "loongarch32" => "e-m:e-p:32:32-i64:64-n32-S128",
        "xcore" => "e-m:e-p:32:32-i1:8:32-i8:8:32-i16:16:32-i64:32-f64:32-a:0:32-n32",
        "lanai" => "E-m:e-p:32:32-i64:64-a:0:32-n32-S64",
        "ve" => {
            "e-m:e-i64:64-n32:64-S128-v64:64:64-v128:64:64-v256:64:64-v512:64:64-v1024:64:64-v2048:64:64-\
             v4096:64:64-v8192:64:64-v16384:64:64"
        }
        "m68k" => "E-m:e-p:32:16:32-i8:8:8-i16:16:16-i32:16:32-n8:16:32-a:0:16-S16",
        "xtensa" => "e-m:e-p:32:32-i8:8:32-i16:16:32-i64:64-n32",
        "csky" => "e-m:e-S32-p:32:32-i32:32:32-i64:32:32-f32:32:32-f64:32:32-v64:32:32-v128:32:32-a:0:32-Fi32-n32",
        "dxil" => {
            "e-m:e-p:32:32-i1:32-i8:8-i16:16-i32:32-i64:64-f16:16-f32:32-f64:64-n8:16:32:64-v48:16:16-v96:32:32-\
             v192:64:64"
        }
        "spirv32" => return Some(format!("e-p:32:32-i64:64-{GPU_VECTORS}-n8:16:32:64-G1")),
        "spirv64" | "spir" | "spir64" => return Some(format!("e-i64:64-{GPU_VECTORS}-n8:16:32:64-G1")),
        _ => return None,
    };
    Some(layout.to_owned())
}
