//! Keeps the timestamps that are always on within about 1% of the GPU's time.
//!
//! A recorder asks its [`Allotment`] which edges are worth a timestamp. The answer depends on how long each label, pass
//! and run took before, and on a threshold. The worker's [`Learner`] keeps both up to date in the device's [`Budget`].

mod allotment;
mod learner;
mod shared;
#[cfg(test)]
mod tests;

pub use allotment::{Allotment, EdgeNeed, Guess, Reuse};
pub use learner::Learner;
pub use shared::Budget;
