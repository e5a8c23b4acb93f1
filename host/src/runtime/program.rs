//! A component and what it says about itself. Its code is loaded only when a call needs it.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;
use wasmtime::component::Component;

use super::code::{self, Code, exports};
use super::runner::{Call, Runner};
use super::{Runtime, plain};
use crate::capabilities::{Access, Grants};
use crate::config::{Instancing, Limits};
use crate::contract::Description;
use crate::sha256;
use crate::source::Source;

/// What is known of a component without running it again.
#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    pub description: Description,
    /// The interfaces of the contract that it exports.
    pub interfaces: Vec<String>,
    /// For a plain component, the function behind each tool of `description`.
    pub functions: Vec<plain::Function>,
    /// Why some of a plain component's functions are not tools.
    pub left_out: Vec<String>,
}

pub struct Program {
    pub runtime: Arc<Runtime>,
    /// The SHA-256 of its component.
    pub digest: String,
    source: Source,
    limits: Limits,
    code: OnceCell<Result<Code, String>>,
}

impl Program {
    /// Finds the component at `source`. Only a new or changed file is read.
    pub async fn open(runtime: Arc<Runtime>, source: &Source, limits: Limits) -> Result<Arc<Self>> {
        let stamp = source.stamp();
        let known = stamp.as_deref().map(|stamp| runtime.cache.digest(stamp));
        let digest = match known.as_ref().and_then(|known| known.read()) {
            Some(digest) => digest,
            None => {
                let source = source.clone();
                let hash = move || {
                    let digest = sha256::of(&source.read()?);
                    if let Some(known) = known.filter(|_| source.stamp() == stamp) {
                        known.write(&digest)?;
                    }
                    anyhow::Ok(digest)
                };
                tokio::task::spawn_blocking(hash).await??
            }
        };
        Ok(Arc::new(Self { runtime, digest, source: source.clone(), limits, code: OnceCell::new() }))
    }

    /// Its summary, from the cache or by running `describe` under `no_grants`.
    pub async fn summary(self: &Arc<Self>, no_grants: impl FnOnce() -> Grants) -> Result<Summary> {
        let cached = self.runtime.cache.description(&self.digest);
        if let Some(summary) = cached.read() {
            return Ok(summary);
        }
        let component = self.code().await?.pre.component();
        let interfaces: Vec<_> =
            code::contract_exports(component).into_iter().map(|(name, _)| name).collect();
        let summary = if interfaces.is_empty() {
            plain::summarize(component)?
        } else {
            let call = Call { user: "".into(), access: Access::default(), activity: Arc::default() };
            let runner = Runner::new(self.clone(), no_grants(), Instancing::Fresh);
            let description = runner.call(call, &exports::DESCRIBE, ()).await.context("`describe` failed")?;
            Summary { description, interfaces, functions: Vec::new(), left_out: Vec::new() }
        };
        cached.write(&summary)?;
        Ok(summary)
    }

    /// The names of all that the component imports, and of all that it exports.
    pub async fn imports_and_exports(&self) -> Result<[Vec<String>; 2]> {
        let component = self.code().await?.pre.component();
        let (shape, engine) = (component.component_type(), component.engine());
        let imports = shape.imports(engine).map(|(name, _)| name.to_owned()).collect();
        Ok([imports, shape.exports(engine).map(|(name, _)| name.to_owned()).collect()])
    }

    pub(super) async fn code(&self) -> Result<&Code> {
        // A failure is kept, so that a component that exhausts the compiler does so only once.
        let load = || Box::pin(async { self.load_code().await.map_err(|error| format!("{error:#}")) });
        let code = self.code.get_or_init(load).await.as_ref();
        code.map_err(|why| anyhow::anyhow!("cannot run {}: {why}", self.source))
    }

    async fn load_code(&self) -> Result<Code> {
        let machine = self.runtime.machine()?;
        let file = self.runtime.cache.code(&machine.key, &self.digest);
        // SAFETY: the file must be this engine's own output and must not change while it is mapped.
        // Its folder is private and out of every plugin's reach, and files enter it only by rename.
        let map = || unsafe { Component::deserialize_file(&machine.engine, &file) };
        let component = match map() {
            Ok(component) => component,
            Err(_) => {
                let bytes = self.source.read()?;
                ensure!(sha256::of(&bytes) == self.digest, "the file changed after it was loaded");
                tracing::debug!("compiling {}", self.source);
                self.runtime.compiler.compile(&bytes, &machine.key, &file, &self.limits).await?;
                map()?
            }
        };
        Code::link(machine, &component)
    }
}
