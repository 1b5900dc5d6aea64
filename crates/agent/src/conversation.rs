//! The loop of a turn: ask the model, run the tools that it calls, and ask again.

use serde_json::Value;

use crate::{
    Error, History, Model, Prompt, ToolCall, ToolResult,
    history::{Step, Turn},
    wire,
};

/// How often the model may answer in one turn.
const MAX_STEPS: usize = 50;
const MAX_RESULT_BYTES: usize = 100_000;
const IN_DOUBT: &str = "The turn was cut off while this call ran. It may have had its effect.";

#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON schema of its arguments.
    pub schema: Value,
}

/// What a model may call.
pub trait Tools: Sync {
    /// Asked before each request to the model, so tools may come and go within a turn.
    fn list(&self) -> impl Future<Output = Vec<ToolSpec>> + Send;
    /// Calls run one at a time. The future is dropped if the turn is cancelled.
    fn call(&self, call: &ToolCall) -> impl Future<Output = ToolResult> + Send;

    /// Called before each request to the model and each call. Whoever stores the history here
    /// knows, after a crash, of the prompt and of every call that may have had its effect.
    fn checkpoint(&self, _history: &History) {}
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The next piece of the answer.
    Text(String),
    /// The next piece of the model's reasoning.
    Thought(String),
    /// About to run. Its result follows unless the turn is cancelled.
    ToolCall(ToolCall),
    ToolResult {
        id: String,
        result: ToolResult,
    },
    /// A sentence for the person, about a wait or a full context.
    Notice(String),
    /// The last event of every turn, and what `send` returns.
    End(Result<Stop, Error>),
}

/// Why a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Done,
    Cancelled,
    /// The answer was cut off at the model's limit.
    MaxTokens,
    /// The model was still calling tools after 50 answers.
    MaxSteps,
    /// The provider's content filter stopped the answer.
    Filtered,
}

pub struct Conversation {
    model: Model,
    instructions: String,
    history: History,
}

impl Conversation {
    pub fn new(model: Model, instructions: impl Into<String>) -> Self {
        Self { model, instructions: instructions.into(), history: History::default() }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The history carries over, to another provider too.
    pub fn set_model(&mut self, model: Model) {
        self.model = model;
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// `History::default()` starts afresh.
    pub fn restore(&mut self, history: History) {
        self.history = history;
    }

    /// Runs one turn, until it ends or `cancel` completes. However it ends, even by dropping this
    /// future, the history holds what happened and the conversation can go on.
    pub async fn send(
        &mut self,
        prompt: impl Into<Prompt>,
        tools: &impl Tools,
        cancel: impl Future<Output = ()>,
        mut emit: impl FnMut(Event),
    ) -> Result<Stop, Error> {
        let before = self.history.clone();
        self.history.turns.push(Turn { prompt: prompt.into(), steps: Vec::new() });
        let outcome = tokio::select! {
            biased;
            () = cancel => Ok(Stop::Cancelled),
            outcome = self.run(tools, &mut emit) => outcome,
        };
        // A prompt that the provider refuses would fail every later turn too.
        if outcome.is_err()
            && self.steps().iter().all(|it| it.text.is_empty() && it.calls.is_empty())
        {
            self.history = before;
        }
        emit(Event::End(outcome.clone()));
        outcome
    }

    fn steps(&mut self) -> &mut Vec<Step> {
        &mut self.history.turns.last_mut().expect("a turn has begun").steps
    }

    fn calls(&mut self) -> &mut [(ToolCall, ToolResult)] {
        &mut self.steps().last_mut().expect("the model has answered").calls
    }

    async fn run(
        &mut self,
        tools: &impl Tools,
        emit: &mut impl FnMut(Event),
    ) -> Result<Stop, Error> {
        for _ in 0..MAX_STEPS {
            tools.checkpoint(&self.history);
            let stop = self.next_step(&tools.list().await, emit).await?;
            if self.calls().is_empty() {
                return Ok(stop);
            }
            for index in 0..self.calls().len() {
                self.calls()[index].1.text = IN_DOUBT.into();
                tools.checkpoint(&self.history);
                let (call, result) = &mut self.calls()[index];
                emit(Event::ToolCall(call.clone()));
                *result = tools.call(call).await;
                if result.text.len() > MAX_RESULT_BYTES {
                    result.text.truncate(result.text.floor_char_boundary(MAX_RESULT_BYTES));
                    result.text += &format!(" [cut off at {MAX_RESULT_BYTES} bytes]");
                }
                emit(Event::ToolResult { id: call.id.clone(), result: result.clone() });
            }
            self.history.forget_old_pictures();
        }
        Ok(Stop::MaxSteps)
    }

    async fn next_step(
        &mut self,
        tools: &[ToolSpec],
        emit: &mut impl FnMut(Event),
    ) -> Result<Stop, Error> {
        let model = self.model.clone();
        self.steps().push(Step { model: model.to_string(), ..Step::default() });
        loop {
            let request = wire::request(&model, &self.instructions, &self.history, tools);
            let step = self.steps().last_mut().expect("it has just been added");
            match model.answer(request, step, emit).await {
                Err(Error::ContextFull) => {
                    let lost = self.history.make_room().ok_or(Error::ContextFull)?;
                    emit(Event::Notice(format!("The model's context was full, so {lost}.")));
                }
                outcome => return outcome,
            }
        }
    }
}
