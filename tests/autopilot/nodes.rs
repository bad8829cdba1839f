//! Pieces of GitHub's answers.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::support::{Value, json};

fn next_id() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(100);
    LAST.fetch_add(1, Ordering::Relaxed)
}

/// A job of Actions run 1, newer than all made before. `state` is a conclusion, or the status of an unfinished one.
pub fn check(name: &str, state: &str) -> Value {
    let finished = !matches!(state, "QUEUED" | "IN_PROGRESS" | "WAITING");
    let run = json!({"databaseId": 1, "event": "pull_request", "workflow": {"databaseId": 1, "name": "CI"}});
    json!({
        "__typename": "CheckRun", "databaseId": next_id(), "name": name,
        "status": if finished { "COMPLETED" } else { state }, "conclusion": finished.then_some(state),
        "startedAt": (state != "QUEUED").then_some("2027-01-01T10:00:00Z"),
        "completedAt": finished.then_some("2027-01-01T10:05:00Z"),
        "detailsUrl": null, "title": null, "summary": null,
        "checkSuite": {"app": {"slug": "github-actions"}, "workflowRun": run},
    })
}

pub fn status(name: &str, state: &str) -> Value {
    json!({
        "__typename": "StatusContext", "context": name, "state": state, "createdAt": "2027-01-01T10:00:00Z",
        "description": "From another CI.", "targetUrl": null,
    })
}

/// `me` is gh's login, `stranger` may only read, and a name that ends in `[bot]` is a bot's.
pub fn comment(login: &str, body: &str) -> Value {
    let author = match login.strip_suffix("[bot]") {
        Some(bot) => json!({"__typename": "Bot", "login": bot}),
        None => json!({"__typename": "User", "login": login}),
    };
    json!({"id": format!("C{}", next_id()), "body": body, "viewerDidAuthor": login == "me", "author": author})
}

pub fn in_thread(mut comment: Value) -> Value {
    comment["state"] = "SUBMITTED".into();
    comment["pullRequestReview"] = Value::Null;
    comment
}

pub fn review(login: &str, state: &str, body: &str) -> Value {
    let mut review = comment(login, body);
    review["state"] = state.into();
    review["authorCanPushToRepository"] = (login != "stranger").into();
    review
}

pub fn repository(name: &str, permission: &str) -> Value {
    json!({
        "nameWithOwner": name, "url": format!("http://github.localhost/{name}"),
        "sshUrl": format!("git@github.localhost:{name}.git"), "viewerPermission": permission,
    })
}

pub fn page(items: &[Value], after: &Value) -> Value {
    let start = after.as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let end = items.len().min(start + 100);
    let info = json!({"hasNextPage": end < items.len(), "endCursor": (end > start).then(|| end.to_string())});
    json!({"pageInfo": info, "nodes": items[start..end]})
}
