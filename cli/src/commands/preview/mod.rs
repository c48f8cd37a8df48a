mod output;
mod sample;
mod send;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anstream::println;
use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use output::Output;
use sheaf_core::{
    access::Urls,
    buffer::{Entered, EntrySource, Manifest, Markers, Occasion, OpenBuffer, Window, plan_close},
    config::{Config, Profile, SUMMARY_SOURCE, Source},
    event::{Candidate, Event, Intake, unusable_url},
    id::{ChannelName, EventId, ProfileName, RecipientId, SourceName, TenantId, TopicMark},
    recipient::{Envelope, Preference, Recipient, RecipientPatch, TenantPatch},
    render::{Frame, ItemView},
    time::Zone,
    value::{Address, limits},
};

use super::{
    Verdict,
    client::Operator,
    export::{Destination, format_of, protect_inputs},
    init::{CONFIG, note_if_unused},
    output::printable,
};
use crate::{
    input::{
        self,
        rows::{Options, read_whole},
    },
    local::Policy,
    replay::{Refusal, audience::Audience, log::Log},
};

#[derive(clap::Args)]
pub struct Preview {
    /// JSON Lines of events, as they are posted or exported, or - for standard input [default: samples]
    #[arg(value_name = "EVENTS")]
    events: Option<PathBuf>,
    /// The config, with its templates in a folder beside it [default: a built-in one, or with --send config/sheaf.yaml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Whose templates to use [default: the first that takes one of the events]. One with `summary` shows sample numbers
    #[arg(long, value_name = "NAME")]
    profile: Option<ProfileName>,
    /// email, in_app, slack or webhook
    #[arg(long, value_name = "NAME", default_value = "email")]
    channel: ChannelName,
    /// Show only the events for this recipient, by id or by an address that an event gives, who follows every topic [default: the first that an event names]
    #[arg(long, value_name = "ID")]
    recipient: Option<RecipientId>,
    /// Brands and default preferences, as `sheaf import tenants` takes them
    #[arg(long, value_name = "FILE")]
    tenants: Option<PathBuf>,
    /// Show this tenant's mail [default: the first event's, or if no event has one the first in --tenants]
    #[arg(long, value_name = "ID")]
    tenant: Option<TenantId>,
    /// The reader's locale, such as ko [default: the recipient's]
    #[arg(long, value_name = "LOCALE")]
    locale: Option<String>,
    /// The reader's time zone [default: the recipient's, or the profile's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<Zone>,
    /// Write the HTML body to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Print what is sent as JSON: for mail the sender, subject, text and HTML
    #[arg(long)]
    json: bool,
    /// Also send the mail to this address, through the stack at --url
    #[arg(long, value_name = "ADDRESS")]
    send: Option<Address>,
    #[command(flatten)]
    operator: Operator,
}

impl Preview {
    pub async fn run(mut self) -> anyhow::Result<Verdict> {
        self.config = self.config.or(Some(PathBuf::from(CONFIG)).filter(|path| self.send.is_some() && path.exists()));
        if let Some(path) = &self.html {
            let templates = self.config.as_ref().map(|config| config.with_file_name("templates"));
            protect_inputs(path, self.events.iter().chain(&self.config).chain(&self.tenants).chain(&templates))?;
            format_of(path, &[("html", ()), ("htm", ())])?;
        }
        note_if_unused(self.config.as_deref());
        let policy = Policy::load(self.config.as_deref())?;
        policy.config.check_channel(self.channel).map_err(|wrong| anyhow::anyhow!("--channel: {wrong}"))?;
        if let Some((name, _)) = self.summary_profile(&policy.config).filter(|_| self.events.is_some()) {
            bail!("the profile {name} sends summaries, and takes no events; leave the file out to see a sample");
        }
        let (candidates, verdict) = match &self.events {
            Some(path) => read(path, &policy.config)?,
            None => (self.samples(&policy.config), Verdict::Passed),
        };
        let (configs, mut bad_rows) = (std::slice::from_ref(&policy.config), 0);
        let tenants = read_whole(self.tenants.as_deref(), &Options::default(), configs, &mut bad_rows)?;
        let shown = match self.render(candidates, &tenants, &policy)? {
            Ok(shown) => shown,
            Err(why) => {
                eprintln!("{why}");
                return Ok(Verdict::Failed);
            }
        };
        if let Some(path) = &self.html {
            let Output::Mail(shown) = &shown else { bail!("only mail has HTML; add --channel email") };
            let write = |mut file: Destination| file.write(shown.mail.html.as_bytes()).and_then(|()| file.finish());
            Destination::open(Some(path))
                .and_then(write)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        if self.json {
            println!("{}", shown.json());
        } else {
            println!("{}", shown.text().lines().map(printable).collect::<Vec<_>>().join("\n"));
        }
        if let Some(to) = &self.send {
            let Output::Mail(shown) = &shown else { bail!("only mail can be sent; leave --channel out") };
            if !send::send(&self.operator.client()?, shown, to).await? {
                return Ok(Verdict::Failed);
            }
        }
        Ok(if bad_rows > 0 { Verdict::Failed } else { verdict })
    }

    /// The one that was asked for, or with samples the first if the config has no other kind.
    fn summary_profile<'a>(&self, config: &'a Config) -> Option<(&'a ProfileName, &'a Profile)> {
        let has_no_other = self.events.is_none() && config.profiles.values().all(|profile| profile.summary.is_some());
        let is_chosen = |name: &ProfileName| self.profile.as_ref().map_or(has_no_other, |asked| asked == name);
        config.profiles.iter().find(|(name, profile)| profile.summary.is_some() && is_chosen(name))
    }

    fn samples(&self, config: &Config) -> Vec<Candidate> {
        match self.summary_profile(config) {
            Some((name, profile)) => vec![sample::summary(name, profile)],
            None => sample::events(config, self.locale.as_deref()),
        }
    }

    /// The inner error says why these events and templates make no mail.
    fn render(
        &self,
        candidates: Vec<Candidate>,
        tenants: &[TenantPatch],
        policy: &Policy,
    ) -> anyhow::Result<Result<Output, String>> {
        let (Policy { config, templates, .. }, recipient) = (policy, self.reader(&candidates)?);
        let is_sample = self.events.is_none();
        let mut events: Vec<Event> = candidates.into_iter().map(|candidate| candidate.event).collect();
        events.retain(|event| {
            event.recipients.is_empty() || !event.topics.is_empty() || event.recipients.contains(&recipient.id)
        });
        // Events that know no tenants, such as the samples, can show any tenant's brand.
        if events.iter().all(|event| event.tenant.is_none()) {
            let tenant = self.tenant.as_ref().or(tenants.first().map(|first| &first.id));
            events.iter_mut().for_each(|event| event.tenant = tenant.cloned());
        }
        events.retain(|event| self.tenant.is_none() || event.tenant == self.tenant);
        if let Some(tenant) = self.tenant.as_ref().filter(|_| events.is_empty()) {
            return Ok(Err(format!("No event for {:?} has the tenant {tenant:?}.", recipient.id)));
        }
        let takes = |name: &ProfileName, event: &Event| match config.profile(name) {
            profile if is_sample => profile.summary.is_some() == (&*event.source == SUMMARY_SOURCE),
            profile => profile.takes(&event.name),
        };
        let name = match &self.profile {
            Some(name) if !config.profiles.contains_key(name) => bail!("the config has no profile {name:?}"),
            Some(name) => name,
            None => match config.profiles.keys().find(|name| events.iter().any(|event| takes(name, event))) {
                Some(name) => name,
                None => return Ok(Err(format!("No profile takes an event for {:?}.", recipient.id))),
            },
        };

        events.retain(|event| takes(name, event));
        let tenant = events.first().and_then(|first| first.tenant.clone());
        let recipient = recipient.within(tenant.as_ref().map(|id| Audience::new(Vec::new(), tenants).tenant(id)));
        let (buffer, profile) = (recipient.buffer(name, self.channel), config.profile(name));
        match &recipient.tenant {
            Some(tenant) if !tenant.is_described() => {
                eprintln!("note: the tenant {:?} has the stack's own brand, unless --tenants describes it", tenant.id)
            }
            Some(tenant) if recipient.preference(&buffer) == Some(Preference::Off) => {
                eprintln!("note: this digest is off for {:?} in the tenant {:?}", recipient.id, tenant.id)
            }
            _ => {}
        }
        let mut taken: BTreeMap<EventId, Event> = BTreeMap::new();
        for event in events.into_iter().filter(|event| event.tenant == tenant) {
            taken.entry(event.key()).or_insert(Event { routes: vec![(name.clone(), self.channel)], ..event });
        }
        let entries = |event: &Event| {
            let topics = event.topics.iter().filter(|_| !event.recipients.contains(&recipient.id));
            EntrySource::new(event, config).entries(&recipient.id, &Vec::from_iter(topics.map(TopicMark::of)), false)
        };
        let entries = taken.values().flat_map(entries).map(|(_, entry)| entry);
        let open = OpenBuffer { entries: entries.collect(), ..OpenBuffer::default() };
        // The first close that takes them all.
        let window = Window::of(&buffer, &recipient, config);
        let at = Entered::of(&open.entries).map(|entered| window.first_look(entered.latest, entered.latest).at);
        let close = at.and_then(|at| plan_close(&window, open, Occasion::WakeUp(at), at).close);
        let folded = close
            .map(|(period, entries)| (period, Manifest::fold(entries, &Markers::default(), profile, period.cadence)));
        let Some((period, manifest)) = folded.filter(|(_, manifest)| manifest.shown().next().is_some()) else {
            return Ok(Err(format!("The profile {name} has nothing to show {:?}, so no mail would go.", recipient.id)));
        };

        let urls = Urls::samples(config.public_url.as_ref().map_or("https://notify.example.com", |url| &url.0));
        let frame = Frame { urls, ..Frame::new(&buffer, &period, &recipient, &manifest.counts(), config, templates) };
        let items = manifest.items().into_iter().take(limits::ITEMS_SHOWN);
        let views: Vec<_> =
            items.map(|item| ItemView::new(&taken[&item.entry.id.event], item, profile, &frame)).collect();
        let envelope = Envelope::of(recipient.tenant.as_deref(), &config.email);
        let output = Output::render(self.channel, &frame, &views, (templates, envelope));
        Ok(output.map_err(|error| format!("The template failed: {error}")))
    }

    fn reader(&self, candidates: &[Candidate]) -> anyhow::Result<Recipient> {
        let first = candidates.iter().find_map(|candidate| candidate.event.recipients.first());
        let asked = self.recipient.as_ref().map(|given| id_of(given, candidates)).transpose()?;
        let mut recipient = Recipient::unknown(asked.as_ref().or(first).unwrap_or(&"sample".into()));
        for patch in candidates.iter().flat_map(|candidate| &candidate.described) {
            if patch.id == recipient.id {
                patch.fill(&mut recipient);
            }
        }
        recipient.locale = self.locale.clone().or(recipient.locale);
        recipient.own_choices.timezone.clone_from(&self.timezone);
        Ok(recipient)
    }
}

/// As on a stack, an id wins over another recipient's address.
fn id_of(given: &RecipientId, candidates: &[Candidate]) -> anyhow::Result<RecipientId> {
    let is_id = candidates.iter().any(|candidate| candidate.event.recipients.contains(given));
    let Some(address) = given.parse::<Address>().ok().filter(|_| !is_id) else { return Ok(given.clone()) };
    let has_address = |patch: &&RecipientPatch| {
        let mut recipient = Recipient::unknown(&patch.id);
        patch.fill(&mut recipient);
        recipient.email.is_some_and(|email| email.folded() == address.folded())
    };
    let described = candidates.iter().flat_map(|candidate| &candidate.described);
    let mut ids: BTreeSet<&RecipientId> = described.filter(has_address).map(|patch| &patch.id).collect();
    ensure!(ids.len() < 2, "{} recipients have the address {address}; give one of their ids: {ids:?}", ids.len());
    Ok(ids.pop_first().unwrap_or(given).clone())
}

/// Judges an event as a server source's that arrives at `now`.
fn intake<'a>(
    config: &'a Config,
    name: &'a SourceName,
    source: &'a Source,
    now: Timestamp,
    request: u64,
) -> Intake<'a> {
    Intake { config, source_name: name, source, now, request, sent_at: None }
}

/// Names each line that is wrong, and keeps the others.
fn read(path: &Path, config: &Config) -> anyhow::Result<(Vec<Candidate>, Verdict)> {
    let (name, input, _) = input::open(path)?;
    let log = Log::read(input, Some(Timestamp::now())).with_context(|| format!("cannot read {name}"))?;
    let (mut candidates, mut refusals, server) = (Vec::new(), log.unreadable, Source::default());
    for logged in log.events {
        let source = &logged.source.unwrap_or_else(|| SourceName::from("backend").into());
        match intake(config, source, &server, logged.arrives, logged.line).judge(0, &logged.json) {
            Ok(candidate) => {
                let left_out = Refusal::of_recipients(logged.line, &candidate.warnings).map(|part| part.detail);
                for why in unusable_url(&candidate.event, config.app_url.as_ref()).into_iter().chain(left_out) {
                    eprintln!("{name}:{}: warning: {}", logged.line, printable(&why));
                }
                candidates.push(candidate);
            }
            Err(rejection) => refusals.push(Refusal::new(logged.line, rejection.code, rejection.detail)),
        }
    }
    refusals.sort_by_key(|refusal| refusal.line);
    for Refusal { line, code, detail } in &refusals {
        eprintln!("{name}:{line}: {code}: {}", printable(detail));
    }
    Ok((candidates, Verdict::passed_if(refusals.is_empty())))
}
