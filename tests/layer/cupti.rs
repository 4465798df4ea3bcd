//! Counters from cupti.
