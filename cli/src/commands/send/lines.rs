//! Reads JSON Lines in constant memory.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::IgnoredAny;
use sheaf_core::limits;

/// A line that is not blank.
pub struct Line {
    pub number: u64,
    /// Its JSON, or why it cannot be sent.
    pub json: Result<String, String>,
}

/// Gives each line to `take`, until that returns false.
pub fn read(input: impl Read, mut take: impl FnMut(Line) -> bool) -> io::Result<()> {
    let mut input = BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input));
    let mut bytes = Vec::new();
    for number in 1.. {
        bytes.clear();
        // Room for the line ending and for indentation.
        let room = 2 * limits::EVENT_BYTES;
        if input.by_ref().take(room as u64).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        if bytes.len() == room && !bytes.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        // Files that were joined end to end each bring their own byte order mark.
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        // In a JSON document that is spread over lines, one of them may pass for an event without being one.
        let is_document = bytes == b"[" || bytes == b"{";
        if (!bytes.is_empty() && !take(Line { number, json: check(bytes) })) || (is_document && number == 1) {
            break;
        }
    }
    Ok(())
}

/// One line that is not JSON would make its whole request unreadable, so that much is judged here.
fn check(bytes: &[u8]) -> Result<String, String> {
    if bytes.starts_with(b"[") || bytes == b"{" {
        return Err(
            "each line must be one whole event; `jq -c .` or `jq -c '.[]'` makes such lines from JSON".to_owned()
        );
    }
    if bytes.len() > limits::EVENT_BYTES {
        return Err(format!("an event may have {} bytes, and this line has more", limits::EVENT_BYTES));
    }
    let text = str::from_utf8(bytes).map_err(|_| "it is not UTF-8; save the file as UTF-8")?;
    match serde_json::from_str::<IgnoredAny>(text) {
        Ok(_) => Ok(text.to_owned()),
        Err(_) if text.contains('\r') => {
            Err("it has a CR with no LF; save the file with LF or CRLF line ends".to_owned())
        }
        Err(error) => Err(format!("it is not JSON: {}", error.to_string().replace("line 1 ", ""))),
    }
}
