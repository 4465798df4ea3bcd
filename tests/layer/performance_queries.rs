//! Counters from performance_queries.
