//! A compiled component, linked and with its exports checked.

use std::marker::PhantomData;

use anyhow::{Context, Result, ensure};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower};

use super::engine::{MOST_MEMORIES, MOST_TABLES, Machine};
use super::instance::State;
use crate::contract;

/// A function of the contract, with its Rust signature.
pub struct Export<Params, Output> {
    pub interface: &'static str,
    name: &'static str,
    slot: usize,
    signature: PhantomData<fn(Params) -> Output>,
}

macro_rules! exports {
    ($($constant:ident = $interface:literal $name:literal, $params:ty => $output:ty;)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Slot { $($constant),* }

        $(pub const $constant: Export<$params, $output> = Export {
            interface: $interface,
            name: $name,
            slot: Slot::$constant as usize,
            signature: PhantomData,
        };)*

        pub(super) fn find_all(component: &Component) -> Result<Vec<Option<ComponentExportIndex>>> {
            Ok(vec![$($constant.find(component)?),*])
        }
    };
}

/// Every function that a plugin may export.
pub mod exports {
    use super::*;
    use crate::contract::{
        Context, Description, Failure, PromptDefinition, ToolDefinition, completion, prompts, resources,
        tools,
    };

    pub use super::Export;

    exports! {
        DESCRIBE = "manifest" "describe", () => Description;
        CALL_TOOL = "tools" "call-tool", (Context, String, String) => Result<tools::ToolOutcome, Failure>;
        LIST_RESOURCES = "resources" "list-resources", (Context, Option<String>) => Result<resources::ResourcePage, Failure>;
        READ_RESOURCE = "resources" "read-resource", (Context, resources::ReadRequest) => Result<resources::ReadOutcome, Failure>;
        GET_PROMPT = "prompts" "get-prompt", (Context, String, Vec<(String, String)>) => Result<prompts::PromptOutcome, Failure>;
        COMPLETE = "completion" "complete", (Context, completion::CompletionRequest) => Result<completion::Suggestions, Failure>;
        LIST_TOOLS = "listings" "list-tools", (Context,) => Result<Vec<ToolDefinition>, Failure>;
        LIST_PROMPTS = "listings" "list-prompts", (Context,) => Result<Vec<PromptDefinition>, Failure>;
    }
}

impl<Params: ComponentNamedList + Lower, Output: Lift> Export<Params, Output> {
    fn find(&self, component: &Component) -> Result<Option<ComponentExportIndex>> {
        let (interface, name) = (self.interface, self.name);
        let full_name = format!("{}/{interface}@{}", contract::PACKAGE, contract::VERSION);
        let Some(instance) = component.get_export_index(None, &full_name) else { return Ok(None) };
        let Some((ComponentItem::ComponentFunc(function), index)) =
            component.get_export(Some(&instance), name)
        else {
            anyhow::bail!("its `{full_name}` has no function `{name}`");
        };
        function
            .typecheck::<Params, (Output,)>(&component.component_type().instance_type())
            .map_err(anyhow::Error::from)
            .with_context(|| {
                format!("its `{name}` does not match `{full_name}`; build it again with the current SDK")
            })?;
        Ok(Some(index))
    }
}

pub struct Code {
    pub pre: InstancePre<State>,
    exports: Vec<Option<ComponentExportIndex>>,
}

impl Code {
    pub fn link(machine: &Machine, component: &Component) -> Result<Self> {
        check_contract_version(component)?;
        let needs = component
            .resources_required()
            .context("it imports a core module, which Corral does not provide")?;
        ensure!(
            needs.num_memories <= MOST_MEMORIES && needs.num_tables <= MOST_TABLES,
            "it has {} memories and {} tables, and a plugin may have {MOST_MEMORIES} and {MOST_TABLES}",
            needs.num_memories,
            needs.num_tables,
        );
        let pre = machine.linker.instantiate_pre(component).map_err(anyhow::Error::from);
        Ok(Self {
            pre: pre.context("it imports something that Corral does not provide")?,
            exports: exports::find_all(component)?,
        })
    }

    /// Where `export` is, if the component has it. Its signature has been checked.
    pub fn index<Params, Output>(&self, export: &Export<Params, Output>) -> Option<ComponentExportIndex> {
        self.exports[export.slot]
    }
}

/// The interfaces of the contract that a component exports, each with its version.
pub fn contract_exports(component: &Component) -> Vec<(String, String)> {
    let parts = |name: &str| {
        let name = name.strip_prefix(contract::PACKAGE)?.strip_prefix('/')?;
        let (interface, version) = name.split_once('@').unwrap_or((name, "none"));
        Some((interface.to_owned(), version.to_owned()))
    };
    component.component_type().exports(component.engine()).filter_map(|(name, _)| parts(name)).collect()
}

fn check_contract_version(component: &Component) -> Result<()> {
    let series = |version: &str| version.rsplit_once('.').map(|(series, _)| series.to_owned());
    for (_, version) in contract_exports(component) {
        ensure!(
            series(&version) == series(contract::VERSION),
            "it was built for version {version} of the plugin contract, and this Corral has version {}; \
             upgrade whichever is older",
            contract::VERSION,
        );
    }
    Ok(())
}
