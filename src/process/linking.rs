//! Leaves the C library as the only one to load. The shim starts for every git call, and each other library would cost
//! it about 0.1 ms.

// This takes the place of `libgcc_s`.
#[link(name = "gcc_eh", kind = "static", modifiers = "-bundle,+whole-archive")]
unsafe extern "C" {}

/// The progress bars need this one function of the C maths library.
#[unsafe(no_mangle)]
extern "C" fn pow(base: f64, exponent: f64) -> f64 {
    libm::pow(base, exponent)
}
