//! Enumerations whose variants each have a spelling in the IR.

/// Declares an enum with `ALL`, `name`, `from_name` and `Display`, so that readers and printers share one table.
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $($(#[$variant_meta])* $variant,)* }

        impl $name {
            /// Every variant, in order of declaration.
            pub const ALL: &'static [Self] = &[$(Self::$variant,)*];

            /// The spelling in textual IR.
            #[inline]
            pub const fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($text,)*];
                NAMES[self as usize]
            }

            /// The variant with this spelling.
            #[inline]
            #[allow(non_upper_case_globals)]
            pub fn from_name(name: impl AsRef<[u8]>) -> Option<Self> {
                mod spelling { $(pub const $variant: &[u8] = $text.as_bytes();)* }
                match name.as_ref() {
                    $(spelling::$variant => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

pub(crate) use keywords;
