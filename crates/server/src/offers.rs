//! MCP's resources and prompts, which tools declare. Reading a resource is a call of its tool.

use rmcp::{
    ErrorData,
    model::{
        GetPromptRequestParams, GetPromptResult, ListPromptsResult, ListResourcesResult, Prompt,
        PromptArgument, PromptMessage, ReadResourceResult, Resource, ResourceContents, Role,
    },
};
use serde_json::Value;
use tools::Spec;

use crate::Answer;

const JSON: &str = "application/json";

pub fn resources(specs: &[Spec]) -> ListResourcesResult {
    let resource = |spec: &Spec| {
        let resource = Resource::new(spec.resource.as_ref()?, &spec.name);
        Some(resource.with_description(spec.summary()).with_mime_type(JSON))
    };
    ListResourcesResult::with_all_items(specs.iter().filter_map(resource).collect())
}

pub fn tool_behind<'a>(specs: &'a [Spec], uri: &str) -> Result<&'a str, ErrorData> {
    let found = specs.iter().find(|spec| spec.resource.as_deref() == Some(uri));
    let missing = || ErrorData::resource_not_found(format!("There is no resource {uri:?}."), None);
    found.map(|spec| spec.name.as_str()).ok_or_else(missing)
}

pub fn contents(uri: &str, answer: Answer) -> Result<ReadResourceResult, ErrorData> {
    if !answer.is_ok() {
        let message = format!("{} {}", answer.text("say"), answer.text("hint"));
        return Err(ErrorData::internal_error(message, Some(answer.json.into())));
    }
    let text = ResourceContents::text(answer.json_text(), uri).with_mime_type(JSON);
    Ok(ReadResourceResult::new(vec![text]))
}

pub fn prompts(specs: &[Spec]) -> ListPromptsResult {
    let argument = |(name, default): &(String, String)| {
        let argument = PromptArgument::new(name).with_required(false);
        argument.with_description(format!("If left out: {default}"))
    };
    let prompts = specs.iter().flat_map(|spec| &spec.prompts).map(|prompt| {
        let arguments = prompt.arguments.iter().map(argument).collect();
        Prompt::new(&prompt.name, Some(&prompt.description), Some(arguments))
    });
    ListPromptsResult::with_all_items(prompts.collect())
}

pub fn prompt(
    specs: &[Spec],
    request: &GetPromptRequestParams,
) -> Result<GetPromptResult, ErrorData> {
    let mut prompts = specs.iter().flat_map(|spec| &spec.prompts);
    let Some(prompt) = prompts.find(|prompt| prompt.name == request.name) else {
        let message = format!("There is no prompt {:?}.", request.name);
        return Err(ErrorData::invalid_params(message, None));
    };
    let text = prompt.arguments.iter().fold(prompt.text.clone(), |text, (name, default)| {
        let given = request.arguments.as_ref().and_then(|given| given.get(name));
        let given = given.and_then(Value::as_str).filter(|given| !given.trim().is_empty());
        text.replace(&format!("{{{name}}}"), given.unwrap_or(default))
    });
    Ok(GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]))
}
