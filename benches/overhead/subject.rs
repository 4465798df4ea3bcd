//! One process under test.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use tempfile::TempDir;

/// The file that takes a subject's standard error.
const LOG: &str = "log";

#[derive(Clone)]
pub enum Setup {
    Bare,
    /// With these flags of `vkshutter run`, and with no tool and no counters unless they name some.
    Ours(&'static [&'static str]),
    /// With these flags alone, so that RenderDoc and the counters' libraries are loaded if they are installed.
    Defaults(&'static [&'static str]),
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
    folder: TempDir,
}

impl Subject {
    /// Starts this program again with `arguments`, which make it the one under test.
    pub fn start(setup: &Setup, arguments: &[&str], variables: &[(&str, OsString)]) -> Self {
        let folder = TempDir::new().unwrap();
        let mut child = command(setup)
            .args(arguments)
            .envs(variables.iter().cloned())
            .current_dir(&folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join(LOG)).unwrap())
            .spawn()
            .unwrap();
        Self { answers: BufReader::new(child.stdout.take().unwrap()), child, folder }
    }

    /// Returns `None` if the process has died.
    pub fn ask(&mut self, question: &str) -> Option<f64> {
        self.ask_text(question)?.parse().ok()
    }

    /// Returns `None` if the process has died, and the first time prints its last words.
    pub fn ask_text(&mut self, question: &str) -> Option<String> {
        let answer = writeln!(self.child.stdin.as_mut()?, "{question}").ok().and_then(|()| {
            // Some layers write to standard output too.
            let mut lines = (&mut self.answers).lines().map_while(Result::ok);
            lines.find_map(|line| Some(line.strip_prefix("= ")?.to_owned()))
        });
        if answer.is_none() {
            self.finish();
            eprintln!("A process under test ended at \"{question}\":\n{}", self.log());
        }
        answer
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join(LOG)).unwrap_or_default()
    }

    /// Lets the process end, and so write its capture.
    pub fn finish(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }

    pub fn sidecar(&self) -> Option<PathBuf> {
        let files = fs::read_dir(self.folder.path().join("captures")).ok()?;
        let mut paths = files.filter_map(|file| Some(file.ok()?.path()));
        paths.find(|path| path.extension().is_some_and(|extension| extension == "json"))
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        self.finish();
    }
}

fn command(setup: &Setup) -> Command {
    let ourselves = std::env::current_exe().unwrap();
    match setup {
        Setup::Bare => Command::new(ourselves),
        Setup::Ours(flags) => {
            let quiet = [["--tools", "none"], ["--counters", "none"], ["--log", "off"]];
            let quiet = quiet.into_iter().filter(|[flag, _]| !flags.contains(flag)).flatten();
            under_vkshutter(&ourselves, quiet.chain(flags.iter().copied()))
        }
        Setup::Defaults(flags) => under_vkshutter(&ourselves, flags.iter().copied()),
        Setup::Layer { name, .. } => {
            let mut command = Command::new(ourselves);
            // Older loaders switch an implicit layer on only by its own variable.
            let switches =
                [("MANGOHUD", "MANGOHUD"), ("RENDERDOC", "ENABLE_VULKAN_RENDERDOC_CAPTURE")];
            match switches.iter().find(|switch| name.contains(switch.0)) {
                Some(switch) => command.env(switch.1, "1"),
                None => command.env("VK_INSTANCE_LAYERS", name),
            };
            command.env("GFXRECON_CAPTURE_FRAMES", "1000000").env("GFXRECON_LOG_LEVEL", "fatal");
            command
        }
    }
}

fn under_vkshutter<'a>(ourselves: &Path, flags: impl Iterator<Item = &'a str>) -> Command {
    // On a machine that the two were copied to, they lie side by side.
    let beside = Some(ourselves.with_file_name("vkshutter")).filter(|path| path.exists());
    let mut command = Command::new(beside.unwrap_or(env!("CARGO_BIN_EXE_vkshutter").into()));
    command.arg("run").args(flags).arg("--").arg(ourselves);
    command
}
