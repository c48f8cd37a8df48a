//! Rows as CSV: finds the separator and the header, and tells rows of data from the rest.

use std::{cmp::Reverse, collections::HashSet, io::Read};

use anyhow::{Context, anyhow, bail};
use serde_json::Value;
use sheaf_core::{time::Zone, value::clip};

use super::{
    Found, Rows,
    cells::{self, Cell, trim},
    columns::Naming,
    fields::{Field, Kind},
    hide_secrets,
    opt_outs::{Question, says_out},
};
use crate::input::records::{Record, Records};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header is among this many rows at the top.
const ROWS_SEARCHED: usize = 30;
/// Several times what the widest exports of contacts have.
const COLUMNS: usize = 5_000;
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

pub fn read<'a>(head: &[u8], whole: impl Read + 'a, naming: &Naming) -> anyhow::Result<Rows<'a>> {
    let (separator, header) = find_header(head, naming)?;
    let table = Table::new(&header, separator, naming).map_err(|wrong| anyhow!("line {}: {wrong}", header.line))?;
    let notes = [table.ignored_columns(), table.opt_out_columns()]
        .into_iter()
        .flatten()
        .map(move |note| Ok((header.line, Found::Note(note))));
    let rows = Records::new(whole, separator).filter_map(move |record| {
        let found = record.and_then(|record| Ok(table.row(&record)?.map(|found| (record.line, found))));
        found.transpose()
    });
    Ok(Box::new(notes.chain(rows)))
}

fn texts(record: &Record) -> Vec<String> {
    record.cells.iter().map(|cell| trim(&String::from_utf8_lossy(cell)).to_owned()).collect()
}

/// The first row that names an id and another field, or else the one that names most, with the separator that makes it so.
fn find_header(head: &[u8], naming: &Naming) -> anyhow::Result<(u8, Record)> {
    let top = |separator| {
        Records::new(head, separator).map_while(Result::ok).take(ROWS_SEARCHED).map(move |record| (separator, record))
    };
    let ranked = SEPARATORS.into_iter().flat_map(top).filter_map(|(separator, record)| {
        let mut fields: Vec<Field> =
            texts(&record).iter().take(COLUMNS).flat_map(|column| naming.claims(column)).collect();
        let has_id = naming.kind.required().iter().all(|field| fields.contains(field));
        // `unsubscribed` is a value as well as a name, so it shows a header only beside an id.
        if !has_id {
            fields.retain(|field| !matches!(field, Field::OptOut(..)));
        }
        let order = if has_id && fields.len() > 1 { record.line } else { u64::MAX };
        (!fields.is_empty())
            .then(|| ((order, Reverse((fields.len(), has_id, record.cells.len()))), (separator, record)))
    });
    let best = ranked.min_by_key(|(rank, _)| *rank).map(|(_, best)| best);
    // With no name that is known, a first row of words is a header all the same, and the user can choose from it.
    let of_words = || {
        let firsts = SEPARATORS.into_iter().rev().filter_map(|separator| top(separator).next());
        let is_word = |text: &String| !text.contains('@') && !text.starts_with(|c: char| c.is_ascii_digit());
        firsts.max_by_key(|(_, record)| record.cells.len()).filter(|(_, record)| texts(record).iter().all(is_word))
    };
    if let Some(header) = best.or_else(of_words) {
        return Ok(header);
    }
    Records::new(head, SEPARATORS[0]).next().transpose()?;
    bail!("it has no header; its first line must name the columns, such as {}", naming.kind.sample_header())
}

struct Table {
    kind: Kind,
    header_line: u64,
    separator: char,
    columns: Vec<String>,
    /// Each cell of each row is looked up here, to notice a second header.
    lowercase_columns: HashSet<String>,
    fields: Vec<(usize, Field)>,
    /// The columns up to the last that has a name.
    width: usize,
    all_unsubscribed: bool,
}

impl Table {
    fn new(header: &Record, separator: u8, naming: &Naming) -> anyhow::Result<Self> {
        anyhow::ensure!(header.cells.len() <= COLUMNS, "it has {} columns; the limit is {COLUMNS}", header.cells.len());
        let columns = texts(header);
        let fields =
            naming.fields_of(&columns.iter().map(String::as_str).collect::<Vec<_>>()).map_err(anyhow::Error::msg)?;
        let listed = clip(&hide_secrets(&format!("{columns:?}")), 300);
        let lacks = |field: &Field| fields.iter().all(|(_, given)| given != field);
        if let Some((_, column)) = naming.chosen.iter().find(|(field, _)| lacks(field)) {
            bail!("no column is named {column:?}; there are {listed}");
        } else if let Some(name) = naming.kind.required().iter().find(|field| lacks(field)).map(Field::name) {
            let or_address = fields.iter().find(|(_, field)| *field == Field::Email);
            let or_address = or_address.map(|(place, _)| format!(", such as --column id={:?}", columns[*place]));
            bail!(
                "which column is the {name}? Choose one of {listed} with --column {name}=NAME{}",
                or_address.unwrap_or_default()
            );
        }
        let width = 1 + columns.iter().rposition(|column| !column.is_empty()).context("no column has a name")?;
        Ok(Self {
            kind: naming.kind,
            header_line: header.line,
            separator: separator.into(),
            lowercase_columns: columns.iter().map(|column| column.to_ascii_lowercase()).collect(),
            columns,
            fields,
            width,
            all_unsubscribed: naming.all_unsubscribed,
        })
    }

    fn ignored_columns(&self) -> Option<String> {
        let name = |place: usize| match &*self.columns[place] {
            "" => format!("column {} (no name)", place + 1),
            name => format!("{:?}", clip(name, 60)),
        };
        let is_ignored = |place: &usize| self.fields.iter().all(|(used, _)| used != place);
        let ignored: Vec<String> = (0..self.width).filter(is_ignored).map(name).collect();
        let fix = "--column FIELD=NAME reads a field from one";
        (!ignored.is_empty()).then(|| format!("these columns are not imported: {}; {fix}", ignored.join(", ")))
    }

    fn opt_out_columns(&self) -> Option<String> {
        let opt_outs = self.fields.iter().filter(|(_, field)| matches!(field, Field::OptOut(..)));
        let names: Vec<String> = opt_outs.map(|(place, _)| format!("{:?}", clip(&self.columns[*place], 60))).collect();
        let fix = "--ignore-column NAME leaves one out";
        (!names.is_empty())
            .then(|| format!("these columns say {}: {}; {fix}", self.kind.opt_out_meaning(), names.join(", ")))
    }

    /// `None` for an empty row or a header.
    fn row(&self, record: &Record) -> anyhow::Result<Option<Found<Value>>> {
        let texts = texts(record);
        let Some(first) = texts.iter().find(|text| !text.is_empty()) else { return Ok(None) };
        let is_header = |text: &String| self.lowercase_columns.contains(&text.to_ascii_lowercase());
        Ok(Some(if record.line < self.header_line {
            // A row of data up here would be one of another table, or of one that has lost its header.
            let why = format!("it is above the header on line {}", self.header_line);
            let has_address = texts.iter().filter(|text| !text.is_empty()).count() >= self.width
                && texts.iter().any(|text| text.contains('@'));
            if has_address { Found::Bad(why, None) } else { Found::Note(format!("left out, as {why}")) }
        } else if texts.iter().zip(&self.columns).all(|(text, column)| text.eq_ignore_ascii_case(column)) {
            // Files that were joined end to end repeat it.
            if texts.iter().rposition(|text| !text.is_empty()) == Some(self.width - 1) {
                return Ok(None);
            }
            Found::Note("left out, as it starts like the header".to_owned())
        } else if texts.iter().filter(|text| !text.is_empty() && is_header(text)).count() >= self.width.clamp(2, 3) {
            bail!(
                "line {} is a second header, with other columns; import each table from a file of its own",
                record.line
            );
        } else if TOTALS.contains(&first.to_lowercase().trim_end_matches(':')) && self.may_be_totals(&texts) {
            Found::Note("left out, as it is a row of totals".to_owned())
        } else {
            self.data(record, &texts).unwrap_or_else(|why| Found::Bad(why, None))
        }))
    }

    /// A recipient's row shows itself by its address. Another has none, and shows itself by any second word.
    fn may_be_totals(&self, texts: &[String]) -> bool {
        let words = texts.iter().filter(|text| text.contains(char::is_alphabetic)).count();
        !texts.concat().contains('@') && (self.kind == Kind::Recipient || words == 1)
    }

    fn data(&self, record: &Record, texts: &[String]) -> Result<Found<Value>, String> {
        let given = || self.fields.iter().filter_map(|(place, field)| Some((field, texts.get(*place)?)));
        let (count, width, separator) = (texts.len(), self.width, self.separator);
        let is_too_wide = count > self.columns.len() || texts.iter().skip(width).any(|text| !text.is_empty());
        // Empty cells at the end may be left off, but one that is left out before others moves them.
        let has_moved = |(field, text): (&Field, &String)| match field {
            Field::Name | Field::FirstName | Field::LastName | Field::Locale | Field::Id => {
                text.contains('@')
                    || text.starts_with("https://")
                    || (text.contains('/') && text.parse::<Zone>().is_ok())
            }
            Field::Tenant => {
                !text.is_empty() && Question::IsMuted.is_out(text).is_some() && text.parse::<u64>().is_err()
            }
            _ => false,
        };
        let has_moved_opt_out = || {
            let mut missing = self.fields.iter().filter(|(place, _)| *place >= count);
            missing.any(|(_, field)| matches!(field, Field::OptOut(..))) && texts.iter().any(|text| says_out(text))
        };
        let is_not_utf8 = |cell| str::from_utf8(cell).is_err();
        let is_a_row =
            |line: &str| (self.kind != Kind::Recipient || line.contains('@')) && line.split(separator).count() >= width;
        let has_swallowed_rows = || texts.iter().any(|text| text.lines().skip(1).any(is_a_row));

        if record.last_line > record.line
            && (is_too_wide || given().any(|(_, text)| text.contains('\n')) || has_swallowed_rows())
        {
            let last = record.last_line;
            return Err(format!("a quoted cell runs on to line {last}; close its quote, or take out its line break"));
        } else if is_too_wide {
            return Err(format!(
                "it has {count} cells, and the header has {width}; put a cell that has {separator:?} in quotes"
            ));
        } else if count < width && (count == 1 || given().any(has_moved) || has_moved_opt_out()) {
            return Err(format!(
                "it has only {count} of the header's {width} cells; mark each empty one with {separator:?}"
            ));
        }
        let found =
            cells::row(self.kind, given().map(|(field, text)| (field, Cell::Text(text))), self.all_unsubscribed);
        Ok(match found {
            Found::Bad(_, opt_out)
                if self.fields.iter().filter_map(|(place, _)| record.cells.get(*place)).any(is_not_utf8) =>
            {
                let why = "it is not UTF-8; save the file as CSV UTF-8, or give --encoding, such as windows-1252";
                Found::Bad(why.to_owned(), opt_out)
            }
            found => found,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The lines that have a note.
    fn noted(file: &str) -> anyhow::Result<Vec<u64>> {
        let naming = Naming {
            kind: Kind::Recipient,
            chosen: vec![],
            ignored: vec![],
            all_unsubscribed: false,
            profiles: vec![],
        };
        let all: Vec<_> = read(file.as_bytes(), file.as_bytes(), &naming)?.collect::<Result<_, _>>()?;
        Ok(all.into_iter().filter(|(_, found)| matches!(found, Found::Note(_))).map(|(line, _)| line).collect())
    }

    #[test]
    fn only_a_whole_repeat_of_the_header_is_left_out_with_no_note() {
        assert_eq!(noted("name,id\nName,ID\nname,id,\nname\nname,id,ana\nAna,1\n").unwrap(), [4, 5]);
    }

    #[test]
    fn a_second_header_is_noticed_whatever_its_case_and_order() {
        let error = noted("Name,id\nAna,1\nID,name\n").unwrap_err();
        assert!(error.to_string().starts_with("line 3 is a second header"), "{error}");
    }
}
