//! Says how the binary is linked.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The binary starts anew for each git call of an agent. At a fixed address it has no 12,000 pointers to adjust first.
    let target = std::env::var("TARGET").unwrap_or_default();
    let features = std::env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    if target.ends_with("linux-gnu") && !features.contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
