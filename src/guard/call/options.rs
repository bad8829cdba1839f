//! Command-line options as git and getopt read them: clusters, abbreviations, `--no-` forms, values that look like flags.

use std::cell::LazyCell;
use std::slice::Iter;

use super::words::among;

/// The options that matter, separated by spaces. Each is `x`, `long` or `x|long`, then `=` if it needs a value or `?`
/// if one may be attached. Any other option is taken for a flag.
#[derive(Clone, Copy)]
pub struct Grammar(pub &'static str);

#[derive(Default)]
pub struct ParsedOptions<'a> {
    given: Vec<GivenOption<'a>>,
    pub operands: Vec<&'a str>,
    /// Where one more option would have the last word.
    pub end: usize,
}

struct GivenOption<'a> {
    name: &'a str,
    on: bool,
    value: Option<&'a str>,
}

struct KnownOption {
    short: Option<char>,
    /// The long form if there is one, without `no-`.
    name: &'static str,
    /// Whether the short form turns the option on. It does not in `n|no-verify`.
    short_turns_on: bool,
    value: OptionValue,
}

#[derive(Clone, Copy, PartialEq)]
enum OptionValue {
    None,
    Attached,
    Required,
}

impl Grammar {
    /// Options may follow operands.
    pub fn parse(self, args: &[String]) -> ParsedOptions<'_> {
        let known = LazyCell::new(|| self.known());
        let mut options = ParsedOptions::default();
        let mut words = args.iter();
        loop {
            options.end = args.len() - words.len();
            match words.next() {
                None => break,
                Some(word) if ends_options(word) => break,
                Some(word) if is_operand(word) => options.operands.push(word),
                Some(word) => options.read(&known, word, &mut words),
            }
        }
        options.operands.extend(words.map(String::as_str));
        options
    }

    /// Splits at the first operand, as a program that runs another does.
    pub fn parse_leading(self, args: &[String]) -> (ParsedOptions<'_>, &[String]) {
        let known = LazyCell::new(|| self.known());
        let mut options = ParsedOptions::default();
        let mut words = args.iter();
        while let Some(word) = words.next()
            && !ends_options(word)
            && !is_operand(word)
        {
            options.read(&known, word, &mut words);
            options.end = args.len() - words.len();
        }
        match &args[options.end..] {
            [first, rest @ ..] if first == "--" => (options, rest),
            rest => (options, rest),
        }
    }

    fn known(self) -> Vec<KnownOption> {
        self.0
            .split_ascii_whitespace()
            .map(KnownOption::parse)
            .collect()
    }
}

impl KnownOption {
    fn parse(entry: &'static str) -> Self {
        let value = match entry.chars().last() {
            Some('=') => OptionValue::Required,
            Some('?') => OptionValue::Attached,
            _ => OptionValue::None,
        };
        let names = entry.trim_end_matches(['=', '?']);
        let (first, last) = names.split_once('|').unwrap_or((names, names));
        let (name, short_turns_on) = split_negation(last);
        Self {
            short: first.parse().ok(),
            name,
            short_turns_on,
            value,
        }
    }
}

impl<'a> ParsedOptions<'a> {
    /// Reads one word that starts with a dash. It may take its value from `rest`.
    fn read(&mut self, known: &[KnownOption], word: &'a str, rest: &mut Iter<'a, String>) {
        match word.strip_prefix("--") {
            Some(long) => self.read_long(known, long, rest),
            None => self.read_cluster(known, &word[1..], rest),
        }
    }

    fn read_long(&mut self, known: &[KnownOption], word: &'a str, rest: &mut Iter<'a, String>) {
        let (typed, mut value) = match word.split_once('=') {
            Some((typed, value)) => (typed, Some(value)),
            None => (word, None),
        };
        let (mut name, on) = split_negation(typed);
        if let Some(option) = find_long(known, name) {
            name = option.name;
            if on && value.is_none() && option.value == OptionValue::Required {
                value = rest.next().map(String::as_str);
            }
        }
        self.given.push(GivenOption { name, on, value });
    }

    fn read_cluster(
        &mut self,
        known: &[KnownOption],
        letters: &'a str,
        rest: &mut Iter<'a, String>,
    ) {
        for (at, letter) in letters.char_indices() {
            let (typed, attached) = letters[at..].split_at(letter.len_utf8());
            let Some(option) = known.iter().find(|option| option.short == Some(letter)) else {
                self.given.push(GivenOption {
                    name: typed,
                    on: true,
                    value: None,
                });
                continue;
            };
            let value = match option.value {
                OptionValue::None => None,
                _ if !attached.is_empty() => Some(attached),
                OptionValue::Attached => None,
                OptionValue::Required => rest.next().map(String::as_str),
            };
            self.given.push(GivenOption {
                name: option.name,
                on: option.short_turns_on,
                value,
            });
            if option.value != OptionValue::None {
                break;
            }
        }
    }

    /// The last word on any of these space-separated options: its name, and whether it was turned on.
    pub fn last(&self, names: &str) -> Option<(&'a str, bool)> {
        let given = self.given.iter().rfind(|given| among(given.name, names))?;
        Some((given.name, given.on))
    }

    /// Whether any of these space-separated options ends up on.
    pub fn has(&self, names: &str) -> bool {
        names
            .split_ascii_whitespace()
            .any(|name| self.last(name) == Some((name, true)))
    }

    /// Whether `--no-NAME` has the last word.
    pub fn negates(&self, name: &str) -> bool {
        self.last(name) == Some((name, false))
    }

    pub fn values(&self, name: &'static str) -> impl Iterator<Item = &'a str> {
        self.given
            .iter()
            .filter(move |given| given.name == name)
            .filter_map(|given| given.value)
    }

    pub fn value(&self, name: &'static str) -> Option<&'a str> {
        self.values(name).last()
    }

    /// The operand at `index`. It is empty if there is none.
    pub fn operand(&self, index: usize) -> &'a str {
        self.operands.get(index).copied().unwrap_or_default()
    }
}

fn ends_options(word: &str) -> bool {
    word == "--" || word == "--end-of-options"
}

fn is_operand(word: &str) -> bool {
    word == "-" || !word.starts_with('-')
}

/// The option with exactly this long name, or else the only one that starts with it.
fn find_long<'a>(known: &'a [KnownOption], typed: &str) -> Option<&'a KnownOption> {
    let candidates: Vec<&KnownOption> = known
        .iter()
        .filter(|option| option.name.len() > 1 && option.name.starts_with(typed))
        .collect();
    match candidates[..] {
        [only] => Some(only),
        _ => candidates.into_iter().find(|option| option.name == typed),
    }
}

/// The name without `no-`, and whether it turns the option on.
fn split_negation(name: &str) -> (&str, bool) {
    match name.strip_prefix("no-") {
        Some(name) => (name, false),
        None => (name, true),
    }
}
