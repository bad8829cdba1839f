//! What is known of a shell's state at one point of a script.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use globset::Glob;

use super::tree::{ShellNode, ShellWord, WordPiece};
use super::whereabouts::Whereabouts;
use crate::guard::call::{UNKNOWN, UNKNOWN_WORD};
use crate::guard::paths;

/// These keep a value that doubles in a loop, or a script of nothing but definitions, from costing much.
const LONGEST_VALUE: usize = 16 << 10;
const MOST_VARIABLES: usize = 100;
const MOST_FUNCTIONS: usize = 200;
const LONGEST_PATH: usize = 4096;

pub type FunctionBody = Rc<Vec<ShellNode>>;

#[derive(Clone)]
pub struct ShellState {
    pub folder: Whereabouts,
    /// Whether the environment was cleared, and the shim and the tripwire with it.
    pub unguarded: bool,
    /// Whether `set -a` is in force.
    pub exports_all: bool,
    variables: BTreeMap<String, ShellVariable>,
    functions: Rc<BTreeMap<String, FunctionBody>>,
}

#[derive(Clone)]
struct ShellVariable {
    value: Rc<str>,
    exported: bool,
    /// Whether a sourced file may have changed it.
    presumed: bool,
}

impl ShellState {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder: Whereabouts::Known(folder),
            unguarded: false,
            exports_all: false,
            variables: BTreeMap::new(),
            functions: Rc::default(),
        }
    }

    /// The state of a shell that this one starts.
    pub fn child(&self) -> Self {
        let mut child = self.clone();
        child.functions = Rc::default();
        child.exports_all = false;
        child.variables.retain(|_, variable| variable.exported);
        child
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let was_exported = self.variables.remove(name).is_some_and(|old| old.exported);
        if self.variables.len() < MOST_VARIABLES && value.len() < LONGEST_VALUE {
            let variable = ShellVariable {
                value: value.into(),
                exported: was_exported || self.exports_all,
                presumed: false,
            };
            self.variables.insert(name.into(), variable);
        }
    }

    pub fn export(&mut self, name: &str) {
        if let Some(variable) = self.variables.get_mut(name) {
            variable.exported = true;
        }
    }

    pub fn forget_variables(&mut self) {
        self.variables.clear();
    }

    pub fn forget(&mut self, name: &str) {
        if name.contains(UNKNOWN) {
            self.doubt_variables();
        } else {
            self.variables.remove(name);
        }
    }

    /// Any variable may have changed. `HOME` is presumed to stand, so that the home folder stays protected.
    pub fn doubt_variables(&mut self) {
        self.variables.retain(|name, _| name == "HOME");
        if let Some(home) = self.variables.get_mut("HOME") {
            home.presumed = true;
        }
    }

    /// The value that a program started here is sure to see.
    pub fn environment(&self, name: &str) -> Option<String> {
        let variable = self
            .variables
            .get(name)
            .filter(|variable| variable.exported && !variable.presumed)?;
        Some(variable.value.to_string())
    }

    pub fn function(&self, name: &str) -> Option<FunctionBody> {
        self.functions.get(name).cloned()
    }

    pub fn define(&mut self, name: &str, body: FunctionBody) {
        if self.functions.len() < MOST_FUNCTIONS || self.functions.contains_key(name) {
            Rc::make_mut(&mut self.functions).insert(name.into(), body);
        }
    }

    /// Keeps only what holds whether or not the code that led to `other` ran.
    pub fn merge(&mut self, other: &Self) {
        if self.folder.likely() != other.folder.likely() {
            self.folder = Whereabouts::Unknown;
        } else if self.folder != other.folder {
            self.folder = self.folder.doubted();
        }
        for (name, variable) in &other.variables {
            match self.variables.get_mut(name) {
                Some(own) if own.value == variable.value && own.exported == variable.exported => {
                    own.presumed |= variable.presumed;
                }
                _ => {
                    let unknown = ShellVariable {
                        value: UNKNOWN_WORD.into(),
                        ..*variable
                    };
                    self.variables.insert(name.clone(), unknown);
                }
            }
        }
        self.variables
            .retain(|name, _| other.variables.contains_key(name));
    }

    /// Where a path leads.
    pub fn place(&self, path: &str) -> Whereabouts {
        self.absolute(path).map(paths::resolve)
    }

    /// The files that are there for a path, whose last part may be a pattern. A link at the end is not followed.
    pub fn existing(&self, path: &str) -> Vec<PathBuf> {
        let place = self.absolute(path);
        let Some(absolute) = place.likely() else {
            return Vec::new();
        };
        let absolute = if path.ends_with('/') {
            paths::resolve(absolute)
        } else {
            paths::resolve_parent(absolute)
        };
        if absolute.symlink_metadata().is_ok() {
            return vec![absolute];
        }
        let pattern = absolute.file_name().unwrap_or_default().to_string_lossy();
        if !pattern.contains(['*', '?', '[']) {
            return Vec::new();
        }
        let Ok(glob) = Glob::new(&pattern) else {
            return Vec::new();
        };
        let matcher = glob.compile_matcher();
        let mut files = paths::entries(&absolute.with_file_name(""));
        files.retain(|file| {
            let name = file.file_name().unwrap_or_default();
            let is_hidden = name.as_encoded_bytes().starts_with(b".") && !pattern.starts_with('.');
            !is_hidden && matcher.is_match(name)
        });
        files
    }

    /// The path from the root, with no link followed.
    fn absolute(&self, path: &str) -> Whereabouts {
        if path.contains(UNKNOWN) || path.len() >= LONGEST_PATH {
            Whereabouts::Unknown
        } else if path.starts_with('/') {
            Whereabouts::Known(path.into())
        } else {
            self.folder.map(|folder| folder.join(path))
        }
    }

    /// Moves to `folder`. If that is not there yet, the place is no longer known.
    pub fn enter(&mut self, folder: &str) {
        self.folder = self.place(folder);
        if !self.folder.likely().is_some_and(Path::is_dir) {
            self.folder = Whereabouts::Unknown;
        }
    }

    /// The word's text, at a place where the shell does not split it.
    pub fn text(&self, word: &ShellWord) -> String {
        word.iter().map(|piece| self.value(piece)).collect()
    }

    /// The arguments that a word becomes.
    pub fn fields(&self, word: &ShellWord) -> Vec<String> {
        let mut fields = Vec::new();
        let mut open_field: Option<String> = None;
        for piece in word {
            let value = self.value(piece);
            if !matches!(piece, WordPiece::Variable { quoted: false, .. }) {
                open_field.get_or_insert_default().push_str(value);
                continue;
            }
            for character in value.chars() {
                if character.is_ascii_whitespace() {
                    fields.extend(open_field.take());
                } else {
                    open_field.get_or_insert_default().push(character);
                }
            }
        }
        fields.extend(open_field);
        fields
    }

    pub fn value<'a>(&'a self, piece: &'a WordPiece) -> &'a str {
        match piece {
            WordPiece::Text(text) => text,
            WordPiece::Variable { name, .. } => match self.variables.get(name) {
                Some(variable) => &variable.value,
                None => UNKNOWN_WORD,
            },
            WordPiece::Unknown(_) => UNKNOWN_WORD,
        }
    }
}
