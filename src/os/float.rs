//! The floating-point environment, which a program may have set to trap or to round oddly.

/// Runs `work` with the default environment, and then gives the thread its own back, flags included.
pub fn with_default_float_environment<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(Environment);
    impl Drop for Restore {
        fn drop(&mut self) {
            self.0.load();
        }
    }
    let _restore = Restore(Environment::current());
    Environment::DEFAULT.load();
    work()
}

/// A thread's floating-point control and status registers. They are accessed directly, because `fesetenv` would
/// make the layer depend on libm.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
struct Environment {
    mxcsr: u32,
    /// The x87 unit's control word, status word and tags, in the layout of `fnstenv`.
    x87: [u32; 7],
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
impl Environment {
    /// Every exception is masked, rounding is to nearest, and the x87 stack is empty.
    const DEFAULT: Self = Self { mxcsr: 0x1f80, x87: [0x037f, 0, 0xffff, 0, 0, 0, 0] };

    fn current() -> Self {
        let mut saved = Self::DEFAULT;
        // SAFETY: each instruction writes exactly its field. `fnstenv` also masks the x87 exceptions.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "fnstenv [{}]", in(reg) &mut saved.mxcsr, in(reg) &mut saved.x87)
        };
        saved
    }

    fn load(&self) {
        // SAFETY: the values are the defaults, or were read from this processor.
        unsafe {
            std::arch::asm!("ldmxcsr [{}]", "fldenv [{}]", in(reg) &self.mxcsr, in(reg) &self.x87)
        };
    }
}

#[cfg(target_arch = "aarch64")]
struct Environment {
    control: u64,
    status: u64,
}

#[cfg(target_arch = "aarch64")]
impl Environment {
    const DEFAULT: Self = Self { control: 0, status: 0 };

    fn current() -> Self {
        let (control, status);
        // SAFETY: any thread may read these registers.
        unsafe {
            std::arch::asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status)
        };
        Self { control, status }
    }

    fn load(&self) {
        // SAFETY: the values are the defaults, or were read from this processor.
        unsafe {
            std::arch::asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) self.control, in(reg) self.status)
        };
    }
}

/// The other processors that run Vulkan, such as RISC-V, have no floating-point traps.
#[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
struct Environment;

#[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
impl Environment {
    const DEFAULT: Self = Self;

    fn current() -> Self {
        Self
    }

    fn load(&self) {}
}
