//! Everything that a guest can import, each behind the grant that allows it.

mod activity;
mod denial;
mod files;
mod grants;
mod network;
mod notices;
mod output;
mod scope;
mod secrets;
mod settings;
mod store;
mod streams;

use std::sync::Arc;

use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

pub use activity::Activity;
pub use denial::Denial;
pub use files::OwnFiles;
pub use grants::{Effects, Grants, Shared};
pub use network::Network;
pub use notices::{Announcer, Change, Listener, Notice};
pub use scope::{Access, Scope};
pub use secrets::Secrets;

/// With the size of a header block, this bounds the host memory behind one instance's handles.
pub const MOST_HANDLES: usize = 1024;
const LARGEST_HEADERS: usize = 32 << 10;
const MOST_RANDOM_BYTES: u64 = 64 << 10;

/// The host's side of one instance.
pub struct Sandbox {
    scope: Arc<Scope>,
    table: ResourceTable,
    /// Built on first use, which many calls never reach.
    wasi: Option<Box<WasiCtx>>,
    http: WasiHttpCtx,
    outbound: network::Outbound,
    files: files::Handles,
    sockets: network::Sockets,
    swaps: store::Swaps,
    /// An instance only ever serves one.
    user: Arc<str>,
}

impl Sandbox {
    /// It can do nothing until a call begins on its [`Scope`].
    pub fn new(grants: Arc<Grants>, user: Arc<str>) -> Self {
        let scope = Arc::new(Scope::new(grants));
        let mut table = ResourceTable::new();
        table.set_max_capacity(MOST_HANDLES);
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(LARGEST_HEADERS);
        Self {
            outbound: network::Outbound(scope.clone()),
            scope,
            table,
            wasi: None,
            http,
            files: Default::default(),
            sockets: Default::default(),
            swaps: Default::default(),
            user,
        }
    }

    /// Closes every handle. The instance must not run again.
    pub fn close(&mut self) {
        *self = Self::new(self.scope.grants.clone(), self.user.clone());
    }

    pub fn scope(&self) -> &Arc<Scope> {
        &self.scope
    }
}

impl WasiView for Sandbox {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let ctx = self.wasi.get_or_insert_with(|| {
            let mut wasi = WasiCtx::builder();
            wasi.stdout(output::Capture(self.scope.clone()))
                .stderr(output::Capture(self.scope.clone()))
                .envs(&self.scope.grants.env)
                .max_random_size(MOST_RANDOM_BYTES)
                // A call that has folders runs on a thread of its own.
                .allow_blocking_current_thread(true);
            network::allow_only_connecting(&mut wasi);
            Box::new(wasi.build())
        });
        WasiCtxView { ctx, table: &mut self.table }
    }
}

impl WasiHttpView for Sandbox {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { ctx: &mut self.http, table: &mut self.table, hooks: &mut self.outbound }
    }
}

/// Defines every import. All guests get all of them, since many import what they never call;
/// what is not granted is refused when it is called.
pub fn link<T>(linker: &mut Linker<T>) -> wasmtime::Result<()>
where
    T: AsMut<Sandbox> + WasiView + WasiHttpView + 'static,
{
    wasmtime_wasi::p2::add_to_linker_async(linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)?;
    notices::link(linker)?;
    settings::link(linker)?;
    store::link(linker)?;
    // These replace the stock interfaces with filters around them.
    linker.allow_shadowing(true);
    files::link(linker)?;
    network::link(linker)
}
