//! The few shapes of shell that the check needs.

use std::rc::Rc;

pub enum Node {
    Command(Command),
    /// Its `cd` and its variables end with it.
    Subshell(Vec<Node>),
    /// May or may not run.
    Branch(Vec<Node>),
    Loop {
        variable: String,
        words: Vec<Word>,
        body: Vec<Node>,
    },
    Function {
        name: String,
        body: Rc<Vec<Node>>,
    },
}

#[derive(Default)]
pub struct Command {
    pub assignments: Vec<(String, Word)>,
    pub words: Vec<Word>,
    /// Files that it is redirected to.
    pub outputs: Vec<Word>,
    /// A here-document or here-string.
    pub input: Option<Word>,
}

pub type Word = Vec<Part>;

pub enum Part {
    Text(String),
    Variable {
        name: String,
        quoted: bool,
    },
    /// Known only once these have run.
    Unknown(Vec<Node>),
}
