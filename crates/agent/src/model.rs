//! One model at one provider.

use std::{fmt, time::Duration};

use futures_util::StreamExt;
use genai::{
    Client, ModelIden, ServiceTarget,
    chat::{CacheControl, ChatOptions, ChatRequest, ChatStreamEvent, StopReason},
    resolver::{AuthData, Endpoint},
};

use crate::{Access, Error, Event, Provider, Stop, history::Step, wire};

const RETRIES: u32 = 4;
const FIRST_WAIT: Duration = Duration::from_secs(1);
/// Asked to wait longer, the person had better decide.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A local model may have to be loaded first, and a large one thinks in silence.
const SILENCE: Duration = Duration::from_secs(300);

/// Cheap to clone. Displays as `provider:name`.
#[derive(Clone)]
pub struct Model {
    pub(crate) provider: Provider,
    name: String,
    access: Access,
    client: Client,
}

impl fmt::Display for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.provider.name(), self.name)
    }
}

impl Model {
    /// `spec` is `provider:name`. With none, takes the usual model of the first provider whose key
    /// is set.
    pub fn from_environment(spec: Option<&str>) -> Result<Self, Error> {
        let has_key = |provider: &Provider| provider.access_from_environment().key.is_some();
        let usual = Provider::ALL.into_iter().find(has_key).and_then(Provider::usual_model);
        let spec = spec.or(usual).ok_or(Error::NoModel)?;
        Self::new(spec, Provider::split(spec)?.0.access_from_environment())
    }

    fn new(spec: &str, access: Access) -> Result<Self, Error> {
        let (provider, name) = Provider::split(spec)?;
        if let (None, Some(variable)) = (&access.key, provider.key_variables().first()) {
            return Err(Error::MissingKey { model: spec.into(), variable });
        }
        let client = Client::new().map_err(|error| Error::Unreachable(error.to_string()))?;
        Ok(Self { provider, name: name.into(), access, client })
    }

    /// One answer to one question, with no tools.
    pub async fn ask(&self, instructions: &str, question: &str) -> Result<String, Error> {
        let request = ChatRequest::from_user(question).with_system(instructions);
        let mut step = Step::default();
        self.answer(request, &mut step, &mut drop).await?;
        Ok(step.text)
    }

    /// Streams an answer into `step`, and waits out a rate limit.
    pub(crate) async fn answer(
        &self,
        request: ChatRequest,
        step: &mut Step,
        emit: &mut impl FnMut(Event),
    ) -> Result<Stop, Error> {
        let mut retries = 0;
        loop {
            let outcome = self.stream(request.clone(), step, emit).await;
            let Err(Error::Busy { detail, wait }) = &outcome else { return outcome };
            let wait = wait.unwrap_or(FIRST_WAIT * 2u32.pow(retries));
            // Text that has been shown cannot be taken back.
            if retries == RETRIES || wait > LONGEST_WAIT || !step.text.is_empty() {
                return outcome;
            }
            let seconds = wait.as_secs_f32();
            emit(Event::Notice(format!("{self} is busy ({detail}). Trying again in {seconds} s.")));
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn stream(
        &self,
        request: ChatRequest,
        step: &mut Step,
        emit: &mut impl FnMut(Event),
    ) -> Result<Stop, Error> {
        let key = self.access.key.as_deref();
        let failed = |error| Error::from_library(&error, key);
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(self.provider.endpoint(self.access.address.as_deref())),
            auth: AuthData::from_single(key.unwrap_or_default()),
            model: ModelIden::new(self.provider.adapter(), self.name.clone()),
        };
        let mut options = ChatOptions::default()
            .with_capture_tool_calls(true)
            .with_capture_reasoning_content(true)
            .with_stream_header_timeout(SILENCE)
            .with_stream_read_timeout(SILENCE);
        if self.provider == Provider::Anthropic {
            // The others cache the tools and the instructions unasked.
            options = options.with_cache_control(CacheControl::Ephemeral);
        }
        let response = self.client.exec_chat_stream(target, request, Some(&options)).await;
        let mut stream = response.map_err(failed)?.stream;
        while let Some(event) = stream.next().await {
            match event.map_err(failed)? {
                ChatStreamEvent::Chunk(chunk) if !chunk.content.is_empty() => {
                    step.text += &chunk.content;
                    emit(Event::Text(chunk.content));
                }
                ChatStreamEvent::ReasoningChunk(chunk) => emit(Event::Thought(chunk.content)),
                ChatStreamEvent::End(end) => {
                    return Ok(match end.captured_stop_reason {
                        // A call that was cut off must not run.
                        Some(StopReason::MaxTokens(_)) => Stop::MaxTokens,
                        Some(StopReason::ContentFilter(_)) => Stop::Filtered,
                        _ => {
                            wire::complete_step(step, end.captured_content.unwrap_or_default());
                            Stop::Done
                        }
                    });
                }
                _ => {}
            }
        }
        Err(Error::Unreachable("its answer broke off".into()))
    }
}
