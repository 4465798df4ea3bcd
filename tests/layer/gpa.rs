//! Counters from gpa.
