use std::fs;

use serde_json::{Value, json};

use crate::{
    process::{Ran, Server, sheaf},
    world::SERVER,
};

const PLAIN: &str = "id,email,name,timezone,quiet_hours,preferences.activity.in_app\n\
                     007,ana@example.com,\"Silva, Aná\",Europe/Lisbon,22:00-07:00,\n\
                     u2,bo@example.com,Bo,,,off\n";

/// A dry run that prints the recipients. Its stack could not be used even if it were there, having no key.
pub fn dry_run(file: impl AsRef<[u8]>, flags: &[&str]) -> (Ran, Value) {
    let command = ["import", "recipients", "-", "--dry-run", "--print", "--url", "http://[::1]:1"];
    let ran = sheaf(&[&command, flags].concat(), file.as_ref());
    let recipients = ran.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    (ran, recipients)
}

fn plain_recipients() -> Value {
    json!([
        {"id": "007", "email": "ana@example.com", "name": "Silva, Aná", "timezone": "Europe/Lisbon",
         "quiet_hours": {"start": "22:00", "end": "07:00"}},
        {"id": "u2", "email": "bo@example.com", "name": "Bo", "preferences": {"activity": {"in_app": "off"}}},
    ])
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let separated = |separator: &str| PLAIN.replace(',', separator).replace(&format!("Silva{separator}"), "Silva,");
    let (header, rows) = PLAIN.split_once('\n').unwrap();
    let lines: String = plain_recipients().as_array().unwrap().iter().map(|json| format!("{json}\r\n")).collect();
    let texts = [
        PLAIN.to_owned(),
        format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")),
        PLAIN.replace('\n', "\r"),
        PLAIN.trim_end().to_owned(),
        format!("sep=;\n{}", separated(";")),
        separated("\t"),
        separated(", "),
        PLAIN.replace('\n', ",\n"),
        format!("Name list, by ana@example.com\n,,,,,\n{header}\n\n  \n{rows},,,,,\nTotal,,2,,,\n"),
        format!("{}\n{rows}", header.to_uppercase()),
        format!("User ID,E-mail Address,Full Name,Time Zone,Quiet Hours,Preferences Activity In App\n{rows}"),
        PLAIN.replace("\nu2", &format!("\n\u{feff}{header}\nu2")),
        PLAIN
            .replace("007", "=\"007\"")
            .replace(",,,off", ",NULL,N/A,Off")
            .replace("bo@example.com", "Bo <bo@example.com>"),
        PLAIN.replace("22:00-07:00,", "10:00 PM – 7 a.m."),
        PLAIN
            .replace("quiet_hours", "Quiet start,Quiet end")
            .replace("22:00-07:00", "10:00:00 PM,7:00:00 AM")
            .replace(",off", ",,off"),
        format!("\u{feff}{lines}\r\n"),
    ];
    let utf16: Vec<u8> = format!("\u{feff}{}", separated("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let (ran, recipients) = dry_run(&file, &[]);
        assert_eq!((ran.status, recipients), (0, plain_recipients()), "{}\n{ran:?}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn another_encoding_is_named_and_not_guessed() {
    let latin: Vec<u8> = PLAIN.chars().map(|c| c as u8).collect();
    let (ran, recipients) = dry_run(&latin, &[]);
    assert!(ran.status == 1 && ran.stderr.starts_with("stdin:2: invalid_recipient: it is not UTF-8"), "{ran:?}");
    assert_eq!(recipients, json!([plain_recipients()[1]]));
    assert_eq!(dry_run(&latin, &["--encoding", "windows-1252"]).1, plain_recipients());
}

#[test]
fn each_bad_row_is_named_by_its_line_and_its_cause() {
    let rows = [
        ("1.23E+11,a@example.com,,,,", "rounded it"),
        ("42.0,a@example.com,,,,", "added decimals"),
        ("\"1,234\",a@example.com,,,,", "grouped its digits"),
        ("2-Mar,a@example.com,,,,", "for a date"),
        ("'007,a@example.com,,,,", "apostrophe"),
        (",a@example.com,,,,", "no id"),
        ("u,a@example.com,#REF!,,,", "spreadsheet's error"),
        ("u,a.example.com,,,,", "email: \"a.example.com\" is not an address"),
        ("u,\"A <a@example.com>, B <b@example.com>\",,,,", "is not an address"),
        ("u,,,Asia/Seul,,", "not an IANA zone"),
        ("u,,,,22:00,", "not a range"),
        ("u,,,,9:00-11:00 PM,", "AM or PM"),
        ("u,,,,,often", "not a cadence"),
        ("u,,Silva, Ana,,,", "7 cells"),
        ("u,a@example.com,Asia/Seoul", "only 3 of"),
        ("(20 rows)", "only 1 of"),
        ("u,,\"Ana\r\nv,,Bo\",,,", "runs on to line"),
    ];
    let mut file = PLAIN.replace('\n', "\r\n");
    let mut expected = Vec::new();
    for (row, cause) in rows {
        expected.push((format!("stdin:{}: invalid_recipient: ", file.lines().count() + 2), cause));
        file += &format!("\r\n{row}\r\n");
    }
    let (ran, recipients) = dry_run(file + "12e45\t,,,,,", &[]);
    assert_eq!((ran.status, crate::world::column(&recipients, "id")), (1, json!(["007", "u2", "12e45"])));
    assert_eq!(ran.stderr.lines().count(), expected.len() + 1, "{}", ran.stderr);
    for (said, (place, cause)) in ran.stderr.lines().zip(expected) {
        assert!(said.starts_with(&place) && said.contains(cause), "{said} is not {place}{cause}");
    }
}

/// One recipient, whose id and address are the last of so many columns with long names.
fn wide(columns: usize) -> String {
    let names: String = (2..columns).map(|number| format!("Answer to survey question {number},")).collect();
    format!("{names}id,email\n{}u1,ana@example.com\n", ",".repeat(columns - 2))
}

#[test]
fn the_last_columns_of_the_widest_file_are_read() {
    let (ran, recipients) = dry_run(wide(5_000), &[]);
    assert_eq!((ran.status, recipients), (0, json!([{"id": "u1", "email": "ana@example.com"}])));
}

#[test]
fn a_file_that_cannot_be_read_safely_stops_with_the_cause() {
    for (file, cause, imported) in [
        ("", "it is empty", 0),
        ("PK\x03\x04", "save it as CSV", 0),
        ("i\0d\0\n\0", "not UTF-8", 0),
        ("u1,ana@example.com\n", "no header", 0),
        ("Customer,email\nu1,ana@example.com\n", "--column id=NAME", 0),
        ("id,user_id\n1,u1\n", "both \"id\" and \"user_id\" could be the id", 0),
        ("id,name\nu1,Ana\nname,id,email\nBo,u2,\n", "line 3 is a second header", 1),
        ("id,note\nu1,\n\nu2,\"5 inch\nu3,\n", "line 4 opens a quote", 1),
        (&format!("id,note\nu1,\"{}", "a\n".repeat(600_000)), "line 2 opens a quote", 0),
        (&wide(5_001), "line 1: it has 5001 columns; the limit is 5000", 0),
        (&wide(30_000), "line 1: it has 30000 columns; the limit is 5000", 0),
        (&wide(50_000), "line 1 opens a quote that is not closed, or has over 1048576 bytes", 0),
    ] {
        let (ran, recipients) = dry_run(file, &[]);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{ran:?}");
        assert_eq!(recipients.as_array().unwrap().len(), imported);
    }
}

#[test]
fn unknown_columns_are_named_and_can_be_chosen() {
    let (ran, recipients) = dry_run("id,Customer no,Plan\n1,c-9,\"two\nlines\"\n", &["--column", "id=customer no"]);
    assert_eq!((ran.status, recipients), (0, json!([{"id": "c-9"}])));
    assert!(ran.stderr.starts_with("stdin:1: note: these columns are not imported: \"id\", \"Plan\""), "{ran:?}");

    let (ran, recipients) =
        dry_run("{\"id\": 12345678901234567890123, \"plan\": 1}\n{\"id\": \"1.0\", \"plan\": 2}", &[]);
    assert_eq!((ran.status, recipients), (0, json!([{"id": "12345678901234567890123"}, {"id": "1.0"}])));
    assert_eq!(ran.stderr.matches("\"plan\" is not imported").count(), 1);

    let by_address = dry_run("Email\nana@example.com\n", &["--column", "id=email"]).1;
    assert_eq!(by_address, json!([{"id": "ana@example.com", "email": "ana@example.com"}]));

    let (ran, _) = dry_run(PLAIN.replace("activity", "activty"), &["--config", "config/dev.yaml"]);
    assert!(
        ran.status == 1 && ran.stderr.contains("stdin:3: invalid_recipient: preferences name the profile"),
        "{ran:?}"
    );
}

#[tokio::test]
async fn an_import_merges_into_the_stack_and_names_what_the_stack_rejects() {
    let (server, folder) = (Server::start(&["dev"]), tempfile::tempdir().unwrap());
    let import = |text: &str, flags: &[&str]| {
        let path = folder.path().join("people");
        fs::write(&path, text).unwrap();
        sheaf(&[&["import", "recipients", path.to_str().unwrap(), "--url", &server.url], flags].concat(), b"")
    };
    let ana = async || server.call("/v1/recipients?id=007", SERVER, None).await;
    assert_eq!((&*import(PLAIN, &["--dry-run"]).stdout, ana().await.0), ("2 would be imported, 0 rejected\n", 404));
    assert_eq!(import(PLAIN, &[]).status, 0);

    // More than one request's worth, with the fault in the second.
    let rows = "u2,,Bo,\n".repeat(510);
    let ran = import(&format!("id,email,name,preferences.gone.email\n{rows}u3,,,off\n007,,Ana,\n"), &[]);
    assert_eq!((ran.status, &*ran.stdout), (1, "511 imported, 1 rejected\n"));
    assert!(ran.stderr.contains("people:512: invalid_recipient: preferences name the profile \"gone\""), "{ran:?}");
    assert_eq!(import("{\"id\": \"007\", \"timezone\": null}", &[]).status, 0);
    let ana = ana().await.1;
    assert_eq!(
        json!([ana["email"], ana["name"], ana["timezone"], ana["quiet_hours"]["start"]]),
        json!(["ana@example.com", "Ana", null, "22:00"])
    );

    let ran = import(PLAIN, &["--key", "wrong"]);
    assert!(ran.status == 2 && ran.stderr.contains("people:2") && ran.stderr.contains("401"), "{ran:?}");
}
