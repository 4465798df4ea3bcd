//! `vkshutter shaders`.
