//! Reads a file of recipients, subscriptions or tenants, CSV or JSON Lines, a row at a time.

mod cells;
mod columns;
mod fields;
mod kinds;
mod objects;
mod opt_outs;
mod secrets;
mod spellings;
mod table;
mod whole;

use std::{
    io::{Cursor, Read},
    path::Path,
};

use anyhow::{Context, bail};
pub use cells::opt_out_of;
use columns::Naming;
use encoding_rs::Encoding;
use fields::Field;
pub use fields::Kind;
pub use kinds::{Row, Subscription};
pub use secrets::hide_secrets;
use serde_json::{Value, value::RawValue};
use sheaf_core::{
    config::{Config, Profile},
    value::{Reach, limits},
};
use sheaf_engine::channel::Channels;
use spellings::Spellings;
pub use whole::read_whole;

use super::records::RECORD_BYTES;

/// How much of a file is looked at to tell its format and find its header, which may be as long as any record.
const HEAD_BYTES: u64 = 2 * RECORD_BYTES;

#[derive(Clone, Default, clap::Args)]
pub struct Options {
    /// Read a field from the column of that name, such as id="Customer no". May be repeated
    #[arg(long = "column", value_name = "FIELD=NAME", value_parser = read_choice)]
    columns: Vec<(String, String)>,
    /// Leave out the column of that name, such as a status that is not about mail. May be repeated
    #[arg(long = "ignore-column", value_name = "NAME")]
    ignored: Vec<String>,
    /// Everyone in the file has opted out.
    #[arg(skip)]
    pub all_unsubscribed: bool,
    /// The encoding of the file, such as windows-1252 [default: UTF-8, or UTF-16 by its mark]
    #[arg(long, value_name = "NAME", value_parser = read_encoding)]
    encoding: Option<&'static Encoding>,
}

impl Options {
    /// For a second file, whose fields are not those that `--column` names.
    pub fn without_columns(&self) -> Self {
        Self { columns: Vec::new(), ..self.clone() }
    }
}

fn read_choice(text: &str) -> Result<(String, String), &'static str> {
    let (field, column) = text.split_once('=').ok_or("give a field and a column, such as id=\"Customer no\"")?;
    Ok((field.to_owned(), column.to_owned()))
}

fn read_encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label(label.as_bytes()).ok_or("name an encoding, such as windows-1252, shift_jis or euc-kr")
}

/// What is found at a line of the file.
pub enum Found<T> {
    Row(T),
    /// A row that cannot be imported, and why. If it says that someone has opted out, that alone can be.
    Bad(String, Option<T>),
    /// Something that is left out and is no fault, such as a title or an unknown column.
    Note(String),
}

pub struct Checked<R> {
    /// With the API's names.
    pub json: Value,
    pub bytes: usize,
    pub row: R,
}

type Rows<'a> = Box<dyn Iterator<Item = anyhow::Result<(u64, Found<Value>)>> + 'a>;

/// Preferences must name one of `profiles`; with none given, any name passes. `name` is the file's.
pub fn read<'a, R: Row + 'a>(
    name: &'a str,
    input: impl Read + 'a,
    options: &Options,
    profiles: Option<Vec<String>>,
) -> anyhow::Result<impl Iterator<Item = anyhow::Result<(u64, Found<Checked<R>>)>> + 'a> {
    let mut naming = Naming {
        kind: R::KIND,
        chosen: Vec::new(),
        ignored: options.ignored.clone(),
        all_unsubscribed: options.all_unsubscribed,
        profiles: profiles.clone().unwrap_or_default(),
    };
    options.columns.iter().try_for_each(|(field, column)| naming.choose(field, column)).map_err(anyhow::Error::msg)?;
    let mut spellings = Spellings::new(naming.chosen.iter().any(|(field, _)| *field == Field::Id));
    let unreadable = move || format!("cannot read {name}");
    let rows = rows(name, super::decode(input, options.encoding), naming).with_context(unreadable)?;
    let mut config =
        Config::parse("", b"{sources: {}, email: {from: nobody@example.com}}", &Channels::built_in().names())?;
    // Only the stack knows whether its endpoints may be on this machine.
    config.reach = Reach::PublicAndLoopback;
    let with_defaults = |name: &String| (name.into(), Profile::default());
    config.profiles = profiles.iter().flatten().map(with_defaults).collect();

    let mut judge = move |json: Value| {
        if profiles.is_none() {
            config.profiles =
                json["preferences"].as_object().into_iter().flat_map(|set| set.keys()).map(with_defaults).collect();
        }
        let text = json.to_string();
        let row = if text.len() > limits::EVENT_BYTES {
            Err(format!("one {} may have {} bytes, and this has more", R::KIND.noun(), limits::EVENT_BYTES))
        } else if serde_json::from_str::<&RawValue>(&text).is_err() {
            // The API could not read the request that it is in, and would refuse the other rows too.
            Err("it has a name that starts with $serde_json, which is reserved; choose another".to_owned())
        } else {
            R::read(&text, &config)
        };
        match row {
            Ok(row) => Ok(Checked { json, bytes: text.len(), row }),
            // The place would be one in the JSON that was made here, which the user never sees.
            Err(wrong) => Err((
                wrong.rsplit_once(" at line 1 column ").map_or(&*wrong, |(why, _)| why).to_owned(),
                opt_out_of(&json),
            )),
        }
    };
    Ok(rows.flat_map(move |row| {
        let (line, mut found) = match row.with_context(unreadable) {
            Ok(row) => row,
            Err(error) => return vec![Err(error)],
        };
        let note = match &mut found {
            Found::Row(json) | Found::Bad(_, Some(json)) if R::KIND == Kind::Recipient => spellings.check(line, json),
            _ => None,
        };
        let found = match found {
            Found::Row(json) => match judge(json) {
                Ok(checked) => Found::Row(checked),
                Err((why, opt_out)) => Found::Bad(hide_secrets(&why), opt_out.and_then(|json| judge(json).ok())),
            },
            Found::Bad(why, opt_out) => Found::Bad(hide_secrets(&why), opt_out.and_then(|json| judge(json).ok())),
            Found::Note(note) => Found::Note(note),
        };
        note.map(Found::Note).into_iter().chain([found]).map(|found| Ok((line, found))).collect()
    }))
}

fn rows<'a>(name: &str, mut input: impl Read + 'a, naming: Naming) -> anyhow::Result<Rows<'a>> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    let extension = Path::new(name).extension().unwrap_or_default().to_ascii_lowercase();
    let is_json = ["jsonl", "ndjson", "json"].iter().any(|json| extension == *json);
    let whole = Cursor::new(head.clone()).chain(input);
    match head.trim_ascii() {
        [] => bail!("it is empty"),
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] | [0x1f, 0x8b, ..] => {
            bail!("it is a workbook or an archive; unpack it, or in the spreadsheet save it as CSV UTF-8")
        }
        [0, ..] | [_, 0, ..] => bail!("it is not UTF-8; save it as CSV UTF-8, or give --encoding, such as utf-16le"),
        [b'{', ..] | [b'[', b'{' | b'\r' | b'\n', ..] => Ok(objects::read(whole, naming)),
        _ if is_json => Ok(objects::read(whole, naming)),
        _ => table::read(&head, whole, &naming),
    }
}

#[cfg(test)]
mod tests {
    use sheaf_core::recipient::RecipientPatch;

    use super::*;

    #[test]
    fn a_row_that_would_make_its_request_unreadable_is_refused_alone() {
        let file = r#"{"id": 1, "preferences": {"x": null, "$serde_json::private::RawValue": null}}
                      {"id": 2, "preferences": {"x": null}}"#;
        let rows = read::<RecipientPatch>("file", file.as_bytes(), &Options::default(), None).unwrap();
        let found: Vec<_> = rows.map(|row| row.unwrap().1).collect();
        assert!(matches!(&found[..], [Found::Bad(why, None), Found::Row(_)] if why.contains("is reserved")));
    }
}
