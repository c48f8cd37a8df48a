//! The SDK's real HTTP client, against servers on loopback.

use std::{
    collections::BTreeSet,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use axum::{Json, Router, extract::ConnectInfo, routing::post};
use serde_json::json;
use sheaf::local::{FUNCTION_TIMEOUT, aws::sdk_for_endpoint};
use sheaf_aws::mailer::Mailer;
use sheaf_engine::deliver::batch::Handler;
use tokio::net::{TcpListener, TcpSocket};

use crate::world::*;

fn sender_to(world: &World, ses: SocketAddr) -> Handler {
    let mut handler = world.stack.functions.sender.clone();
    let sdk = sdk_for_endpoint(&format!("http://{ses}"));
    handler.sender.ses.mailer = Mailer::new(&sdk, &handler.sender.services.config.email.from, "sheaf");
    handler
}

/// Each in an invocation and a second of its own.
async fn send_to(world: &World, sender: &Handler, recipient: &str) {
    world.stack.clock.advance_to(world.now() + jiff::SignedDuration::from_secs(1));
    world.events([note(recipient, recipient)]).await;
    world.post("/v1/digests/flush", OPERATOR, json!({"recipient": recipient})).await.expect(200);
    let batch = world.stack.aws.digests.receive(world.now()).unwrap();
    world.stack.aws.digests.acknowledge(&batch, &sender.handle(batch.clone(), world.now() + FUNCTION_TIMEOUT).await);
}

#[tokio::test]
async fn no_connection_to_ses_outlasts_its_invocation() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (world, peers) = (World::new("").await, Arc::new(Mutex::new(BTreeSet::new())));
    let (sender, seen) = (sender_to(&world, listener.local_addr().unwrap()), peers.clone());
    let accept = move |ConnectInfo(peer): ConnectInfo<SocketAddr>, _: String| async move {
        seen.lock().unwrap().insert(peer);
        Json(json!({"MessageId": "m"}))
    };
    let ses = Router::new().route("/v2/email/outbound-emails", post(accept));
    tokio::spawn(axum::serve(listener, ses.into_make_service_with_connect_info::<SocketAddr>()).into_future());
    for recipient in ["ana", "bo", "cy"] {
        send_to(&world, &sender, recipient).await;
        assert_eq!(world.standing(recipient).await, json!(["sent", null, 1]));
    }
    assert_eq!(peers.lock().unwrap().len(), 3);
}

#[tokio::test]
async fn a_mail_whose_connection_never_opened_is_not_sent_and_a_run_of_those_holds_the_others() {
    // Bound and not listening, so the port is this test's own and refuses connections.
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let world = World::new("").await;
    let sender = sender_to(&world, socket.local_addr().unwrap());
    for recipient in ["u1", "u2", "u3", "u4", "u5"] {
        send_to(&world, &sender, recipient).await;
        assert_eq!(world.digest(recipient).await["last_outcome"], "refused");
    }
    send_to(&world, &sender, "u6").await;
    assert_eq!(world.standing("u6").await, json!(["deferred", "account_fault", 0]));
}

#[tokio::test]
async fn a_mail_whose_connection_opened_and_broke_may_have_been_sent() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let world = World::new("on_unknown_outcome: never-resend").await;
    let sender = sender_to(&world, listener.local_addr().unwrap());
    tokio::spawn(async move {
        loop {
            listener.accept().await.unwrap().0.readable().await.unwrap();
        }
    });
    send_to(&world, &sender, "ana").await;
    assert_eq!(world.digest("ana").await["last_outcome"], "unknown");
}
