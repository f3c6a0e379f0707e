//! Calling conventions.

/// A calling convention, by LLVM's number for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CallingConv(pub u16);

#[rustfmt::skip]
const NAMES: &[(u16, &str)] = &[
    (0, "ccc"), (8, "fastcc"), (9, "coldcc"), (10, "ghccc"), (13, "anyregcc"), (14, "preserve_mostcc"),
    (15, "preserve_allcc"), (16, "swiftcc"), (17, "cxx_fast_tlscc"), (18, "tailcc"), (19, "cfguard_checkcc"),
    (20, "swifttailcc"), (21, "preserve_nonecc"), (64, "x86_stdcallcc"), (65, "x86_fastcallcc"), (66, "arm_apcscc"),
    (67, "arm_aapcscc"), (68, "arm_aapcs_vfpcc"), (69, "msp430_intrcc"), (70, "x86_thiscallcc"), (71, "ptx_kernel"),
    (72, "ptx_device"), (75, "spir_func"), (76, "spir_kernel"), (77, "intel_ocl_bicc"), (78, "x86_64_sysvcc"),
    (79, "win64cc"), (80, "x86_vectorcallcc"), (81, "hhvmcc"), (82, "hhvm_ccc"), (83, "x86_intrcc"),
    (84, "avr_intrcc"), (85, "avr_signalcc"), (87, "amdgpu_vs"), (88, "amdgpu_gs"), (89, "amdgpu_ps"),
    (90, "amdgpu_cs"), (91, "amdgpu_kernel"), (92, "x86_regcallcc"), (93, "amdgpu_hs"), (95, "amdgpu_ls"),
    (96, "amdgpu_es"), (97, "aarch64_vector_pcs"), (98, "aarch64_sve_vector_pcs"), (100, "amdgpu_gfx"),
    (102, "aarch64_sme_preservemost_from_x0"), (103, "aarch64_sme_preservemost_from_x2"), (104, "amdgpu_cs_chain"),
    (105, "amdgpu_cs_chain_preserve"), (106, "m68k_rtdcc"), (107, "graalcc"), (110, "riscv_vector_cc"),
    (111, "aarch64_sme_preservemost_from_x1"), (124, "amdgpu_gfx_whole_wave"), (125, "cheriot_compartmentcallcc"),
    (126, "cheriot_compartmentcalleecc"), (127, "cheriot_librarycallcc"),
];

impl CallingConv {
    pub const C: Self = Self(0);
    pub const FAST: Self = Self(8);
    pub const COLD: Self = Self(9);
    pub const TAIL: Self = Self(18);
    pub const SWIFT_TAIL: Self = Self(20);
    pub const MAX: u16 = 1023;

    const FIRST_RISCV_VLS: u16 = 112;

    /// The keyword, where the convention has one that takes no argument.
    pub fn name(self) -> Option<&'static str> {
        NAMES.iter().find(|&&(number, _)| number == self.0).map(|&(_, name)| name)
    }

    pub fn from_name(name: &[u8]) -> Option<Self> {
        NAMES.iter().find(|(_, known)| known.as_bytes() == name).map(|&(number, _)| Self(number))
    }

    /// `riscv_vls_cc(bits)`
    pub fn riscv_vls(bits: u32) -> Option<Self> {
        let valid = bits.is_power_of_two() && (32..=65536).contains(&bits);
        valid.then(|| Self(Self::FIRST_RISCV_VLS + bits.ilog2() as u16 - 5))
    }

    pub fn riscv_vls_bits(self) -> Option<u32> {
        self.0.checked_sub(Self::FIRST_RISCV_VLS).filter(|&step| step < 12).map(|step| 32 << step)
    }
}
