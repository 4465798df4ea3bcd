//! Reports and comparisons of real captures.
