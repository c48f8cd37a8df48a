//! Reads CSV in constant memory, and knows the lines that each record is on.

use std::io::{self, BufReader, Bytes, Read, Take};

use anyhow::bail;
use csv::{ByteRecord, ReaderBuilder};

/// A quote that is never closed would otherwise take the rest of the file into memory.
pub const RECORD_BYTES: u64 = 1 << 20;

pub struct Record {
    pub line: u64,
    pub last_line: u64,
    pub cells: ByteRecord,
}

pub struct Records<R>(csv::Reader<Take<Plain<R>>>);

impl<R: Read> Records<R> {
    pub fn new(input: R, separator: u8) -> Self {
        let plain = Plain { bytes: BufReader::new(input).bytes(), separator, place: Place::BeforeCell, last: b'\n' };
        Self(ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(plain.take(0)))
    }

    fn next_record(&mut self) -> anyhow::Result<Option<Record>> {
        let mut cells = ByteRecord::new();
        self.0.get_mut().set_limit(RECORD_BYTES);
        let is_read = self.0.read_byte_record(&mut cells)?;
        // The record's own position would be that of any blank lines before it.
        let breaks = cells.as_slice().iter().filter(|byte| **byte == b'\n').count() as u64;
        let next_line = self.0.position().line();
        let input = self.0.get_ref();
        if input.limit() == 0 || input.get_ref().place == Place::Unclosed {
            let line = next_line - breaks;
            bail!(
                "line {line} opens a quote that is not closed, or has over {RECORD_BYTES} bytes; no row from there on was read"
            );
        }
        Ok(is_read.then(|| Record { line: next_line - 1 - breaks, last_line: next_line - 1, cells }))
    }
}

impl<R: Read> Iterator for Records<R> {
    type Item = anyhow::Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_record().transpose()
    }
}

/// Ends every line with LF, the only line end that `csv` counts, and drops spaces before a cell, after which `csv`
/// would take an opening quote for text.
struct Plain<R> {
    bytes: Bytes<BufReader<R>>,
    separator: u8,
    place: Place,
    last: u8,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    BeforeCell,
    InCell,
    InQuotes,
    AfterQuotes,
    /// At the end of the input, with a quote still open.
    Unclosed,
}

impl<R: Read> Plain<R> {
    fn next_byte(&mut self) -> io::Result<Option<u8>> {
        loop {
            let Some(read) = self.bytes.next().transpose()?.or((self.last != b'\n').then_some(b'\n')) else {
                return Ok(None);
            };
            let byte = match (std::mem::replace(&mut self.last, read), read) {
                (b'\r', b'\n') => continue,
                (_, b'\r') => b'\n',
                _ => read,
            };
            self.place = match (self.place, byte) {
                (Place::InQuotes, b'"') => Place::AfterQuotes,
                (Place::InQuotes, _) | (Place::BeforeCell | Place::AfterQuotes, b'"') => Place::InQuotes,
                (Place::BeforeCell, b' ') => continue,
                _ if byte == b'\n' || byte == self.separator => Place::BeforeCell,
                _ => Place::InCell,
            };
            return Ok(Some(byte));
        }
    }
}

impl<R: Read> Read for Plain<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        for (count, slot) in buffer.iter_mut().enumerate() {
            match self.next_byte()? {
                Some(byte) => *slot = byte,
                None if count == 0 && self.place == Place::InQuotes => {
                    self.place = Place::Unclosed;
                    return Ok(0);
                }
                None => return Ok(count),
            }
        }
        Ok(buffer.len())
    }
}
