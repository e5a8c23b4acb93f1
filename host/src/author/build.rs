//! From a project's sources to its component.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::project::{Language, Project};
use super::{Workshop, component, link, review, step, toolchain, tree};
use crate::error::Error;
use crate::source::Source;
use crate::stamp::Stamp;
use crate::text;

const POLL: Duration = Duration::from_millis(250);

/// Replaces the project's component in one step, and only with one that loads. A server that runs it
/// finds it compiled already.
pub async fn build(project: &Project, workshop: &Workshop) -> Result<()> {
    let (start, scratch) = (Instant::now(), project.scratch());
    std::fs::create_dir_all(&scratch).with_context(|| format!("cannot create {}", scratch.display()))?;
    let alone = std::fs::File::create(scratch.join("lock"))?;
    alone.lock()?;
    project.refresh_sdk()?;
    let staged = scratch.join("plugin.wasm");
    let built = if project.language == Language::Rust {
        step(format!("building {}", project.name));
        toolchain::cargo_build(project)?
    } else {
        let mut script = toolchain::build_script(project, &workshop.home.cache)?;
        step(format!("building {}", project.name));
        script
            .current_dir(&project.folder)
            .env("CORRAL_SDK", project.sdk())
            .env("CORRAL_SCRATCH", &scratch)
            .env("CORRAL_OUTPUT", &staged);
        toolchain::run(&mut script, "install it, or delete `tools` in Corral's cache")?
            .then(|| staged.clone())
    };
    let built = built.ok_or_else(|| Error::failed("the build failed, for the reason above"))?;
    let bytes = std::fs::read(&built).with_context(|| format!("the build left no {}", built.display()))?;
    let failed = |error: anyhow::Error| Error::failed(format!("{error:#}"));
    let bytes = match project.language {
        Language::Python => link::link(&bytes).map_err(failed)?,
        _ => component::wrap(bytes, &project.sdk().join("wit")).map_err(failed)?,
    };
    std::fs::write(&staged, &bytes)?;

    step("compiling it for this machine");
    let review = review(Source::Path(staged.clone()), &project.name, workshop).await.map_err(failed)?;
    std::fs::rename(&staged, project.component())?;
    let (size, took) = (bytesize::ByteSize(bytes.len() as u64), start.elapsed().as_secs_f32());
    step(format!("built {} ({size}) in {took:.1} s", project.component().display()));
    review.errors.iter().for_each(|error| eprintln!("warning: {}", text::one_line(error)));
    Ok(())
}

/// Builds now, and again after every change, for ever.
pub async fn watch(project: &Project, workshop: &Workshop) -> ! {
    let sources = || {
        let names = tree::source_files(&project.folder).unwrap_or_default().into_iter();
        let stamped = names
            .filter(|name| !name.ends_with(".wasm") && !name.ends_with(".log"))
            .map(|name| (Stamp::of(&project.folder.join(&name)), name));
        stamped.collect::<Vec<_>>()
    };
    loop {
        let built_from = sources();
        if let Err(error) = build(project, workshop).await {
            eprintln!("error: {}", text::printable(&format!("{error:#}")));
        }
        step("waiting for changes");
        while sources() == built_from {
            tokio::time::sleep(POLL).await;
        }
    }
}
