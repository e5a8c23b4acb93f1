//! WASI streams that ask permission for every transfer.

use bytes::Bytes;
use wasmtime::component::{Resource, ResourceTable, ResourceTableError};
use wasmtime_wasi::p2::{
    DynInputStream, DynOutputStream, InputStream, OutputStream, Pollable, StreamError, StreamResult,
};

/// Decides whether so many bytes may pass.
pub trait Toll: FnMut(usize) -> std::io::Result<()> + Send + 'static {}
impl<F: FnMut(usize) -> std::io::Result<()> + Send + 'static> Toll for F {}

struct Guarded<S, T> {
    inner: S,
    toll: T,
}

impl<S, T: Toll> Guarded<S, T> {
    fn pay(&mut self, bytes: &Bytes) -> StreamResult<()> {
        (self.toll)(bytes.len()).map_err(|error| StreamError::LastOperationFailed(error.into()))
    }
}

/// Puts `toll` on a stream that is already in the table.
pub fn guard_input(
    table: &mut ResourceTable,
    stream: &Resource<DynInputStream>,
    toll: impl Toll,
) -> Result<(), ResourceTableError> {
    let slot = table.get_mut(stream)?;
    let inner = std::mem::replace(slot, Box::new(wasmtime_wasi::p2::pipe::ClosedInputStream));
    *slot = Box::new(Guarded { inner, toll });
    Ok(())
}

/// Puts `toll` on a stream that is already in the table.
pub fn guard_output(
    table: &mut ResourceTable,
    stream: &Resource<DynOutputStream>,
    toll: impl Toll,
) -> Result<(), ResourceTableError> {
    let slot = table.get_mut(stream)?;
    let inner = std::mem::replace(slot, Box::new(wasmtime_wasi::p2::pipe::ClosedOutputStream));
    *slot = Box::new(Guarded { inner, toll });
    Ok(())
}

#[async_trait::async_trait]
impl<S: Pollable, T: Toll> Pollable for Guarded<S, T> {
    async fn ready(&mut self) {
        self.inner.ready().await;
    }
}

#[async_trait::async_trait]
impl<T: Toll> InputStream for Guarded<DynInputStream, T> {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let bytes = self.inner.read(size)?;
        self.pay(&bytes).map(|()| bytes)
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        let bytes = self.inner.blocking_read(size).await?;
        self.pay(&bytes).map(|()| bytes)
    }

    async fn cancel(&mut self) {
        self.inner.cancel().await;
    }
}

#[async_trait::async_trait]
impl<T: Toll> OutputStream for Guarded<DynOutputStream, T> {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.pay(&bytes)?;
        self.inner.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.pay(&bytes)?;
        self.inner.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.inner.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.inner.check_write()
    }

    async fn cancel(&mut self) {
        self.inner.cancel().await;
    }
}

/// Implements methods of a WASI trait by passing them to the stock implementation unchanged.
macro_rules! pass_on {
    ($interface:path, $stock:ident; $(fn $name:ident($($arg:ident: $ty:ty),*) -> $out:ty;)*) => {$(
        fn $name(&mut self, $($arg: $ty),*) -> $out {
            <_ as $interface>::$name(&mut self.$stock(), $($arg),*)
        }
    )*};
}
pub(super) use pass_on;
