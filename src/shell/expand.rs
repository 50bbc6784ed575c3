//! Expands words as the shell would, as far as the line itself tells the values.

use brush_parser::word::{
    self, Parameter, ParameterExpr, SpecialParameter, TildeExpr, WordPiece, WordPieceWithSource,
};

use super::text::{Hidden, Hole, UNKNOWN, literal};
use super::walk::Walker;

/// The fields of a word, as it is being expanded.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    current: Option<String>,
    /// Unquoted values are split at spaces, except in assignments and redirections.
    splits: bool,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.current.get_or_insert_default().push_str(text);
    }

    fn end(&mut self) {
        self.done.extend(self.current.take());
    }

    fn push_values(&mut self, values: &[String], quoted: bool) {
        for (index, value) in values.iter().enumerate() {
            if index > 0 {
                self.end();
            }
            if quoted || !self.splits {
                self.push(value);
                continue;
            }
            for (index, part) in value.split(char::is_whitespace).enumerate() {
                if index > 0 {
                    self.end();
                }
                if !part.is_empty() {
                    self.push(part);
                }
            }
        }
    }
}

impl Walker<'_> {
    /// The arguments that `word` becomes.
    pub fn fields(&mut self, word: &str) -> Vec<String> {
        self.expand(word, true)
    }

    /// `word` as one piece of text.
    pub fn word(&mut self, word: &str) -> String {
        self.expand(word, false).join(" ")
    }

    /// The body of a here-document.
    pub fn document(&mut self, body: &str) -> String {
        let mut fields = Fields::default();
        match word::parse_heredoc(body, &self.options) {
            Ok(pieces) => self.pieces(body, &pieces, true, &mut fields),
            Err(_) => return self.give_up(),
        }
        fields.end();
        fields.done.join(" ")
    }

    /// Walks the commands within text whose value is of no use, such as arithmetic.
    pub fn substitutions(&mut self, text: &str) -> String {
        if text.contains(['(', '`']) {
            self.nested(|walker| walker.document(text));
        }
        UNKNOWN.to_owned()
    }

    fn expand(&mut self, word: &str, splits: bool) -> Vec<String> {
        if !word.contains(['$', '`', '\'', '"', '\\', '~']) {
            self.line.plain &= !word.contains(['*', '?', '[', '{']);
            return vec![word.to_owned()];
        }
        let mut fields = Fields {
            splits,
            ..Fields::default()
        };
        match word::parse(word, &self.options) {
            Ok(pieces) => self.pieces(word, &pieces, false, &mut fields),
            Err(_) => fields.push(&self.give_up()),
        }
        fields.end();
        fields.done
    }

    fn pieces(
        &mut self,
        source: &str,
        pieces: &[WordPieceWithSource],
        quoted: bool,
        fields: &mut Fields,
    ) {
        for piece in pieces {
            let values = match &piece.piece {
                WordPiece::Text(text) => {
                    self.line.plain &= quoted || !text.contains(['*', '?', '[', '{']);
                    fields.push(text);
                    continue;
                }
                WordPiece::SingleQuotedText(text) => {
                    fields.push(text);
                    continue;
                }
                WordPiece::EscapeSequence(text) => {
                    fields.push(
                        text.get(1..)
                            .filter(|rest| *rest != "\n")
                            .unwrap_or_default(),
                    );
                    continue;
                }
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    if inner.is_empty() {
                        fields.push("");
                    }
                    self.pieces(source, inner, true, fields);
                    continue;
                }
                WordPiece::AnsiCQuotedText(text) => {
                    fields.push(&unescape(text));
                    Vec::new()
                }
                WordPiece::TildeExpansion(TildeExpr::Home) => self.variable("HOME"),
                WordPiece::TildeExpansion(_) => vec![UNKNOWN.to_owned()],
                WordPiece::ParameterExpansion(expansion) => {
                    let written = source.get(piece.start_index..piece.end_index);
                    self.parameter(expansion, written.unwrap_or_default())
                }
                WordPiece::CommandSubstitution(code)
                | WordPiece::BackquotedCommandSubstitution(code) => {
                    let output = self.subshell(|walker| walker.script(code, UNKNOWN));
                    // Not every expansion of a variable is followed.
                    self.may_print(&output);
                    vec![output.trim_end_matches('\n').to_owned()]
                }
                WordPiece::ArithmeticExpression(sum) => vec![self.substitutions(&sum.value)],
            };
            self.line.plain = false;
            if self.spend(values.iter().map(|value| 16 + value.len()).sum()) {
                fields.push_values(&values, quoted);
            }
        }
    }

    fn parameter(&mut self, expansion: &ParameterExpr, written: &str) -> Vec<String> {
        match expansion {
            ParameterExpr::Parameter {
                parameter,
                indirect: false,
            } => self.values(parameter),
            ParameterExpr::UseDefaultValues {
                parameter,
                default_value: Some(default),
                ..
            }
            | ParameterExpr::AssignDefaultValues {
                parameter,
                default_value: Some(default),
                ..
            } => {
                let default = self.nested(|walker| walker.word(default));
                match parameter {
                    Parameter::Named(name)
                        if !self.variables.contains_key(name)
                            && (self.setting.variable)(name).is_none() =>
                    {
                        vec![default]
                    }
                    _ => match self.values(parameter) {
                        values if values.concat().is_empty() => vec![default],
                        values => values,
                    },
                }
            }
            _ => vec![self.substitutions(written.get(2..).unwrap_or_default())],
        }
    }

    fn values(&mut self, parameter: &Parameter) -> Vec<String> {
        match (parameter, &self.parameters) {
            (Parameter::Named(name) | Parameter::NamedWithAllIndices { name, .. }, _) => {
                self.variable(name)
            }
            (Parameter::Positional(number), Some(known)) => {
                Vec::from_iter(known.get(*number as usize).cloned())
            }
            (Parameter::Special(SpecialParameter::ShellName), Some(known)) => {
                Vec::from_iter(known.first().cloned())
            }
            (Parameter::Special(SpecialParameter::AllPositionalParameters { .. }), Some(known)) => {
                known.iter().skip(1).cloned().collect()
            }
            _ => vec![UNKNOWN.to_owned()],
        }
    }

    fn variable(&mut self, name: &str) -> Vec<String> {
        if let Some(values) = self.variables.get(name) {
            return values.clone();
        }
        if name == "PWD" {
            return vec![literal(&self.directory.to_string_lossy())];
        }
        let value = (self.setting.variable)(name).map(Hidden);
        vec![self.line.holes.add(Hole::Variable(name.to_owned(), value))]
    }
}

/// Reads the backslash escapes of `$'…'`, `echo -e` and `printf` that can matter to a script.
pub fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('n') => plain.push('\n'),
            Some('t') => plain.push('\t'),
            Some(same @ ('\\' | '\'' | '"')) => plain.push(same),
            Some(other) => plain.extend(['\\', other]),
            None => plain.push(character),
        }
    }
    plain
}
