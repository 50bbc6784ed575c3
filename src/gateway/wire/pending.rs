//! A request that a peer has yet to answer, whether that is an agent or a server.

use rmcp::model::RequestId;
use rmcp::service::{PeerRequestOptions, RequestHandle, ServiceRole};
use rmcp::{Peer, ServiceError};

use super::hollow::{self, Carries};
use super::message::Answer;

/// Dropping it cancels the request.
pub struct Pending<Role: ServiceRole> {
    pub id: RequestId,
    handle: Option<RequestHandle<Role>>,
}

impl<Role: ServiceRole<PeerResp: Carries>> Pending<Role> {
    pub async fn send(peer: &Peer<Role>, request: Role::Req) -> Result<Self, ServiceError> {
        let options = PeerRequestOptions::no_options();
        let handle = peer.send_request_with_option(request, options).await?;
        Ok(Self {
            id: handle.id.clone(),
            handle: Some(handle),
        })
    }

    /// Safe to cancel.
    pub async fn answer(&mut self) -> Result<Answer, ServiceError> {
        let handle = self.handle.as_mut().ok_or(ServiceError::TransportClosed)?;
        let outcome = (&mut handle.rx).await;
        self.handle = None;
        hollow::unpack_answer(outcome.unwrap_or(Err(ServiceError::TransportClosed)))
    }
}

impl<Role: ServiceRole> Drop for Pending<Role> {
    fn drop(&mut self) {
        if let Some(handle) = self.handle.take() {
            tokio::spawn(handle.cancel(None));
        }
    }
}
