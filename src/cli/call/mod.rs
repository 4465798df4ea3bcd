//! Sends a request to the layer in a running program, and reads the responses.

pub mod program;

use std::io::ErrorKind;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use vkshutter::os::{Endpoint, Peer};
use vkshutter::protocol::{Broken, RUN_VARIABLE, Receiver, Request, Response, VERSION, send};

const ENDED: &str = "it ended before the capture was written";

/// One request to a program, and the connection that carries it. Dropping it closes the connection.
pub struct Call {
    pub endpoint: Endpoint,
    request: Request,
    receiver: Option<Receiver>,
}

impl Call {
    pub fn new(endpoint: Endpoint, request: Request) -> Self {
        Self { endpoint, request, receiver: None }
    }

    /// Waits up to `wait` for the next response. If the program is busy, the next call sends the request again.
    pub fn next(&mut self, wait: Duration) -> Result<Option<Response>, String> {
        // This is checked before reading, so that a response sent just before the program ended is not missed.
        let was_alive = self.endpoint.process.is_alive();
        let receiver = match &mut self.receiver {
            Some(receiver) => receiver,
            None if !was_alive => return Err(ENDED.into()),
            None => match self.endpoint.connect().map(Arc::new) {
                Ok(stream) => {
                    // If sending fails, the read below finds out why.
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

/// Returns whether `ancestor` started the program. If `ancestor` is `vkshutter run`, this holds even after a
/// launcher between the two has ended.
pub fn is_started_by(program: Peer, ancestor: u32) -> bool {
    program.descends_from(ancestor) || program.started_with(RUN_VARIABLE, &ancestor.to_string())
}
