//! gate as rmcp's client: it says who the agent is, and takes the server's requests.

use std::sync::Arc;

use rmcp::model::{
    ClientConfig, ClientResult, CustomRequest, ErrorData, ProtocolVersion, ServerNotification,
    ServerRequest,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{RoleClient, Service};
use tokio::sync::oneshot;

use super::roots::{self};
use super::{Inbox, Origin, Question};
use crate::gateway::Fault;
use crate::gateway::bridge::Era;
use crate::gateway::wire::hollow::{self};

pub struct Client(pub Arc<Inbox>);

impl Service<RoleClient> for Client {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let ServerRequest::CustomRequest(CustomRequest {
            params: Some(mut params),
            ..
        }) = request
        else {
            return Ok(ClientResult::empty(()));
        };
        let origin = params["origin"].as_u64().map(Origin);
        let is_for_roots = params["method"] == roots::METHOD;
        if is_for_roots {
            self.0.roots.note_asked();
        }
        let (reply, answer) = oneshot::channel();
        let asking = async {
            let call = hollow::unpack_call(&mut params)?;
            self.0.place(Question { call, reply }, origin).await;
            answer.await.ok()
        };
        let answer = tokio::select! {
            answer = asking => answer,
            () = context.ct.cancelled() => None,
            () = self.0.ended.cancelled() => None,
        };
        if is_for_roots {
            self.0.roots.note_closed();
        }
        let unasked = || Err(Fault::internal("the request could not be put to an agent").to_json());
        hollow::pack_answer(answer.unwrap_or_else(unasked)).map(ClientResult::CustomResult)
    }

    async fn handle_notification(
        &self,
        _: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let agent = &self.0.upstream.agent.identity;
        let mut config = ClientConfig::default();
        config.protocol_version = match agent.era {
            Era::Session => agent.version.clone(),
            Era::Stateless => ProtocolVersion::LATEST_WITH_INITIALIZE,
        };
        config.capabilities = serde_json::from_slice(&agent.capabilities).unwrap_or_default();
        config.client_info = serde_json::from_slice(&agent.info).unwrap_or_default();
        config
    }
}
