use aws_lambda_events::sqs::SqsEvent;
use lambda_runtime::{Error, LambdaEvent, service_fn};
use sheaf_aws::lambda;
use sheaf_receipts::Receipts;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let receipts = Receipts { services: lambda::start().await?.services };
    let handle = async |event: LambdaEvent<SqsEvent>| anyhow::Ok(receipts.handle(event.payload).await);
    lambda_runtime::run(service_fn(handle)).await
}
