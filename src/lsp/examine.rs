//! Takes any bytes through all that reads an editor's messages. For fuzzing.

use bstr::ByteSlice;
use lsp_server::Message;
use serde_json::Value;

use super::protocol::{self, Change};
use super::transport::{self, Input};
use super::{buffer, markdown};
use crate::attribution::Text;

/// Reads `data` as a stream of messages, as the changes of one buffer, and as a prompt to show.
pub fn examine(data: &[u8]) {
    let mut input = data;
    while let Ok(next) = transport::read(&mut input) {
        match next {
            Input::Message(Message::Request(request)) => examine_uri(&request.params),
            Input::Message(Message::Notification(sent)) => examine_uri(&sent.params),
            Input::Message(Message::Response(_)) | Input::Malformed(_) => {}
            Input::End => break,
        }
    }

    let mut text = Text::default();
    for line in data.lines() {
        if let Ok(change) = serde_json::from_slice::<Change>(line) {
            text = buffer::changed(&text, &change);
            assert!(text.bytes().is_utf8(), "a change has split a character");
        }
    }

    let prompt = data.to_str_lossy();
    assert!(
        markdown::quote(&prompt)
            .lines()
            .all(|line| line.starts_with('>'))
    );
}

fn examine_uri(params: &Value) {
    if let Some(uri) = protocol::uri_in(params)
        && let Some(file) = protocol::file_of(uri)
    {
        std::hint::black_box(protocol::uri_of(&file));
    }
}
