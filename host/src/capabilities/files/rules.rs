//! Which files inside a grant are hidden or protected. It looks at names alone, never at the disk.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use super::names::{Patterns, fold, fold_path};
use super::own::OwnFiles;
use crate::config::Allow;

const CREDENTIALS: &str = "\
    .env* .ssh .aws .azure .gnupg .kube .config/gcloud .config/gh .docker/config.json \
    .netrc _netrc .npmrc .pypirc .pgpass .cargo/credentials* .git-credentials \
    .git/config .git/config.worktree .git/modules/*/config \
    id_rsa id_dsa id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk \
    *.pem *.key *.p12 *.pfx *.ppk *.jks *.keystore";

const RUN_BY_OTHERS: &str = "\
    .git .gitconfig .config/git .husky .githooks .pre-commit-config.yaml .github/workflows \
    .vscode .idea .zed .devcontainer .claude .claude.json .codex .cursor .gemini .mcp.json \
    .profile .bashrc .bash_profile .bash_login .bash_logout .bash_aliases \
    .zshrc .zshenv .zprofile .zlogin .zlogout .config/fish \
    .config/autostart .config/systemd Library/LaunchAgents";

/// Why a path is out of bounds, the strictest last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Protected,
    PluginFile,
    Hidden,
    /// From this user, by an access rule.
    Withheld,
    Own,
}

impl Rule {
    pub fn hides(self) -> bool {
        self >= Self::Hidden
    }
}

pub struct Rules {
    hide: Patterns,
    unhide: Patterns,
    protect: Patterns,
    unprotect: Patterns,
    own: Arc<OwnFiles>,
    withheld: OwnFiles,
}

#[derive(Clone, Copy, Default)]
struct Marks {
    hidden: bool,
    protected: bool,
    own: Option<Rule>,
}

/// A path on the host, with what the rules say at each step below the granted folder.
#[derive(Clone)]
pub struct Position {
    path: Vec<String>,
    marks: Vec<Marks>,
}

impl Position {
    pub fn rule(&self) -> Option<Rule> {
        let marks = self.marks.last()?;
        let hidden = marks.hidden.then_some(Rule::Hidden);
        marks.own.max(hidden).max(marks.protected.then_some(Rule::Protected))
    }

    pub fn leave(&mut self) {
        self.path.pop();
        self.marks.pop();
    }
}

impl Rules {
    pub fn new(allow: &Allow, own: Arc<OwnFiles>) -> Self {
        let chosen = |patterns: &'_ [String]| Patterns::new(patterns.iter().map(String::as_str));
        let withheld = OwnFiles::default();
        allow.withheld.iter().for_each(|path| withheld.add(path, Rule::Withheld));
        Self {
            withheld,
            hide: Patterns::new(CREDENTIALS.split(' ').chain(allow.hide.iter().map(String::as_str))),
            unhide: chosen(&allow.unhide),
            protect: Patterns::new(RUN_BY_OTHERS.split(' ')),
            unprotect: chosen(&allow.unprotect),
            own,
        }
    }

    /// The position of a granted folder. Patterns that match only above it do not count: the
    /// operator chose a folder inside them.
    pub fn at_root(&self, root: &Path) -> Position {
        let path = fold_path(root);
        Position { marks: vec![self.marks(&path, Marks::default())], path }
    }

    pub fn enter(&self, position: &mut Position, name: &str) {
        position.path.push(fold(name));
        let above = position.marks.last().copied().unwrap_or_default();
        position.marks.push(self.marks(&position.path, above));
    }

    fn marks(&self, path: &[String], above: Marks) -> Marks {
        Marks {
            hidden: (above.hidden || self.hide.match_at(path)) && !self.unhide.match_at(path),
            protected: (above.protected || self.protect.match_at(path)) && !self.unprotect.match_at(path),
            own: self.own.rule_at(path).max(self.withheld.rule_at(path)),
        }
    }

    /// Whether a hidden folder may be passed through, on the way to something that `unhide` names.
    pub fn may_pass(&self, position: &Position) -> bool {
        match position.rule() {
            Some(Rule::Own | Rule::Withheld) => false,
            Some(Rule::Hidden) => self.unhide.begin_at(&position.path),
            _ => true,
        }
    }

    /// Whether what the rules say below `position` depends on where it is. If neither end of a
    /// move does, every file keeps its rule, whatever other calls do meanwhile.
    pub fn pins(&self, position: &Position) -> bool {
        let path = &position.path;
        let patterns = [&self.hide, &self.unhide, &self.protect, &self.unprotect];
        patterns.iter().any(|patterns| patterns.begin_at(path)) || self.leads_to_own(position)
    }

    pub fn leads_to_own(&self, position: &Position) -> bool {
        self.own.has_below(&position.path) || self.withheld.has_below(&position.path)
    }
}

/// A pattern for `unhide` or `unprotect` that names the file at `names`, below its grant.
pub fn pattern_for<'a>(names: &[String], root: &'a Path) -> Cow<'a, str> {
    match names {
        [] => root.file_name().unwrap_or_default().to_string_lossy(),
        _ => names.join("/").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAMES: &[&str] = &[
        "src",
        "a",
        "config",
        "workflows",
        "modules",
        "gh",
        "secrets",
        "x.json",
        "known_hosts",
        "home",
        ".git",
        ".github",
        ".config",
        ".env",
        ".ssh",
        "k.pem",
        ".vscode",
        "corral",
        "p.wasm",
    ];

    fn rules() -> Rules {
        let own = OwnFiles::default();
        own.hide(Path::new("/no-such-root/home/corral"));
        own.protect(Path::new("/no-such-root/src/p.wasm"));
        let allow = Allow {
            hide: vec!["secrets/*.json".into()],
            unhide: vec![".ssh/known_hosts".into(), "corral".into()],
            unprotect: vec!["p.wasm".into()],
            ..Allow::default()
        };
        Rules::new(&allow, Arc::new(own))
    }

    fn at(rules: &Rules, names: &[&str]) -> Position {
        let mut position = rules.at_root(Path::new("/no-such-root"));
        names.iter().for_each(|name| rules.enter(&mut position, name));
        position
    }

    fn any_path(rng: &mut fastrand::Rng) -> Vec<&'static str> {
        (0..rng.usize(1..4)).map(|_| NAMES[rng.usize(..NAMES.len())]).collect()
    }

    #[test]
    fn each_kind_of_path_gets_its_rule() {
        let rules = rules();
        for (path, rule) in [
            ("src/main.rs", None),
            ("a/.env.local", Some(Rule::Hidden)),
            (".ssh/config", Some(Rule::Hidden)),
            (".ssh/known_hosts", None),
            (".git/config", Some(Rule::Hidden)),
            (".git/HEAD", Some(Rule::Protected)),
            (".github/README.md", None),
            (".github/workflows/ci.yml", Some(Rule::Protected)),
            ("a/secrets/x.json", Some(Rule::Hidden)),
            ("home/corral/corral.toml", Some(Rule::Own)),
            ("src/p.wasm", Some(Rule::PluginFile)),
        ] {
            assert_eq!(at(&rules, &path.split('/').collect::<Vec<_>>()).rule(), rule, "{path}");
        }
    }

    #[test]
    fn no_other_spelling_changes_a_rule() {
        let rules = rules();
        let mut rng = fastrand::Rng::with_seed(6);
        for _ in 0..5_000 {
            let path = any_path(&mut rng);
            let mut respell = |c: char| match (c, rng.u8(..4)) {
                ('s', 0) => "ſ".to_owned(),
                ('k', 0) => "\u{212a}".to_owned(),
                (_, 1) => format!("{c}\u{200c}"),
                (_, 2) => c.to_uppercase().to_string(),
                _ => c.to_string(),
            };
            let other: Vec<String> =
                path.iter().map(|name| name.chars().map(&mut respell).collect::<String>() + ". ").collect();
            let other: Vec<&str> = other.iter().map(String::as_str).collect();
            assert_eq!(at(&rules, &path).rule(), at(&rules, &other).rule(), "{other:?}");
        }
        assert_eq!(fold("Díaz"), fold("di\u{301}az"));
    }

    #[test]
    fn a_permitted_move_changes_no_rule_below_it() {
        let rules = rules();
        let mut rng = fastrand::Rng::with_seed(7);
        let mut moves = 0;
        for _ in 0..30_000 {
            let (from, to, below) = (any_path(&mut rng), any_path(&mut rng), any_path(&mut rng));
            let is_movable = |path| {
                let position = at(&rules, path);
                position.rule().is_none() && !rules.pins(&position)
            };
            if is_movable(&from) && is_movable(&to) {
                moves += 1;
                let rule_under = |folder: &[&str]| at(&rules, &[folder, &below].concat()).rule();
                assert_eq!(rule_under(&from), rule_under(&to), "{from:?} to {to:?}, {below:?}");
            }
        }
        assert!(moves > 1_000);
    }
}
