//! The `corral` binary.

// A call makes some hundred small allocations, often freed on another thread.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    corral_host::cli::main()
}
