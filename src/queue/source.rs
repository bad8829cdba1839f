//! `--label` and `--beads`: issues that become queued jobs.

use std::collections::HashSet;

use anyhow::Result;

use super::backlog::Backlog;
use crate::github::{GitHub, LabelledIssue, OpenedPull, Permission, Permissions, RepositoryFacts};
use crate::job::issue::IssueName;
use crate::job::overview::JobState;
use crate::job::own_worktree::branch_of_issue;
use crate::job::{Call, JobRequest, Site};
use crate::outcome::{Refusal, Stage};
use crate::run::Runner;
use crate::store::{IssueSource, JobFlags, JobRecord};
use crate::{beads, stderr};

/// What [`take_in`] leaves.
pub struct TakenIn {
    pub runner: Runner,
    /// How to count it in the exit code, if no source could be read anywhere.
    pub failure: Option<JobState>,
}

/// Makes jobs of the issues of one repository.
struct Intake {
    /// One call serves for all of them, since a process has one runner.
    call: Call,
    github: GitHub,
    permissions: Permissions,
}

/// Queues the new issues of `sources` in each repository. One that cannot be read is named, and holds up no other.
pub fn take_in(sources: &[IssueSource], backlog: &Backlog, mut runner: Runner) -> TakenIn {
    let mut failure = None;
    let mut has_read_any = false;
    for source in sources {
        for known in backlog.known().filter(|known| known.is_in_place()) {
            let taken = match Site::at(&known.root, Some(known.store.clone())) {
                Ok(site) => {
                    let mut intake = Intake::new(site, runner);
                    let taken = intake.take_from(source);
                    runner = intake.call.runner;
                    taken
                }
                Err(error) => Err(error),
            };
            let Err(error) = taken else {
                has_read_any = true;
                continue;
            };
            let root = known.root.display();
            stderr::note(format!("cannot take the issues of {root}: {error:#}"));
            failure = Some(match Refusal::of(&error) {
                Some(refusal) => JobState::after(refusal.reason),
                None => JobState::NeedsYou,
            });
        }
    }
    if has_read_any {
        failure = None;
    }
    TakenIn { runner, failure }
}

impl Intake {
    fn new(site: Site, runner: Runner) -> Self {
        Self {
            github: GitHub::new(&site.checkout),
            call: Call::new(JobRequest::default(), site, runner),
            permissions: Permissions::default(),
        }
    }

    /// Queues each issue of `source` that has had no job, here or elsewhere. One that cannot be queued holds up no other.
    fn take_from(&mut self, source: &IssueSource) -> Result<()> {
        let issues = self.new_issues(source)?;
        if issues.is_empty() {
            return Ok(());
        }
        let repository = RepositoryFacts::read(&self.github)?;
        for issue in issues {
            if self.call.runner.is_interrupted() {
                break;
            }
            if is_taken(&self.github, &repository, &issue)? {
                continue;
            }
            match self.queue(&issue, source) {
                Ok(()) => stderr::progress(format!("queued {issue}")),
                Err(error) => stderr::note(format!("cannot queue {issue}: {error:#}")),
            }
        }
        Ok(())
    }

    fn new_issues(&mut self, source: &IssueSource) -> Result<Vec<String>> {
        let site = &self.call.site;
        let mut had = HashSet::new();
        for job in site.jobs().all(drop)? {
            had.extend(job.issue.map(|issue| issue.id));
        }
        let mut ids = Vec::new();
        match source {
            IssueSource::Beads => {
                ids = beads::ready(&site.checkout)?;
                ids.retain(|id| !had.contains(id));
            }
            IssueSource::Label(label) => {
                for issue in LabelledIssue::list(&self.github, label)? {
                    let id = format!("#{}", issue.number);
                    if !had.contains(&id) && self.is_trusted(&issue)? {
                        ids.push(id);
                    }
                }
            }
        }
        Ok(ids)
    }

    /// An issue's author can change its text after someone else has labelled it.
    fn is_trusted(&mut self, issue: &LabelledIssue) -> Result<bool> {
        let number = issue.number;
        let Some(author) = &issue.user else {
            stderr::progress(format!("skipped #{number}, whose author is unknown"));
            return Ok(false);
        };
        let login = &author.login;
        let can_push = self.permissions.of(&self.github, login)? == Permission::Write;
        if !can_push {
            stderr::progress(format!(
                "skipped #{number}, whose author @{login} is not known to have push rights; \
                 if you trust its text, run: handoff bstack --issue '#{number}' --review --ship --queue"
            ));
        }
        Ok(can_push)
    }

    fn queue(&mut self, issue: &str, source: &IssueSource) -> Result<()> {
        self.call.found = None;
        self.call.request = JobRequest {
            stage: Some(Stage::Bstack),
            issue: Some(issue.to_owned()),
            only_queues: true,
            flags: JobFlags {
                review: true,
                ship: true,
                queued: true,
                source: Some(source.clone()),
                ..JobFlags::default()
            },
            ..JobRequest::default()
        };
        self.call.perform(|_| Ok(()))?;
        Ok(())
    }
}

/// Why the source of a job that has not started no longer asks for it, if that is so.
pub fn withdrawal(site: &Site, job: &JobRecord) -> Result<Option<String>> {
    let (Some(source), Some(issue)) = (&job.flags.source, &job.issue) else {
        return Ok(None);
    };
    let id = &issue.id;
    let github = GitHub::new(&site.checkout);
    if let IssueSource::Label(label) = source
        && let IssueName::GitHub { number, .. } = IssueName::of(id)
    {
        match LabelledIssue::read(&github, number)? {
            Some(issue) if issue.is_open() && issue.has_label(label) => {}
            Some(issue) if issue.is_open() => return Ok(Some(format!("{id} has lost its label"))),
            _ => return Ok(Some(format!("{id} is closed"))),
        }
    } else if !beads::ready(&site.checkout)?.contains(id) {
        return Ok(Some(format!("{id} is no longer ready")));
    }
    if is_taken(&github, &RepositoryFacts::read(&github)?, id)? {
        return Ok(Some(format!("another machine has taken {id}")));
    }
    Ok(None)
}

/// A job on another machine leaves the issue's branch, and a pull request that outlives the branch.
fn is_taken(github: &GitHub, repository: &RepositoryFacts, issue: &str) -> Result<bool> {
    let branch = branch_of_issue(issue);
    Ok(
        !OpenedPull::of_branch(github, repository, &branch)?.is_empty()
            || RepositoryFacts::has_branch(github, &branch)?,
    )
}
