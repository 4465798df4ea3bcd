//! One process under test.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use tempfile::TempDir;

/// The argument that makes this program the one under test.
pub const SERVE: &str = "serve";

#[derive(Clone)]
pub enum Setup {
    Bare,
    /// With these flags of `vkshutter run`.
    Ours(&'static [&'static str]),
    Layer {
        title: String,
        name: String,
    },
}

impl Setup {
    /// The usual ones, and those `named`. One that isn't installed is reported, and left out.
    pub fn peers(named: &[String]) -> Vec<Self> {
        // SAFETY: this is the Vulkan loader.
        let installed = unsafe {
            ash::Entry::load().expect("a Vulkan loader").enumerate_instance_layer_properties()
        }
        .unwrap();
        let installed: Vec<_> = installed
            .iter()
            .filter_map(|layer| layer.layer_name_as_c_str().ok()?.to_str().ok())
            .collect();
        let usual = [
            ("Mesa's overlay", "VK_LAYER_MESA_overlay"),
            ("MangoHud", "VK_LAYER_MANGOHUD_overlay"),
            ("gfxreconstruct, waiting", "VK_LAYER_LUNARG_gfxreconstruct"),
            ("RenderDoc, idle", "VK_LAYER_RENDERDOC_Capture"),
        ];
        let peer = |(title, prefix): (&str, &str)| {
            let name = installed.iter().find(|name| name.starts_with(prefix));
            if name.is_none() {
                println!("Left out: {prefix} is not installed.");
            }
            name.map(|&name| Self::Layer { title: title.into(), name: name.into() })
        };
        usual
            .into_iter()
            .chain(named.iter().map(|name| (&name[..], &name[..])))
            .filter_map(peer)
            .collect()
    }
}

pub struct Subject {
    child: Child,
    answers: BufReader<ChildStdout>,
    _folder: TempDir,
}

impl Subject {
    pub fn start(setup: &Setup) -> Self {
        let folder = TempDir::new().unwrap();
        let ourselves = std::env::current_exe().unwrap();
        // On a machine that the two were copied to, they lie side by side.
        let beside = Some(ourselves.with_file_name("vkshutter")).filter(|path| path.exists());
        let mut command = Command::new(&ourselves);
        match setup {
            Setup::Bare => {}
            Setup::Ours(flags) => {
                command = Command::new(beside.unwrap_or(env!("CARGO_BIN_EXE_vkshutter").into()));
                command
                    .args(["run", "--tools", "none", "--counters", "none", "--log", "off"])
                    .args(*flags)
                    .arg("--")
                    .arg(&ourselves);
            }
            Setup::Layer { name, .. } => {
                // Older loaders switch an implicit layer on only by its own variable.
                let switches =
                    [("MANGOHUD", "MANGOHUD"), ("RENDERDOC", "ENABLE_VULKAN_RENDERDOC_CAPTURE")];
                match switches.iter().find(|switch| name.contains(switch.0)) {
                    Some(switch) => command.env(switch.1, "1"),
                    None => command.env("VK_INSTANCE_LAYERS", name),
                };
                command
                    .env("GFXRECON_CAPTURE_FRAMES", "1000000")
                    .env("GFXRECON_LOG_LEVEL", "fatal");
            }
        }
        let mut child = command
            .arg(SERVE)
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        Self { answers: BufReader::new(child.stdout.take().unwrap()), child, _folder: folder }
    }

    /// `None` if the process has died.
    pub fn ask(&mut self, workload: &str) -> Option<f64> {
        writeln!(self.child.stdin.as_mut()?, "{workload}").ok()?;
        // Some layers write to standard output too.
        (&mut self.answers)
            .lines()
            .map_while(Result::ok)
            .find_map(|line| line.strip_prefix("= ")?.parse().ok())
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
