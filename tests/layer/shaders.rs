//! Shaders, from a capture to their ISA.
