//! The mail templates: the built-in ones, and those that a team puts in their place.

use std::collections::BTreeMap;

use minijinja::{Environment, ErrorKind, UndefinedBehavior, Value, syntax::SyntaxConfig, value::Serde};

use super::{Mail, view::View};
use crate::{
    config::{Config, ConfigError},
    text::{clip, one_line},
};

const PARTS: [(&str, &str); 3] = [
    ("subject.txt", include_str!("../../../../config/templates/default/subject.txt")),
    ("body.txt", include_str!("../../../../config/templates/default/body.txt")),
    ("body.html", include_str!("../../../../config/templates/default/body.html")),
];

/// Far more steps than any real digest takes, so that only a runaway loop runs out.
const FUEL: u64 = 5_000_000;

#[derive(Debug)]
pub struct Templates(Environment<'static>);

impl Templates {
    /// `files` are keyed by their path under `folder`, such as `default/body.html`. `folder` is only for messages.
    pub fn compile(folder: &str, files: BTreeMap<String, String>, config: &Config) -> Result<Self, ConfigError> {
        let located = |error: minijinja::Error| ConfigError {
            file: format!("{folder}/{}", error.name().unwrap_or_default()),
            line: error.line().unwrap_or(1) as u64,
            message: error.detail().map_or_else(|| error.kind().to_string(), |why| format!("{}: {why}", error.kind())),
        };
        let mut environment = environment();
        let built_in = PARTS.map(|(part, source)| (format!("default/{part}"), source.to_owned()));
        for (name, source) in built_in.into_iter().chain(files) {
            check_name(&name).map_err(|message| ConfigError { file: format!("{folder}/{name}"), line: 1, message })?;
            environment.add_template_owned(name, source).map_err(located)?;
        }
        let templates = Self(environment);

        // These show only when a template runs, and would show for every digest. Other errors depend on the events.
        use ErrorKind::{OutOfFuel, TemplateNotFound, UnknownFilter, UnknownFunction, UnknownTest};
        for (name, profile) in &config.profiles {
            let (frame, items) = super::sample(name, profile);
            if let Err(error) = templates.render(name, &View::new(&frame, &items))
                && matches!(error.kind(), UnknownFilter | UnknownFunction | UnknownTest | TemplateNotFound | OutOfFuel)
            {
                return Err(located(error));
            }
        }
        Ok(templates)
    }

    pub(super) fn render(&self, profile: &str, view: &View) -> Result<Mail, minijinja::Error> {
        let context = Value::from(Serde(view));
        let part = |part: &str| {
            let own = self.0.get_template(&format!("{profile}/{part}"));
            own.or_else(|_| self.0.get_template(&format!("default/{part}")))?.render(context.clone())
        };
        Ok(Mail {
            subject: clip(&one_line(&part("subject.txt")?), 200),
            text: part("body.txt")?,
            html: part("body.html")?,
        })
    }
}

/// A misnamed file would otherwise be ignored without a word.
fn check_name(name: &str) -> Result<(), String> {
    match name.split_once('/') {
        Some((_, file)) if PARTS.iter().any(|(part, _)| *part == file) => Ok(()),
        _ if name.split('/').any(|step| step.starts_with('_')) => Ok(()),
        _ => Err("is not used: name it PROFILE/ or default/ and then subject.txt, body.txt or body.html, \
                  or start its name with _ to include it in another"
            .to_owned()),
    }
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    environment.set_undefined_behavior(UndefinedBehavior::Chainable);
    environment.set_fuel(Some(FUEL));
    // Errors reach logs, which should not quote events.
    environment.set_debug(false);
    environment.set_formatter(|out, state, value| {
        minijinja::escape_formatter(out, state, if value.is_none() { &Value::UNDEFINED } else { value })
    });
    environment.add_filter("link", |url: Value| url.as_str().and_then(super::web_link));
    environment.add_filter("clip", |text: &str, chars: usize| clip(text, chars));
    environment
}
