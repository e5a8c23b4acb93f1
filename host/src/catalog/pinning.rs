//! Running only what the lock says.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::definitions::warn;
use super::plugin::Surroundings;
use crate::config::{Pinning, PluginConfig, Profile};
use crate::contract::Description;
use crate::runtime::Program;
use crate::source::Source;

/// A pinned plugin comes from the cache, which is filled again if it has lost the plugin.
pub async fn open(config: &PluginConfig, around: &Surroundings) -> Result<Arc<Program>> {
    let open = async |source: &Source| Program::open(around.runtime.clone(), source, config.limits).await;
    let (source, fetcher) = (&config.source, &around.fetcher);
    let pinned = match &config.pinning {
        Pinning::To(pin, _) => pin.sha256(),
        Pinning::Refused(why) => bail!("{why}"),
        _ if source.is_remote() => return open(&Box::pin(fetcher.latest(source)).await?.copy).await,
        _ => return open(source).await,
    };
    let program = match open(&Source::Path(fetcher.file(pinned))).await {
        Ok(program) if program.digest == pinned => program,
        _ => open(&Box::pin(fetcher.restore(source, pinned)).await?).await?,
    };
    if !source.is_remote() && open(source).await.is_ok_and(|now| now.digest != pinned) {
        let name = &config.name;
        warn(
            config,
            &format!(
                "{source} has changed, and the pinned version runs; to review the change, run `corral update {name}`"
            ),
        );
    }
    Ok(program)
}

/// `describe` can read a clock, so the same bytes need not give the same definitions.
pub fn check(config: &PluginConfig, program: &Program, description: &Description) -> Result<()> {
    let pin = match &config.pinning {
        Pinning::To(pin, _) => pin,
        Pinning::Refused(why) => bail!("{why}"),
        _ => return Ok(()),
    };
    ensure!(program.digest == pin.sha256(), "its bytes differ from the digest in the lock");
    let profile = Profile::of(description);
    match pin.definitions.differences(&profile).first() {
        None => Ok(()),
        Some(difference) => bail!(
            "it describes itself differently from the lock ({}: {}); to review that, run `corral update {}`",
            difference.verb,
            difference.item,
            config.name,
        ),
    }
}
