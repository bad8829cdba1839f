//! The commands that publish to a package registry.

use super::options::Grammar;
use super::words::among;

/// Programs, and the words after them that publish.
const PUBLISHERS: [(&str, &str); 16] = [
    (
        "npm pnpm yarn bun deno jsr lerna changeset vsce ovsx",
        "publish",
    ),
    ("npm pnpm", "unpublish"),
    ("yarn", "npm publish"),
    (
        "cargo uv poetry hatch flit pdm rye maturin wasm-pack gleam",
        "publish",
    ),
    ("cargo", "workspaces publish"),
    (
        "twine maturin cabal stack luarocks conan anaconda",
        "upload",
    ),
    ("gem nuget helm docker podman buildah oras", "push"),
    ("docker podman", "image push"),
    ("docker podman", "manifest push"),
    ("docker", "compose push"),
    ("dotnet", "nuget push"),
    ("dart flutter", "pub publish"),
    ("mix", "hex.publish"),
    ("pod", "trunk push"),
    ("rake", "release"),
    ("semantic-release", ""),
];

/// Programs, and the word after them, that run the program which comes next.
const RUNNERS: [(&str, &str); 5] = [
    ("npx pnpx bunx uvx corepack", ""),
    ("npm pnpm yarn bundle", "exec"),
    ("pnpm yarn", "dlx"),
    ("uv pipx poetry pdm hatch pipenv", "run"),
    ("pnpm yarn", ""),
];

/// The options of all these programs that take a value and may come before the verb.
const OPTIONS: Grammar = Grammar(
    "C|dir= cwd= prefix= directory= project= F|filter= workspace= workspaces registry= userconfig= config= color= \
     package= from= with= context= loglevel= tag= access= otp= Z= D? P?",
);

/// Programs, and their short form of `--dry-run`. To others the same letter means something else, such as "no prompt".
const SHORT_DRY_RUNS: [(&str, &str); 3] = [
    ("cargo dart flutter rake setup.py", "-n"),
    ("gradle gradlew", "-m"),
    ("semantic-release", "-d"),
];

/// Whether the command publishes, other than as a dry run.
pub fn publishes(program: &str, args: &[String]) -> bool {
    if program.starts_with("python") {
        return python_publishes(args);
    }
    publisher(program, args).is_some_and(|publisher| !only_looks(publisher, args))
}

/// The program that is told to publish. It may be one that `program` runs.
fn publisher<'a>(program: &'a str, args: &'a [String]) -> Option<&'a str> {
    let options = OPTIONS.parse(args);
    if among(program, "docker podman") && options.has("push") {
        return Some(program);
    }
    // In `npm -w app publish` the letter takes a value, which it does not for pnpm.
    let mut words = options.operands.clone();
    if program == "npm" && options.has("w") && words.len() > 1 && words[0] != "run" {
        return words[..2].contains(&"publish").then_some(program);
    }
    // Cargo takes a toolchain before the verb.
    words.retain(|word| !word.starts_with('+'));
    publisher_in_words(program, &words)
}

fn publisher_in_words<'a>(mut program: &'a str, mut words: &[&'a str]) -> Option<&'a str> {
    loop {
        if is_publishing_verb(program, words) {
            return Some(program);
        }
        if let ("yarn", ["workspace" | "workspaces", _, rest @ ..]) = (program, words) {
            words = rest;
            continue;
        }
        let inner = RUNNERS
            .iter()
            .find_map(|(programs, verb)| after_verb(program, words, programs, verb))?;
        let (next, rest) = inner.split_first()?;
        program = package_name(next);
        words = rest;
    }
}

fn is_publishing_verb(program: &str, words: &[&str]) -> bool {
    match program {
        "mvn" | "mvnw" => words.iter().any(|goal| is_maven_deploy(goal)),
        "gradle" | "gradlew" => words.iter().any(|task| is_gradle_publish(task)),
        _ => PUBLISHERS
            .iter()
            .any(|(programs, verb)| after_verb(program, words, programs, verb).is_some()),
    }
}

/// The words that follow `verb`, if the command is one of `programs` with that verb.
fn after_verb<'a, 'word>(
    program: &str,
    words: &'a [&'word str],
    programs: &str,
    verb: &'static str,
) -> Option<&'a [&'word str]> {
    if !among(program, programs) {
        return None;
    }
    let verb: Vec<&str> = verb.split_whitespace().collect();
    words.strip_prefix(verb.as_slice())
}

fn python_publishes(args: &[String]) -> bool {
    match args {
        [flag, module, rest @ ..] if flag == "-m" && !module.starts_with("python") => {
            publishes(module, rest)
        }
        [script, rest @ ..] if script.ends_with("setup.py") => {
            rest.iter().any(|arg| arg == "upload") && !only_looks("setup.py", rest)
        }
        _ => false,
    }
}

/// Whether the arguments ask for help or a dry run. Each word is read by itself, since these programs agree neither on
/// which options take a value nor on whether `-ntp` is three options.
fn only_looks(program: &str, args: &[String]) -> bool {
    let has_word = |word: &str| args.iter().any(|arg| arg == word);
    let has_short_dry_run = SHORT_DRY_RUNS
        .iter()
        .any(|(programs, word)| among(program, programs) && has_word(word));
    if has_short_dry_run || has_word("-h") {
        return true;
    }
    let mut long_words = args.to_vec();
    long_words.retain(|word| word.starts_with("--"));
    let options = Grammar("dry-run").parse(&long_words);
    let is_dry_run = options.has("dry-run dryRun") && options.value("dry-run") != Some("false");
    is_dry_run || options.has("help version")
}

/// `@vscode/vsce@3` is run as `vsce`.
fn package_name(spec: &str) -> &str {
    let name = spec.rsplit('/').next().unwrap_or_default();
    name.split('@').next().unwrap_or_default()
}

fn is_maven_deploy(goal: &str) -> bool {
    among(
        goal,
        "deploy deploy:deploy deploy:deploy-file release:perform",
    )
}

fn is_gradle_publish(task: &str) -> bool {
    let name = task.rsplit(':').next().unwrap_or_default();
    name.starts_with("publish") && !name.ends_with("MavenLocal")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line_publishes(line: &str) -> bool {
        let words = shlex::split(line).unwrap();
        publishes(&words[0], &words[1..])
    }

    #[test]
    fn publishing_is_known_in_its_usual_forms() {
        let lines = "npm publish, npm --registry https://r.example publish --tag next, npm -w app publish, \
            npm publish -w app, npm publish --dry-run=false, pnpm -r --filter app publish, yarn npm publish, \
            yarn workspace app publish, yarn workspaces foreach -A npm publish, pnpm changeset publish, \
            npx -y lerna@8 publish, npx @vscode/vsce publish, npx semantic-release, cargo +stable publish -p a, \
            twine upload dist/a, python3 -m twine upload dist/a, uv run twine upload a, uvx twine upload a, \
            python setup.py sdist upload, poetry publish --build, gem push a.gem, bundle exec rake release, \
            dotnet nuget push a, mvn -q clean deploy, gradlew :lib:publish, docker push a/b, \
            docker buildx build --push ., dart pub publish -f, mix hex.publish, \
            npm publish --dry-run --no-dry-run, cargo publish --workspace, mvn deploy -Dmaven.test.skip=true, \
            mvn -B -ntp deploy, mvn deploy -Dhost=x, mvn -Drevision=1.0-RC deploy, gradlew publish -Pversion=1.2, \
            poetry publish --build -n, hatch publish -n, uv run hatch publish -n";
        for line in lines.split(", ") {
            assert!(line_publishes(line), "{line}");
        }
    }

    #[test]
    fn dry_runs_and_other_verbs_are_not_publishing() {
        let lines = "npm publish --dry-run, cargo publish -n, npm publish --help, npm help publish, npm pack, \
            npm run publish:check, npm install publish, npm -w app run publish, npm test -- publish, \
            cargo test publish, npx semantic-release --dry-run, twine check dist/a, python -m pytest upload, \
            python setup.py sdist, gradlew publishToMavenLocal, mvn install, docker build -t push ., yarn, \
            yarn test publish, dotnet publish, echo npm publish, cargo publish --workspace --dry-run, \
            cargo publish --workspace --help, cargo publish -h, bundle exec rake release -n, dart pub publish -n, \
            gradlew publish -m, npx semantic-release -d, python setup.py -n upload";
        for line in lines.split(", ") {
            assert!(!line_publishes(line), "{line}");
        }
    }
}
