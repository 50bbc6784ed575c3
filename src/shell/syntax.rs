//! Text to a syntax tree, by a parser that must be kept from some input: it recurses without a
//! limit, takes twice as long for each level of some constructs, and panics on large numbers.

use brush_parser::ast::Program;
use brush_parser::{ParserOptions, Token, parse_tokens, uncached_tokenize_str};

use super::clients::listed;
use super::limits::{Limit, MAX_DEPTH};

/// How deep the constructs may nest that the parser backtracks over.
const MAX_COSTLY_DEPTH: usize = 12;
/// Generous for an unoptimised build. Only what is used takes memory.
const STACK_OF_A_LEVEL: usize = 32 << 10;
const MAX_STACK: usize = 512 << 20;
const OPENERS: &str = "( { case if for while until coproc";

/// Gives `walk` the tree of `code`, or `None` if that cannot be parsed. It runs on a stack that
/// has room to parse the tree's words, and to drop it.
pub fn parse<T>(
    code: &str,
    options: &ParserOptions,
    mut walk: impl FnMut(Option<&Program>) -> T,
) -> Result<T, Limit> {
    let expansions = expansion_depth(code);
    if expansions > MAX_DEPTH {
        return Err(Limit::Nesting);
    }
    let count = |bytes: &[u8]| code.bytes().filter(|byte| bytes.contains(byte)).count();
    let brackets = count(b"({[!");
    if expansions > MAX_COSTLY_DEPTH || has_huge_tilde_number(code) {
        return Ok(walk(None));
    }
    let tokenize = || uncached_tokenize_str(code, &options.tokenizer_options()).ok();
    let Some(tokens) = with_stack(count(b"$").min(brackets), tokenize).flatten() else {
        return Ok(walk(None));
    };
    let keywords = tokens
        .iter()
        .filter(|token| listed(OPENERS, token.to_str()));
    // A chain of `&&` in a test is as deep as it is long, but needs little for a link.
    let levels = brackets + keywords.count() + count(b"&|") / 32;
    if costly_depth(&tokens)? > MAX_COSTLY_DEPTH || has_huge_descriptor(&tokens) {
        return Ok(walk(None));
    }
    let parse = || walk(parse_tokens(&tokens, options).ok().as_ref());
    Ok(with_stack(levels, parse).unwrap_or_else(|| walk(None)))
}

/// Runs `work`, which may recurse `levels` deep, unless that is more than can be set aside.
fn with_stack<T>(levels: usize, work: impl FnOnce() -> T) -> Option<T> {
    let stack = (8 + levels) * STACK_OF_A_LEVEL;
    (stack <= MAX_STACK).then(|| stacker::maybe_grow(stack, stack, work))
}

/// How deep `$(`, `${` and `$[` nest, with the doubled brackets within them. Quotes are ignored.
fn expansion_depth(code: &str) -> usize {
    let (mut open, mut depth, mut deepest, mut previous) = (Vec::new(), 0, 0, 0);
    for byte in code.bytes() {
        match byte {
            b'(' | b'{' | b'[' => {
                let counts = previous == b'$' || depth > 0 && byte == b'(' && previous == b'(';
                open.push(counts);
                depth += usize::from(counts);
                deepest = deepest.max(depth);
            }
            b')' | b'}' | b']' => depth -= usize::from(open.pop() == Some(true)),
            _ => {}
        }
        previous = byte;
    }
    deepest
}

/// How deep parentheses, `case` and subscripts nest, unless all commands together nest too deep.
fn costly_depth(tokens: &[Token]) -> Result<usize, Limit> {
    let (mut open, mut deepest, mut starts_command) = (Vec::new(), 0, true);
    for token in tokens {
        let text = token.to_str();
        let is_operator = matches!(token, Token::Operator(..));
        match text {
            _ if !is_operator && !starts_command => {}
            _ if listed(OPENERS, text) => open.push(text),
            // A pattern of `case` ends in a parenthesis that was not opened.
            ")" if open.last() != Some(&"(") => {}
            ")" | "esac" | "}" | "fi" | "done" => drop(open.pop()),
            _ => {}
        }
        if open.len() > MAX_DEPTH {
            return Err(Limit::Nesting);
        }
        let costly = open.iter().filter(|it| matches!(**it, "(" | "case"));
        deepest = deepest.max(costly.count() + subscripts(text));
        starts_command = is_operator
            || starts_command && listed("{ } ! if then elif else while until do time coproc", text)
            || text == "in";
    }
    Ok(deepest)
}

/// How deep brackets nest in a word that may be an assignment to an array's element.
fn subscripts(word: &str) -> usize {
    let rest = word.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '_');
    if rest.len() == word.len() || !rest.starts_with('[') {
        return 0;
    }
    let depths = rest.bytes().scan(0_usize, |depth, byte| {
        *depth += usize::from(b"[(".contains(&byte));
        *depth = depth.saturating_sub(usize::from(b"])".contains(&byte)));
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}

/// `~12345678901234567890`.
fn has_huge_tilde_number(code: &str) -> bool {
    let mut rests = code.split('~').skip(1);
    rests.any(|rest| {
        let bytes = rest.trim_start_matches(['+', '-']).bytes();
        bytes.take_while(u8::is_ascii_digit).count() > 18
    })
}

/// `20261102093000>file`.
fn has_huge_descriptor(tokens: &[Token]) -> bool {
    tokens.windows(2).any(|pair| {
        matches!(pair, [Token::Word(word, before), Token::Operator(operator, after)]
            if operator.starts_with(['<', '>'])
                && before.end.index == after.start.index
                && word.bytes().all(|byte| byte.is_ascii_digit())
                && word.parse::<i32>().is_err())
    })
}
