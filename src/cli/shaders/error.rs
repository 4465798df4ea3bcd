//! Describes why one shader got no figures.

use std::io;

use serde::Serialize;

use crate::output::Failure;

/// The reason that one shader didn't compile. It is a part of the report, so that the other shaders keep their figures.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Error {
    pub message: String,
    /// The lines that the compiler printed.
    pub output: Vec<String>,
    /// This is true if the user's file is at fault, and false if the compiler is. It decides the exit status.
    pub is_bad_input: bool,
}

impl Error {
    pub fn bad_input(message: impl Into<String>) -> Self {
        Self { message: message.into(), output: Vec::new(), is_bad_input: true }
    }

    pub fn compiler_fault(message: impl Into<String>) -> Self {
        Self::bad_input(message).into_compiler_fault()
    }

    pub fn into_compiler_fault(self) -> Self {
        Self { is_bad_input: false, ..self }
    }

    pub fn with_output(self, output: &str) -> Self {
        let lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
        Self { output: lines.map(|line| line.replace('\t', " ")).collect(), ..self }
    }

    pub fn status(&self) -> u8 {
        if self.is_bad_input { 2 } else { 1 }
    }

    /// Turns the error into the command's failure. `subject` names the file or pipeline.
    pub fn failure(&self, subject: &str) -> Failure {
        Failure::with_status(self.status(), format!("{subject}: {}", self.message))
            .listing(self.output.iter().cloned())
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::compiler_fault(format!("the compiler didn't finish: {error}"))
    }
}
