//! A request to a running program.

pub mod program;

use std::io::ErrorKind;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use vkshutter::os::{Endpoint, Peer};
use vkshutter::protocol::{Broken, RUN_VARIABLE, Receiver, Request, Response, VERSION, send};

const ENDED: &str = "it ended before the capture was written";

/// Dropping it hangs up.
pub struct Call {
    pub endpoint: Endpoint,
    request: Request,
    receiver: Option<Receiver>,
}

impl Call {
    pub fn new(endpoint: Endpoint, request: Request) -> Self {
        Self { endpoint, request, receiver: None }
    }

    /// Waits a little for the next response. A program that is busy is asked again next time.
    pub fn next(&mut self, wait: Duration) -> Result<Option<Response>, String> {
        // Looked at first, so that a program's last words are not missed.
        let was_alive = self.endpoint.process.is_alive();
        let receiver = match &mut self.receiver {
            Some(receiver) => receiver,
            None if !was_alive => return Err(ENDED.into()),
            None => match self.endpoint.connect().map(Arc::new) {
                Ok(stream) => {
                    // If this fails, the reason is there to be read.
                    send(&stream, &self.request);
                    self.receiver.insert(Receiver::new(stream))
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => return self.back_off(wait),
                Err(error) => return Err(format!("it no longer listens: {error}")),
            },
        };
        match receiver.receive(wait) {
            Ok(Some(Response::Busy)) => self.back_off(wait),
            // A forked child can keep the connection open.
            Ok(None) if !was_alive => Err(ENDED.into()),
            Ok(response) => Ok(response),
            Err(Broken::Closed) => Err(ENDED.into()),
            Err(Broken::OtherVersion(theirs)) => Err(format!(
                "its layer speaks version {theirs} of the protocol, and this command {VERSION}; \
                 use the vkshutter that the layer came with"
            )),
            Err(Broken::Garbled | Broken::TooLong) => Err("its answer makes no sense".into()),
        }
    }

    fn back_off(&mut self, wait: Duration) -> Result<Option<Response>, String> {
        self.receiver = None;
        thread::sleep(wait);
        Ok(Some(Response::Busy))
    }
}

/// Whether `ancestor` started the program. If it is a `run`, a launcher between them may have ended.
pub fn is_started_by(program: Peer, ancestor: u32) -> bool {
    program.descends_from(ancestor) || program.started_with(RUN_VARIABLE, &ancestor.to_string())
}
