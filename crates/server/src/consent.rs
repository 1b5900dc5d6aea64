//! Asks the person behind an MCP client whether to end the show. The answer comes from the
//! client's own form, where a model cannot type.

use std::time::Duration;

use rmcp::{
    RoleServer,
    model::{
        CallToolRequestParams, ClientResult, ElicitRequest, InputRequest, InputRequiredResult,
        ProtocolVersion, ServerRequest,
    },
    service::RequestContext,
};
use serde_json::{Value, json};

const QUESTION: &str = "end_show";
const PATIENCE: Duration = Duration::from_secs(120);

pub enum Consent {
    Given,
    Withheld,
    /// A stateless client answers this by calling again.
    ToAsk(InputRequiredResult),
}

fn question() -> ElicitRequest {
    let agree = json!({ "type": "boolean", "title": "End the show", "default": false });
    let form = json!({
        "mode": "form",
        "message": "An agent asks to end the show. Agents could then change everything again.",
        "requestedSchema": { "type": "object", "properties": { "agree": agree }, "required": ["agree"] },
    });
    ElicitRequest::new(serde_json::from_value(form).expect("the form is well made"))
}

fn verdict(reply: &Value) -> Consent {
    let agrees = reply["action"] == "accept" && reply["content"]["agree"] == true;
    if agrees { Consent::Given } else { Consent::Withheld }
}

pub async fn to_end_show(
    call: &CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Consent {
    if context.client_capabilities().is_none_or(|able| able.elicitation.is_none()) {
        return Consent::Withheld;
    }
    if context.protocol_version().is_some_and(|it| it >= ProtocolVersion::V_2026_07_28) {
        let asked = [(QUESTION.into(), InputRequest::Elicitation(question()))];
        let reply = call.input_responses.as_ref().and_then(|replies| replies.get(QUESTION));
        return reply.map_or(
            Consent::ToAsk(InputRequiredResult::from_input_requests(asked.into())),
            verdict,
        );
    }
    let asking = context.peer.send_request(ServerRequest::ElicitRequest(question()));
    match tokio::time::timeout(PATIENCE, asking).await {
        // A yes to a call that was cancelled long ago must not end a later show.
        Ok(Ok(ClientResult::ElicitResult(reply))) if !context.ct.is_cancelled() => {
            verdict(&json!(reply))
        }
        _ => Consent::Withheld,
    }
}
