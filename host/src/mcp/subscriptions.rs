//! Change notices: on a session's own channel, or from 2026-07-28 on a `subscriptions/listen` stream.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rmcp::model::{
    ResourceUpdatedNotification, ResourceUpdatedNotificationParam, ServerNotification, SubscriptionFilter,
};
use rmcp::service::SubscriptionContext;
use rmcp::{ErrorData, Peer, RoleServer};
use tokio_util::task::AbortOnDropHandle;

use super::caller::Client;
use super::{Reply, Server};
use crate::capabilities::Change;
use crate::contract::host::ListKind;
use crate::gate::Subscriber;
use crate::identity::Identity;

const MOST_STREAMS: usize = 64;

/// Those of one connection or session.
#[derive(Default)]
pub struct Subscriptions {
    session: OnceLock<(Arc<Subscriber>, AbortOnDropHandle<()>)>,
    /// rmcp acknowledges a stream between `accept` and `listen`. These already follow changes by then.
    accepted: Mutex<VecDeque<(SubscriptionFilter, Arc<Subscriber>)>>,
    /// Each open stream holds a clone.
    streams: Arc<()>,
}

fn notification(change: Change) -> ServerNotification {
    match change {
        Change::List(ListKind::Tools) => ServerNotification::ToolListChangedNotification(Default::default()),
        Change::List(ListKind::Prompts) => {
            ServerNotification::PromptListChangedNotification(Default::default())
        }
        Change::List(ListKind::Resources) => {
            ServerNotification::ResourceListChangedNotification(Default::default())
        }
        Change::Resource(uri) => {
            ResourceUpdatedNotification::new(ResourceUpdatedNotificationParam::new(uri)).into()
        }
    }
}

impl Subscriptions {
    /// The subscriber of a session, whose notices are sent for as long as the session lasts.
    pub fn of_session(
        &self,
        server: &Server,
        identity: &Arc<Identity>,
        peer: &Peer<RoleServer>,
    ) -> &Subscriber {
        let start = || {
            let subscriber = server.gate.subscriber(identity.clone());
            let (gate, following, peer) = (server.gate.clone(), subscriber.clone(), peer.clone());
            let sending = tokio::spawn(async move {
                while !peer.is_transport_closed() {
                    for change in gate.next_changes(&following).await.into_iter().flatten() {
                        _ = peer.send_notification(notification(change)).await;
                    }
                }
            });
            (subscriber, AbortOnDropHandle::new(sending))
        };
        self.renew(identity);
        &self.session.get_or_init(start).0
    }

    pub fn renew(&self, identity: &Arc<Identity>) {
        self.session.get().inspect(|(subscriber, _)| subscriber.renew(identity));
    }

    /// The part of `requested` that will be honoured.
    pub fn accept(
        &self,
        server: &Server,
        identity: &Arc<Identity>,
        requested: &SubscriptionFilter,
    ) -> SubscriptionFilter {
        let subscriber = server.gate.subscriber(identity.clone());
        let mut honoured = requested.clone();
        if let Some(uris) = &mut honoured.resource_subscriptions {
            uris.retain(|uri| subscriber.add(uri).is_ok());
        }
        let mut accepted = self.accepted.lock();
        accepted.push_front((requested.clone(), subscriber));
        accepted.truncate(MOST_STREAMS);
        honoured
    }

    pub async fn listen(&self, server: &Server, stream: SubscriptionContext) -> Reply<()> {
        let open = self.streams.clone();
        let subscriber = {
            let mut accepted = self.accepted.lock();
            let index = accepted.iter().rposition(|(filter, _)| filter == stream.requested());
            index
                .and_then(|index| accepted.remove(index))
                .filter(|_| Arc::strong_count(&open) <= MOST_STREAMS + 1)
        };
        let Some((_, subscriber)) = subscriber else {
            return Err(ErrorData::internal_error(
                format!("A client can have {MOST_STREAMS} streams open. Cancel one."),
                None,
            ));
        };
        let follow = async {
            let request = Client::of(stream.request_context()).request(None);
            for uri in stream.accepted().resource_subscriptions.iter().flatten() {
                // It stays: a plugin that owns it may be added later.
                _ = server.gate.check_subscription(&request, uri).await;
            }
            while let Some(changes) = server.gate.next_changes(&subscriber).await {
                for change in changes {
                    // The sink refuses the lists that the client did not ask for.
                    _ = stream.sink().send(notification(change)).await;
                }
            }
        };
        tokio::select! {
            () = follow => Ok(()),
            () = stream.cancelled() => Ok(()),
            () = server.closing.cancelled() => Ok(()),
        }
    }
}
