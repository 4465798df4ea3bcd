//! What the layer costs, against a bare program and other layers. `docs/performance.md` explains.
//!
//! ```sh
//! cargo bench --bench overhead [-- VK_LAYER_another…]
//! ```
//!
//! Every setup is a process of its own. They all stay alive and take turns, a few milliseconds each,
//! so that whatever else the machine does falls on all alike.

#[allow(dead_code)]
#[path = "../../tests/programs/args.rs"]
mod args;
#[allow(dead_code, unused_imports)]
#[path = "../../tests/programs/gpu/mod.rs"]
mod gpu;
mod report;
mod subject;
mod workloads;

use subject::Setup;

fn main() {
    // Cargo adds `--bench`.
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    if words.first().is_some_and(|word| word == subject::SERVE) {
        return workloads::serve();
    }
    let peers = Setup::peers(&words);
    report::print(&peers);
}
