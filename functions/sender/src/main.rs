use std::sync::Arc;

use aws_lambda_events::sqs::SqsEvent;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use sheaf_aws::{
    backlog::AwsBacklog,
    config_files,
    lambda::{self, Started, variable},
    mailer::Mailer,
    queue::DigestQueue,
};
use sheaf_sender::Sender;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let Started { sdk, config_path, services } = lambda::start().await?;
    let (receipts, dead_letters) = (variable("SHEAF_RECEIPT_QUEUE_URL")?, variable("SHEAF_RECEIPT_DEAD_LETTERS_URL")?);
    let sender = Sender {
        templates: Arc::new(config_files::read_templates(&config_path, &services.config)?),
        queue: DigestQueue::new(&sdk, &variable("SHEAF_QUEUE_URL")?),
        mailer: Mailer::new(&sdk, &services.config.email.from, &variable("SHEAF_CONFIGURATION_SET")?),
        backlog: Arc::new(AwsBacklog::new(&sdk, &receipts, &dead_letters)),
        known_rate: Default::default(),
        services,
    };
    let handle = async |event: LambdaEvent<SqsEvent>| {
        anyhow::Ok(sender.handle(event.payload, lambda::deadline(event.context.deadline)?).await)
    };
    lambda_runtime::run(service_fn(handle)).await
}
