//! The walk over a parsed line. Each step takes what is on its standard input and gives what it
//! prints, both as text with holes.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use brush_parser::ParserOptions;
use brush_parser::ast::{
    AndOr, Assignment, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem,
    CompoundCommand, CompoundList, ExtendedTestExpr, FunctionBody, Pipeline, RedirectList,
    SeparatorOperator, SimpleCommand,
};

use super::files::Streams;
use super::limits::{Limit, MAX_DEPTH, MAX_LINE_BYTES};
use super::text::{Holes, ROWS, UNKNOWN};
use super::{Company, Line, Rows, Setting, clients, syntax};

/// A busier line is not followed. Counted in bytes of text handled.
const MAX_WORK: usize = 32 << 20;
const WORK_OF_A_COMMAND: usize = 1 << 10;
/// A loop is walked once for each of its first values.
const MAX_ROUNDS: usize = 32;

pub struct Walker<'a> {
    pub setting: Setting<'a>,
    pub line: Line,
    pub options: ParserOptions,
    pub directory: PathBuf,
    pub variables: HashMap<String, Vec<String>>,
    /// `$0`, `$1` and so on, where they are known.
    pub parameters: Option<Vec<String>>,
    pub functions: HashMap<String, Rc<FunctionBody>>,
    /// What the line has put in files so far.
    pub files: HashMap<PathBuf, String>,
    /// Some command's name is only known when the line runs.
    pub has_unknown_program: bool,
    pub has_rows_in_files: bool,
    /// Some program may have moved the fields of the rows.
    pub rearranged: bool,
    /// Some program may have dropped fields of the rows.
    pub trimmed: bool,
    limit: Option<Limit>,
    depth: usize,
    work_left: usize,
}

impl<'a> Walker<'a> {
    /// Walks a line, whose text is `whole`, with `start`.
    pub fn run(
        setting: Setting<'a>,
        whole: &str,
        start: impl FnOnce(&mut Self) -> String,
    ) -> Result<Line, Limit> {
        let mut walker = Self {
            setting,
            line: Line {
                commands: Vec::new(),
                calls: Vec::new(),
                written: Vec::new(),
                named: Vec::new(),
                plain: true,
                understood: true,
                rows: Rows::default(),
                company: Company::default(),
                holes: Holes::default(),
            },
            options: ParserOptions::default(),
            directory: setting.directory.to_owned(),
            variables: HashMap::new(),
            parameters: None,
            functions: HashMap::new(),
            files: HashMap::new(),
            has_unknown_program: false,
            has_rows_in_files: false,
            rearranged: false,
            trimmed: false,
            limit: None,
            depth: 0,
            work_left: MAX_WORK,
        };
        let output = start(&mut walker);
        walker.limit.map_or(Ok(()), Err)?;
        walker.may_print(&output);
        if !walker.line.understood || walker.has_unknown_program && walker.line.calls.is_empty() {
            walker.may_print(ROWS);
            walker.assume_the_worst(whole);
        }
        let mut line = walker.line;
        let is_whole = line.understood && !walker.trimmed && !walker.has_rows_in_files;
        line.company = Company::of(&output, is_whole);
        if walker.rearranged && line.rows == Rows::Printed {
            line.rows = Rows::Rearranged;
        }
        for paths in [&mut line.written, &mut line.named] {
            paths.retain(|path| !path.starts_with("/dev") || path.starts_with("/dev/shm"));
            paths.sort();
            paths.dedup();
        }
        Ok(line)
    }

    /// Takes every protected name in `text` for a call, and all of the text and the `.sql` files
    /// that it names for its SQL.
    fn assume_the_worst(&mut self, text: &str) {
        let tools = self.setting.tools;
        let mut programs: Vec<&str> = clients::named_in(text, tools).collect();
        if programs.is_empty() && tools.protects_everything() {
            programs.push("sh");
        }
        let is_separator = |c: char| c.is_whitespace() || "'\"`;|&<()=".contains(c);
        let text = &super::text::literal(text);
        let mut scripts = vec![format!("({text})")];
        let files = text
            .split(is_separator)
            .filter(|word| word.ends_with(".sql"));
        scripts.extend(files.map(|name| self.content(name, UNKNOWN)));
        for program in programs {
            if let Some(client) = clients::protected(program, tools) {
                self.record_call(program, &client, std::mem::take(&mut scripts));
            }
        }
        for (index, part) in text.split('>').enumerate() {
            let mut words = part.split(is_separator).filter(|word| !word.is_empty());
            if let Some(target) = words.clone().next().filter(|_| index > 0) {
                self.line.written.push(self.path(target));
            }
            words.by_ref().for_each(|word| self.name(word));
        }
    }

    /// Notes that `text` may be printed, if it holds rows.
    pub fn may_print(&mut self, text: &str) {
        if text.contains(ROWS) {
            self.line.rows = self.line.rows.max(Rows::Printed);
        }
    }

    pub fn give_up(&mut self) -> String {
        self.line.understood = false;
        self.line.plain = false;
        UNKNOWN.to_owned()
    }

    /// Ends the walk, whose line will be refused.
    fn stop(&mut self, limit: Limit) -> String {
        self.limit.get_or_insert(limit);
        self.work_left = 0;
        self.give_up()
    }

    /// Pays for handling `bytes` of text. False once the line has had its share.
    pub fn spend(&mut self, bytes: usize) -> bool {
        self.work_left = self.work_left.saturating_sub(bytes);
        if self.work_left == 0 {
            self.give_up();
        }
        self.work_left > 0
    }

    /// Runs one level of the walk, unless it has gone too deep or too long.
    pub fn nested(&mut self, level: impl FnOnce(&mut Self) -> String) -> String {
        // The line and its innermost command are no levels of nesting.
        if self.depth == MAX_DEPTH + 2 {
            return self.stop(Limit::Nesting);
        }
        if !self.spend(WORK_OF_A_COMMAND) {
            return self.give_up();
        }
        self.depth += 1;
        let output = stacker::maybe_grow(128 << 10, 1 << 20, || level(self));
        self.depth -= 1;
        match self.spend(output.len()) {
            true => output,
            false => UNKNOWN.to_owned(),
        }
    }

    /// Runs `inside` as a subshell does, whose `cd` ends with it.
    pub fn subshell(&mut self, inside: impl FnOnce(&mut Self) -> String) -> String {
        let directory = self.directory.clone();
        let output = inside(self);
        self.directory = directory;
        output
    }

    pub fn script(&mut self, code: &str, stdin: &str) -> String {
        if code.len() > MAX_LINE_BYTES || !self.spend(code.len() * 8) {
            return self.give_up();
        }
        let walked = syntax::parse(code, &self.options.clone(), |program| match program {
            Some(program) => self.nested(|walker| {
                let lists = program.complete_commands.iter();
                lists.map(|list| walker.list(list, stdin)).collect()
            }),
            None => self.give_up(),
        });
        walked.unwrap_or_else(|limit| self.stop(limit))
    }

    pub fn list(&mut self, list: &CompoundList, stdin: &str) -> String {
        let mut output = String::new();
        for item in &list.0 {
            self.line.plain &= matches!(item.1, SeparatorOperator::Sequence);
            output += &self.pipeline(&item.0.first, stdin);
            for AndOr::And(pipeline) | AndOr::Or(pipeline) in &item.0.additional {
                output += &self.pipeline(pipeline, stdin);
            }
        }
        output
    }

    fn pipeline(&mut self, pipeline: &Pipeline, stdin: &str) -> String {
        self.line.plain &= pipeline.timed.is_none() && !pipeline.bang;
        let stages = pipeline.seq.iter();
        stages.fold(stdin.to_owned(), |input, stage| self.stage(stage, &input))
    }

    fn stage(&mut self, command: &Command, stdin: &str) -> String {
        self.line.plain &= matches!(command, Command::Simple(_));
        if !self.spend(stdin.len()) {
            return UNKNOWN.to_owned();
        }
        self.nested(|walker| match command {
            Command::Simple(simple) => walker.simple(simple, stdin),
            Command::Compound(compound, redirects) => walker.redirected(compound, redirects, stdin),
            Command::Function(function) => {
                // It may be called in a way that the walk does not see, by `trap` or `xargs`.
                let body = Rc::new(function.body.clone());
                walker.subshell(|walker| walker.function(&body, None, UNKNOWN));
                walker.functions.insert(function.fname.value.clone(), body);
                String::new()
            }
            Command::ExtendedTest(test, _) => {
                walker.test(&test.expr);
                String::new()
            }
        })
    }

    pub fn function(
        &mut self,
        body: &FunctionBody,
        parameters: Option<Vec<String>>,
        stdin: &str,
    ) -> String {
        let outer = std::mem::replace(&mut self.parameters, parameters);
        let output = self.redirected(&body.0, &body.1, stdin);
        self.parameters = outer;
        output
    }

    fn test(&mut self, test: &ExtendedTestExpr) {
        let mut pending = vec![test];
        while let Some(test) = pending.pop() {
            match test {
                ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                    pending.extend([&**left, right]);
                }
                ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                    pending.push(inner);
                }
                ExtendedTestExpr::UnaryTest(_, word) => drop(self.fields(&word.value)),
                ExtendedTestExpr::BinaryTest(_, left, right) => {
                    self.fields(&left.value);
                    self.fields(&right.value);
                }
            }
        }
    }

    fn redirected(
        &mut self,
        compound: &CompoundCommand,
        redirects: &Option<RedirectList>,
        stdin: &str,
    ) -> String {
        let mut streams = Streams::new(stdin);
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(redirect, &mut streams);
        }
        let output = self.compound(compound, &streams.stdin);
        self.deliver(output, streams)
    }

    fn compound(&mut self, compound: &CompoundCommand, stdin: &str) -> String {
        let lists: Vec<&CompoundList> = match compound {
            CompoundCommand::BraceGroup(group) => vec![&group.list],
            CompoundCommand::Subshell(inner) => {
                return self.subshell(|walker| walker.list(&inner.list, stdin));
            }
            CompoundCommand::ForClause(clause) => {
                let words = clause.values.iter().flatten();
                let mut values: Vec<String> = words.flat_map(|w| self.fields(&w.value)).collect();
                values.iter().for_each(|value| self.name(value));
                if values.is_empty() || values.len() > MAX_ROUNDS {
                    values.truncate(MAX_ROUNDS);
                    values.push(UNKNOWN.to_owned());
                }
                let round = |value| {
                    self.variables
                        .insert(clause.variable_name.clone(), vec![value]);
                    self.list(&clause.body.list, stdin)
                };
                return values.into_iter().map(round).collect();
            }
            CompoundCommand::ArithmeticForClause(clause) => {
                let parts = [&clause.initializer, &clause.condition, &clause.updater];
                for part in parts.into_iter().flatten() {
                    self.substitutions(&part.value);
                }
                vec![&clause.body.list]
            }
            CompoundCommand::Arithmetic(command) => return self.substitutions(&command.expr.value),
            CompoundCommand::CaseClause(clause) => {
                self.fields(&clause.value.value);
                clause.cases.iter().filter_map(|c| c.cmd.as_ref()).collect()
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause.elses.iter().flatten();
                let elses = elses.flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then]
                    .into_iter()
                    .chain(elses)
                    .collect()
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                vec![&clause.0, &clause.1.list]
            }
            CompoundCommand::Coprocess(coprocess) => return self.stage(&coprocess.body, UNKNOWN),
        };
        lists
            .into_iter()
            .map(|list| self.list(list, stdin))
            .collect()
    }

    fn simple(&mut self, simple: &SimpleCommand, stdin: &str) -> String {
        let mut streams = Streams::new(stdin);
        let mut words = Vec::new();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut words, &mut streams);
        }
        if let Some(name) = &simple.word_or_name {
            words.extend(self.fields(&name.value));
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut words, &mut streams);
        }
        let output = match words.is_empty() {
            // `$(< file)`.
            true if streams.stdin != stdin => streams.stdin.clone(),
            _ => self.command(&words, &streams.stdin),
        };
        // `exec > file` takes the output of all that follows.
        let output = if words == ["exec"] {
            UNKNOWN.to_owned()
        } else {
            output
        };
        self.deliver(output, streams)
    }

    fn item(
        &mut self,
        item: &CommandPrefixOrSuffixItem,
        words: &mut Vec<String>,
        streams: &mut Streams,
    ) {
        use CommandPrefixOrSuffixItem as Item;
        let declares =
            |name: &String| clients::listed("export local declare readonly typeset", name);
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect, streams),
            Item::AssignmentWord(assignment, _) if words.first().is_none_or(declares) => {
                self.assign(assignment);
            }
            Item::Word(word) | Item::AssignmentWord(_, word) => {
                words.extend(self.fields(&word.value));
            }
            Item::ProcessSubstitution(_, inner) => {
                self.line.plain = false;
                let path = format!("/dev/fd/{}", 63 + self.files.len());
                let output = self.subshell(|walker| walker.list(&inner.list, UNKNOWN));
                self.has_rows_in_files |= output.contains(ROWS);
                self.files.insert(path.clone().into(), output);
                words.push(path);
            }
        }
    }

    fn assign(&mut self, assignment: &Assignment) {
        self.line.plain = false;
        let (AssignmentName::VariableName(name) | AssignmentName::ArrayElementName(name, _)) =
            &assignment.name;
        let earlier = self.variables.get(name).filter(|_| assignment.append);
        let mut values = earlier.cloned().unwrap_or_default();
        match &assignment.value {
            AssignmentValue::Scalar(word) => {
                values = vec![values.concat() + &self.word(&word.value)]
            }
            AssignmentValue::Array(items) => {
                values.extend(items.iter().flat_map(|(_, word)| self.fields(&word.value)));
            }
        }
        self.variables.insert(name.clone(), values);
    }
}
