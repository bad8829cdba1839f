//! What the rulesets and the classic branch protection ask of a pull request.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::actions::WorkflowRun;
use super::client::{GitHub, escaped};
use super::look::Look;
use super::pull::{MergeState, ReviewDecision};

/// These kinds of rule can block a merge for a reason that has nothing to do with CI.
const BLOCKING_WITHOUT_CI: [&str; 8] = [
    "branch_name_pattern",
    "commit_author_email_pattern",
    "commit_message_pattern",
    "committer_email_pattern",
    "merge_queue",
    "required_linear_history",
    "required_signatures",
    "update",
];

#[derive(Clone, Debug, Default)]
pub struct BranchRules {
    pub required_checks: Vec<String>,
    required_workflows: Vec<RequiredWorkflow>,
    needs_approval: bool,
    needs_resolved_threads: bool,
    /// Whether some other rule can block a merge though CI has passed.
    pub may_block_without_ci: bool,
    /// Whether the token may not read the rulesets.
    pub is_refused: bool,
}

#[derive(Deserialize)]
struct RulesetRule {
    #[serde(rename = "type", default)]
    kind: String,
    parameters: Option<RuleParameters>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RuleParameters {
    required_status_checks: Vec<RequiredCheck>,
    workflows: Vec<RequiredWorkflow>,
    required_approving_review_count: u32,
    required_reviewers: Vec<Value>,
    require_code_owner_review: bool,
    require_last_push_approval: bool,
    required_review_thread_resolution: bool,
}

#[derive(Deserialize)]
struct RequiredCheck {
    context: String,
}

#[derive(Clone, Debug, Deserialize)]
struct RequiredWorkflow {
    path: String,
    /// The repository that holds the file, which is often another one.
    repository_id: Option<u64>,
}

impl BranchRules {
    /// Reads the rules of the base and, for a layer of a stack, those of the stack's trunk.
    pub fn read(github: &GitHub, look: &Look) -> Result<Self> {
        let mut rules = Self::default();
        rules.add_rulesets(github, &look.pr.base)?;
        if let Some(required) = &look.protection {
            rules.add_protection(required.clone());
        } else if look.pr.merge_state != MergeState::Clean {
            rules.read_protection(github, &look.pr.base)?;
        }
        if let Some(trunk) = trunk_of_stack(github, look)? {
            rules.add_rulesets(github, &trunk)?;
            rules.read_protection(github, &trunk)?;
        }
        Ok(rules)
    }

    /// The paths of the required workflows that have no run among `runs`.
    pub fn missing_workflows(&self, runs: &[WorkflowRun]) -> Vec<String> {
        self.required_workflows
            .iter()
            .filter(|workflow| !runs.iter().any(|run| workflow.has_run(run)))
            .map(|workflow| workflow.path.clone())
            .collect()
    }

    /// Whether a rule that is not about CI may be what blocks the merge.
    pub fn may_block_the_merge(&self, look: &Look) -> bool {
        let is_approved = look.pr.review_decision == Some(ReviewDecision::Approved);
        self.may_block_without_ci
            || (self.needs_approval && !is_approved)
            || (self.needs_resolved_threads && !look.threads.is_empty())
    }

    fn add_rulesets(&mut self, github: &GitHub, branch: &str) -> Result<()> {
        let path = format!("rules/branches/{}", escaped(branch));
        let Some(rules) = github.list(&path, |rules: Vec<RulesetRule>| rules)? else {
            self.is_refused = true;
            return Ok(());
        };
        for rule in rules {
            self.add_rule(rule);
        }
        Ok(())
    }

    fn add_rule(&mut self, rule: RulesetRule) {
        let parameters = rule.parameters.unwrap_or_default();
        for check in parameters.required_status_checks {
            self.required_checks.push(check.context);
        }
        self.required_workflows.extend(parameters.workflows);
        self.needs_approval |= parameters.required_approving_review_count > 0
            || !parameters.required_reviewers.is_empty()
            || parameters.require_code_owner_review
            || parameters.require_last_push_approval;
        self.needs_resolved_threads |= parameters.required_review_thread_resolution;
        self.may_block_without_ci |= BLOCKING_WITHOUT_CI.contains(&rule.kind.as_str());
    }

    /// Reads classic protection through REST, which shows it to tokens that GraphQL does not.
    fn read_protection(&mut self, github: &GitHub, branch: &str) -> Result<()> {
        let response = github.get(&format!("branches/{}", escaped(branch)))?;
        if !response.succeeded() {
            return Ok(());
        }
        let branch: Value = response.json()?;
        let protection = &branch["protection"];
        // A branch with only a ruleset is `protected` too, but its `protection` is not enabled.
        if branch["protected"] == true && protection["enabled"] != false {
            let contexts = &protection["required_status_checks"]["contexts"];
            self.add_protection(Vec::deserialize(contexts).unwrap_or_default());
        }
        Ok(())
    }

    /// Only admins are shown what else classic protection asks for, so it may block for any reason.
    fn add_protection(&mut self, required_checks: Vec<String>) {
        self.required_checks.extend(required_checks);
        self.may_block_without_ci = true;
    }
}

impl RequiredWorkflow {
    fn has_run(&self, run: &WorkflowRun) -> bool {
        // GitHub may put the file's repository before the path, and its ref after it.
        let path = run.path.as_deref().unwrap_or_default();
        let path = path.split_once('@').map_or(path, |(path, _)| path);
        path.ends_with(&self.path) && !self.has_namesake(run)
    }

    /// Whether the run is of the repository's own file, while the required one is another repository's.
    fn has_namesake(&self, run: &WorkflowRun) -> bool {
        let url = run.workflow_url.as_deref().unwrap_or_default();
        url.contains("/actions/workflows/") && run.repository["id"].as_u64() != self.repository_id
    }
}

/// REST is asked, because a server without stacks would refuse a whole GraphQL query that named one.
fn trunk_of_stack(github: &GitHub, look: &Look) -> Result<Option<String>> {
    if look.default_branch.as_ref() == Some(&look.pr.base) {
        return Ok(None);
    }
    let response = github.get(&format!("pulls/{}", look.pr.number))?;
    if !response.succeeded() {
        return Ok(None);
    }
    let pr: Value = response.json()?;
    match pr["stack"]["base"]["ref"].as_str() {
        Some(trunk) if trunk != look.pr.base => Ok(Some(trunk.into())),
        _ => Ok(None),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rules(kind: &str, parameters: &Value) -> BranchRules {
        let rule = json!({"type": kind, "parameters": parameters});
        let mut rules = BranchRules::default();
        rules.add_rule(serde_json::from_value(rule).unwrap());
        rules
    }

    #[test]
    fn only_a_rule_that_is_not_about_ci_explains_a_block() {
        let approvals = "required_approving_review_count";
        let resolution = "required_review_thread_resolution";
        for (kind, parameters, expected) in [
            ("pull_request", json!({approvals: 1}), true),
            ("pull_request", json!({approvals: 0}), false),
            ("pull_request", json!({resolution: true}), false),
            ("required_signatures", json!(null), true),
            ("deletion", json!(null), false),
            ("non_fast_forward", json!(null), false),
            ("code_scanning", json!({}), false),
            ("workflows", json!({"workflows": []}), false),
        ] {
            let explains = rules(kind, &parameters).may_block_the_merge(&Look::default());
            assert_eq!(explains, expected, "{kind} {parameters}");
        }
    }

    #[test]
    fn a_required_workflow_is_known_by_its_path_and_its_repository() {
        let workflow = json!({"path": ".github/workflows/ci.yml", "repository_id": 5});
        let rules = rules("workflows", &json!({"workflows": [workflow]}));
        for (path, kind, repository, has_run) in [
            (".github/workflows/ci.yml", "required_workflows", 1, true),
            (
                "o/x/.github/workflows/ci.yml@main",
                "required_workflows",
                1,
                true,
            ),
            (".github/workflows/ci.yml", "workflows", 5, true),
            (".github/workflows/ci.yml", "workflows", 1, false),
            (".github/workflows/docs.yml", "required_workflows", 1, false),
        ] {
            let run = WorkflowRun {
                path: Some(path.into()),
                workflow_url: Some(format!("/repos/o/r/actions/{kind}/9")),
                repository: json!({"id": repository}),
                ..WorkflowRun::default()
            };
            let missing = rules.missing_workflows(&[run]);
            assert_eq!(missing.is_empty(), has_run, "{path} {kind} {repository}");
        }
    }
}
