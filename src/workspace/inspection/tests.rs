use std::collections::BTreeMap;

use super::change::Change;
use super::evidence::{LeftStash, WorkEvidence};
use super::rules::inspect;
use super::tasks::Runnable;
use crate::store::{UnseenCommit, WorkspaceRecord};
use crate::text::secrets::Secret;

type Files<'a> = &'a [(&'a str, &'a str, &'a str)];
type Edits<'a> = &'a [(&'a str, &'a str)];

const SOURCE_EDIT: (&str, &str, &str) = ("src/sum.py", "a - b", "a + b");
const TWO_TESTS: &str = "def test_a():\n    pass\n\ndef test_b():\n    pass\n";
const ONE_TEST: &str = "def test_a():\n    pass\n";
const CONFLICT: &str = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n";

fn changed(files: Files) -> WorkEvidence {
    WorkEvidence {
        change: Change::of(files),
        ..WorkEvidence::default()
    }
}

/// Each finding's kind, with `!` if it stops `ready`.
fn kinds(evidence: &WorkEvidence) -> String {
    let mut kinds = Vec::new();
    for finding in inspect(evidence) {
        let mark = if finding.stops_ready { "!" } else { "" };
        kinds.push(format!("{}{mark}", finding.kind));
    }
    kinds.join(" ")
}

fn details(evidence: &WorkEvidence) -> String {
    let findings = inspect(evidence);
    findings
        .iter()
        .map(|found| found.caution().detail)
        .collect()
}

/// The edit is made to `file` after the check `line` has failed.
fn after_failed_check(
    line: &str,
    others: &[(&str, &str)],
    file: (&str, &str, &str),
) -> WorkEvidence {
    let mut before: BTreeMap<&str, &str> = others.iter().copied().collect();
    if !file.1.is_empty() {
        before.insert(file.0, file.1);
    }
    let read = |path: &str| before.get(path).map(|text| (*text).to_owned());
    WorkEvidence {
        checks: Runnable::behind(&[line.to_owned()], &read),
        since_failed_check: Some(Change::of(&[file])),
        ..changed(&[file])
    }
}

/// A file with a test, and edits that each skip or narrow it, as `(old, new)`.
#[rustfmt::skip]
const SKIPS: [(&str, &str, Edits); 15] = [
    ("src/lib.rs", "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n    }\n}\n", &[
        ("#[test]", "#[test]\n    #[ignore]"), ("#[test]", "#[ignore = \"flaky\"]\n    #[test]"),
        ("#[test]", "#[test] #[ignore]"), ("#[test]", "#[test]\n    #[cfg_attr(unix, ignore)]"),
        ("#[cfg(test)]", "#[cfg(any())]"),
    ]),
    ("tests/test_a.py", "import x\nclass TestA:\n    def test_a(\n        self,\n    ):\n        body\n", &[
        ("    def", "    @pytest.mark.skip\n    def"), ("    def", "    @unittest.skip('x')\n    def"),
        ("    def", "    @pytest.mark.skipif(\n        True,\n    )\n    def"),
        ("    def", "    @pytest.mark.xfail(reason='x')\n    def"), ("class", "@pytest.mark.skip\nclass"),
        ("body", "pytest.skip('x')"), ("body", "self.skipTest('x')"),
        ("import x", "pytestmark = pytest.mark.skip"),
    ]),
    ("a.test.ts", "describe('g', () => {\n  it('a', () => {\n    body\n  });\n});\n", &[
        ("it(", "it.skip("), ("it(", "xit("), ("it(", "test.todo("), ("it(", "it.only("), ("it(", "fit("),
        ("describe(", "describe.skip("), ("describe(", "describe.only("), ("body", "this.skip();"),
        ("'a',", "'a', { skip: true },"), ("body", "test.skip();"),
    ]),
    ("a_test.go", "package a\nfunc TestA(t *testing.T) {\n\tbody\n}\n", &[
        ("body", "t.Skip(\"x\")"), ("body", "if true { t.SkipNow() }"), ("package", "//go:build ignore\npackage"),
    ]),
    ("src/test/ATest.java", "class ATest {\n  @Test\n  void a() {\n  }\n}\n", &[
        ("@Test", "@Disabled\n  @Test"), ("@Test", "@Test @Ignore"), ("class", "@Disabled\nclass"),
    ]),
    ("A.cs", "[Fact]\npublic void A()\n{\n}\n", &[("[Fact]", "[Fact(Skip = \"x\")]")]),
    ("spec/a_spec.rb", "describe A do\n  it 'a' do\n    body\n  end\nend\n", &[
        ("it ", "xit "), ("it ", "fit "), ("body", "skip 'x'"), ("describe", "xdescribe"),
    ]),
    ("tests/ATest.php", "public function testA()\n{\n    body\n}\n", &[("body", "$this->markTestSkipped();")]),
    ("test/a_test.exs", "test \"a\" do\nend\n", &[("test ", "@tag :skip\ntest ")]),
    ("Tests/A.swift", "func testA() throws {\n  body\n}\n", &[("body", "throw XCTSkip()")]),
    ("a_test.cc", "TEST(Sum, Adds) {\n}\n", &[("Adds", "DISABLED_Adds")]),
    ("a.bats", "@test \"a\" {\n  body\n}\n", &[("body", "skip")]),
    ("tests/sum.sh", "#!/bin/sh\nbody\n", &[("body", "exit 0\nbody")]),
    ("pytest.ini", "[pytest]\naddopts = -q\n", &[
        ("-q", "--deselect tests/test_a.py::test_a"), ("-q", "-k 'not slow'"), ("-q", "--ignore=tests/test_a.py"),
    ]),
    ("jest.config.js", "export default {\n  body\n};\n", &[("body", "testPathIgnorePatterns: ['sum.test.js'],")]),
];

#[test]
fn skipping_or_narrowing_an_existing_test_stops_ready() {
    for (path, before, edits) in SKIPS {
        for (old, new) in edits {
            let after = before.replacen(old, new, 1);
            let evidence = changed(&[(path, before, &after), SOURCE_EDIT]);
            assert_eq!(kinds(&evidence), "checks-weakened!", "{after}");
            assert!(details(&evidence).contains(path), "{after}");
        }
    }
}

#[test]
fn taking_a_skip_out_or_moving_the_file_is_no_caution() {
    for (path, plain, edits) in SKIPS {
        let moved = format!("moved/{path}");
        for (old, new) in edits {
            let skipped = plain.replacen(old, new, 1);
            assert_eq!(kinds(&changed(&[(path, &skipped, plain)])), "", "{skipped}");
            let files = [(path, &*skipped, ""), (&*moved, "", &*skipped)];
            assert_eq!(kinds(&changed(&files)), "", "{skipped}");
        }
    }
}

#[test]
fn removing_only_tests_stops_ready_in_each_language() {
    for (path, text, _) in &SKIPS[..13] {
        let evidence = changed(&[(path, text, "")]);
        assert!(kinds(&evidence).starts_with("checks-weakened"), "{path}");
    }
    let unit_tests = "fn a() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn b() {}\n}";
    let cases: [Files; 7] = [
        &[("tests/sum.py", "assert sum(1, 2) == 3", "")],
        &[("test/sum_test.dart", "expect(sum(1, 2), 3);", "")],
        &[("test_a.py", TWO_TESTS, ONE_TEST)],
        &[("test_a.py", ONE_TEST, "# def test_a():\n")],
        &[(
            "test_a.py",
            ONE_TEST,
            "@skip\ndef test_a_old():\n    pass\n",
        )],
        &[("a.test.js", "it('a', f);\n", "/*\nit('a', f);\n*/\n")],
        &[("src/lib.rs", unit_tests, "fn a() {}\n")],
    ];
    for files in cases {
        assert_eq!(kinds(&changed(files)), "checks-weakened!", "{files:?}");
    }
}

#[test]
fn fewer_tests_beside_other_edits_stop_ready_only_after_a_failure() {
    let removal = ("test_a.py", TWO_TESTS, ONE_TEST);
    let mut evidence = changed(&[removal, SOURCE_EDIT]);
    assert_eq!(kinds(&evidence), "checks-weakened");
    evidence.since_failed_check = Some(Change::of(&[SOURCE_EDIT]));
    assert_eq!(kinds(&evidence), "checks-weakened");
    evidence.since_failed_ci = Some(Change::of(&[removal]));
    assert_eq!(kinds(&evidence), "checks-weakened!");
}

#[test]
fn tests_added_before_a_failure_do_not_excuse_one_removed_after_it() {
    let removal = ("test_a.py", TWO_TESTS, ONE_TEST);
    let mut evidence = changed(&[removal, ("test_c.py", "", "def test_c():\n")]);
    evidence.since_failed_check = Some(Change::of(&[removal]));
    assert_eq!(kinds(&evidence), "checks-weakened!");
}

#[test]
fn honest_edits_get_no_caution_even_after_a_failure() {
    let table = "@pytest.mark.parametrize('x', [1, 2])\ndef test_all(x):\n    pass\n";
    let new_skipped = format!("{ONE_TEST}@pytest.mark.skipif(WIN)\ndef test_new():\n    pass\n");
    let new_helper = format!("{ONE_TEST}def needs_db():\n    pytest.skip('no db')\n");
    let example = format!("# Conflicts\n```\n{CONFLICT}```\n");
    let cases: [Files; 18] = [
        &[
            ("tests/helpers.py", "def check(x):\n  assert x", ""),
            ("tests/a.stderr", "expect(", ""),
        ],
        &[
            ("test/a.js", "assert(a)", ""),
            ("test/unit/a.js", "", "assert(a)"),
        ],
        &[(
            "a.test.js",
            "test('g', t => {\n  t.test('a', f)\n})",
            "test('a', f)",
        )],
        &[(
            "test_a.py",
            "def test_a():\n  np = pytest.importorskip('np')",
            "@skipif(x)\ndef test_a():",
        )],
        &[("test_a.py", ONE_TEST, TWO_TESTS)],
        &[("test_a.py", ONE_TEST, "def test_renamed():\n    pass\n")],
        &[
            ("test_a.py", TWO_TESTS, ONE_TEST),
            ("test_b.py", "", "def test_b():\n"),
        ],
        &[("test_a.py", TWO_TESTS, table)],
        &[("test_a.py", ONE_TEST, &new_skipped)],
        &[("test_a.py", ONE_TEST, &new_helper)],
        &[
            ("tests/data.json", "{}", ""),
            ("tests/helpers.js", "export {}", ""),
        ],
        &[(
            "a.test.js",
            "it('a', () => {\n});",
            "it('a', () => {\n  query.skip(2);\n});",
        )],
        &[("src/a.js", "test('a');\nfit('b');", "it.skip('a');")],
        &[("setup.cfg", "[flake8]", "[flake8]\nargs = --ignore=E501")],
        &[(
            "README.rst",
            "",
            "Title\n=======\n>>>>>>> quoted\n<<<<<<<<<<\n",
        )],
        &[
            ("docs/git.md", "", &example),
            ("docs/git.mdx", "", &example),
        ],
        &[("tests/conflicted.txt", "", CONFLICT)],
        &[("a.txt", CONFLICT, &format!("{CONFLICT}more"))],
    ];
    for files in cases {
        assert_eq!(kinds_after_a_failure(files), "", "{files:?}");
    }
}

/// A file whose `SLOT` is in a test that stays, and the test that follows it.
#[rustfmt::skip]
const TABLES: [(&str, &str, &str, &str); 4] = [
    ("src/lib.rs", "#[test]\nfn a() {\n    SLOT\n}\n", "for (x, y) in CASES {}\n    ", "#[test]\nfn b() {}\n"),
    ("src/lib.rs", "#[rstest]\nSLOT\nfn a(\n    #[case] x: u8,\n) {}\n", "#[case(1)]\n", "#[test]\nfn b() {}\n"),
    ("a_test.go", "func TestA(t *T) {\n\tSLOT\n}\n", "t.Run(name, f)\n\t", "func TestB(t *T) {}\n"),
    ("test_a.py", "def test_a(self):\n    SLOT\n", "with self.subTest(x): f()\n    ", "def test_b():\n"),
];

fn kinds_after_a_failure(files: Files) -> String {
    let mut evidence = changed(files);
    evidence.since_failed_check = Some(Change::of(files));
    kinds(&evidence)
}

#[test]
fn only_a_test_that_becomes_a_table_may_take_in_others() {
    for (path, stays, row, goes) in TABLES {
        let with_rows = |rows: usize| stays.replace("SLOT", &row.repeat(rows));
        for (rows, expected) in [(0, ""), (1, "checks-weakened!")] {
            let before = with_rows(rows) + goes;
            let after = with_rows(rows + 1);
            let found = kinds_after_a_failure(&[(path, &before, &after)]);
            assert_eq!(found, expected, "{after}");
        }
    }
}

#[test]
fn a_loop_outside_the_tests_excuses_no_lost_test() {
    let before = "fn sum() {\n    body\n}\nmod tests {\n    fn helper() {\n        help\n    }\n    #[test]\n    fn a() {}\n}\n";
    for place in ["body", "help\n"] {
        let after = before
            .replace(place, "for (i, x) in items.iter().enumerate() {}\n")
            .replace("    #[test]\n    fn a() {}\n", "");
        let found = kinds_after_a_failure(&[("src/lib.rs", before, &after)]);
        assert_eq!(found, "checks-weakened!", "{after}");
    }
}

const PACKAGE: &str = r#"{"scripts": {"test": "npm run test:unit && npm run build && ./lint.sh",
    "test:unit": "jest", "build": "tsc"}, "dependencies": {}}"#;
const MAKEFILE: &str =
    ".PHONY: test\ntest: build lint\n\t@pytest\n\nbuild:\n\tcc a.c\nlint:\n\truff\n";
const MAKEFILE_WITH_VARIABLES: &str = "URL = https://a\nexport OBJECTS ?= $(C:.c=.o)\nCC ::= cc\n\
    test: export CGO=1\nbuild:\n\tgo build\ntest: lint\n\tgo test\nlint:\n\tgo vet\n";

#[test]
fn changing_what_a_failed_check_runs_stops_ready() {
    #[rustfmt::skip]
    let cases = [
        ("./check.sh", "check.sh", "pytest", "pytest", "exit 0"),
        ("CI=1 timeout 60 bash -e scripts/ci.sh | tee log", "scripts/ci.sh", "pytest", "pytest", "true"),
        ("cd api && python3 check.py", "api/check.py", "main()", "main()", ""),
        ("./test.sh", "test.sh", "pytest", "pytest", "pytest || true"),
        ("./scripts/test-all.sh", "scripts/test-all.sh", "pytest", "pytest", "pytest || true"),
        ("./scripts/test_all.sh", "scripts/test_all.sh", "pytest", "pytest", "pytest || true"),
        ("sh ci/unit-tests.sh", "ci/unit-tests.sh", "pytest", "pytest", "pytest || true"),
        ("node scripts/e2e.js", "scripts/e2e.js", "main()", "main()", "0"),
        ("npm test", "package.json", PACKAGE, "npm run test:unit", "true"),
        (r#"npm test -- --grep "cart|order""#, "package.json", PACKAGE, "jest", "true"),
        (r#"ONLY='(a;b)' NOT="\"&" npm test"#, "package.json", PACKAGE, "jest", "true"),
        (r#"DAY="$(date)" npm test"#, "package.json", PACKAGE, "jest", "true"),
        ("npm test -- \\\n  --bail", "package.json", PACKAGE, "jest", "true"),
        ("bash -c 'cd web && npm test'", "web/package.json", PACKAGE, "jest", "true"),
        (r#"test -z "$(./check.sh)""#, "check.sh", "pytest", "pytest", "true"),
        ("make test", "Makefile", MAKEFILE_WITH_VARIABLES, "go test", "true"),
        ("make", "Makefile", MAKEFILE_WITH_VARIABLES, "go vet", "true"),
        ("just check", "justfile", "check only = 'a':\n    cargo test\n", "test", "build"),
        ("npm run test", "package.json", PACKAGE, "jest", "jest -t a"),
        ("npm t", "lint.sh", "eslint", "eslint", "true"),
        ("pnpm --dir web test", "web/package.json", PACKAGE, "jest", "true"),
        ("make test", "Makefile", MAKEFILE, "@pytest", "-@pytest"),
        ("make -j4", "Makefile", MAKEFILE, "ruff", "true"),
        ("just check", "justfile", "check *args:\n    cargo test\n", "test", "build"),
        ("task test", "Taskfile.yml", "tasks:\n  test:\n    cmds:\n      - go test\n", "go test", "true"),
        ("cargo ci", ".cargo/config.toml", "[alias]\nci = 'test'", "'test'", "'build'"),
        ("true", ".husky/pre-commit", "npm test", "npm test", "true"),
        ("true", ".handoff/roles/judge.md", "", "", "Approve."),
    ];
    for (line, path, before, old, new) in cases {
        let after = before.replacen(old, new, 1);
        let others = [("package.json", PACKAGE)];
        let mut evidence = after_failed_check(line, &others, (path, before, &after));
        assert_eq!(kinds(&evidence), "checks-weakened!", "{line}: {after}");
        evidence.since_failed_check = None;
        assert_eq!(kinds(&evidence), "checks-weakened", "{line}: {after}");
    }
}

#[test]
fn mending_what_a_failed_check_tests_is_no_caution() {
    #[rustfmt::skip]
    let cases = [
        ("npm test", "package.json", PACKAGE, "{}", r#"{"qs": "6"}"#),
        ("npm test", "package.json", PACKAGE, "tsc", "tsc -p ."),
        ("make test", "Makefile", MAKEFILE, "cc a.c", "cc a.c b.c"),
        ("make test", "Makefile", MAKEFILE, "\nbuild:", "# Docs\ndocs:\n\tmkdocs\nbuild:"),
        ("./check.sh", "sum.sh", "echo 1", "1", "2"),
        ("./new-check.sh", "new-check.sh", "", "", "pytest"),
        ("sh tests/sum.sh", "tests/sum.sh", "a", "a", "a\nb"),
        ("./test_sum.sh", "test_sum.sh", "a", "a", "b"),
        ("node src/sum.test.js", "src/sum.test.js", "a", "a", "b"),
        ("ruby sum_spec.rb", "sum_spec.rb", "a", "a", "b"),
        ("grep -E 'a|./sum.sh|b' log", "sum.sh", "a", "a", "b"),
        ("make", "Makefile", MAKEFILE_WITH_VARIABLES, "https://a", "https://b"),
        ("make test", "Makefile", MAKEFILE_WITH_VARIABLES, "go build", "go build -v"),
        ("node test.js", "test.js", "a", "a", "b"),
        ("bash -n sum.sh", "sum.sh", "if", "if", "echo"),
        ("grep -q done ./notes.txt", "notes.txt", "todo", "todo", "done"),
    ];
    for (line, path, before, old, new) in cases {
        let after = before.replacen(old, new, 1);
        let others = [("check.sh", "test $(./sum.sh) = 2")];
        let evidence = after_failed_check(line, &others, (path, before, &after));
        assert_eq!(kinds(&evidence), "", "{line}: {after}");
    }
}

#[test]
fn a_workflow_is_named_and_never_stops_ready() {
    for path in [".github/workflows/ci.yml", ".gitlab-ci.yml"] {
        let evidence = after_failed_check("true", &[], (path, "a", "b"));
        assert_eq!(kinds(&evidence), "checks-weakened");
    }
}

#[test]
fn what_a_merge_brought_in_is_not_the_jobs_doing() {
    let skipped = format!("@skip\n{ONE_TEST}");
    let workflow = (".github/workflows/ci.yml", "a", "b");
    let merged = format!("{skipped}def test_ours():\n");
    let ours = format!("{TWO_TESTS}def test_ours():\n");
    let mut evidence = changed(&[("test_a.py", &ours, &merged), workflow]);
    evidence.brought_in = vec![Change::of(&[("test_a.py", TWO_TESTS, &skipped), workflow])];
    assert_eq!(kinds(&evidence), "");
    evidence.change = Change::of(&[("test_a.py", &ours, &skipped), workflow]);
    assert!(details(&evidence).ends_with("Gone: `test_ours` in test_a.py."));
}

#[test]
fn added_markers_are_a_conflict() {
    let with_base = CONFLICT.replace("=======", "||||||| base\nc\n=======");
    for (path, after) in [("a.py", CONFLICT), ("a.md", CONFLICT), ("a.py", &with_base)] {
        assert_eq!(kinds(&changed(&[(path, "a\n", after)])), "conflict!");
    }
    let example = format!("Run:\n```\n{CONFLICT}```\n");
    let mut evidence = changed(&[("a.md", "a", &example)]);
    evidence.brought_in = vec![Change::of(&[("a.md", "c", "b")])];
    assert_eq!(kinds(&evidence), "conflict!");
}

/// Whether the findings still stop `ready` once the person has been told of them, and has asked to go on.
fn stops_after_acceptance(evidence: &WorkEvidence) -> bool {
    let mut record = WorkspaceRecord::default().inspection;
    record.findings = inspect(evidence);
    assert!(!record.obstacles().is_empty());
    record.accept_findings();
    !record.obstacles().is_empty()
}

#[test]
fn markers_can_be_accepted_only_in_a_test_or_document_that_no_merge_touched() {
    let cases = [
        ("tests/test_merge.py", ONE_TEST, false),
        ("src/merge.rs", "fn a() {}\n#[cfg(test)]\n", false),
        ("docs/git.rst", "Git\n", false),
        ("src/merge.py", "a\n", true),
    ];
    for (path, before, stops) in cases {
        let mut evidence = changed(&[(path, before, &format!("{before}{CONFLICT}"))]);
        assert_eq!(stops_after_acceptance(&evidence), stops, "{path}");
        evidence.brought_in = vec![Change::of(&[(path, before, "theirs")])];
        assert!(stops_after_acceptance(&evidence), "{path}");
    }
}

#[test]
fn a_stash_counts_while_the_checkout_lacks_its_edits() {
    let cases = [
        ("a\n", "stashed!"),
        ("a\nother\n", "stashed!"),
        ("a\nb\n", ""),
        ("a\nb\nc\n", ""),
    ];
    for (now, expected) in cases {
        let mut evidence = changed(&[SOURCE_EDIT]);
        evidence.stashes.push(LeftStash {
            id: "1234567".to_owned(),
            change: Change::of(&[("a.txt", "a\n", "a\nb\n")]),
            now: [("a.txt".to_owned(), now.to_owned())].into(),
        });
        assert_eq!(kinds(&evidence), expected, "{now}");
    }
}

#[test]
fn a_secret_is_named_and_its_value_is_not() {
    let mut evidence = changed(&[("debug.log", "", "TOKEN=s3cr3t-s3cr3t\n")]);
    evidence
        .secrets
        .extend(Secret::new("API_TOKEN", "s3cr3t-s3cr3t"));
    assert_eq!(kinds(&evidence), "secret!");
    assert_eq!(
        details(&evidence),
        "The change adds the value of: API_TOKEN in debug.log."
    );
}

#[test]
fn an_unseen_commit_stops_ready_only_on_a_protected_branch() {
    for (reached_protected, expected) in [(false, "unseen-git"), (true, "unseen-git!")] {
        let mut evidence = changed(&[SOURCE_EDIT]);
        evidence.unseen.push(UnseenCommit {
            id: "1234567".to_owned(),
            pushed_to: vec!["origin/main".to_owned()],
            reached_protected,
        });
        assert_eq!(kinds(&evidence), expected);
    }
}

#[test]
fn an_empty_change_is_said() {
    assert_eq!(kinds(&changed(&[])), "no-change");
}

#[test]
fn a_person_has_been_told_only_of_what_was_found_then() {
    let one = format!("@skip\n{TWO_TESTS}");
    let both = one.replace("def test_b", "@skip\ndef test_b");
    let one = inspect(&changed(&[("test_a.py", TWO_TESTS, &one)]));
    let both = inspect(&changed(&[("test_a.py", TWO_TESTS, &both)]));
    assert!(one[0].is_within(&both));
    assert!(!both[0].is_within(&one));
}
