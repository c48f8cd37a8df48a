//! The four functions, put together as their own `main`s do it, but against the stand-ins.

use std::{path::Path, sync::Arc};

use aws_config::SdkConfig;
use axum::Router;
use jiff::{SignedDuration, Timestamp};
use sheaf_api::{Api, Parts};
use sheaf_aws::{backlog::BacklogGauge, endpoints::Endpoints, mailer::Mailer, queue::Queues};
use sheaf_core::{
    access::{Key, Owner},
    config::Config,
    render::Templates,
};
use sheaf_engine::{
    Services,
    channel::{
        Channels,
        email::{Receipts, Ses},
    },
    deliver::{Sender, batch::Handler},
    diagnosis::DeadLetters,
    pace::Pace,
    setup::{read_config, read_templates},
};

use super::aws::{DIGEST_DEAD_LETTERS, LocalAws, RECEIPT_DEAD_LETTERS};

/// Of the cutoff and sender functions, as in `template.yaml`.
pub const FUNCTION_TIMEOUT: SignedDuration = SignedDuration::from_secs(120);
pub const RECEIPTS_TIMEOUT: SignedDuration = SignedDuration::from_secs(9);
const CONFIGURATION_SET: &str = "sheaf";

/// What the config layer holds, and the channels that it may name.
#[derive(Clone)]
pub struct Policy {
    pub config: Config,
    pub templates: Arc<Templates>,
    pub channels: Channels,
}

impl Policy {
    /// With no path, `config/dev.yaml` as it was compiled in, and the built-in templates.
    pub fn load(path: Option<&Path>) -> anyhow::Result<Self> {
        let channels = Channels::built_in();
        let Some(path) = path else {
            let config =
                Config::parse("config/dev.yaml", include_bytes!("../../../config/dev.yaml"), &channels.names())?;
            let templates = Arc::new(Templates::compile("config/templates", Default::default(), &config)?);
            return Ok(Self { config, templates, channels });
        };
        let config = read_config(path)?;
        Ok(Self { templates: Arc::new(read_templates(path, &config)?), config, channels })
    }
}

/// The secret and owner of `dev-SOURCE` for each source, of `dev-operator` and `dev-support`, and of
/// `dev-SOURCE-post-only` for each server. A source that is named `support` keeps its key.
pub fn dev_keys(config: &Config) -> Vec<(String, Owner)> {
    let sources = config.sources.keys().map(|name| (format!("dev-{name}"), Owner::Source(name.clone())));
    let servers = config.sources.iter().filter(|(_, source)| !source.is_browser());
    let post_only = servers.map(|(name, _)| (format!("dev-{name}-post-only"), Owner::PostOnly(name.clone())));
    let people = [("dev-operator".to_owned(), Owner::Operator), ("dev-support".to_owned(), Owner::Support)];
    let is_free = |(secret, _): &(String, Owner)| !config.sources.contains_key(&secret["dev-".len()..]);
    sources.chain(people.into_iter().chain(post_only).filter(is_free)).collect()
}

fn url(queue: &str) -> String {
    format!("http://127.0.0.1/{queue}")
}

/// The sender's queues, as the stand-ins name them.
pub fn queues(sdk: &SdkConfig, aws: &LocalAws) -> Queues {
    Queues::new(sdk, aws.queues().map(|queue| url(queue.name)))
}

#[derive(Clone)]
pub struct Functions {
    pub api: Router,
    /// The cutoff function is their tick.
    pub services: Services,
    pub sender: Handler,
    pub receipts: Receipts,
}

impl Functions {
    pub fn new(
        services: Services,
        sdk: &SdkConfig,
        templates: Arc<Templates>,
        backlog: Arc<dyn BacklogGauge>,
        endpoints: Arc<dyn Endpoints>,
    ) -> Self {
        let keys = dev_keys(&services.config).into_iter();
        let keys = keys.map(|(secret, owner)| Key::new(owner, &secret, Timestamp::UNIX_EPOCH)).collect();
        let mailer = Mailer::new(sdk, &services.config.email.from, CONFIGURATION_SET);
        let for_pages = templates.clone();
        let api = Parts {
            services: services.clone(),
            mailer: mailer.clone(),
            dead_letters: DeadLetters { digests: url(DIGEST_DEAD_LETTERS), receipts: url(RECEIPT_DEAD_LETTERS) },
            templates: Box::new(|| Ok(for_pages)),
            extra_keys: keys,
        };
        Self {
            api: Api::new(api).router(),
            services: services.clone(),
            sender: Handler {
                sender: Sender::new(
                    services.clone(),
                    templates,
                    Ses { mailer, backlog, known_rate: Default::default() },
                    endpoints,
                ),
                pace: Arc::new(Pace::unlimited()),
                one_at_a_time: false,
            },
            receipts: Receipts { services, configuration_set: CONFIGURATION_SET.to_owned() },
        }
    }
}
