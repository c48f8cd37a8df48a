mod backlog;

use std::sync::Arc;

use aws_lambda_events::sqs::SqsEvent;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use sheaf_aws::{
    endpoints::Https,
    lambda::{self, variable},
    mailer::Mailer,
};
use sheaf_engine::{
    channel::email::Ses,
    deliver::{Sender, batch::Handler},
    setup::{self, Deployed},
};

use crate::backlog::AwsBacklog;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let Deployed { sdk, config_path, services } = setup::deployed().await?;
    let (receipts, dead_letters) = (variable("SHEAF_RECEIPT_QUEUE_URL")?, variable("SHEAF_RECEIPT_DEAD_LETTERS_URL")?);
    let ses = Ses {
        mailer: Mailer::new(&sdk, &services.config.email.from, &variable("SHEAF_CONFIGURATION_SET")?),
        backlog: Arc::new(AwsBacklog::new(&sdk, services.queues.clone(), &receipts, &dead_letters)),
        known_rate: Default::default(),
    };
    let templates = Arc::new(setup::read_templates(&config_path, &services.config)?);
    let endpoints = Arc::new(Https::new(services.config.reach));
    let pace = Arc::new(setup::deployed_pace(&services)?);
    let handler = Handler { sender: Sender::new(services, templates, ses, endpoints), pace, one_at_a_time: false };
    let handle = async |event: LambdaEvent<SqsEvent>| {
        anyhow::Ok(handler.handle(event.payload, lambda::deadline(event.context.deadline)?).await)
    };
    lambda_runtime::run(service_fn(handle)).await
}
