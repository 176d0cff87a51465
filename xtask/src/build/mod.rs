//! Compiling one commit so that the result depends on that commit alone: not on the working tree, the environment or
//! the path of the clone.

mod checkout;
mod crate_list;
mod cross;
mod program;
mod rust;
mod sysroot;
mod testing;

pub use self::checkout::Checkout;
pub use self::cross::CrossCompiler;
pub use self::rust::Rust;
pub use self::testing::run_tests;
