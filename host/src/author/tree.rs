//! The source files in a folder. The build script uses this too.

use std::io;
use std::path::Path;

/// Folders that tools fill.
const GENERATED: [&str; 4] = ["__pycache__", "node_modules", "target", "venv"];

/// Their paths from `root`, with `/`, in order. Hidden and generated ones are left out.
pub fn source_files(root: &Path) -> io::Result<Vec<String>> {
    let is_source = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !(name.starts_with('.') || GENERATED.contains(&&*name) || name.ends_with(".egg-info"))
    };
    let mut files = Vec::new();
    for entry in
        walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_source)
    {
        let entry = entry?;
        if let (true, Ok(path)) = (entry.file_type().is_file(), entry.path().strip_prefix(root)) {
            files.push(path.iter().map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/"));
        }
    }
    Ok(files)
}
