//! Messages to and from the editor.
//!
//! `lsp_server` reads messages too, but gives up at the first bad one, and allocates whatever
//! length a header names.

use std::io::{self, BufRead, Read};

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};

use crate::base::{error, json};

/// A header that names more bytes than this is taken for a mistake.
const MAX_MESSAGE: u64 = 256 << 20;
/// How much is kept of a line that stands where a header should.
const MAX_HEADER: u64 = 64 << 10;
const LENGTH_HEADER: &str = "content-length:";

/// What the editor has sent next.
pub(super) enum Input {
    Message(Message),
    /// Something that is no message. The next one can be read all the same.
    Malformed(anyhow::Error),
    /// The editor has gone.
    End,
}

/// Reads the next message.
pub(super) fn read(input: &mut impl BufRead) -> io::Result<Input> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_HEADER).read_until(b'\n', &mut line)? == 0 {
            return Ok(Input::End);
        }
        if line.trim().is_empty() {
            break;
        }
        length = length_in(&line).or(length);
    }
    let Some(length) = length else {
        return Ok(Input::Malformed(anyhow!("it has no usable Content-Length")));
    };
    let mut body = Vec::new();
    input.take(length).read_to_end(&mut body)?;
    Ok(match parse(&body) {
        Ok(message) => Input::Message(message),
        Err(error) => Input::Malformed(error),
    })
}

/// The length that a header names. It may follow the unread rest of a bad message on one line.
fn length_in(line: &[u8]) -> Option<u64> {
    let line = line.to_ascii_lowercase();
    let (_, number) = line.rsplit_once_str(LENGTH_HEADER)?;
    let length: u64 = number.to_str_lossy().trim().parse().ok()?;
    (length <= MAX_MESSAGE).then_some(length)
}

fn parse(body: &[u8]) -> Result<Message> {
    let value: Value = json::parse(body)?;
    serde_json::from_value(value).context("it is no request, response or notification")
}

/// The way to the editor.
#[derive(Default)]
pub(super) struct Editor {
    /// How many requests it has been sent.
    asked: i32,
}

impl Editor {
    pub(super) fn respond(&self, id: RequestId, result: Value) {
        send(Response::new_ok(id, result).into());
    }

    pub(super) fn refuse(&self, id: RequestId, code: ErrorCode, reason: String) {
        send(Response::new_err(id, code as i32, reason).into());
    }

    pub(super) fn notify(&self, method: &str, params: Value) {
        send(Notification::new(method.to_owned(), params).into());
    }

    /// Sends a request. Returns its id.
    pub(super) fn ask(&mut self, method: &str, params: Value) -> RequestId {
        self.asked = self.asked.wrapping_add(1);
        send(Request::new(self.asked.into(), method.to_owned(), params).into());
        self.asked.into()
    }

    /// Writes `error` to the editor's log, where it interrupts nobody.
    pub(super) fn warn(&self, error: &anyhow::Error) {
        const WARNING: u8 = 2;
        let message = error::causes(error);
        log::warn!("{message}");
        self.notify(
            "window/logMessage",
            json!({"type": WARNING, "message": message}),
        );
    }
}

fn send(message: Message) {
    // An editor that has gone also ends the input, and that ends the server.
    if let Err(error) = message.write(&mut io::stdout().lock()) {
        log::warn!("a message did not reach the editor: {error}");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = "Content-Length: 17\r\n\r\n{\"method\":\"good\"}";

    fn methods(mut input: &[u8]) -> Vec<String> {
        let mut methods = Vec::new();
        loop {
            match read(&mut input).unwrap() {
                Input::Message(Message::Notification(sent)) => methods.push(sent.method),
                Input::Message(_) | Input::Malformed(_) => {}
                Input::End => return methods,
            }
        }
    }

    #[test]
    fn the_message_after_a_malformed_one_is_read() {
        for bad in [
            "Content-Length: 5\r\n\r\n{oops",
            "Content-Length: 2\r\n\r\n[]",
            "Content-Length: 3\r\n\r\n{\"method\":\"cut\"}",
            "Content-Length: many\r\n\r\n{}",
            "Content-Length: 99999999999999\r\n\r\n{}",
            "Content-Type: text\r\n\r\n{}",
            "no header at all\n",
            "\r\n\r\n",
        ] {
            assert_eq!(
                methods(format!("{bad}{GOOD}").as_bytes()),
                ["good"],
                "{bad}"
            );
        }
    }

    #[test]
    fn half_an_emoji_does_not_cost_a_message() {
        let sent = "Content-Length: 20\r\n\r\n{\"method\":\"a\\ud83d\"}";
        assert_eq!(methods(sent.as_bytes()), ["a\u{fffd}"]);
    }
}
