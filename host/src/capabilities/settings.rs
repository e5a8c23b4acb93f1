//! `wasi:config`: the plugin's settings, which were checked at load.

use wasmtime::component::{HasSelf, Linker};

use super::Sandbox;
use crate::contract::settings::{self, Error};

pub fn link<T: AsMut<Sandbox> + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    settings::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
}

impl settings::Host for Sandbox {
    fn get(&mut self, key: String) -> Result<Option<String>, Error> {
        Ok(self.scope.grants.settings.get(&key).cloned())
    }

    fn get_all(&mut self) -> Result<Vec<(String, String)>, Error> {
        Ok(self.scope.grants.settings.clone().into_iter().collect())
    }
}
