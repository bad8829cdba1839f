//! The frame of `bstack`, `autopilot`, `run` and `resume`: whatever happens inside, the result file, the exit code and
//! the listeners agree.

use std::fs::File;
use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::options::{BASE_NEEDS_BRANCH, CallLine, OutputOptions};
use super::stale_result;
use crate::job::{Answer, Call, CallError, JobRequest, JobSelection, Roster, Site, overview};
use crate::outcome::{Outcome, Reason};
use crate::queue::{ChildReport, ReportedProgress};
use crate::run::{Progress, Runner};
use crate::schedule::Tick;
use crate::store::JobId;
use crate::view::{Console, ResultFile, RunResult, actions, announce, output, summary};
use crate::{stderr, text};

/// What a call has come to know, from which its result is made even if it gets no further.
struct Frame {
    result: RunResult,
    result_file: Option<ResultFile>,
    tick: Tick,
    call: Option<Call>,
}

pub fn run(line: CallLine) -> Result<ExitCode> {
    let options = line.output.clone();
    if options.quiet {
        stderr::silence_progress();
    }
    let folder = line.folder.clone();
    let by_work = line.request.by_work;
    let starts_more_jobs = line.starts_more_jobs();
    let mut frame = Frame {
        result: RunResult::of_request(&line.request, None),
        result_file: None,
        tick: Tick::default(),
        call: None,
    };
    let answer = frame.perform(line);
    if answer.is_err() && frame.result_file.is_none() {
        frame.result_file = stale_result::likely_file(&options, &folder);
    }
    let (outcome, ended) = match answer {
        Ok(Answer::Preview(preview)) => {
            output::json(&preview)?;
            return Ok(ExitCode::SUCCESS);
        }
        Ok(Answer::Ended(ended)) => (ended.record.outcome(), Some(ended)),
        Err(CallError::Refused(refusal)) => {
            let outcome = Outcome::from(refusal).sanitised();
            frame.result.end(outcome.clone());
            (outcome, None)
        }
        Err(CallError::Rejected(error)) => {
            frame.discard_result_file();
            return Err(error);
        }
    };
    frame.write_result_file();
    if let Some(ended) = &ended
        && let Some(call) = &frame.call
    {
        announce::announce(&call.site, ended, &frame.result);
    }
    if by_work {
        ChildReport::Ended(outcome).send();
        return Ok(ExitCode::SUCCESS);
    }
    if !starts_more_jobs {
        frame.tick.end(frame.result.pr.as_ref());
    }
    actions::publish(&frame.result);
    let exit_code = frame.exit_code();
    let job = ended.map(|ended| ended.record.id);
    Ok(frame.print(job, &options, exit_code))
}

impl Frame {
    fn perform(&mut self, line: CallLine) -> Result<Answer, CallError> {
        let call = self.begin(line)?;
        let call = self.call.insert(call);
        let store = call.site.store.clone();
        let answer = call.perform(|job| match &mut self.result_file {
            Some(file) => file.write(&RunResult::of_job(job, &store)),
            None => Ok(()),
        });
        if let Ok(Answer::Ended(ended)) = &answer {
            self.result = RunResult::of_job(&ended.record, &store);
        } else {
            self.result.worktree = Some(call.site.checkout.root.clone());
            if let Some(job) = &call.found {
                self.result.name_job(job);
            }
        }
        answer
    }

    /// The result file reads `running` before anything that can be slow.
    fn begin(&mut self, line: CallLine) -> Result<Call> {
        self.tick = Tick::begin()?;
        let mut request = line.request;
        ensure!(
            request.flags.base.is_none()
                || request.placement.is_some()
                || request.wants_own_worktree(),
            BASE_NEEDS_BRANCH
        );
        request.is_from_timer = self.tick.is_from_timer();
        let mut site = Site::at(&line.folder, line.store)?;
        self.result = RunResult::of_request(&request, Some(&site));
        let result_path = line
            .output
            .result_file
            .or_else(|| site.config.result_file(&site.checkout));
        if let Some(path) = result_path
            && !request.dry_run
        {
            ensure!(
                !is_same_file(&path, line.task_file.as_deref()),
                "--result-file would overwrite --task-file; choose another"
            );
            let file = self.result_file.insert(ResultFile::new(&path)?);
            site.own_files.push(file.path.clone());
            file.write(&self.result)?;
        }
        // Signals are not caught yet, so Ctrl-C still ends a read from stdin.
        read_task(&mut request, line.task_file.as_deref())?;
        self.tick.check(&site.checkout)?;
        let progress: Box<dyn Progress> = if request.by_work {
            Box::new(ReportedProgress::default())
        } else if line.output.quiet {
            Box::new(Console::Quiet)
        } else {
            Box::new(Console::on_stderr())
        };
        Ok(Call::new(request, site, Runner::new(progress)?))
    }

    fn write_result_file(&mut self) {
        if let Some(file) = &mut self.result_file
            && let Err(error) = file.write(&self.result)
        {
            file.discard();
            self.result
                .end(Outcome::runner_crashed().with_error(format!("{error:#}")));
        }
    }

    fn discard_result_file(&self) {
        if let Some(file) = &self.result_file {
            file.discard();
        }
    }

    fn print(&self, job: Option<JobId>, options: &OutputOptions, exit_code: u8) -> ExitCode {
        if options.quiet && matches!(exit_code, 0 | Reason::TRY_LATER) {
            return exit_code.into();
        }
        let is_piped = !std::io::stdout().is_terminal();
        if is_piped && exit_code != 0 {
            stderr::note(self.result.cause());
        }
        let printed = if options.json || is_piped {
            output::json(&self.result)
        } else {
            self.print_summary(job)
        };
        if let Err(error) = printed {
            stderr::note(format!(
                "cannot print the result ({error}); `handoff status` has it"
            ));
            return exit_code.max(1).into();
        }
        exit_code.into()
    }

    /// The stored job is shown only if it agrees with the result, which it does not if it could not be saved.
    fn print_summary(&self, job: Option<JobId>) -> Result<()> {
        if let Some(id) = job
            && let Some(Call { site, .. }) = &self.call
            && let Ok(roster) = Roster::select(
                site.store.clone(),
                site.checkout.clone(),
                JobSelection::Job(id),
                drop,
            )
            && let Ok(overview) = overview::of_job(&[roster], id)
            && overview.job.outcome().reason == self.result.reason
        {
            return summary::print_closing(&overview);
        }
        summary::print_result(&self.result)
    }

    fn exit_code(&mut self) -> u8 {
        let Some(reason) = self.result.reason else {
            return 0;
        };
        if reason != Reason::Interrupted {
            return reason.exit_code();
        }
        let signal = self.call.as_mut().and_then(|call| call.runner.signal());
        reason.exit_code() + u8::try_from(signal.unwrap_or(libc::SIGINT)).unwrap_or(0)
    }
}

/// Makes the request's text `TASK` and the task file together.
pub fn read_task(request: &mut JobRequest, task_file: Option<&Path>) -> Result<()> {
    let mut parts: Vec<String> = request.text.take().into_iter().collect();
    if let Some(path) = task_file {
        let from_file = read_task_file(path)
            .with_context(|| format!("cannot read the task file {}", path.display()))?;
        parts.push(from_file);
    }
    if parts.is_empty() {
        return Ok(());
    }
    parts.retain(|part| !part.trim().is_empty());
    ensure!(
        !parts.is_empty(),
        "the task is empty; say what the agent is to do"
    );
    request.text = Some(parts.join("\n\n"));
    Ok(())
}

fn read_task_file(path: &Path) -> Result<String> {
    if path == Path::new("-") {
        text::read(std::io::stdin())
    } else {
        text::read(File::open(path)?)
    }
}

fn is_same_file(path: &Path, other: Option<&Path>) -> bool {
    match (path.canonicalize(), other.map(Path::canonicalize)) {
        (Ok(path), Some(Ok(other))) => path == other,
        _ => false,
    }
}
