//! Calling generated code from Rust.

use std::marker::PhantomData;

use super::Jit;

mod sealed {
    pub trait Spelled {
        /// As a type of IR.
        fn spelling() -> String;

        /// How Rust widens it as an argument, or each of its arguments: `signext`, `zeroext`, or empty for not at all.
        fn extensions() -> Vec<&'static str> {
            vec![""]
        }
    }
}

use sealed::Spelled;

/// What a [`JitFunction`] can take and give: an integer of up to 64 bits, `f32`, `f64` or a raw pointer. `()` is `void`.
pub trait Scalar: Spelled + Copy {}

/// The type of a [`JitFunction`]: `fn(A, B) -> R`, with up to ten [`Scalar`]s.
pub trait Signature: Spelled {}

macro_rules! scalars {
    ($($spelling:literal $extension:literal: $($ty:ty),*;)*) => {$($(
        impl Spelled for $ty {
            fn spelling() -> String {
                $spelling.into()
            }

            fn extensions() -> Vec<&'static str> {
                vec![$extension]
            }
        }

        impl Scalar for $ty {}
    )*)*};
}

scalars! {
    "void" "": ();
    "i8" "signext": i8;
    "i8" "zeroext": u8;
    "i16" "signext": i16;
    "i16" "zeroext": u16;
    "i32" "": i32, u32;
    "i64" "": i64, u64, isize, usize;
    "float" "": f32;
    "double" "": f64;
}

impl<T> Spelled for *const T {
    fn spelling() -> String {
        "ptr".into()
    }
}

impl<T> Spelled for *mut T {
    fn spelling() -> String {
        "ptr".into()
    }
}

impl<T> Scalar for *const T {}
impl<T> Scalar for *mut T {}

/// A function of generated code, from [`Jit::function`]. A panic or an exception unwinds through it.
///
/// # Safety
///
/// Calling it is `unsafe`, since the code can do anything. It must have no undefined behaviour for these arguments, what it
/// declares must have the types that it says, and it must leave no pointer into its module with anyone who could use that
/// after the module is removed. The same goes for the constructors and destructors of all modules added so far.
///
/// It borrows the [`Jit`], so it cannot be called once a module has been removed:
///
/// ```compile_fail,E0502
/// let mut jit = sloyd::Jit::new();
/// let module = jit.add(sloyd::Module::parse("define void @f() {\n  ret void\n}")?)?;
/// let f = jit.function::<fn()>("f")?;
/// jit.remove(module)?;
/// unsafe { f.call() };
/// # Ok::<(), sloyd::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct JitFunction<'j, F> {
    jit: &'j Jit,
    address: usize,
    signature: PhantomData<F>,
}

impl<'j, F> JitFunction<'j, F> {
    pub(super) fn new(jit: &'j Jit, address: usize) -> Self {
        Self { jit, address, signature: PhantomData }
    }
}

macro_rules! signatures {
    ($($argument:ident: $ty:ident),*) => {
        impl<$($ty: Scalar,)* R: Scalar> Spelled for fn($($ty),*) -> R {
            fn spelling() -> String {
                format!("{} ({})", R::spelling(), <[String]>::join(&[$($ty::spelling()),*], ", "))
            }

            fn extensions() -> Vec<&'static str> {
                <[Vec<&str>]>::concat(&[$($ty::extensions()),*])
            }
        }

        impl<$($ty: Scalar,)* R: Scalar> Signature for fn($($ty),*) -> R {}

        impl<$($ty: Scalar,)* R: Scalar> JitFunction<'_, fn($($ty),*) -> R> {
            /// Calls the function, after any [constructors](Jit::run_constructors) that have not run yet.
            ///
            /// # Safety
            ///
            /// See [`JitFunction`].
            #[inline]
            #[allow(unsafe_code, clippy::too_many_arguments)]
            pub unsafe fn call(&self, $($argument: $ty),*) -> R {
                // SAFETY: the function has this type and is still loaded, and the caller vouches for what it does.
                unsafe {
                    self.jit.run_constructors();
                    std::mem::transmute::<usize, extern "C-unwind" fn($($ty),*) -> R>(self.address)($($argument),*)
                }
            }
        }

        signatures!(@fewer $($argument: $ty),*);
    };
    (@fewer) => {};
    (@fewer $first:ident: $first_ty:ident $(, $argument:ident: $ty:ident)*) => {
        signatures!($($argument: $ty),*);
    };
}

signatures!(j: J, i: I, h: H, g: G, f: F, e: E, d: D, c: C, b: B, a: A);
