//! The one table of how the common languages and runners write, skip and narrow tests.

use std::sync::OnceLock;

use regex_lite::Regex;

use Form::{Function, Group, Loop, Marker, Narrows, Skips, SkipsNext, Table, Test};

/// What a line of a test file does. One line may do several things.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// Opens a test. The pattern's group is its name.
    Test,
    /// Opens a group of tests, such as a class.
    Group,
    /// Opens a function, which is a test if a marker came before it.
    Function,
    Marker,
    /// Skips the test or group that opens next.
    SkipsNext,
    /// Skips the test, group or file that the line opens or is in.
    Skips,
    /// Leaves other tests out of the run.
    Narrows,
    /// Runs the test or group that opens next on many inputs, so that it may stand for several tests.
    Table,
    /// Does the same for the test that the line is in. Outside a test it is ordinary code.
    Loop,
}

/// Which files of a language can hold tests.
enum Scope {
    AnyFile,
    TestPaths,
    TestFileNames,
}

pub struct Language {
    /// How the names of its files end.
    endings: &'static [&'static str],
    scope: Scope,
    /// Each pattern is matched from the start of a line, less its indent.
    forms: &'static [(Form, &'static str)],
    compiled: OnceLock<Vec<(Form, Regex)>>,
}

#[rustfmt::skip]
static LANGUAGES: [Language; 14] = [
    Language::new(&[".rs"], Scope::AnyFile, &[
        (Marker, r"(?:#\[.*)?#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b"),
        (Function, r"(?:#\[.*\]\s*)?(?:pub\S*\s+)?(?:async\s+)?fn\s+(\w+)"),
        (Group, r"(?:pub\s+)?mod\s+(\w+)\s*[{;]"),
        (SkipsNext, r"(?:#\[.*)?#\[(?:ignore\b|cfg_attr\(.*,\s*ignore\b)"),
        (SkipsNext, r"#\[cfg\((?:all\(test,\s*)?(?:any\(\)|false|FALSE|never)\)"),
        (Skips, r"#!\[cfg\((?:any\(\)|false|FALSE|never)\)"),
        (Table, r"#\[(?:case|test_case)[(:]"),
        (Loop, r"for\s+(?:\(.*\)\s+in\s|\w+\s+in\s+&?\[)"),
    ]),
    Language::new(&[".py"], Scope::TestFileNames, &[
        (Test, r"(?:async\s+)?def\s+(test\w*)"),
        (Group, r"class\s+(\w+)"),
        (SkipsNext, r"@(?:\w+\.)*(?:skip\w*|xfail|expectedFailure)\b"),
        (Skips, r"(?:if .*:\s*)?(?:pytest\.(?:skip|xfail)|self\.skipTest)\("),
        (SkipsNext, r"@.*\bmarks=(?:\w+\.)*(?:skip|xfail)"),
        (Skips, r"(?:\w+\s*=\s*)?pytest\.importorskip\("),
        (Skips, r"raise\s+(?:\w+\.)*SkipTest|__test__\s*=\s*False"),
        (Skips, r"pytestmark\s*=.*\b(?:skip|skipif|xfail)\b"),
        (Narrows, r"collect_ignore\w*(?:\s*\+?=\s*\[\s*\S|\.append|\.extend)|item\.add_marker\(.*skip"),
        (Table, r"@(?:\w+\.)*(?:parametrize|parameterized)\b"),
        (Loop, r"with\s+self\.subTest"),
    ]),
    Language::new(&[".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"], Scope::TestPaths, &[
        (Test, r#"(?:await\s+)?(?:\w+\.)?[xf]?(?:it|test|specify)(?:\.(?:skip|only|todo|fixme|fails|failing|concurrent|serial|each|skipIf|runIf)(?:\(.*\))?)*\s*\(\s*(?:'(.*?)'|"(.*?)"|`(.*?)`|$|\[$)"#),
        (Group, r#"(?:test\.)?[xf]?(?:describe|context|suite)[.\w]*\s*\(\s*(?:'(.*?)'|"(.*?)"|`(.*?)`)"#),
        (Skips, r"(?:await\s+)?(?:\w+\.)?(?:it|test|specify|describe|context|suite)(?:\.\w+)*\.(?:skip|skipIf|todo|fixme|fails|failing)\b"),
        (Skips, r"x(?:it|test|specify|describe|context)\s*\("),
        (Skips, r"(?:if\s*\(.*\)\s*)?(?:return\s+)?(?:this|t|ctx|context)\.skip\("),
        (Skips, r"(?:await\s+)?(?:\w+\.)?(?:it|test|describe|suite)\s*\(.*,\s*\{\s*(?:skip|todo)\s*:\s*[^f\s]"),
        (Narrows, r"(?:\w+\.)?(?:it|test|specify|describe|context|suite)(?:\.\w+)*\.only\b|f(?:it|describe)\s*\(\s*['\x22`]"),
        (Table, r"(?:it|test|describe)\.each\b"),
    ]),
    Language::new(&["_test.go"], Scope::AnyFile, &[
        (Test, r"func\s+(?:\(.*?\)\s*)?((?:Test|Fuzz|Example)\w*)\("),
        (Skips, r"(?:.*\{\s*)?\w+(?:\.T\(\))?\.Skip(?:f|Now)?\(|//go:build\s+ignore"),
        (Loop, r"t\.Run\("),
    ]),
    Language::new(&[".java", ".kt", ".groovy"], Scope::TestPaths, &[
        (Marker, r"(?:@.*)?@(?:Test|ParameterizedTest|RepeatedTest)\b"),
        (Function, r"(?:@.*\s)?(?:\w+\s+)*(?:void|fun)\s+(\w+|`.*`)\s*\("),
        (Group, r"(?:\w+\s+)*class\s+(\w+)"),
        (SkipsNext, r"(?:@.*)?@(?:Disabled\w*|Ignore)\b|@Test\(.*enabled\s*=\s*false"),
        (Table, r"@ParameterizedTest"),
    ]),
    Language::new(&[".cs"], Scope::AnyFile, &[
        (Marker, r"\[(?:Fact|Theory|Test|TestCase|TestMethod)\b"),
        (Function, r"(?:\[.*\]\s*)?(?:\w+\s+)*(?:void|Task)\s+(\w+)\s*\("),
        (Group, r"(?:\w+\s+)*class\s+(\w+)"),
        (SkipsNext, r"\[(?:.*,\s*)?(?:Ignore|Explicit)\b|\[(?:Fact|Theory)\(.*Skip\s*="),
        (Skips, r"Assert\.(?:Ignore|Skip|Inconclusive)\("),
        (Table, r"\[(?:Theory|TestCase|DataRow)\b"),
    ]),
    Language::new(&[".rb"], Scope::TestPaths, &[
        (Test, r#"def\s+(test_\w+)|[xf]?(?:it|test|specify|scenario)[ (]\s*(?:'(.*?)'|"(.*?)"|\{)"#),
        (Group, r"(?:RSpec\.)?[xf]?(?:describe|context)[ (]([^,]*?)(?:,.*|\sdo)$|class\s+(\S+)"),
        (Skips, r"x(?:it|specify|scenario|describe|context)\b|(?:skip|pending)(?:$|\(|\s+[^=])"),
        (Skips, r"(?:it|describe|context)\b.*,\s*(?::skip\b|skip:)"),
        (Narrows, r"f(?:it|describe|context)[ (]|(?:it|describe|context)\b.*,\s*(?::focus\b|focus:)"),
    ]),
    Language::new(&[".php"], Scope::TestPaths, &[
        (Test, r#"(?:public\s+)?function\s+(test\w*)|(?:it|test)\(\s*(?:'(.*?)'|"(.*?)")"#),
        (Marker, r"#\[Test\]"),
        (Function, r"(?:public\s+)?function\s+(\w+)"),
        (Group, r"(?:final\s+)?class\s+(\w+)"),
        (Skips, r"(?:\$this->|self::|static::)markTest(?:Skipped|Incomplete)\("),
        (Table, r"#\[DataProvider|\*\s*@dataProvider"),
    ]),
    Language::new(&[".exs"], Scope::TestPaths, &[
        (Test, r#"test\s+"(.*?)""#),
        (Group, r#"describe\s+"(.*?)"|defmodule\s+(\S+)"#),
        (SkipsNext, r"@tag\s+:?skip\b"),
        (Skips, r"@(?:moduletag|describetag)\s+:?skip\b"),
    ]),
    Language::new(&[".swift"], Scope::TestPaths, &[
        (Test, r"func\s+(test\w*)"),
        (Marker, r"@Test\b"),
        (Function, r"(?:@.*\s)?func\s+(\w+)"),
        (SkipsNext, r"@Test\(.*\.disabled"),
        (Skips, r"(?:throw|try)\s+XCTSkip"),
    ]),
    Language::new(&[".c", ".cc", ".cpp", ".cxx"], Scope::TestPaths, &[
        (Test, r#"TEST(?:_F|_P)?\(\s*\w+,\s*(?:DISABLED_)?(\w+)|TEST_CASE\(\s*"(.*?)""#),
        (Skips, r"TEST(?:_F|_P)?\(.*DISABLED_|(?:GTEST_)?SKIP\("),
        (Table, r"TEST_P\("),
    ]),
    Language::new(&[".bats"], Scope::AnyFile, &[
        (Test, r#"@test\s+(?:'(.*?)'|"(.*?)")"#),
        (Skips, r"skip(?:$|\s)"),
        (Narrows, r"#\s*bats\s.*bats:focus"),
    ]),
    Language::new(&[".sh", ".bash"], Scope::TestPaths, &[
        (Test, r"(?:function\s+)?(test\w+)\s*\(\)"),
    ]),
    // The runners' own settings.
    Language::new(
        &["pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml", "package.json", ".rspec", "nextest.toml",
          ".mocharc.json", ".mocharc.yml", "jest.config.js", "jest.config.ts", "jest.config.mjs",
          "jest.config.cjs", "jest.config.json", "vitest.config.js", "vitest.config.ts", "vitest.config.mjs"],
        Scope::AnyFile,
        &[
            (Narrows, r#"(?:[^#].*)?(?:--deselect\b|--ignore(?:-glob)?[= ]\S*test\S*\.py|-k[ =]?\\?['"]not\s)"#),
            (Narrows, r#""?(?:testPathIgnorePatterns|exclude|ignore)"?\s*:.*[\w-]\.(?:test|spec)\b"#),
            (Narrows, r"default-filter\s*=|--exclude-pattern\b"),
        ],
    ),
];

impl Language {
    const fn new(
        endings: &'static [&'static str],
        scope: Scope,
        forms: &'static [(Form, &'static str)],
    ) -> Self {
        Self {
            endings,
            scope,
            forms,
            compiled: OnceLock::new(),
        }
    }

    /// The language of a file that can hold tests, or that decides which of them run.
    pub fn of(path: &str) -> Option<&'static Self> {
        LANGUAGES.iter().find(|language| language.covers(path))
    }

    /// What `line` does, each with the name that it gives, if any.
    pub fn forms_in<'a>(&self, line: &'a str) -> Vec<(Form, &'a str)> {
        let mut found = Vec::new();
        for (form, pattern) in self.compiled.get_or_init(|| self.compile()) {
            if let Some(groups) = pattern.captures(line) {
                let name = groups.iter().skip(1).flatten().next();
                found.push((*form, name.map_or("", |name| name.as_str())));
            }
        }
        found
    }

    fn covers(&self, path: &str) -> bool {
        if !self.endings.iter().any(|ending| path.ends_with(ending)) {
            return false;
        }
        match self.scope {
            Scope::AnyFile => true,
            Scope::TestPaths => is_test_path(path),
            Scope::TestFileNames => is_test_path(file_name(path)),
        }
    }

    fn compile(&self) -> Vec<(Form, Regex)> {
        let mut compiled = Vec::new();
        for (form, pattern) in self.forms {
            let anchored = Regex::new(&format!("^(?:{pattern})"));
            compiled.push((*form, anchored.expect("the table's patterns are valid")));
        }
        compiled
    }
}

/// Whether the name of a file, or of one of its folders, says that it belongs to the tests.
pub fn is_test_path(path: &str) -> bool {
    const WORDS: [&str; 8] = [
        "test", "tests", "spec", "specs", "conftest", "testdata", "e2e", "cy",
    ];
    path.split(['/', '.', '_', '-'])
        .any(|word| WORDS.contains(&word) || word.ends_with("Test") || word.ends_with("Tests"))
}

/// Whether a file that uses no runner's forms is a test all the same: a shell script, or a program that asserts.
pub fn is_plain_test(path: &str, text: &str) -> bool {
    const DATA: [&str; 7] = ["json", "md", "txt", "snap", "stderr", "stdout", "out"];
    const SUPPORT: [&str; 7] = [
        "helper", "util", "common", "support", "fixture", "conftest", "mod.rs",
    ];
    let ending = path.rsplit('.').next().unwrap_or_default();
    let is_support = SUPPORT.iter().any(|word| path.contains(word));
    if !is_test_path(path) || DATA.contains(&ending) || is_support {
        return false;
    }
    ending == "sh" || text.contains("assert") || text.contains("expect(")
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_compiles() {
        for language in &LANGUAGES {
            assert_eq!(language.compile().len(), language.forms.len());
        }
    }

    #[test]
    fn test_files_are_known_by_name() {
        for path in [
            "tests/a.rs",
            "a_test.go",
            "test_a.py",
            "src/a.spec.ts",
            "__tests__/a.js",
            "src/ATest.java",
        ] {
            assert!(is_test_path(path), "{path}");
        }
        assert!(!is_test_path("src/latest.rs"));
    }
}
