//! Deciding each file operation, and saying why one is refused.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::OwnedSemaphorePermit;
use wasmtime_wasi::filesystem::Descriptor;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::{FsError, FsResult};

use super::resolve::{Found, Lost, resolve};
use super::rules::{Rule, pattern_for};
use super::{Fd, Mount};
use crate::capabilities::Sandbox;
use crate::capabilities::denial::Denial;
use crate::capabilities::scope::{Allowance, Scope};

/// Where an open descriptor is.
pub(super) struct Place {
    pub mount: Arc<Mount>,
    pub names: Vec<String>,
    pub rule: Option<(Rule, Vec<String>)>,
    /// Held for as long as the descriptor or any of its streams.
    pub _open: Option<Arc<OwnedSemaphorePermit>>,
}

/// The place of each of an instance's descriptors. One that has none stands for all that is not granted.
#[derive(Default)]
pub struct Handles(pub(super) HashMap<u32, Arc<Place>>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Read,
    Change,
}

impl Intent {
    fn verb(self) -> &'static str {
        match self {
            Self::Read => "reading",
            Self::Change => "changing",
        }
    }
}

/// Records a denial, which the guest meets as an ordinary error.
pub(super) fn refuse(scope: &Scope, denial: Denial) -> FsError {
    scope.deny(denial);
    ErrorCode::NotPermitted.into()
}

pub(super) fn spend_disk(scope: &Scope, bytes: u64) -> FsResult<()> {
    if scope.spend(Allowance::Disk, bytes) { Ok(()) } else { Err(ErrorCode::InsufficientSpace.into()) }
}

fn by_rule(mount: &Mount, intent: Intent, rule: Rule, names: &[String]) -> Denial {
    let denial = |why| Denial::of(format!("{} {}, {why}", intent.verb(), mount.guest_path_of(names)));
    let pattern = pattern_for(names, &mount.host_path);
    match rule {
        Rule::Own => denial("which belongs to Corral itself"),
        Rule::Withheld => denial("which is not for this user"),
        Rule::PluginFile => denial("which is the code of a plugin"),
        Rule::Hidden => denial("which is hidden from plugins").unless("unhide", &pattern),
        Rule::Protected => denial("which other programs run").unless("unprotect", &pattern),
    }
}

impl Place {
    pub fn check_change(&self, scope: &Scope) -> FsResult<()> {
        check_change(scope, &self.mount, &self.names, self.rule.as_ref())
    }
}

fn check_change(
    scope: &Scope,
    mount: &Mount,
    names: &[String],
    rule: Option<&(Rule, Vec<String>)>,
) -> FsResult<()> {
    let denial = |why| Denial::of(format!("changing {}, {why}", mount.guest_path_of(names)));
    let denial = if !mount.writable {
        denial("which is granted for reading only").unless("write", &mount.host_path.to_string_lossy())
    } else if !scope.access().change {
        denial("because this call is read-only")
    } else if let Some((rule, names)) = rule {
        by_rule(mount, Intent::Change, *rule, names)
    } else {
        return Ok(());
    };
    Err(refuse(scope, denial))
}

impl Sandbox {
    pub(super) fn place(&self, fd: &Fd) -> FsResult<Arc<Place>> {
        self.files.0.get(&fd.rep()).cloned().ok_or_else(|| ErrorCode::NotPermitted.into())
    }

    /// Finds `path` from `fd`, if the current call may use it as it intends.
    pub(super) fn find(
        &self,
        fd: &Fd,
        path: &str,
        follow: bool,
        intent: Intent,
    ) -> FsResult<(Arc<Mount>, Found)> {
        let Some(place) = self.files.0.get(&fd.rep()) else {
            return Err(refuse(&self.scope, not_granted(path, intent)));
        };
        if let Descriptor::File(_) = self.table.get(fd)? {
            return Err(ErrorCode::NotDirectory.into());
        }
        let mount = &place.mount;
        let mut found = resolve(mount, &place.names, path, follow).map_err(|lost| match lost {
            Lost::Failed(code) => code.into(),
            Lost::Hidden(rule, names) => refuse(&self.scope, by_rule(mount, intent, rule, &names)),
            Lost::Outside => {
                let (verb, start) = (intent.verb(), mount.guest_path_of(&place.names));
                let action = format!("{verb} {start}/{path}, which leads out of the granted folder");
                refuse(&self.scope, Denial::of(action))
            }
        })?;
        // A folder that was opened through a protected link stays protected.
        if found.rule.is_none() && place.rule.as_ref().is_some_and(|(_, names)| *names != place.names) {
            found.rule.clone_from(&place.rule);
        }
        if intent == Intent::Change {
            check_change(&self.scope, mount, &found.names, found.rule.as_ref())?;
            self.scope.touch(|| format!("write {}", mount.guest_path_of(&found.names)));
        }
        Ok((mount.clone(), found))
    }

    /// Finds a name that is to be moved, replaced or removed.
    pub(super) fn find_entry(&self, fd: &Fd, path: &str) -> FsResult<(Arc<Mount>, Found)> {
        let name = Some(path.trim_end_matches('/')).filter(|name| !name.is_empty()).unwrap_or(path);
        let (mount, found) = self.find(fd, name, false, Intent::Change)?;
        let why = if found.names.is_empty() {
            "which is the granted folder itself"
        } else if mount.rules.leads_to_own(&found.position) {
            "which holds files of Corral itself, or ones that are not for this user"
        } else {
            return Ok((mount, found));
        };
        let action = format!("moving or removing {}, {why}", mount.guest_path_of(&found.names));
        Err(refuse(&self.scope, Denial::of(action)))
    }

    /// Whether `path`, from the root, is a folder on the way to a grant. Libraries look at each of
    /// those to resolve a path, and the plugin knows their names already.
    pub(super) fn is_above_grant(&self, fd: &Fd, path: &str) -> bool {
        let path = Path::new("/").join(path);
        let mut granted = self.scope.grants.folders.guest_paths();
        !self.files.0.contains_key(&fd.rep()) && granted.any(|folder| Path::new(folder).starts_with(&path))
    }
}

fn not_granted(path: &str, intent: Intent) -> Denial {
    let path: std::path::PathBuf = Path::new("/").join(path).components().collect();
    let denial = Denial::of(format!("{} {}, which is in no granted folder", intent.verb(), path.display()));
    // The disk is not asked whether it is a folder: how long that takes could show that it exists.
    let folder = path.parent().filter(|parent| parent.parent().is_some()).unwrap_or(&path);
    let key = if intent == Intent::Read { "read" } else { "write" };
    denial.unless(key, &folder.to_string_lossy())
}
