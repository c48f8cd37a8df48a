//! SES. One call is one attempt, so the SDK's own retries are off.

use std::time::Duration;

use aws_config::{SdkConfig, retry::RetryConfig, timeout::TimeoutConfig};
use aws_sdk_sesv2::{
    Client,
    error::{BuildError, ProvideErrorMetadata, SdkError},
    operation::send_email::{SendEmailError, builders::SendEmailFluentBuilder},
    types::{Body, Content, Destination, EmailContent, Message, MessageHeader, MessageTag},
};
use sheaf_core::{
    address::{Mailbox, subject_header},
    buffer::Token,
    digest::Answer,
    render::Mail,
};

use crate::describe;

pub const CALL_TIMEOUT: Duration = Duration::from_secs(10);

/// Receipts carry a mail's tags back.
pub const TOKEN_TAG: &str = "sheaf_token";
pub const PROBE_TAG: &str = "sheaf_probe";

/// SES's mailbox simulator: it works in the sandbox, and touches neither the daily quota nor the reputation.
pub const PROBE_ADDRESS: &str = "success@simulator.amazonses.com";

#[derive(Clone, Copy, Debug)]
pub struct Account {
    /// Mails a second.
    pub rate: f64,
    pub has_quota: bool,
}

#[derive(Clone)]
pub struct Mailer {
    client: Client,
    from: Mailbox,
    configuration_set: String,
}

impl Mailer {
    pub fn new(sdk: &SdkConfig, from: &Mailbox, configuration_set: &str) -> Self {
        let config = aws_sdk_sesv2::config::Builder::from(sdk)
            .retry_config(RetryConfig::disabled())
            .timeout_config(TimeoutConfig::builder().operation_timeout(CALL_TIMEOUT).build());
        let client = Client::from_conf(config.build());
        Self { client, from: from.clone(), configuration_set: configuration_set.to_owned() }
    }

    pub async fn send(&self, to: &str, mail: &Mail, token: &Token) -> Answer {
        self.call(to, mail, TOKEN_TAG, token.as_str()).await
    }

    /// A probe never carries a token, or its receipt would pass for the mail's.
    pub async fn probe(&self, label: &str) -> Answer {
        let text = || "Sheaf is checking that SES takes mail and sends receipts.".to_owned();
        self.call(PROBE_ADDRESS, &Mail { subject: text(), text: text(), html: text() }, PROBE_TAG, label).await
    }

    pub async fn account(&self) -> anyhow::Result<Account> {
        let answer = self.client.get_account().send().await;
        let answer = answer.map_err(|error| anyhow::anyhow!("GetAccount: {}", describe(&error)))?;
        let quota = answer.send_quota().ok_or_else(|| anyhow::anyhow!("GetAccount gave no quota"))?;
        // -1 stands for no limit.
        let has_quota = quota.max24_hour_send() < 0.0 || quota.sent_last24_hours() < quota.max24_hour_send();
        Ok(Account { rate: quota.max_send_rate(), has_quota })
    }

    async fn call(&self, to: &str, mail: &Mail, tag: &str, value: &str) -> Answer {
        let request = match self.request(to, mail, tag, value) {
            Ok(request) => request,
            Err(error) => return Answer::Rejected(error.to_string()),
        };
        match request.send().await {
            Ok(sent) => match sent.message_id() {
                Some(id) => Answer::Accepted(format!("SES accepted it as {id}")),
                None => Answer::Unknown("SES's reply had no message id".to_owned()),
            },
            Err(error) => self.classify(&error),
        }
    }

    fn request(&self, to: &str, mail: &Mail, tag: &str, value: &str) -> Result<SendEmailFluentBuilder, BuildError> {
        let content = |text: &str| Content::builder().data(text).charset("UTF-8").build();
        let message = Message::builder()
            .subject(content(&subject_header(&mail.subject))?)
            .body(Body::builder().text(content(&mail.text)?).html(content(&mail.html)?).build())
            // RFC 3834: keeps out-of-office replies away.
            .headers(MessageHeader::builder().name("Auto-Submitted").value("auto-generated").build()?);
        Ok((self.client.send_email())
            .from_email_address(self.from.to_string())
            .destination(Destination::builder().to_addresses(to).build())
            .content(EmailContent::builder().simple(message.build()).build())
            .configuration_set_name(&self.configuration_set)
            .email_tags(MessageTag::builder().name(tag).value(value).build()?))
    }

    /// Only a 4xx that names its error proves that nothing was sent.
    fn classify(&self, error: &SdkError<SendEmailError>) -> Answer {
        let refused = error.raw_response().is_some_and(|response| response.status().is_client_error());
        let Some(code) = error.code().filter(|code| refused && !code.contains("Timeout")) else {
            return Answer::Unknown(describe(error));
        };
        let message = error.message().unwrap_or_default();
        let words = format!("{code}: {message}");
        let message = message.to_ascii_lowercase();
        match code {
            "TooManyRequestsException" | "LimitExceededException" | "ThrottlingException" | "Throttling" => {
                if message.contains("quota") { Answer::AccountFault(words) } else { Answer::Throttled(words) }
            }
            // The sandbox says the same of an unverified recipient, who is no reason to hold other mail back.
            "MessageRejected" if message.contains("not verified") && self.is_named_in(&message) => {
                Answer::AccountFault(words)
            }
            "MessageRejected" | "BadRequestException" => Answer::Rejected(words),
            _ => Answer::AccountFault(words),
        }
    }

    fn is_named_in(&self, message: &str) -> bool {
        let from = self.from.address.folded();
        message.split([' ', ',', '<', '>']).any(|word| word.trim_end_matches('.') == from)
    }
}
