//! Plain components, which export no Corral interface: each function is a tool.

mod schema;
mod values;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wasmtime::Store;
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, Instance, Type, Val};

use super::code::Code;
use super::instance::State;
use super::program::Summary;
use super::runner::Job;
use crate::contract::tools::ToolResult;
use crate::contract::{Block, Content, Description, ToolDefinition, ToolHints};
use crate::error::Error;

/// An exported function.
#[derive(Clone, Serialize, Deserialize)]
pub struct Function {
    interface: Option<String>,
    name: String,
}

impl Function {
    /// Its possible tool names, the shortest first.
    fn tool_names(&self) -> [String; 4] {
        let versioned = self.interface.as_deref().unwrap_or_default();
        let whole = versioned.split('@').next().unwrap_or_default();
        let short = whole.rsplit('/').next().unwrap_or_default();
        ["", short, whole, versioned].map(|interface| {
            let words = interface.split(|c: char| !c.is_ascii_alphanumeric()).chain(self.name.split('-'));
            words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
        })
    }
}

impl std::fmt::Display for Function {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.interface {
            Some(interface) => write!(f, "{interface}#{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

fn snake_case(name: &str) -> String {
    name.replace('-', "_")
}

fn exported_functions(component: &Component) -> Vec<(Function, ComponentFunc)> {
    let engine = component.engine();
    let mut found = Vec::new();
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            ComponentItem::ComponentFunc(ty) => {
                found.push((Function { interface: None, name: name.into() }, ty))
            }
            // Toolchains add these for the runtime, not for callers.
            ComponentItem::ComponentInstance(_) if name.starts_with("wasi:") => {}
            ComponentItem::ComponentInstance(instance) => {
                for (function, export) in instance.exports(engine) {
                    if let ComponentItem::ComponentFunc(ty) = export.ty {
                        found.push((Function { interface: Some(name.into()), name: function.into() }, ty));
                    }
                }
            }
            _ => {}
        }
    }
    found
}

pub fn summarize(component: &Component) -> Result<Summary> {
    let (mut usable, mut left_out) = (Vec::new(), Vec::new());
    for (function, ty) in exported_functions(component) {
        match define(&function, &ty) {
            Ok(tool) => usable.push((function.tool_names(), function, tool)),
            Err(why) => left_out.push(format!("the function `{function}` is left out: {why}")),
        }
    }
    ensure!(
        !usable.is_empty(),
        "it exports neither Corral's interfaces nor a function that could be a tool{}",
        left_out.first().map(|why| format!(" ({why})")).unwrap_or_default(),
    );
    let mut uses = std::collections::HashMap::<_, usize>::new();
    for (names, ..) in &usable {
        names.iter().enumerate().for_each(|name| *uses.entry(name).or_default() += 1);
    }
    let tools = usable.iter().map(|(names, _, tool)| {
        let unique =
            names.iter().enumerate().find(|name| uses[name] == 1).map_or(&names[3], |(_, name)| name);
        ToolDefinition { name: unique.clone(), ..tool.clone() }
    });
    let description = Description {
        name: String::new(),
        version: String::new(),
        title: None,
        summary: None,
        website_url: None,
        icons: Vec::new(),
        tools: tools.collect(),
        prompts: Vec::new(),
        uri_prefixes: Vec::new(),
        templates: Vec::new(),
        settings: Vec::new(),
        permissions: Vec::new(),
        meta: None,
    };
    let functions = usable.into_iter().map(|(_, function, _)| function).collect();
    Ok(Summary { description, interfaces: Vec::new(), functions, left_out })
}

fn define(function: &Function, ty: &ComponentFunc) -> Result<ToolDefinition, &'static str> {
    let input = schema::object(ty.params())?;
    let returned = ty.results().next();
    returned.as_ref().map(schema::of).transpose()?;
    let output = match success_type(returned) {
        None | Some(Type::String) => None,
        Some(record @ Type::Record(_)) => Some(schema::of(&record)?),
        Some(other) => Some(json!({
            "type": "object",
            "properties": { "result": schema::of(&other)? },
            "required": ["result"],
        })),
    };
    Ok(ToolDefinition {
        name: function.name.clone(),
        title: None,
        description: Some(format!("Calls the function `{function}`.")),
        input_schema: input.to_string(),
        output_schema: output.map(|schema| schema.to_string()),
        hints: ToolHints { read_only: None, destructive: None, idempotent: None, open_world: None },
        needs: Vec::new(),
        icons: Vec::new(),
        meta: None,
    })
}

fn success_type(returned: Option<Type>) -> Option<Type> {
    match returned {
        Some(Type::Result(result)) => result.ok(),
        other => other,
    }
}

/// One call, with arguments that match the function's schema.
pub struct Invocation {
    pub function: Function,
    pub arguments: Value,
}

impl Job for Invocation {
    type Output = Result<ToolResult, Error>;

    async fn run(
        self,
        store: &mut Store<State>,
        instance: Instance,
        code: &Code,
    ) -> wasmtime::Result<Self::Output> {
        let Self { function: Function { interface, name }, mut arguments } = self;
        let component = code.pre.component();
        let interface = interface.and_then(|interface| component.get_export_index(None, &interface));
        let index = component.get_export_index(interface.as_ref(), &name);
        let Some(function) = index.and_then(|index| instance.get_func(&mut *store, index)) else {
            wasmtime::bail!("it does not export `{name}`");
        };
        let ty = function.ty(&*store);
        let params = ty.params().map(|(name, ty)| values::field(&mut arguments, name, &ty));
        let params = match params.collect::<Result<Vec<_>, _>>() {
            Ok(params) => params,
            Err(error) => return Ok(Err(error)),
        };
        let mut results = vec![Val::Bool(false); ty.results().len()];
        function.call_async(store, &params, &mut results).await?;
        Ok(tool_result(results.pop()))
    }
}

fn tool_result(returned: Option<Val>) -> Result<ToolResult, Error> {
    let success = match returned {
        Some(Val::Result(Ok(success))) => success.map(|success| *success),
        Some(Val::Result(Err(None))) => {
            return Err(Error::failed("The function failed, and gave no reason."));
        }
        Some(Val::Result(Err(Some(error)))) => {
            return Err(Error::failed(match values::to_json(*error)? {
                Value::String(message) => message,
                other => other.to_string(),
            }));
        }
        other => other,
    };
    let (text, structured) = match success {
        None => (Some("Done.".to_owned()), None),
        Some(Val::String(text)) => (Some(text), None),
        Some(record @ Val::Record(_)) => (None, Some(values::to_json(record)?)),
        Some(other) => (None, Some(Value::from_iter([("result", values::to_json(other)?)]))),
    };
    let content = text.map(|text| Content { block: Block::Text(text), annotations: None, meta: None });
    Ok(ToolResult {
        content: content.into_iter().collect(),
        structured: structured.map(|value| value.to_string()),
        is_error: false,
        meta: None,
    })
}
