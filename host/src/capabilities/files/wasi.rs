//! `wasi:filesystem`. Each path is resolved and checked here, and the stock implementation then
//! gets only its last name, in a folder that is already open.

use std::sync::Arc;

use cap_fs_ext::DirExt;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::filesystem::{Descriptor, Dir, WasiFilesystemCtxView, WasiFilesystemView};
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream,
    ErrorCode, HostDescriptor, MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};
use wasmtime_wasi::{FsPerms, OpenMode};

use super::checks::{Intent, Place, refuse, spend_disk};
use super::resolve::Found;
use super::rules::{Position, Rule};
use crate::capabilities::Sandbox;
use crate::capabilities::scope::Denial;
use crate::capabilities::streams::{guard_input, guard_output, pass_on};

type Fd = Resource<Descriptor>;

/// What a new file or folder costs of `disk`, which bounds their number.
const ENTRY_BYTES: u64 = 4096;

/// How a folder above a grant looks.
const BARE_FOLDER: DescriptorStat = DescriptorStat {
    type_: DescriptorType::Directory,
    link_count: 1,
    size: 0,
    data_access_timestamp: None,
    data_modification_timestamp: None,
    status_change_timestamp: None,
};

pub fn link<T: AsMut<Sandbox> + Send + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    types::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)?;
    preopens::add_to_linker::<T, HasSelf<Sandbox>>(linker, T::as_mut)
}

/// The preopened `/`, which holds nothing. A C library fails a path that no preopen covers without
/// asking the host, which could then not say what to grant.
struct Ungranted;

struct Listing {
    entries: cap_std::fs::ReadDir,
    place: Arc<Place>,
    position: Position,
}

fn lend(fd: &Fd) -> Fd {
    Resource::new_borrow(fd.rep())
}

fn follows(flags: PathFlags) -> bool {
    flags.contains(PathFlags::SYMLINK_FOLLOW)
}

/// Runs a stock `*_at` operation in the folder that holds `$found`.
macro_rules! in_parent {
    ($self:ident, $parent:expr, |$fd:ident| $operation:expr) => {{
        let parent = $self.push_folder($parent)?;
        let $fd = lend(&parent);
        let result = $operation.await;
        $self.table.delete(parent)?;
        result
    }};
}

impl Sandbox {
    fn stock(&mut self) -> WasiFilesystemCtxView<'_> {
        self.filesystem()
    }

    fn push_folder(&mut self, folder: cap_std::fs::Dir) -> FsResult<Fd> {
        let dir = Dir::new(folder.into_std_file(), FsPerms::ReadWrite, OpenMode::READ, true);
        Ok(self.table.push(Descriptor::Dir(dir))?)
    }

    fn granted(&self, fd: Fd) -> FsResult<Fd> {
        self.place(&fd).map(|_| fd)
    }

    /// Checks a change to an open file, and charges for the hole that reaching `offset` would leave.
    fn check_write(&self, fd: &Fd, offset: u64) -> FsResult<Arc<Place>> {
        let place = self.place(fd)?;
        place.check_change(&self.scope)?;
        if let Descriptor::File(file) = self.table.get(fd)? {
            spend_disk(&self.scope, offset.saturating_sub(file.file.metadata()?.len()))?;
        }
        Ok(place)
    }

    fn guard_writes(&mut self, place: Arc<Place>, stream: &Resource<DynOutputStream>) -> FsResult<()> {
        let scope = self.scope.clone();
        Ok(guard_output(&mut self.table, stream, move |bytes| {
            place.check_change(&scope).or(Err(std::io::ErrorKind::PermissionDenied))?;
            spend_disk(&scope, bytes as u64).or(Err(std::io::ErrorKind::StorageFull.into()))
        })?)
    }

    fn refuse_link(&self, path: &str) -> FsResult<()> {
        Err(refuse(&self.scope, Denial::of(format!("making the link {path}: plugins make no links"))))
    }
}

impl preopens::Host for Sandbox {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let grants = self.scope.grants.clone();
        let mut opened = Vec::new();
        for mount in &grants.folders.0 {
            let open = self.scope.descriptor();
            wasmtime::ensure!(open.is_some(), "too many open files");
            let fd = self.push_folder(mount.root.try_clone()?)?;
            let rule = mount.rules.at_root(&mount.host_path).rule().map(|rule| (rule, Vec::new()));
            let place = Place { mount: mount.clone(), names: Vec::new(), rule, _open: open };
            self.files.0.insert(fd.rep(), Arc::new(place));
            opened.push((fd, mount.guest_path.clone()));
        }
        if grants.folders.guest_paths().all(|path| path != "/") {
            opened.push((Resource::new_own(self.table.push(Ungranted)?.rep()), "/".into()));
        }
        Ok(opened)
    }
}

impl types::Host for Sandbox {
    pass_on! { types::Host, stock;
        fn convert_error_code(error: FsError) -> wasmtime::Result<ErrorCode>;
        fn filesystem_error_code(error: Resource<wasmtime::Error>) -> wasmtime::Result<Option<ErrorCode>>;
    }
}

impl HostDescriptor for Sandbox {
    async fn open_at(
        &mut self,
        fd: Fd,
        path_flags: PathFlags,
        path: String,
        open: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let changes = open.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE)
            || flags.contains(DescriptorFlags::WRITE);
        let intent = if changes { Intent::Change } else { Intent::Read };
        let follow = follows(path_flags) && !open.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE);
        let (mount, found) = self.find(&fd, &path, follow, intent)?;
        let shown = || mount.guest_path_of(&found.names);
        match &found.metadata {
            Some(it) if it.is_file() || it.is_dir() || it.is_symlink() => {}
            Some(_) => {
                let action = format!("opening {}, which is not a regular file or folder", shown());
                return Err(refuse(&self.scope, Denial::of(action)));
            }
            None if !open.contains(OpenFlags::CREATE) => return Err(ErrorCode::NoEntry.into()),
            None if path.ends_with('/') => return Err(ErrorCode::IsDirectory.into()),
            None => spend_disk(&self.scope, ENTRY_BYTES)?,
        }
        if !changes {
            self.scope.touch(|| format!("read {}", shown()));
        }
        let permit = self.scope.descriptor().ok_or(ErrorCode::InsufficientMemory)?;
        let name = found.name().to_owned();
        let opened = in_parent!(self, found.parent, |fd| self.stock().open_at(
            fd,
            PathFlags::empty(),
            name,
            open,
            flags
        ))?;
        let place = Place { mount, names: found.names, rule: found.rule, _open: Some(permit) };
        self.files.0.insert(opened.rep(), Arc::new(place));
        Ok(opened)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        match self.files.0.remove(&fd.rep()) {
            Some(_) => drop(self.table.delete(fd)?),
            None => _ = self.table.delete(Resource::<Ungranted>::new_own(fd.rep()))?,
        }
        Ok(())
    }

    async fn stat_at(&mut self, fd: Fd, flags: PathFlags, path: String) -> FsResult<DescriptorStat> {
        if self.is_above_grant(&fd, &path) {
            return Ok(BARE_FOLDER);
        }
        let (_, found) = self.find(&fd, &path, follows(flags), Intent::Read)?;
        let name = found.name().to_owned();
        in_parent!(self, found.parent, |fd| self.stock().stat_at(fd, PathFlags::empty(), name))
    }

    async fn metadata_hash_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        if self.is_above_grant(&fd, &path) {
            return Ok(MetadataHashValue { lower: path.len() as u64, upper: 0 });
        }
        let (_, found) = self.find(&fd, &path, follows(flags), Intent::Read)?;
        let name = found.name().to_owned();
        in_parent!(self, found.parent, |fd| self.stock().metadata_hash_at(fd, PathFlags::empty(), name))
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        if self.is_above_grant(&fd, &path) {
            return Err(ErrorCode::Invalid.into());
        }
        // A link that leads out would show the name of what it leads to.
        let (mount, target) = self.find(&fd, &path, true, Intent::Read)?;
        let (_, found) = self.find(&fd, &path, false, Intent::Read)?;
        let text = found.parent.read_link_contents(found.name())?;
        if text.is_absolute() {
            return Ok(mount.guest_path_of(&target.names));
        }
        Ok(text.into_os_string().into_string().or(Err(ErrorCode::IllegalByteSequence))?)
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Resource<DirectoryEntryStream>> {
        let (mount, found) = self.find(&fd, ".", true, Intent::Read)?;
        let permit = self.scope.descriptor().ok_or(ErrorCode::InsufficientMemory)?;
        let entries = found.parent.open_dir_nofollow(found.name())?.entries()?;
        let place = Arc::new(Place { mount, names: found.names, rule: None, _open: Some(permit) });
        let listing = self.table.push(Listing { entries, place, position: found.position })?;
        Ok(Resource::new_own(listing.rep()))
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        if self.is_above_grant(&fd, &path) {
            return Err(ErrorCode::Exist.into());
        }
        let (_, found) = self.find(&fd, &path, false, Intent::Change)?;
        if found.metadata.is_some() {
            return Err(ErrorCode::Exist.into());
        }
        spend_disk(&self.scope, ENTRY_BYTES)?;
        Ok(found.parent.create_dir(found.name())?)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let (_, found) = self.find_entry(&fd, &path)?;
        Ok(found.parent.remove_dir(found.name())?)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let (_, found) = self.find_entry(&fd, &path)?;
        Ok(found.parent.remove_file_or_symlink(found.name())?)
    }

    async fn rename_at(&mut self, fd: Fd, path: String, new_fd: Fd, new_path: String) -> FsResult<()> {
        let (from_mount, from) = self.find_entry(&fd, &path)?;
        let (to_mount, to) = self.find_entry(&new_fd, &new_path)?;
        let moved = from.metadata.as_ref().ok_or(ErrorCode::NoEntry)?;
        let why = if !moved.is_file() && !moved.is_dir() {
            "it is a link or a special file"
        } else if from_mount.rules.pins(&from.position) || to_mount.rules.pins(&to.position) {
            "that could expose or create a hidden or protected file"
        } else {
            keep_permissions(&from, &to)?;
            return Ok(from.parent.rename(from.name(), &to.parent, to.name())?);
        };
        let (from, to) = (from_mount.guest_path_of(&from.names), to_mount.guest_path_of(&to.names));
        Err(refuse(&self.scope, Denial::of(format!("moving {from} to {to}: {why}"))))
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        flags: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let (_, found) = self.find(&fd, &path, follows(flags), Intent::Change)?;
        let name = found.name().to_owned();
        in_parent!(self, found.parent, |fd| self.stock().set_times_at(
            fd,
            PathFlags::empty(),
            name,
            accessed,
            modified
        ))
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, _: Fd, path: String) -> FsResult<()> {
        self.refuse_link(&path)
    }

    async fn symlink_at(&mut self, _: Fd, _: String, path: String) -> FsResult<()> {
        self.refuse_link(&path)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        let place = self.place(&fd)?;
        let stream = self.stock().read_via_stream(fd, offset)?;
        // The stream keeps the file open, so it keeps the file's place in the count.
        guard_input(&mut self.table, &stream, move |_| Ok(_ = &place))?;
        Ok(stream)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        let place = self.check_write(&fd, offset)?;
        let stream = self.stock().write_via_stream(fd, offset)?;
        self.guard_writes(place, &stream).map(|()| stream)
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        let place = self.check_write(&fd, 0)?;
        let stream = self.stock().append_via_stream(fd)?;
        self.guard_writes(place, &stream).map(|()| stream)
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.check_write(&fd, offset)?;
        spend_disk(&self.scope, bytes.len() as u64)?;
        self.stock().write(fd, bytes, offset).await
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        self.check_write(&fd, size)?;
        self.stock().set_size(fd, size).await
    }

    async fn set_times(&mut self, fd: Fd, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        self.check_write(&fd, 0)?;
        self.stock().set_times(fd, accessed, modified).await
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        let Ok(place) = self.place(&fd) else { return Ok(DescriptorFlags::empty()) };
        Ok(match self.table.get(&fd)? {
            Descriptor::File(_) => self.stock().get_flags(fd).await?,
            Descriptor::Dir(_) if place.mount.writable => {
                DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY
            }
            Descriptor::Dir(_) => DescriptorFlags::READ,
        })
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        let Ok(fd) = self.granted(fd) else { return Ok(DescriptorType::Directory) };
        self.stock().get_type(fd).await
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        let Ok(fd) = self.granted(fd) else { return Ok(BARE_FOLDER) };
        self.stock().stat(fd).await
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        let Ok(fd) = self.granted(fd) else { return Ok(MetadataHashValue { lower: 0, upper: 0 }) };
        self.stock().metadata_hash(fd).await
    }

    async fn is_same_object(&mut self, a: Fd, b: Fd) -> wasmtime::Result<bool> {
        match (self.granted(a), self.granted(b)) {
            (Ok(a), Ok(b)) => self.stock().is_same_object(a, b).await,
            (a, b) => Ok(a.is_err() && b.is_err()),
        }
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        let fd = self.granted(fd)?;
        self.stock().read(fd, length, offset).await
    }

    async fn advise(&mut self, fd: Fd, offset: u64, length: u64, advice: Advice) -> FsResult<()> {
        let fd = self.granted(fd)?;
        self.stock().advise(fd, offset, length, advice).await
    }

    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        let fd = self.granted(fd)?;
        self.stock().sync(fd).await
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        let fd = self.granted(fd)?;
        self.stock().sync_data(fd).await
    }
}

/// Saving a file atomically means renaming a new one over it, and WASI cannot set permissions.
/// Without this, every such save would make a private file public and a script unrunnable.
fn keep_permissions(from: &Found, to: &Found) -> std::io::Result<()> {
    match (&from.metadata, &to.metadata) {
        (Some(new), Some(old))
            if new.is_file() && old.is_file() && new.permissions() != old.permissions() =>
        {
            let mut options = cap_std::fs::OpenOptions::new();
            cap_fs_ext::OpenOptionsFollowExt::follow(options.read(true), cap_fs_ext::FollowSymlinks::No);
            #[cfg_attr(not(unix), expect(unused_mut))]
            let mut permissions = old.permissions();
            #[cfg(unix)]
            {
                use cap_std::fs::PermissionsExt;
                permissions.set_mode(permissions.mode() & 0o777);
            }
            from.parent.open_with(from.name(), &options)?.set_permissions(permissions)
        }
        _ => Ok(()),
    }
}

impl types::HostDirectoryEntryStream for Sandbox {
    async fn read_directory_entry(
        &mut self,
        stream: Resource<DirectoryEntryStream>,
    ) -> FsResult<Option<DirectoryEntry>> {
        let listing: &mut Listing = self.table.get_mut(&Resource::new_borrow(stream.rep()))?;
        for entry in &mut listing.entries {
            let entry = entry?;
            // WASI has no way to name a file whose name is not UTF-8.
            let Ok(name) = entry.file_name().into_string() else { continue };
            listing.place.mount.rules.enter(&mut listing.position, &name);
            let hidden = listing.position.rule().is_some_and(Rule::hides);
            listing.position.leave();
            if !hidden {
                let type_ = match entry.file_type()? {
                    kind if kind.is_file() => DescriptorType::RegularFile,
                    kind if kind.is_dir() => DescriptorType::Directory,
                    kind if kind.is_symlink() => DescriptorType::SymbolicLink,
                    _ => DescriptorType::Unknown,
                };
                return Ok(Some(DirectoryEntry { type_, name }));
            }
        }
        Ok(None)
    }

    fn drop(&mut self, stream: Resource<DirectoryEntryStream>) -> wasmtime::Result<()> {
        self.table.delete(Resource::<Listing>::new_own(stream.rep()))?;
        Ok(())
    }
}
