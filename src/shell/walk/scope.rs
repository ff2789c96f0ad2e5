//! What a shell remembers from one command to the next: its folder and its variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::shell::target::{Context, Folder};
use crate::shell::word::Word;

/// Each subshell copies the variables and the folders of `pushd`, so only this many are kept.
const MAX_REMEMBERED: usize = 64;

#[derive(Clone)]
pub(super) struct Scope<'c> {
    pub folder: Folder<'c>,
    /// The folders that `popd` returns to, the next one last.
    pushed: Vec<Option<Rc<Path>>>,
    variables: BTreeMap<Rc<str>, Rc<Word>>,
}

impl<'c> Scope<'c> {
    pub fn at_start(context: &'c Context<'c>) -> Scope<'c> {
        let mut scope = Scope {
            folder: Folder::at_start(context),
            pushed: Vec::new(),
            variables: BTreeMap::new(),
        };
        scope.set("HOME", word_of(context.home));
        scope
    }

    /// The value of a variable. One that the command did not set is unknown.
    pub fn get(&self, name: &str) -> Word {
        if name == "PWD" {
            return word_of(self.folder.path.as_deref());
        }
        match self.variables.get(name) {
            Some(value) => Word::clone(value),
            None => Word::unknown(format!("${name}")),
        }
    }

    pub fn set(&mut self, name: &str, value: Word) {
        self.forget(name);
        if self.variables.len() < MAX_REMEMBERED {
            self.variables.insert(name.into(), Rc::new(value));
        }
    }

    pub fn forget(&mut self, name: &str) {
        self.variables.remove(name);
    }

    /// Forgets the variables that the command set, after something that may have set any.
    pub fn forget_variables(&mut self) {
        self.variables.retain(|name, _| &**name == "HOME");
    }

    /// Makes unknown whatever differs from `before`.
    pub fn forget_changes_since(&mut self, before: &Scope<'_>) {
        self.variables.retain(|name, value| {
            let earlier = before.variables.get(name);
            earlier.is_some_and(|earlier| Rc::ptr_eq(earlier, value))
        });
        if self.folder.path != before.folder.path {
            self.folder.path = None;
        }
    }

    /// Whether nothing was forgotten since `before`, by [`Scope::forget_changes_since`].
    pub fn is_same_as(&self, before: &Scope<'_>) -> bool {
        self.folder.path == before.folder.path && self.variables.len() == before.variables.len()
    }

    /// Does what `cd` does with this operand.
    pub fn change_folder(&mut self, operand: Option<&Word>) {
        let destination = match operand {
            None => self.get("HOME"),
            Some(word) if word.text == "-" => self.get("OLDPWD"),
            Some(word) => word.clone(),
        };
        self.set("OLDPWD", self.get("PWD"));
        self.folder = self.folder.enter(&destination);
    }

    /// Does what `pushd` does with this operand.
    pub fn push_folder(&mut self, operand: Option<&Word>) {
        if self.pushed.len() == MAX_REMEMBERED {
            self.pushed.remove(0);
        }
        self.pushed.push(self.folder.path.as_deref().map(Rc::from));
        match operand {
            Some(word) if !word.text.starts_with('+') => self.change_folder(operand),
            _ => self.folder.path = None,
        }
    }

    /// Does what `popd` does.
    pub fn pop_folder(&mut self) {
        let popped = self.pushed.pop().flatten();
        self.folder.path = popped.as_deref().map(PathBuf::from);
    }
}

fn word_of(path: Option<&Path>) -> Word {
    match path.and_then(Path::to_str) {
        Some(text) => Word::exact(text),
        None => Word::unknown("."),
    }
}
