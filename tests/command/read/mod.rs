//! Reading sidecars.
