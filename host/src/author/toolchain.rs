//! Each language's tools, installed at pinned versions into Corral's cache.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::project::{Language, Project};
use super::step;
use crate::{home, sha256};

const GO_PACKAGE: &str = "go-nocgo=1.26";
const OLDEST_GO: u32 = 26;
const GET_GO: &str =
    "install Go 1.26 or later from https://go.dev/dl, or install micromamba and Corral will fetch it";
const GET_NODE: &str = "install Node 20 or later from https://nodejs.org";
const GET_PYTHON: &str =
    "install Python 3.11 or later with its venv module, as with `sudo apt install python3-venv`";
const GET_RUST: &str = "install Rust from https://rustup.rs";
const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// Runs a tool, with all its output on stderr. `remedy` is for when it is not there.
pub fn run(command: &mut Command, remedy: &str) -> Result<bool> {
    let status = command.stdin(Stdio::null()).stdout(std::io::stderr()).status();
    Ok(status
        .with_context(|| format!("cannot run `{}`; {remedy}", command.get_program().display()))?
        .success())
}

fn install_with(command: &mut Command, remedy: &str) -> Result<()> {
    ensure!(
        run(command, remedy)?,
        "`{}` could not install the tools, and says why above. If the network is fine, {remedy}",
        command.get_program().display(),
    );
    Ok(())
}

/// The command that runs the build script of a project's SDK, once its tools are there.
pub fn build_script(project: &Project, cache: &Path) -> Result<Command> {
    let scripts = project.sdk().join("tools");
    let (program, script, tools): (PathBuf, &[&OsStr], _) = match project.language {
        Language::Python | Language::C => {
            let pins = scripts.join("requirements.txt");
            let python = |venv: &Path| venv.join(if cfg!(windows) { "Scripts/python" } else { "bin/python" });
            let venv = cached(project, cache, &std::fs::read(&pins)?, |venv| {
                install_with(Command::new(PYTHON).args(["-m", "venv"]).arg(venv), GET_PYTHON)?;
                let install = [
                    "-m",
                    "pip",
                    "install",
                    "--disable-pip-version-check",
                    "--only-binary",
                    ":all:",
                    "--requirement",
                ];
                install_with(Command::new(python(venv)).args(install).arg(&pins), GET_PYTHON)
            })?;
            (python(&venv), &["-B".as_ref(), ".corral/sdk/tools/build.py".as_ref()], venv)
        }
        Language::Js => {
            let tools =
                cached(project, cache, &std::fs::read(scripts.join("package-lock.json"))?, |tools| {
                    for pins in ["package.json", "package-lock.json"] {
                        std::fs::copy(scripts.join(pins), tools.join(pins))?;
                    }
                    let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
                    install_with(
                        Command::new(npm).args(["ci", "--no-audit", "--no-fund"]).current_dir(tools),
                        GET_NODE,
                    )
                })?;
            ("node".into(), &[".corral/sdk/tools/build.mjs".as_ref()], tools)
        }
        Language::Go => {
            let go = if has_recent_go() { "go".into() } else { install_go(project, cache)? };
            (go, &["run".as_ref(), ".corral/sdk/tools/build.go".as_ref()], cache.to_owned())
        }
        Language::Rust => anyhow::bail!("Rust is built by cargo"),
    };
    let mut command = Command::new(&program);
    command.args(script).env("CORRAL_TOOLS", tools).env("CORRAL_INTERPRETER", program);
    Ok(command)
}

fn has_recent_go() -> bool {
    let minor = || {
        let version = Command::new("go").args(["env", "GOVERSION"]).output().ok()?.stdout;
        String::from_utf8(version)
            .ok()?
            .strip_prefix("go1.")?
            .split(|c: char| !c.is_ascii_digit())
            .next()?
            .parse()
            .ok()
    };
    minor().is_some_and(|minor: u32| minor >= OLDEST_GO)
}

fn install_go(project: &Project, cache: &Path) -> Result<PathBuf> {
    let tools = cached(project, cache, GO_PACKAGE.as_bytes(), |tools| {
        let create = [
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            GO_PACKAGE,
            "--prefix",
        ];
        install_with(Command::new("micromamba").args(create).arg(tools.join("env")), GET_GO)
    })?;
    Ok(tools.join("env").join("bin").join("go"))
}

/// The folder of the tools that `pins` names. Builds that start at once install them once, and an
/// install that was interrupted is made again.
fn cached(
    project: &Project,
    cache: &Path,
    pins: &[u8],
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let (all, language) = (cache.join(super::TOOLS), project.language.id());
    let tools = all.join(format!("{language}-{}", &sha256::of(pins)[..16]));
    home::create_private_dir(&all)?;
    let lock = File::create(tools.with_extension("lock"))?;
    lock.lock()?;
    let installed = tools.join("installed");
    if !installed.exists() {
        step(format!("installing the {language} tools into {}; this happens once", tools.display()));
        if tools.exists() {
            std::fs::remove_dir_all(&tools)?;
        }
        std::fs::create_dir(&tools)?;
        install(&tools)?;
        File::create(installed)?;
    }
    Ok(tools)
}

/// Builds with cargo, and gives the component's path. None if the build failed.
pub fn cargo_build(project: &Project) -> Result<Option<PathBuf>> {
    const TARGET: &str = "wasm32-wasip2";
    let in_project = |program| {
        let mut command = Command::new(program);
        command.current_dir(&project.folder).stderr(Stdio::inherit());
        command
    };
    let library = in_project("rustc").args(["--print", "target-libdir", "--target", TARGET]).output();
    let library =
        String::from_utf8(library.with_context(|| format!("cannot run `rustc`; {GET_RUST}"))?.stdout)?;
    if !Path::new(library.trim()).is_dir() {
        step(format!("adding Rust's {TARGET} target"));
        install_with(in_project("rustup").args(["target", "add", TARGET]), GET_RUST)?;
    }
    let built = in_project("cargo")
        .args(["build", "--release", "--target", TARGET, "--message-format", "json-render-diagnostics"])
        .output();
    let built = built.with_context(|| format!("cannot run `cargo`; {GET_RUST}"))?;
    if !built.status.success() {
        return Ok(None);
    }
    let messages =
        serde_json::Deserializer::from_slice(&built.stdout).into_iter::<serde_json::Value>().flatten();
    let files = messages.flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default());
    let component = files
        .filter_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from))
        .last();
    component.context("cargo built no component; write `crate-type = [\"cdylib\"]` under [lib]").map(Some)
}
