//! The pages of the manual, and the code in them.

use std::fs;

use super::repository_path;

pub struct Page {
    /// From the repository's root.
    pub name: String,
    pub text: String,
}

pub fn pages() -> Vec<Page> {
    let names = ["", "docs/"].into_iter().flat_map(|folder| {
        let entries = fs::read_dir(repository_path(folder)).unwrap().flatten();
        entries.map(move |entry| format!("{folder}{}", entry.file_name().display()))
    });
    let names = names.filter(|name| name.ends_with(".md"));
    names.map(|name| Page::named(&name)).collect()
}

impl Page {
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            text: fs::read_to_string(repository_path(name)).unwrap(),
        }
    }

    /// The fenced blocks in one language.
    pub fn blocks<'a>(&'a self, language: &'a str) -> impl Iterator<Item = &'a str> {
        let blocks = self.text.split("\n```").skip(1).step_by(2);
        blocks.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
    }

    /// All but the fenced blocks.
    pub fn prose(&self) -> String {
        self.text.split("\n```").step_by(2).collect()
    }

    /// What stands between backticks in the prose.
    pub fn spans(&self) -> Vec<String> {
        let prose = self.prose();
        let spans = prose
            .split("\n\n")
            .flat_map(|it| it.split('`').skip(1).step_by(2));
        spans.map(str::to_owned).collect()
    }
}
