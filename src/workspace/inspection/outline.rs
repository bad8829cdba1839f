//! The tests that one file holds, read line by line with the table of forms.

use super::test_forms::{Form, Language};

/// No form takes more of a line than this, and a minified file may be one line.
const LONGEST_LINE: usize = 400;

#[derive(Debug, Default)]
pub struct Outline {
    pub blocks: Vec<TestBlock>,
    /// How many lines skip the whole file.
    pub skips: usize,
    /// The lines that leave other tests out.
    pub narrowings: Vec<String>,
    /// How many tests run on many inputs.
    pub tables: usize,
}

/// A test, or a group of tests.
#[derive(Debug)]
pub struct TestBlock {
    pub name: String,
    pub is_test: bool,
    /// How many lines skip it.
    pub skips: usize,
}

/// The attributes that wait for a test or group to open.
#[derive(Default)]
struct Attributes {
    indent: usize,
    marks_a_test: bool,
    has_table: bool,
    skips: usize,
}

struct OpenBlock {
    indent: usize,
    /// Its place in the outline.
    index: usize,
    has_table: bool,
}

#[derive(Default)]
struct OutlineReader {
    outline: Outline,
    attributes: Attributes,
    /// The blocks around the current line, the innermost last.
    open: Vec<OpenBlock>,
}

impl Outline {
    pub fn read(path: &str, text: &str) -> Self {
        let Some(language) = Language::of(path) else {
            return Self::default();
        };
        let mut reader = OutlineReader::default();
        let mut in_comment = false;
        for line in text.lines() {
            let code = line.trim();
            in_comment |= code.starts_with("/*");
            if in_comment {
                in_comment = !code.contains("*/");
            } else if !code.is_empty() {
                let indent = line.len() - line.trim_start().len();
                let code = crate::text::head(code, LONGEST_LINE);
                reader.read_line(indent, code, &language.forms_in(code));
            }
        }
        if only_succeeds(text) {
            reader.outline.skips += 1;
        }
        reader.outline
    }

    pub fn tests(&self) -> impl Iterator<Item = &TestBlock> {
        self.blocks.iter().filter(|block| block.is_test)
    }
}

impl OutlineReader {
    fn read_line(&mut self, indent: usize, code: &str, forms: &[(Form, &str)]) {
        // Comments, attributes and the rest of a long signature neither open nor close anything.
        let is_statement = !code.starts_with(['#', '/', '@', '[', ']', ')', '{']);
        if is_statement {
            self.open.retain(|block| block.indent < indent);
        }
        for (form, _) in forms {
            match form {
                Form::Marker => self.attributes.marks_a_test = true,
                Form::SkipsNext => self.attributes.skips += 1,
                Form::Narrows => self.outline.narrowings.push(code.to_owned()),
                Form::Table => self.note_table(),
                Form::Loop => self.note_loop(),
                _ => {}
            }
            if matches!(form, Form::Marker | Form::SkipsNext | Form::Table) {
                self.attributes.indent = indent;
            }
        }
        let opened = forms.iter().find(|(form, _)| match form {
            Form::Test | Form::Group => true,
            Form::Function => self.attributes.marks_a_test,
            _ => false,
        });
        if let Some((form, name)) = opened {
            self.open_block(indent, name, *form != Form::Group);
        } else if is_statement && indent <= self.attributes.indent {
            self.attributes = Attributes::default();
        }
        if forms.iter().any(|(form, _)| *form == Form::Skips) {
            self.skip(indent);
        }
    }

    fn open_block(&mut self, indent: usize, name: &str, is_test: bool) {
        let attributes = std::mem::take(&mut self.attributes);
        // Some runners nest tests in tests, and only the innermost count.
        if is_test && let Some(outer) = self.open.last() {
            self.outline.blocks[outer.index].is_test = false;
        }
        self.open.push(OpenBlock {
            indent,
            index: self.outline.blocks.len(),
            has_table: attributes.has_table,
        });
        self.outline.blocks.push(TestBlock {
            name: name.to_owned(),
            is_test,
            skips: attributes.skips,
        });
    }

    /// A table may take one attribute for each of its rows.
    fn note_table(&mut self) {
        if !self.attributes.has_table {
            self.attributes.has_table = true;
            self.outline.tables += 1;
        }
    }

    fn note_loop(&mut self) {
        if let Some(block) = self.open.last_mut()
            && self.outline.blocks[block.index].is_test
            && !block.has_table
        {
            block.has_table = true;
            self.outline.tables += 1;
        }
    }

    /// An indented skip outside any test is in a helper, which old tests may never call.
    fn skip(&mut self, indent: usize) {
        match self.open.last() {
            Some(block) => self.outline.blocks[block.index].skips += 1,
            None if indent == 0 => self.outline.skips += 1,
            None => {}
        }
    }
}

/// Whether the first thing that a script does is to exit with success.
fn only_succeeds(text: &str) -> bool {
    let mut statements = text.lines().map(str::trim);
    let first = statements.find(|line| !line.is_empty() && !line.starts_with('#'));
    matches!(first, Some("exit 0" | "exit" | "true"))
}
