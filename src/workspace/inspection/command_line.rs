//! Cuts a check into its commands. A recipe or a script need not be valid shell, so no text is refused.

/// The words of each command in `text`, those in substitutions too.
pub fn commands(text: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for line in text.lines() {
        let mut quoting = Quoting::default();
        for command in line.split(|character| quoting.ends_command(character)) {
            commands.push(words(command));
        }
    }
    commands
}

fn words(command: &str) -> Vec<String> {
    // A recipe's line may begin with make's `@` or `-`, or with YAML's `- `.
    let command = command.trim_start_matches([' ', '\t', '@', '-']);
    if let Some(words) = shlex::split(command) {
        return words;
    }
    // A quote that goes on in the next line, or around a substitution, has no partner here.
    let unquoted = command.replace(['"', '\'', '\\'], " ");
    unquoted.split_whitespace().map(str::to_owned).collect()
}

/// Follows the quotes of one line, character by character.
#[derive(Default)]
struct Quoting {
    /// The quotes and parentheses that are open, the innermost last.
    open: Vec<char>,
    previous: Option<char>,
}

impl Quoting {
    fn ends_command(&mut self, character: char) -> bool {
        let previous = self.previous.replace(character);
        let innermost = self.open.last().copied();
        if previous == Some('\\') && innermost != Some('\'') {
            self.previous = None;
            return false;
        }
        match (innermost, character) {
            (Some('\''), '\'') | (Some('"'), '"') | (Some('('), ')') => {
                self.open.pop();
            }
            (Some('"'), '(') if previous == Some('$') => self.open.push(character),
            (Some('\'' | '"'), _) => return false,
            (_, '\'' | '"' | '(') => self.open.push(character),
            _ => {}
        }
        matches!(character, ';' | '&' | '|' | '(' | ')')
    }
}
