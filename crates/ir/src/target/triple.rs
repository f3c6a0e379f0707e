//! Target triples.

/// A family of processors. Width and byte order are part of the triple's first component, not of this.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arch {
    X86,
    X86_64,
    AArch64,
    Arm,
    RiscV,
    PowerPc,
    Mips,
    Wasm,
    Nvptx,
    AmdGpu,
    /// One that only its data layout sets apart.
    Other,
    #[default]
    Unknown,
}

/// `arch-vendor-os-environment`, kept as written.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Triple {
    text: String,
    arch: Arch,
}

impl Triple {
    pub fn new(text: impl Into<String>) -> Self {
        let text = text.into();
        let name = text.split('-').next().unwrap_or_default();
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
        let arch = match name {
            "x86_64" | "x86_64h" | "amd64" => Arch::X86_64,
            "i386" | "i486" | "i586" | "i686" | "i786" | "i886" | "i986" => Arch::X86,
            "nvptx" | "nvptx64" => Arch::Nvptx,
            "amdgcn" | "r600" => Arch::AmdGpu,
            "wasm32" | "wasm64" => Arch::Wasm,
            _ if starts(&["aarch64", "arm64"]) => Arch::AArch64,
            _ if starts(&["arm", "thumb", "xscale"]) => Arch::Arm,
            _ if starts(&["riscv32", "riscv64"]) => Arch::RiscV,
            _ if starts(&["powerpc", "ppc"]) => Arch::PowerPc,
            _ if starts(&["mips"]) => Arch::Mips,
            _ if super::default_layout::fixed(name).is_some() => Arch::Other,
            _ => Arch::Unknown,
        };
        Self { text, arch }
    }

    /// The triple with `unknown` put in for a vendor or system that is left out, as `-mtriple` does.
    pub fn normalized(text: &str) -> Self {
        const VENDORS: [&str; 15] = [
            "", "unknown", "pc", "apple", "scei", "sie", "ibm", "nvidia", "amd", "mesa", "suse", "img", "mti", "fsl",
            "intel",
        ];
        const SYSTEMS: [&str; 22] = [
            "linux",
            "darwin",
            "macos",
            "ios",
            "tvos",
            "watchos",
            "win",
            "mingw",
            "cygwin",
            "freebsd",
            "netbsd",
            "openbsd",
            "solaris",
            "aix",
            "fuchsia",
            "wasi",
            "emscripten",
            "cuda",
            "amdhsa",
            "amdpal",
            "haiku",
            "zos",
        ];
        const ENVIRONMENTS: [&str; 7] = ["gnu", "eabi", "musl", "android", "msvc", "elf", "macho"];
        let among = |part: &str, names: &[&str]| names.iter().any(|name| part.starts_with(name));
        let mut parts: Vec<&str> = text.split('-').collect();
        if parts.len() > 1 && parts.len() < 4 && !VENDORS.contains(&parts[1]) {
            let is_bare_metal = parts[1] == "none" && parts.get(2).is_some_and(|part| among(part, &ENVIRONMENTS));
            if is_bare_metal || among(parts[1], &SYSTEMS) || among(parts[1], &ENVIRONMENTS) {
                parts.insert(1, "");
            }
        }
        if parts.len() == 3 && among(parts[2], &ENVIRONMENTS) {
            parts.insert(2, "");
        }
        match parts.get(2).copied() {
            Some("win32" | "windows") if parts.len() == 3 => drop(parts.splice(2.., ["windows", "msvc"])),
            Some("win32") => parts[2] = "windows",
            Some("mingw32") => drop(parts.splice(2.., ["windows", "gnu"])),
            Some("cygwin") => drop(parts.splice(2.., ["windows", "cygnus"])),
            _ => {}
        }
        let parts: Vec<&str> = parts.into_iter().map(|part| if part.is_empty() { "unknown" } else { part }).collect();
        Self::new(parts.join("-"))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn arch(&self) -> Arch {
        self.arch
    }

    pub fn arch_name(&self) -> &str {
        self.part(0)
    }

    fn part(&self, index: usize) -> &str {
        self.text.splitn(4, '-').nth(index).unwrap_or_default()
    }

    /// The third component, with its version.
    pub fn os(&self) -> &str {
        self.part(2)
    }

    pub fn environment(&self) -> &str {
        self.part(3)
    }

    pub fn is_darwin(&self) -> bool {
        let systems = ["darwin", "macos", "ios", "tvos", "watchos", "xros", "bridgeos", "driverkit"];
        systems.iter().any(|system| self.os().starts_with(system))
    }

    pub fn is_windows(&self) -> bool {
        self.os().starts_with("win")
    }

    /// Windows with Microsoft's runtime.
    pub fn is_msvc(&self) -> bool {
        self.is_windows() && (self.environment().is_empty() || self.environment().starts_with("msvc"))
    }

    pub fn is_linux(&self) -> bool {
        self.os().starts_with("linux")
    }

    pub(crate) fn is_mach_o(&self) -> bool {
        self.environment().ends_with("macho") || self.is_darwin() && !self.environment().ends_with("elf")
    }

    pub(crate) fn is_coff(&self) -> bool {
        (self.is_windows() || self.os() == "uefi") && !self.environment().ends_with("elf") && !self.is_mach_o()
    }
}
