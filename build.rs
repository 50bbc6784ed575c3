//! Compiles the word lists in `src/detect/data/` to static hash tables, so that gate parses and
//! hashes no vocabulary when it starts. `docs/detection.md` describes the files. It also has the
//! binary linked so that it loads quickly.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

#[allow(dead_code)]
#[path = "src/detect/key.rs"]
mod key;
#[allow(dead_code)]
#[path = "src/detect/kind.rs"]
mod kind;

use key::Key;
use kind::Kind;

const DATA: &str = "src/detect/data";

#[derive(Default)]
struct Tables {
    /// Rust expressions of type `Role`. A column word's payload is an index into them.
    roles: Vec<String>,
    columns: BTreeMap<String, u32>,
    /// Stems and other spellings, which yield to any word that a file lists itself.
    derived: Vec<(String, u32)>,
    /// A prose word's payload has one bit for each of these.
    traits: Vec<String>,
    prose: BTreeMap<String, u32>,
    /// Spelled backwards, as they are looked up.
    endings: BTreeMap<String, u32>,
}

enum Section {
    Column(u32),
    Prose(u32),
    /// The same traits, for any unlisted word that ends so.
    Ending(u32),
}

fn main() {
    println!("cargo::rerun-if-changed={DATA}");
    let mut tables = Tables::default();
    for path in files() {
        tables.read(&path);
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    tables.write(&out);
    link_for_a_quick_start();
}

/// The hook starts before every shell command, and relocating a position-independent gate takes
/// a third of its time. Libraries, heap and stack still get random addresses.
fn link_for_a_quick_start() {
    let variable = |name| env::var(name).unwrap_or_default();
    let target = variable("TARGET");
    if !target.ends_with("-linux-gnu")
        || variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-no-pie");
    // With the unwinder linked in, there is one library fewer to load.
    let asked = Command::new("cc")
        .arg("-print-file-name=libgcc_eh.a")
        .output();
    let unwinder = asked.map(|answer| String::from_utf8_lossy(&answer.stdout).trim().to_owned());
    if let Ok(unwinder) = unwinder
        && unwinder.starts_with('/')
        && target == variable("HOST")
    {
        println!(
            "cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,{unwinder},--pop-state"
        );
    }
}

/// English comes first, since the first role that a word is given is the one it keeps.
fn files() -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = ["languages", "names"]
        .iter()
        .flat_map(|folder| fs::read_dir(Path::new(DATA).join(folder)).expect("a data folder"))
        .map(|entry| entry.expect("a data file").path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "txt"))
        .collect();
    paths.sort_by_key(|path| (!path.ends_with("en.txt"), path.clone()));
    paths
}

impl Tables {
    fn read(&mut self, path: &Path) {
        let text = fs::read_to_string(path).expect("data files are UTF-8");
        let inflected = text.lines().any(|line| line == "@inflected");
        let mut section = None;
        for line in text.lines().filter(|line| !line.starts_with(['#', '@'])) {
            let mut words = line;
            if let Some((heading, rest)) =
                line.strip_prefix('[').and_then(|line| line.split_once(']'))
            {
                section = Some(self.section(heading));
                words = rest;
            }
            for word in words.split_whitespace() {
                match section {
                    Some(Section::Column(role)) => self.add_column_word(word, role, inflected),
                    Some(Section::Prose(bits)) => {
                        *self.prose.entry(folded(word)).or_default() |= bits
                    }
                    Some(Section::Ending(bits)) => {
                        *self
                            .endings
                            .entry(folded(word).chars().rev().collect())
                            .or_default() |= bits
                    }
                    None => panic!("{}: `{word}` stands before any heading", path.display()),
                }
            }
        }
    }

    fn section(&mut self, heading: &str) -> Section {
        let parts: Vec<&str> = heading.split(' ').collect();
        let variant = |role: &str| role[..1].to_uppercase() + &role[1..];
        let role = match parts[..] {
            [table @ ("prose" | "ending"), ref names @ ..] => {
                let bits = names
                    .iter()
                    .map(|name| 1 << intern(&mut self.traits, name.to_uppercase()));
                return if table == "prose" {
                    Section::Prose(bits.sum())
                } else {
                    Section::Ending(bits.sum())
                };
            }
            [role] => format!("Role::{}", variant(role)),
            [role, label] => {
                let kind =
                    Kind::from_label(label).unwrap_or_else(|| panic!("[{heading}]: no such label"));
                format!("Role::{}(Kind::{kind:?})", variant(role))
            }
            _ => panic!("[{heading}]: expected a role and at most one label"),
        };
        Section::Column(intern(&mut self.roles, role))
    }

    fn add_column_word(&mut self, word: &str, role: u32, inflected: bool) {
        self.columns.entry(folded(word)).or_insert(role);
        let letters = word.chars().count();
        // Short words in another alphabet would collide with too many abbreviations.
        let spellings = if letters > 3 {
            spellings(word)
        } else {
            Vec::new()
        };
        self.derived
            .extend(spellings.into_iter().map(|spelling| (spelling, role)));
        if inflected && letters > 3 {
            let stem = word
                .strip_suffix(|last| "aeioyаяеиоыьйії".contains(last))
                .unwrap_or(word);
            if stem.chars().count() > 3 {
                let stems = self::spellings(stem).into_iter();
                self.derived
                    .extend(stems.map(|stem| (stem, role | key::TAKES_ENDINGS)));
            }
        }
    }

    fn write(mut self, out: &Path) {
        for (word, payload) in self.derived {
            let entry = self.columns.entry(word).or_insert(payload);
            if *entry | key::TAKES_ENDINGS == payload {
                *entry = payload;
            }
        }
        let mut prefixes = vec![0u8; key::PREFIX_BITS / 8];
        for word in self.columns.keys() {
            let mut key = Key::EMPTY;
            for letter in word.chars() {
                key = key.then(letter);
                prefixes[key.prefix_bit() / 8] |= 1 << (key.prefix_bit() % 8);
            }
        }
        assert!(
            self.traits.len() <= key::PAYLOAD_BITS as usize,
            "too many prose traits"
        );
        let mut traits = String::new();
        for (bit, name) in self.traits.iter().enumerate() {
            writeln!(traits, "pub const {name}: Traits = Traits(1 << {bit});")
                .expect("a string grows");
        }
        let outputs = [
            ("columns.bin", hash_table(&self.columns)),
            ("endings.bin", hash_table(&self.endings)),
            ("prefixes.bin", prefixes),
            ("prose.bin", hash_table(&self.prose)),
            (
                "roles.rs",
                format!("&[{}]", self.roles.join(", ")).into_bytes(),
            ),
            ("traits.rs", traits.into_bytes()),
        ];
        for (name, bytes) in outputs {
            fs::write(out.join(name), bytes).expect("OUT_DIR is writable");
        }
    }
}

fn intern(list: &mut Vec<String>, item: String) -> u32 {
    let index = list
        .iter()
        .position(|known| *known == item)
        .unwrap_or_else(|| {
            list.push(item);
            list.len() - 1
        });
    index as u32
}

fn folded(word: &str) -> String {
    word.chars()
        .filter(|letter| letter.is_alphabetic())
        .map(key::fold)
        .collect()
}

/// The word, and the ways that people write it in ASCII.
fn spellings(word: &str) -> Vec<String> {
    let mut spellings: Vec<String> = (0..4)
        .map(|scheme| {
            let spell = |letter: char| match in_ascii(letter) {
                Some(ways) => ways
                    .split('|')
                    .cycle()
                    .nth(scheme)
                    .unwrap_or_default()
                    .to_owned(),
                None => letter.to_string(),
            };
            folded(&word.chars().map(spell).collect::<String>())
        })
        .collect();
    spellings.push(folded(word));
    spellings
}

/// A letter in each of four common schemes; a shorter list repeats.
fn in_ascii(letter: char) -> Option<&'static str> {
    const SPELLINGS: &str = "ä:ae ö:oe ü:ue ß:ss å:aa ø:oe а:a б:b в:v г:g ґ:g д:d е:e ё:e є:ye|ie|je ж:zh з:z и:i і:i ї:yi|i|ji \
        й:y|i|j|i к:k л:l м:m н:n о:o п:p р:r с:s т:t у:u ф:f х:h|kh ц:ts|ts|c ч:ch ш:sh щ:sch|shch|shh ъ: ы:y ь: э:e \
        ю:yu|iu|ju я:ya|ia|ja";
    SPELLINGS
        .split(' ')
        .find_map(|entry| entry.strip_prefix(letter)?.strip_prefix(':'))
}

/// Lays the words out as `Key::look_up` reads them.
fn hash_table(words: &BTreeMap<String, u32>) -> Vec<u8> {
    let mut slots = vec![0u64; (words.len() * 3 / 2).next_power_of_two()];
    for (word, payload) in words {
        let key = word.chars().fold(Key::EMPTY, Key::then);
        let mut index = key.slot(slots.len());
        while slots[index] != 0 {
            index = (index + 1) % slots.len();
        }
        slots[index] = key.fingerprint() << key::PAYLOAD_BITS | u64::from(*payload);
    }
    slots.iter().flat_map(|slot| slot.to_le_bytes()).collect()
}
