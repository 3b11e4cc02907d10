//! `protocol --list`: the models, with their parameters and properties.

use samefate_protocol::{LIBRARY, Model};
use serde::Serialize;

use super::question::{ProtocolQuestion, in_model, open_model};
use crate::error::Error;

#[derive(Serialize)]
pub struct ModelList {
    pub models: Vec<ModelSummary>,
    /// The built-in files that the models import.
    pub parts: Vec<&'static str>,
}

#[derive(Serialize)]
pub struct ModelSummary {
    pub name: String,
    pub summary: String,
    pub parameters: Vec<Parameter>,
    pub properties: Vec<String>,
    /// The properties that are checked only if they are named.
    pub optional: Vec<String>,
}

#[derive(Serialize)]
pub struct Parameter {
    pub name: String,
    #[serde(rename = "type")]
    pub choices: String,
    pub value: String,
}

/// Describes the built-in models, or the one that is named.
pub fn list_models(question: &ProtocolQuestion) -> Result<ModelList, Error> {
    question.refuse_drawing("--list")?;
    if let Some(name) = &question.model {
        return Ok(ModelList { models: vec![summarise(name, question)?], parts: vec![] });
    }
    let built_in = |is_part| LIBRARY.iter().filter(move |entry| entry.is_part() == is_part).map(|entry| entry.name);
    let models = built_in(false).map(|name| summarise(name, question)).collect::<Result<_, _>>()?;
    Ok(ModelList { models, parts: built_in(true).collect() })
}

fn summarise(name: &str, question: &ProtocolQuestion) -> Result<ModelSummary, Error> {
    let source = open_model(name)?;
    let model = Model::new(&source, &question.settings()?).map_err(in_model)?;
    let parameter = |samefate_protocol::Parameter { name, choices, value, .. }| Parameter { name, choices, value };
    let named = |wanted| model.properties().filter(move |&(_, is_optional)| is_optional == wanted);
    let [properties, optional] = [false, true].map(|wanted| named(wanted).map(|(name, _)| name.into()).collect());
    Ok(ModelSummary {
        name: name.into(),
        summary: source.text.lines().next().and_then(|line| line.strip_prefix('#')).unwrap_or_default().trim().into(),
        parameters: model.parameters().iter().cloned().map(parameter).collect(),
        properties,
        optional,
    })
}
